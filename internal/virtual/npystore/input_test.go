package npystore

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
)

// endless is a pipe that never ends.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestPipeOfTheWrongSizeIsRefusedAtOnce(t *testing.T) {
	const count = spoolMemoryBytes + 1000
	for _, pipe := range []io.Reader{io.LimitReader(endless{}, count-1), io.LimitReader(endless{}, count+1), endless{}} {
		if _, err := ReadRaw(t.Context(), pipe, nd.Uint8, []int{count}); !errors.Is(err, nd.ErrShape) {
			t.Errorf("got %v", err)
		}
	}
}

func TestLongPipeKeepsItsValues(t *testing.T) {
	data := bytes.Repeat([]byte("0123456"), spoolMemoryBytes/6)
	in, err := ReadRaw(t.Context(), bytes.NewReader(data), nd.Uint8, []int{len(data)})
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	a, err := zarr.Open(t.Context(), in, "")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := zarr.Read[uint8](t.Context(), a, nd.Select()); err != nil || !bytes.Equal(got.Data, data) {
		t.Errorf("the temporary file changed the values, or %v", err)
	}
}

func TestFileOfTheWrongSizeIsRefused(t *testing.T) {
	right := []byte("\x04\x00\x00\x00abcd\x00\x00\x00\x00")
	for dtype, count := range map[nd.DType]int{nd.Int32: 3, nd.String: 2} {
		for _, data := range [][]byte{right[:len(right)-1], append(right, 0), nil} {
			name := filepath.Join(t.TempDir(), "raw")
			if err := os.WriteFile(name, data, 0o666); err != nil {
				t.Fatal(err)
			}
			file, err := os.Open(name)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := ReadRaw(t.Context(), file, dtype, []int{count}); !errors.Is(err, nd.ErrShape) {
				t.Errorf("%d bytes of %v: %v", len(data), dtype, err)
			}
			file.Close()
		}
	}
}

func TestCancelEndsAWaitForInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r, w := io.Pipe()
	defer w.Close()
	go func() {
		_, _ = w.Write([]byte{1})
		cancel()
	}()
	if _, err := ReadRaw(ctx, r, nd.Int32, []int{9}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func FuzzRawStrings(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00a\x00\x00\x00\x00"), uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, count uint8) {
		in, err := ReadRaw(t.Context(), bytes.NewReader(data), nd.String, []int{int(count)})
		if err != nil {
			return
		}
		defer in.Close()
		a, err := zarr.Open(t.Context(), in, "")
		if err == nil {
			_, err = zarr.Read[string](t.Context(), a, nd.Select())
		}
		if err != nil {
			t.Errorf("input that was accepted does not read: %v", err)
		}
	})
}
