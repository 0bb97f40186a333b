// Package whole helps codecs to work on whole buffers.
//
// Of the project it imports only the memory pools.
package whole

import (
	"bytes"
	"errors"
	"io"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// Read reads r to its end into dst and returns the size, or
// [io.ErrShortBuffer] if that does not fit.
func Read(dst []byte, r io.Reader) (n int, err error) {
	for err == nil && n < len(dst) {
		var got int
		got, err = r.Read(dst[n:])
		n += got
	}
	// Reading past the end makes a decompressor check its trailer.
	for probe := make([]byte, 1); err == nil; {
		var got int
		if got, err = r.Read(probe); got > 0 {
			return 0, io.ErrShortBuffer
		}
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	return n, nil
}

// Append passes src through the writer that open returns, and appends its output to dst.
func Append[W io.WriteCloser](dst, src []byte, open func(io.Writer) (W, error)) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	w, err := open(out)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(src)
	if err = errors.Join(err, w.Close()); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// Resize returns n bytes of arbitrary contents, in dst if it has the capacity.
func Resize(dst []byte, n int) []byte {
	if cap(dst) < n {
		return mem.Aligned(n)
	}
	return dst[:n]
}

// Room returns the first n bytes of dst, or [io.ErrShortBuffer].
func Room(dst []byte, n int) ([]byte, error) {
	if n > len(dst) {
		return nil, io.ErrShortBuffer
	}
	return dst[:n], nil
}

// First returns the n bytes of dst that a decompressor wrote, or its error.
func First(dst []byte, n int, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return dst[:n], nil
}
