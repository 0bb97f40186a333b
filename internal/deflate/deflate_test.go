package deflate

import (
	"bytes"
	"testing"
)

func TestRoundTrip(t *testing.T) {
	for _, f := range []Format{Gzip, Zlib, Raw} {
		for _, n := range []int{0, 1, 100, 300000} {
			src := bytes.Repeat([]byte("zarr!"), n)
			got := make([]byte, len(src))
			if k, err := Decode(got, Encode(nil, src, f, 5), f); err != nil || !bytes.Equal(got[:k], src) {
				t.Fatal(n, err)
			}
		}
	}
}
