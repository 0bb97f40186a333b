// Package npyfile reads and writes NumPy's .npy files, whole or as a header and a
// stream of elements. It imports nd and what lies beside it.
package npyfile

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/numeric/pieces"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// ErrFormat reports input that is not a sound .npy file.
var ErrFormat = fmt.Errorf("%w, or not a valid .npy file", errs.ErrDamaged)

// pieceSize is how much is read at a time where elements need decoding.
const pieceSize = 256 << 10

// Read reads one array into new host memory, and no byte past it. An array in
// Fortran order keeps that layout, so its view is not [nd.View.Contiguous].
//
// The header's word alone allocates little: a reader that can seek must be long
// enough, and another must first deliver an eighth of the elements.
func Read(r io.Reader) (nd.View, error) {
	h, err := ReadHeader(r)
	if err != nil {
		return nd.View{}, err
	}
	size, _ := mem.Product(h.StoredSize(), h.Shape...) // checked with the header
	if r, err = confirmSize(r, size); err != nil {
		return nd.View{}, err
	}
	if h.Fortran {
		slices.Reverse(h.Shape)
	}
	v, err := nd.New(h.DType, h.Shape...)
	if err == nil {
		err = pieces.Scatter(v, func(b []byte) error { return h.readElements(r, b) })
	}
	switch {
	case err != nil:
		return nd.View{}, cutShort(err)
	case h.Fortran:
		return v.Transpose()
	}
	return v, nil
}

func (h Header) readElements(r io.Reader, dst []byte) error {
	if h.stored == nil {
		_, err := io.ReadFull(r, dst)
		return err
	}
	size, count := h.DType.Size(), max(pieceSize/h.stored.size, 1)
	var scratch *mem.Scratch
	if h.stored.size != size {
		scratch = mem.Borrow(count * h.stored.size)
		defer scratch.Release()
	}
	for piece := range slices.Chunk(dst, count*size) {
		stored := piece
		if scratch != nil {
			stored = scratch.B[:len(piece)/size*h.stored.size]
		}
		if _, err := io.ReadFull(r, stored); err != nil {
			return err
		}
		packed, err := h.Decode(stored)
		if err != nil {
			return err
		}
		if scratch != nil {
			copy(piece, packed)
		}
	}
	return nil
}

// confirmSize looks for evidence that r has size more bytes, and returns a reader of them.
func confirmSize(r io.Reader, size int) (io.Reader, error) {
	if size <= pieceSize {
		return r, nil
	}
	if s, ok := r.(io.Seeker); ok {
		// A pipe has the method, and fails.
		if here, err := s.Seek(0, io.SeekCurrent); err == nil {
			if end, err := s.Seek(0, io.SeekEnd); err == nil {
				if _, err = s.Seek(here, io.SeekStart); err == nil && end-here < int64(size) {
					err = fmt.Errorf("%w: it has %d of %d bytes of elements: %w", ErrFormat, end-here, size, io.ErrUnexpectedEOF)
				}
				return r, err
			}
		}
	}
	var early []io.Reader
	for range size / 8 / pieceSize {
		piece := make([]byte, pieceSize)
		if _, err := io.ReadFull(r, piece); err != nil {
			return nil, cutShort(err)
		}
		early = append(early, bytes.NewReader(piece))
	}
	return io.MultiReader(append(early, r)...), nil
}

// Write writes a view in any memory and layout, with a type that [WriteHeader]
// accepts. A view that is contiguous in Fortran order is stored in that order.
func Write(w io.Writer, v nd.View) error {
	h := Header{DType: v.DType(), Shape: v.Shape()}
	if reversed, err := v.Transpose(); err == nil && !v.Contiguous() && reversed.Contiguous() {
		v, h.Fortran = reversed, true
	}
	if err := WriteHeader(w, h); err != nil {
		return err
	}
	return pieces.Gather(v, func(b []byte) error {
		_, err := w.Write(b)
		return err
	})
}
