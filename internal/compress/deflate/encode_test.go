package deflate

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"math/bits"
	"slices"
	"testing"

	"github.com/gozarr/zarr/internal/compress/lz"
	"github.com/gozarr/zarr/internal/testing/sample"
)

// checkEncode has the standard library read what Encode writes between guards.
func checkEncode(t testing.TB, out *sample.Guard, src []byte, format Format, level int) {
	t.Helper()
	dst := out.Buffer(Bound(len(src)))
	packed := Encode(dst[:0:len(dst)], src, format, level)
	out.Check(t)
	in := bytes.NewReader(packed)
	var r io.Reader
	var err error
	switch format {
	case Gzip:
		r, err = gzip.NewReader(in)
	case Zlib:
		r, err = zlib.NewReader(in)
	default:
		r = flate.NewReader(in)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, src) || in.Len() > 0 || &packed[0] != &dst[0] {
		t.Fatalf("%d bytes at level %d: wrong result, error %v", len(src), level, err)
	}
}

func TestEncodeEveryShortLength(t *testing.T) {
	out := sample.NewGuard(t, Bound(300))
	for i, kind := range sample.Kinds {
		for n := 0; n < 300; n += sample.Step {
			checkEncode(t, out, kind.Bytes(n), Format(n%3), (i+n)%11-1)
		}
	}
}

// These have the longest codes, the farthest matches, stored blocks between coded ones, and several segments.
func TestEncodeExtremes(t *testing.T) {
	random := sample.Kinds[len(sample.Kinds)-1].Bytes(1 << 20)
	var deep []byte
	for i := range 100_000 {
		deep = append(deep, byte(bits.Len32(le.Uint32(random[4*i:]))), random[i]&15+64)
	}
	const window = 32 << 10
	cases := [][]byte{
		deep,
		random[:maxStored+1],
		slices.Concat(random[:window], random[:window], random[:window+1], random[:window+1]),
		slices.Concat(random[:70_000], make([]byte, 70_000), deep[:70_000], random),
		slices.Concat(make([]byte, lz.MaxInput-100), deep),
	}
	out := sample.NewGuard(t, Bound(lz.MaxInput+len(deep)))
	for _, src := range sample.Thin(cases) {
		for _, level := range []int{0, 1, 5, 7} {
			checkEncode(t, out, src, Gzip, level)
		}
	}
}

func TestEncodeAllocatesNothing(t *testing.T) {
	src, buf := sample.Patchwork(1, 200_000), make([]byte, Bound(200_000))
	sample.CheckNoAllocations(t, func() { Encode(buf, src, Zlib, 5) })
}

func FuzzEncode(f *testing.F) {
	for i, kind := range sample.Kinds {
		f.Add(kind.Bytes(600), uint64(i), uint16(i*i*300))
	}
	out := sample.NewGuard(f, Bound(1<<20))
	f.Fuzz(func(t *testing.T, src []byte, seed uint64, more uint16) {
		src = slices.Concat(src[:min(len(src), 1<<19)], sample.Patchwork(seed, int(more)*3))
		checkEncode(t, out, src, Format(seed%3), int(seed%10))
	})
}
