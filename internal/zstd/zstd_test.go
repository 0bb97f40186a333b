package zstd

import (
	"bytes"
	"errors"
	"io"
	"testing"
)

func TestRoundTrip(t *testing.T) {
	for _, n := range []int{0, 1, 100, 300000} {
		src := bytes.Repeat([]byte("zarr!"), n)
		packed := Encode(nil, src, Options{Checksum: true})
		got := make([]byte, len(src))
		if k, err := Decode(got, packed); err != nil || !bytes.Equal(got[:k], src) {
			t.Fatal(n, err)
		}
		if k, ok := DecodedSize(packed); !ok || k != len(src) {
			t.Fatal(n, k, ok)
		}
		if n > 0 {
			if _, err := Decode(got[1:], packed); !errors.Is(err, io.ErrShortBuffer) {
				t.Fatal(n, err)
			}
		}
	}
}
