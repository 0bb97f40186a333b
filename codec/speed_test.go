//go:build !race

package codec_test

import (
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
)

// steady returns the two directions of a codec, with buffers that they reuse.
func steady(t testing.TB, s setup) (encode, decode func(), size int) {
	b := s.bind(t)
	chunk := sampleChunk(t, b)
	encoded := mustEncode(t, b, chunk)
	check := func(_ []byte, err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	if c, ok := b.codec.(codec.BytesToBytes); ok {
		bound, _ := c.EncodedBound(len(chunk))
		out, back := make([]byte, 0, bound), make([]byte, len(chunk))
		return func() { check(c.Encode(out, chunk)) }, func() { check(c.Decode(back, encoded)) }, len(chunk)
	}
	c, elements, out := b.codec.(codec.ArrayToBytes), b.elements(chunk), make([]byte, len(encoded))
	back := nd.Elements{Bytes: make([]byte, b.in.Size), Strings: make([]string, b.count), Blobs: make([][]byte, b.count)}
	return func() { check(c.EncodeElements(out, elements)) }, func() { check(nil, c.DecodeElements(back, encoded)) }, len(chunk)
}

func commonCodecs(count int) (list []setup) {
	for _, spec := range []string{
		"zstd", "gzip", "zlib", "lz4", "blosc", "crc32c", "fletcher32", "shuffle", `delta {"dtype":"<i4"}`,
		`fixedscaleoffset {"dtype":"<i4","astype":"<i2","scale":10,"offset":0}`, `astype {"decode_dtype":"<i4","encode_dtype":"<i2"}`,
	} {
		list = append(list, describe(2, spec, "<i4", count))
	}
	return append(list, describe(3, "vlen-utf8", "string", count), describe(3, "vlen-bytes", "bytes", count))
}

func TestCommonCodecsAllocateOnlyTheirItems(t *testing.T) {
	for _, s := range commonCodecs(5000) {
		encode, decode, _ := steady(t, s)
		want := 0.0
		if s.Format == 3 {
			want = 1
		}
		if e, d := testing.AllocsPerRun(20, encode), testing.AllocsPerRun(20, decode); e != 0 || d != want {
			t.Errorf("%s allocates %v times to encode and %v to decode", s.Name, e, d)
		}
	}
}

func BenchmarkCodecs(b *testing.B) {
	for _, s := range commonCodecs(1 << 16) {
		encode, decode, size := steady(b, s)
		for i, run := range []func(){encode, decode} {
			b.Run(s.Name+[]string{"/encode", "/decode"}[i], func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					run()
				}
			})
		}
	}
}
