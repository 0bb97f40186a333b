package zstd

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	klauspost "github.com/klauspost/compress/zstd"

	"github.com/gozarr/zarr/internal/testing/sample"
)

// streamed returns a frame of several blocks that does not state its size.
func streamed(t testing.TB, src []byte, checksum bool) []byte {
	var packed bytes.Buffer
	w, err := klauspost.NewWriter(&packed, klauspost.WithEncoderCRC(checksum), klauspost.WithEncoderConcurrency(1),
		klauspost.WithWindowSize(1<<17))
	for piece := range slices.Chunk(src, len(src)/3+1) {
		_, failed := w.Write(piece)
		err = errors.Join(err, failed, w.Flush())
	}
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

var (
	magic     = []byte{0x28, 0xB5, 0x2F, 0xFD}
	skippable = []byte{0x5A, 0x2A, 0x4D, 0x18, 2, 0, 0, 0, 7, 7}
	threeAs   = []byte{3<<3 | blockRLE<<1 | 1, 0, 0, 'a'}
)

func TestFramesInARow(t *testing.T) {
	a, b := sample.Patchwork(1, 3000), sample.Patchwork(2, 200_000)
	stated := slices.Concat(skippable, Encode(nil, a, Options{}), Encode(nil, nil, Options{}), Encode(nil, b, Options{}), skippable)
	r := newRig(t)
	r.expect(t, stated, slices.Concat(a, b))
	if n, ok := DecodedSize(stated); n != len(a)+len(b) || !ok {
		t.Errorf("got a size of %d, %v", n, ok)
	}
	mixed := slices.Concat(streamed(t, b, true), stated)
	r.expect(t, mixed, slices.Concat(b, a, b))
	if n, ok := DecodedSize(mixed); ok {
		t.Errorf("got a size of %d that is not stated", n)
	}
}

func TestHugeWindowCostsNothing(t *testing.T) {
	packed, dst := slices.Concat(magic, []byte{0, 0xFF}, threeAs), make([]byte, 3)
	sample.CheckNoAllocations(t, func() {
		if _, err := Decode(dst, packed); err != nil || string(dst) != "aaa" {
			t.Fatalf("got %q, %v", dst, err)
		}
	})
}

func TestBadFrames(t *testing.T) {
	good := Encode(nil, sample.Patchwork(5, 2000), Options{Checksum: true})
	// No literals, then one sequence with a single symbol for each field.
	oneMatch := []byte{7<<3 | blockCompressed<<1 | 1, 0, 0, 0, 1, 0x54, 0, 2, 0, 4}
	threeAsFirst := slices.Concat([]byte{threeAs[0] &^ 1}, threeAs[1:])
	r := newRig(t)
	r.expect(t, slices.Concat(magic, []byte{0, 0}, threeAsFirst, oneMatch), []byte("aaaaaa"))
	for name, packed := range map[string][]byte{
		"trailing bytes":   slices.Concat(good, []byte("garbage")),
		"wrong checksum":   slices.Concat(good[:len(good)-1], []byte{^good[len(good)-1]}),
		"claims terabytes": slices.Concat(magic, []byte{0xE0, 0, 0, 0, 0, 0, 1, 0, 0}, threeAs),
		"claims too much":  slices.Concat(magic, []byte{0x20, 4}, threeAs),
		"claims too few":   slices.Concat(magic, []byte{0x20, 2}, threeAs),
		"reserved bit":     slices.Concat(magic, []byte{0x28, 3}, threeAs),
		"dictionary":       slices.Concat(magic, []byte{0x21, 9, 3}, threeAs),
		"reserved block":   slices.Concat(magic, []byte{0x20, 0, 7, 0, 0}),
		"match in another": slices.Concat(good, magic, []byte{0, 0}, oneMatch),
		"table of another": slices.Concat(good, magic, []byte{0, 0}, threeAsFirst, []byte{4<<3 | 5, 0, 0, 0, 1, 0xFC, 4}),
		"short skippable":  skippable[:9],
	} {
		if _, err := r.decode(t, packed, 5000); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
		if n, ok := DecodedSize(packed); ok && n > 5000 {
			t.Errorf("%s: believed a size of %d", name, n)
		}
	}
	for n := range good {
		_, ok := DecodedSize(good[:n])
		if _, err := r.decode(t, good[:n], 5000); ok || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("cut to %d bytes: %v, %v", n, ok, err)
		}
	}
}

// compare holds the twins to one another, and to the other decoder where both
// accept the input. That one also refuses offsets and blocks beyond the stated window.
func (r rig) compare(t testing.TB, packed []byte, room int) (accepted bool) {
	t.Helper()
	var results [][]byte
	var failures []bool
	eachPath(func() {
		got, err := r.decode(t, packed, room)
		results, failures = append(results, slices.Clone(got)), append(failures, err != nil)
	})
	if last := len(results) - 1; failures[0] != failures[last] || !bytes.Equal(results[0], results[last]) {
		t.Fatalf("%x: the twins disagree", packed)
	}
	if n, ok := DecodedSize(packed); failures[0] {
		return false
	} else if ok && n != len(results[0]) {
		t.Fatalf("%x: decoded %d bytes of a stated %d", packed, len(results[0]), n)
	}
	if want, err := r.other.DecodeAll(packed, make([]byte, 0, room)); err == nil && !bytes.Equal(results[0], want) {
		t.Fatalf("%x: the other decoder disagrees", packed)
	}
	return true
}

func TestDamagedFrames(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(7, 7))
	accepted := 0
	for seed := 0; seed < 200; seed += sample.Step {
		src := sample.Patchwork(uint64(seed), 300+seed*100)
		if seed%3 == 0 {
			src = sample.Kinds[seed/3%len(sample.Kinds)].Bytes(len(src))
		}
		unchecked, checked := streamed(t, src, false), Encode(nil, src, Options{Checksum: true})
		for i := range 60 {
			if r.compare(t, sample.Damage(unchecked, random), len(src)+i%2*1000) {
				accepted++
			}
			if got, err := r.decode(t, sample.Damage(checked, random), len(src)); err == nil && !bytes.Equal(got, src) {
				t.Fatal("damage passed the checksum")
			}
		}
	}
	if accepted == 0 {
		t.Fatal("no damaged frame reached the comparison")
	}
}

func FuzzDecode(f *testing.F) {
	for i, kind := range sample.Kinds {
		f.Add(Encode(nil, kind.Bytes(500<<(i%4)), Options{}), uint16(4000))
		f.Add(streamed(f, sample.Patchwork(uint64(i), 2000), false), uint16(2100))
	}
	r := newRig(f)
	f.Fuzz(func(t *testing.T, packed []byte, room uint16) {
		r.compare(t, packed[:min(len(packed), largest)], int(room))
	})
}

// repeating returns a frame that starts "aaa" and has a block of n equal sequences. Each
// has the given number of literals, up to 15, and a match of 3 bytes with the given offset
// code, up to 7, whose extra bits are all set. The block stores so many literals.
func repeating(n int, literals, offsetCode byte, stored int) []byte {
	body := []byte{literalsRaw + 1<<2 + byte(stored<<4), byte(stored >> 4)}
	body = append(body, bytes.Repeat([]byte{'a'}, stored)...)
	body = append(body, 0x80|byte(n>>8), byte(n), 0x54, literals, offsetCode, 0)
	bits := n * int(offsetCode)
	body = append(body, bytes.Repeat([]byte{0xFF}, bits/8)...)
	body = append(body, byte(2<<(bits%8)-1))
	header := le.AppendUint32(nil, uint32(len(body)<<3|blockCompressed<<1|1))
	return slices.Concat(magic, []byte{0, 0x50, threeAs[0] &^ 1}, threeAs[1:], header[:blockHeaderSize], body)
}

// These faults lie far from the ends of the buffers, where the bulk loops meet them.
func TestBadSequences(t *testing.T) {
	const n = 2000
	r := newRig(t)
	r.expect(t, repeating(n, 1, 2, n), bytes.Repeat([]byte{'a'}, 3+4*n))
	for name, packed := range map[string][]byte{
		"too few literals":  repeating(n, 15, 2, 100),
		"one byte too far":  repeating(n, 0, 2, 0),
		"an offset of zero": repeating(n, 0, 1, 0),
	} {
		eachPath(func() {
			for range 2 {
				if _, err := r.decode(t, packed, 20*n); !errors.Is(err, ErrCorrupt) {
					t.Errorf("%s: %v", name, err)
				}
			}
		})
	}
}
