package imagecodecs

import (
	"bytes"
	"compress/lzw"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	earlylzw "github.com/hhrutter/lzw"
)

func FuzzLZW(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 2))
	long := make([]byte, 40_000) // enough to fill the table
	for i := range long {
		long[i] = byte(random.IntN(9))
	}
	f.Add(long)
	f.Add(make([]byte, 999))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = decodeLZW(make([]byte, 1<<12), data) // it must not panic
		var early, old bytes.Buffer
		// The standard library's variant is the one before TIFF 5.
		for stream, w := range map[*bytes.Buffer]io.WriteCloser{&early: earlylzw.NewWriter(&early, true), &old: lzw.NewWriter(&old, lzw.LSB, 8)} {
			_, err := w.Write(data)
			if err := errors.Join(err, w.Close()); err != nil {
				t.Fatal(err)
			}
			got := make([]byte, len(data))
			if n, err := decodeLZW(got, stream.Bytes()); err != nil || !bytes.Equal(got[:n], data) {
				t.Errorf("%d of %d bytes are decoded: %v", n, len(data), err)
			}
		}
	})
}

func TestLZWMayLackItsEndOnlyIfItIsComplete(t *testing.T) {
	stream := []byte{0x80, 0x18, 0x60, 0x40} // the codes 256, 97 and 258
	got := make([]byte, 4)
	if n, err := decodeLZW(got[:3], stream); err != nil || string(got[:n]) != "aaa" {
		t.Errorf("got %q, %v", got[:n], err)
	}
	if _, err := decodeLZW(got, stream); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a stream that is too short gives %v", err)
	}
}
