package deflate

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"hash/adler32"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/zarr/internal/testing/sample"
)

const largest = 300_000

// eachPath runs f with the assembly, if there is any, and without.
func eachPath(f func()) {
	if f(); useAssembly {
		useAssembly = false
		defer func() { useAssembly = true }()
		f()
	}
}

// rig decodes between guards.
type rig struct{ in, out *sample.Guard }

func newRig(t testing.TB) rig {
	return rig{sample.NewGuard(t, Bound(largest)*2), sample.NewGuard(t, largest)}
}

func (r rig) decode(t testing.TB, packed []byte, room int, format Format) ([]byte, error) {
	t.Helper()
	dst := r.out.Buffer(room)
	n, err := Decode(dst, r.in.Copy(packed), format)
	r.out.Check(t)
	if err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, io.ErrShortBuffer) {
		t.Fatalf("error of an unknown kind: %v", err)
	}
	return dst[:n], err
}

func (r rig) expect(t testing.TB, packed, want []byte, format Format) {
	t.Helper()
	eachPath(func() {
		for range 2 {
			if got, err := r.decode(t, packed, len(want), format); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("decoding %d bytes: wrong result, error %v", len(want), err)
			}
		}
		if len(want) > 0 {
			if _, err := r.decode(t, packed, len(want)*7/8, format); !errors.Is(err, io.ErrShortBuffer) {
				t.Fatalf("too little room: %v", err)
			}
		}
	})
}

// compare holds the result for any bare stream to the standard library's.
func (r rig) compare(t testing.TB, packed []byte, room int) {
	t.Helper()
	in := bytes.NewReader(packed)
	want, err := io.ReadAll(io.LimitReader(flate.NewReader(in), int64(room)+1))
	valid := err == nil && in.Len() == 0 && len(want) <= room
	eachPath(func() {
		got, ours := r.decode(t, packed, room, Raw)
		if (ours == nil) != valid || valid && !bytes.Equal(got, want) {
			t.Fatalf("%x: got %d bytes and %v, want %d bytes and %v", packed, len(got), ours, len(want), err)
		}
	})
}

func inputs() (all [][]byte) {
	for _, kind := range sample.Thin(sample.Kinds) {
		all = append(all, kind.Bytes(1000), kind.Bytes(150_000))
	}
	for seed := 0; seed < 100; seed += sample.Step {
		all = append(all, sample.Patchwork(uint64(seed), seed*seed*seed/20))
	}
	return all
}

func TestRoundTrip(t *testing.T) {
	r := newRig(t)
	for i, src := range inputs() {
		format, buf := Format(i%3), make([]byte, Bound(len(src)))
		packed := Encode(buf, src, format, i%11-1)
		if &packed[0] != &buf[0] {
			t.Fatalf("input %d outgrew its bound", i)
		}
		r.expect(t, packed, src, format)
	}
}

func TestZlibAgrees(t *testing.T) {
	r, all := newRig(t), inputs()
	for i, packed := range sample.ThroughPeer(t, all, "testdata/peer.py", "encode") {
		r.expect(t, packed, all[i], Format(i%2))
	}
	var ours [][]byte
	for i, src := range all {
		ours = append(ours, Encode(nil, src, Format(i%2), i%7))
	}
	if !slices.EqualFunc(sample.ThroughPeer(t, ours, "testdata/peer.py", "decode"), all, bytes.Equal) {
		t.Fatal("zlib decoded something else")
	}
}

func TestGzipMembersAndHeaders(t *testing.T) {
	var named bytes.Buffer
	w := gzip.NewWriter(&named)
	w.Header = gzip.Header{Name: "chunk", Comment: "first", Extra: []byte{1, 2, 0, 0}}
	if _, err := w.Write([]byte("one ")); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	plain := Encode(nil, []byte("two"), Gzip, 1)
	checked := slices.Clone(plain[:gzipHeaderSize])
	checked[3] |= gzipHeaderCRC
	checked = append(le.AppendUint16(checked, uint16(crc32.ChecksumIEEE(checked))), plain[gzipHeaderSize:]...)

	r := newRig(t)
	r.expect(t, slices.Concat(named.Bytes(), Encode(nil, nil, Gzip, 1), checked), []byte("one two"), Gzip)
	for n := range named.Len() {
		if _, err := r.decode(t, named.Bytes()[:n], 9, Gzip); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut to %d bytes: %v", n, err)
		}
	}
	checked[4]++
	if _, err := r.decode(t, checked, 9, Gzip); !errors.Is(err, ErrCorrupt) {
		t.Errorf("wrong header checksum: %v", err)
	}
}

func TestBadEndsAreErrors(t *testing.T) {
	r, src := newRig(t), sample.Patchwork(5, 2000)
	for format, trailer := range map[Format]int{Gzip: 8, Zlib: 4, Raw: 0} {
		packed := Encode(nil, src, format, 6)
		bad := [][]byte{append(slices.Clone(packed), 0)}
		for n := range packed {
			bad = append(bad, packed[:n])
		}
		for i := range trailer {
			bad = append(bad, slices.Clone(packed))
			bad[len(bad)-1][len(packed)-1-i] ^= 1
		}
		for i, b := range bad {
			if _, err := r.decode(t, b, len(src), format); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("format %d, case %d: %v", format, i, err)
			}
		}
	}
}

func TestDamagedStreams(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(7, 7))
	for seed := uint64(0); seed < 150; seed += sample.Step {
		src := sample.Patchwork(seed, 5000)
		packed := Encode(nil, src, Raw, 6)
		for range 40 {
			r.compare(t, sample.Damage(packed, random), len(src)+int(seed%2)*1000)
		}
	}
}

// Codes longer than the first table, in turn with short ones, must not carry the loop past its margin.
func TestLongCodesStopAtTheEnd(t *testing.T) {
	var src []byte
	for c := range 9 {
		src = append(src, bytes.Repeat([]byte{byte(c)}, 30000>>c)...)
	}
	src = append(src, make([]byte, 1600)...)
	for i := range 800 {
		src[2*i] = byte(16 + i%240)
	}
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.HuffmanOnly)
	if _, err := w.Write(src); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	r := newRig(t)
	r.expect(t, packed.Bytes(), src, Raw)
	for room := 400; room < 500; room += sample.Step {
		r.compare(t, packed.Bytes(), room)
	}
}

func TestAdlerChecksum(t *testing.T) {
	for _, data := range append(inputs(), bytes.Repeat([]byte{0xFF}, largest+31)) {
		if got, want := adlerChecksum(data), adler32.Checksum(data); got != want {
			t.Fatalf("%d bytes: got %x, want %x", len(data), got, want)
		}
	}
}

func TestSizeHint(t *testing.T) {
	packed := Encode(nil, make([]byte, 5000), Gzip, 6)
	if n, ok := SizeHint(packed); n != 5000 || !ok {
		t.Errorf("got %d, %v", n, ok)
	}
	packed[len(packed)-1] = 0x7F
	for _, src := range [][]byte{packed, packed[:5], Encode(nil, make([]byte, 5000), Zlib, 6)} {
		if n, ok := SizeHint(src); ok {
			t.Errorf("believed a size of %d", n)
		}
	}
}

func TestNoAllocations(t *testing.T) {
	src, buf := sample.Patchwork(1, 5000), make([]byte, Bound(5000))
	for format := range Raw + 1 {
		sample.CheckNoAllocations(t, func() {
			if _, err := Decode(src, Encode(buf, src, format, 5), format); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range uint64(12) {
		f.Add(Encode(nil, sample.Patchwork(seed, 1500), Format(seed%3), int(seed)), uint16(2000))
	}
	r := newRig(f)
	f.Fuzz(func(t *testing.T, packed []byte, room uint16) {
		packed = packed[:min(len(packed), largest)]
		r.compare(t, packed, int(room))
		_, _ = r.decode(t, packed, int(room), Gzip)
	})
}

func FuzzRoundTrip(f *testing.F) {
	f.Add(sample.Patchwork(1, 1500), uint8(5))
	r := newRig(f)
	f.Fuzz(func(t *testing.T, src []byte, n uint8) {
		src = src[:min(len(src), largest)]
		r.expect(t, Encode(nil, src, Format(n%3), int(n%10)), src, Format(n%3))
	})
}

func BenchmarkDecode(b *testing.B) {
	for _, kind := range sample.Kinds {
		b.Run(kind.Name, func(b *testing.B) {
			src := kind.Bytes(512 << 10)
			packed := Encode(nil, src, Gzip, 5)
			b.SetBytes(int64(len(src)))
			for b.Loop() {
				if _, err := Decode(src, packed, Gzip); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
