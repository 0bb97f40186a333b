package lz

import (
	"bytes"
	"slices"
	"testing"

	"github.com/gozarr/zarr/internal/compress/entropy"
	"github.com/gozarr/zarr/internal/testing/sample"
)

const largest = 400_000

var efforts = []*Effort{ZstdFast, ZstdLazy, ZstdDeep, ZstdPlanes, DeflateFast, DeflateMiddle, DeflateDeep}

// rig parses between guards. Its parser keeps whatever earlier inputs left in it.
type rig struct {
	guard  *sample.Guard
	parser *Parser
}

func newRig(t testing.TB) rig { return rig{sample.NewGuard(t, largest), new(Parser)} }

// parse fails unless the blocks of src spell it within the format's limits. It returns their sequences and sizes.
func (r rig) parse(t testing.TB, src []byte, e *Effort, elemSize int) (sequences []Sequence, sizes []int) {
	t.Helper()
	src = r.guard.Copy(src)
	r.parser.Reset(src, e, elemSize)
	var out []byte
	for len(out) < len(src) {
		end := min(len(out)+MaxBlock, len(src))
		r.parser.Parse(src[:end], len(out))
		for len(out) < end {
			b, start := r.parser.NextBlock(), len(out)
			out = appendBlock(t, out, b, e.format)
			if len(b.Content) == 0 || !bytes.Equal(out[start:], b.Content) {
				t.Fatalf("the block at %d of %d bytes spells something else", start, len(src))
			}
			sequences, sizes = append(sequences, b.Sequences...), append(sizes, len(b.Content))
		}
	}
	if !bytes.Equal(out, src) {
		t.Fatalf("the blocks of %d bytes spell something else", len(src))
	}
	return sequences, sizes
}

func appendBlock(t testing.TB, out []byte, b *Block, f *format) []byte {
	t.Helper()
	var counts entropy.Histogram
	for _, c := range b.Literals {
		counts[c]++
	}
	if counts != b.Counts {
		t.Fatal("the counts are not those of the literals")
	}
	literals := b.Literals
	for _, s := range b.Sequences {
		out, literals = append(out, literals[:s.Literals]...), literals[s.Literals:]
		if s.Length < MinLength || int(s.Length) > f.maxLength || s.Offset == 0 || int(s.Offset) > min(f.window, len(out)) {
			t.Fatalf("%+v at %d breaks a limit", s, len(out))
		}
		for range s.Length {
			out = append(out, out[len(out)-int(s.Offset)])
		}
	}
	return append(out, literals...)
}

// check parses with the assembly, if there is any, and without.
func (r rig) check(t testing.TB, src []byte, e *Effort, elemSize int) {
	t.Helper()
	first, _ := r.parse(t, src, e, elemSize)
	defer func(was bool) { useAssembly = was }(useAssembly)
	useAssembly = false
	if second, _ := r.parse(t, src, e, elemSize); !slices.Equal(first, second) {
		t.Fatalf("%d bytes with elements of %d: two parses differ", len(src), elemSize)
	}
}

func TestEveryKind(t *testing.T) {
	r := newRig(t)
	for _, kind := range sample.Thin(sample.Kinds) {
		for _, e := range efforts {
			r.check(t, kind.Bytes(MaxBlock+30_000), e, kind.ElemSize)
		}
	}
}

func TestEveryShortLength(t *testing.T) {
	r := newRig(t)
	for i, kind := range sample.Kinds {
		for n := 0; n < 250; n += sample.Step {
			r.check(t, kind.Bytes(n), efforts[(i+n)%len(efforts)], kind.ElemSize)
		}
	}
}

func TestPatchworkAndOddHints(t *testing.T) {
	r := newRig(t)
	hints := []int{0, 1, 2, 3, 4, 8, 12, 1024, 1025, -1}
	for seed := 0; seed < 350; seed += sample.Step {
		r.check(t, sample.Patchwork(uint64(seed), 1+seed*seed*seed/150), efforts[seed%len(efforts)], hints[seed%len(hints)])
	}
}

func TestABlockEndsWhereItsLiteralsChange(t *testing.T) {
	const change = 50_000
	src := slices.Clone(sample.Kinds[len(sample.Kinds)-1].Bytes(MaxBlock))
	if _, sizes := newRig(t).parse(t, src, ZstdPlanes, 1); len(sizes) != 1 {
		t.Errorf("noise became blocks of %v", sizes)
	}
	for i := range src[change:] {
		src[change+i] &= 63
	}
	_, sizes := newRig(t).parse(t, src, ZstdPlanes, 1)
	if miss := sizes[0] - change; len(sizes) > 3 || max(miss, -miss) > ZstdPlanes.splitPiece {
		t.Errorf("a change at %d gave blocks of %v", change, sizes)
	}
}

// Each value of the second half last occurred in a row that is not the one to copy.
func TestAShortMatchDoesNotHideALongOne(t *testing.T) {
	const values = 5000
	var row, reversed []byte
	for i := range uint32(values) {
		row = le.AppendUint32(row, 0x42000000+i*i%9973*401)
	}
	for i := values - 1; i >= 0; i-- {
		reversed = append(reversed, row[4*i:][:4]...)
	}
	for _, e := range efforts[:4] {
		sequences, _ := newRig(t).parse(t, slices.Concat(row, reversed, row), e, 4)
		if last := sequences[len(sequences)-1]; last.Length < 4*values*9/10 {
			t.Errorf("the repeated row ends with %+v", last)
		}
	}
}

func FuzzParse(f *testing.F) {
	for i, kind := range sample.Kinds {
		f.Add(kind.Bytes(600), uint64(i), uint16(i*i*300), uint8(kind.ElemSize))
	}
	r := newRig(f)
	f.Fuzz(func(t *testing.T, src []byte, seed uint64, more uint16, elemSize uint8) {
		src = slices.Concat(src[:min(len(src), largest/2)], sample.Patchwork(seed, int(more)*3))
		r.check(t, src, efforts[seed%uint64(len(efforts))], int(elemSize))
	})
}
