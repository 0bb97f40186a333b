package zstd

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"

	klauspost "github.com/klauspost/compress/zstd"

	"github.com/gozarr/zarr/internal/testing/sample"
)

const largest = segmentSize + 300_000

// eachPath runs f with the assembly, if there is any, and without.
func eachPath(f func()) {
	if f(); useAssembly {
		useAssembly = false
		defer func() { useAssembly = true }()
		f()
	}
}

// rig encodes and decodes between guards, and has another decoder to compare with.
type rig struct {
	in, out *sample.Guard
	other   *klauspost.Decoder
}

func newRig(t testing.TB) rig {
	other, err := klauspost.NewReader(nil, klauspost.WithDecoderConcurrency(1), klauspost.WithDecodeAllCapLimit(true))
	if err != nil {
		t.Fatal(err)
	}
	return rig{sample.NewGuard(t, Bound(largest)), sample.NewGuard(t, Bound(largest)), other}
}

func (r rig) decode(t testing.TB, packed []byte, room int) ([]byte, error) {
	t.Helper()
	dst := r.out.Buffer(room)
	n, err := Decode(dst, r.in.Copy(packed))
	r.out.Check(t)
	if err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, io.ErrShortBuffer) {
		t.Fatalf("error of an unknown kind: %v", err)
	}
	return dst[:n], err
}

func (r rig) expect(t testing.TB, packed, want []byte) {
	t.Helper()
	eachPath(func() {
		for range 2 {
			if got, err := r.decode(t, packed, len(want)); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("decoding %d bytes: wrong result, error %v", len(want), err)
			}
		}
		if len(want) > 0 {
			if _, err := r.decode(t, packed, len(want)-1); !errors.Is(err, io.ErrShortBuffer) {
				t.Fatalf("too little room: %v", err)
			}
		}
	})
}

func (r rig) roundTrip(t testing.TB, src []byte, o Options) {
	t.Helper()
	var packed []byte
	eachPath(func() {
		for range 2 {
			dst := r.out.Buffer(Bound(len(src)))
			got := Encode(dst[:0:len(dst)], r.in.Copy(src), o)
			r.out.Check(t)
			if &got[0] != &dst[0] || packed != nil && !bytes.Equal(got, packed) {
				t.Fatalf("%d bytes, %+v: the output moved, or differs between runs", len(src), o)
			}
			packed = slices.Clone(got)
		}
	})
	if got, err := r.other.DecodeAll(packed, make([]byte, 0, len(src))); err != nil || !bytes.Equal(got, src) {
		t.Fatalf("%d bytes, %+v: the other decoder disagrees, error %v", len(src), o, err)
	}
	if n, ok := DecodedSize(packed); n != len(src) || !ok {
		t.Fatalf("%d bytes, %+v: the frame states %d, %v", len(src), o, n, ok)
	}
	r.expect(t, packed, src)
}

type input struct {
	data     []byte
	elemSize int
}

var inputs = sync.OnceValue(func() (all []input) {
	for _, kind := range sample.Thin(sample.Kinds) {
		data := kind.Bytes(300_000)
		for _, n := range []int{1, 47, 255, 256, 1 << 10, 4 << 10, 32 << 10, 65792, maxBlockSize + 1, len(data)} {
			all = append(all, input{data[:n], kind.ElemSize})
		}
	}
	for seed := 0; seed < 300; seed += sample.Step {
		all = append(all, input{sample.Patchwork(uint64(seed), 1+seed*seed*seed/150), seed % 10})
	}
	return all
})

func TestRoundTrip(t *testing.T) {
	r := newRig(t)
	for i, in := range inputs() {
		r.roundTrip(t, in.data, Options{Level: i%12 - 2, Checksum: i%2 == 0, ElemSize: in.elemSize, Shuffled: i%5 == 0})
	}
}

func TestEveryShortLength(t *testing.T) {
	r := newRig(t)
	for _, kind := range sample.Kinds {
		for n := 0; n < 300; n += sample.Step {
			r.roundTrip(t, kind.Bytes(n), Options{ElemSize: kind.ElemSize})
		}
	}
}

func TestHighLevelsAndOddHints(t *testing.T) {
	r := newRig(t)
	for _, o := range []Options{{Level: 9}, {Level: 10, Checksum: true}, {Level: 99}, {ElemSize: -1}, {ElemSize: 1 << 30}} {
		for _, n := range []int{0, 255, 256, 1024, 1025, 20_000} {
			r.roundTrip(t, sample.Patchwork(4, n), o)
		}
	}
}

// extremes have many short matches, far ones, the deepest Huffman tree, the
// flattest, and several segments.
func extremes() [][]byte {
	random := sample.Kinds[len(sample.Kinds)-1].Bytes(1 << 20)
	dense := slices.Clone(random[:2*maxBlockSize])
	for i := 0; i < len(dense); i += 4 {
		copy(dense[i:i+4], random[int(random[i])*4:])
	}
	wide := slices.Concat(random, make([]byte, 7<<20-300_000))
	for i := range 4 {
		wide = append(append(wide, sample.Patchwork(uint64(i), 100)...), random[i<<18:][:30_000]...)
		for _, c := range random[i<<18:][:40_000] {
			wide = append(wide, ^c)
		}
	}
	var deep, flat []byte
	for i := range 100_000 {
		deep = append(deep, byte(highBit(le.Uint32(random[4*i:]))), random[i]&15+64)
		flat = append(flat, random[i]%192)
	}
	return sample.Thin([][]byte{dense, wide, deep, flat, bytes.Repeat(sample.Patchwork(3, 100_000), 86)})
}

func TestExtremes(t *testing.T) {
	r := newRig(t)
	for _, src := range extremes() {
		r.roundTrip(t, src, Options{Level: 5 * (len(src) / segmentSize), Checksum: true})
	}
}

func TestLibzstdAgrees(t *testing.T) {
	plain, ours := extremes(), [][]byte(nil)
	for _, src := range plain {
		ours = append(ours, Encode(nil, src, Options{}))
	}
	for i, in := range inputs() {
		plain = append(plain, in.data)
		ours = append(ours, Encode(nil, in.data, Options{Level: i % 9, Checksum: i%2 == 0, ElemSize: in.elemSize}))
	}
	if !slices.EqualFunc(sample.ThroughPeer(t, ours, "testdata/peer.py", "decode"), plain, bytes.Equal) {
		t.Fatal("libzstd decoded something else")
	}
	r := newRig(t)
	for i, packed := range sample.ThroughPeer(t, plain, "testdata/peer.py", "3,1,3,-5,7,12,19") {
		r.expect(t, packed, plain[i])
	}
}

// Real data is measured by bench/sizes. These kinds add extremes, and very small chunks.
func TestSizeIsNearLibzstds(t *testing.T) {
	sizes := []int{1 << 10, 4 << 10, 64 << 10, 512 << 10, 4 << 20}
	kinds := sample.Thin(sample.Kinds)
	var plain [][]byte
	for _, kind := range kinds {
		data := kind.Bytes(4 << 20)
		for _, n := range sizes {
			plain = append(plain, data[:n])
		}
	}
	packed := sample.ThroughPeer(t, plain, "testdata/peer.py", "3")
	for i, src := range plain {
		kind := kinds[i/len(sizes)]
		ours, theirs := len(Encode(nil, src, Options{Checksum: i%2 == 1, ElemSize: kind.ElemSize})), len(packed[i])
		t.Logf("%s/%d: %d bytes against %d, %+.1f%%", kind.Name, len(src), ours, theirs, 100*float64(ours)/float64(theirs)-100)
		percent := 107
		if len(src) > 1<<20 {
			percent = 103
		}
		if ours > theirs*percent/100+16 {
			t.Errorf("%s/%d is too large", kind.Name, len(src))
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	var group sync.WaitGroup
	for _, kind := range sample.Kinds {
		group.Go(func() {
			src, got := kind.Bytes(200_000), make([]byte, 200_000)
			for level := range 6 {
				if _, err := Decode(got, Encode(nil, src, Options{Level: level})); err != nil || !bytes.Equal(got, src) {
					t.Errorf("%s: wrong result, error %v", kind.Name, err)
				}
			}
		})
	}
	group.Wait()
}

func TestNoAllocations(t *testing.T) {
	src, buf := sample.Patchwork(1, 200_000), make([]byte, Bound(200_000))
	for _, level := range []int{3, 5, 10} {
		sample.CheckNoAllocations(t, func() {
			if _, err := Decode(src, Encode(buf, src, Options{Level: level, Checksum: true})); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func FuzzRoundTrip(f *testing.F) {
	for i, kind := range sample.Kinds {
		f.Add(kind.Bytes(600), uint64(i), uint16(i*i*300), uint8(kind.ElemSize))
	}
	r := newRig(f)
	f.Fuzz(func(t *testing.T, src []byte, seed uint64, more uint16, elemSize uint8) {
		src = slices.Concat(src[:min(len(src), 1<<20)], sample.Patchwork(seed, int(more)*3))
		r.roundTrip(t, src, Options{Level: int(seed % 10), Checksum: seed%2 == 0, ElemSize: int(elemSize)})
	})
}

func eachChunk(b *testing.B, f func(b *testing.B, src, packed []byte, o Options)) {
	for _, kind := range sample.Kinds {
		for _, n := range []int{4 << 10, 64 << 10, 4 << 20} {
			b.Run(fmt.Sprintf("%s/%dKiB", kind.Name, n>>10), func(b *testing.B) {
				src, o := kind.Bytes(n), Options{ElemSize: kind.ElemSize}
				packed := Encode(make([]byte, Bound(n)), src, o)
				b.SetBytes(int64(n))
				f(b, src, packed, o)
				b.ReportMetric(float64(n)/float64(len(packed)), "ratio")
			})
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	eachChunk(b, func(b *testing.B, src, packed []byte, o Options) {
		for b.Loop() {
			Encode(packed, src, o)
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	eachChunk(b, func(b *testing.B, src, packed []byte, _ Options) {
		for b.Loop() {
			if _, err := Decode(src, packed); err != nil {
				b.Fatal(err)
			}
		}
	})
}
