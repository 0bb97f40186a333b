package npystore

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/gozarr/zarr/internal/format/npyfile"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Input is the store of values that a user gives for a selection, all of which have
// been found to have the right size. It must be closed.
type Input struct {
	store.Store
	spool spool
}

// Close discards the temporary file, if there is one.
func (in *Input) Close() { in.spool.close() }

// ReadNPY returns the values of a .npy file, whose type must be t. Its shape must be
// the given one, but for axes of length 1. A pipe is read to its end, and kept in a temporary file if it is long.
func ReadNPY(ctx context.Context, r io.Reader, t nd.DType, shape []int) (*Input, error) {
	var h npyfile.Header
	err := sched.Interruptible(ctx, func() (err error) {
		h, err = readHeader(r)
		return err
	})
	if err != nil {
		return nil, err
	}
	if h.DType != t {
		return nil, fmt.Errorf("%w: the file holds %v, and the array %v", nd.ErrType, h.DType, t)
	}
	squeezed := func(shape []int) []int {
		return slices.DeleteFunc(slices.Clone(shape), func(n int) bool { return n == 1 })
	}
	if !slices.Equal(squeezed(h.Shape), squeezed(shape)) {
		return nil, fmt.Errorf("%w: the file has shape %v, and the selection %v", nd.ErrShape, h.Shape, shape)
	}
	h.Shape = shape
	return readInput(ctx, r, h)
}

// ReadRaw is ReadNPY for packed little-endian elements in C order, each after its length as a uint32 if lengths vary.
func ReadRaw(ctx context.Context, r io.Reader, t nd.DType, shape []int) (*Input, error) {
	return readInput(ctx, r, npyfile.Header{DType: t, Shape: shape})
}

func readInput(ctx context.Context, r io.Reader, h npyfile.Header) (*Input, error) {
	in := new(Input)
	values := restOf(r)
	var err error
	switch {
	case values == nil:
		err = sched.Interruptible(ctx, func() error { return newScanner(io.TeeReader(r, &in.spool), h).skipAll(ctx, nil) })
		if ctx.Err() != nil {
			return nil, ctx.Err() // the spool is still in the hands of the read that waits
		}
		values = in.spool.section()
	case h.DType.Size() > 0:
		err = newScanner(values, h).checkSize(values.Size())
	}
	if err == nil && h.DType.Size() == 0 {
		in.Store, err = openVariable(ctx, values, h)
	} else if err == nil {
		in.Store = openFixed(values, h)
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

func openFixed(values io.ReaderAt, h npyfile.Header) store.Store {
	return newSingle(nil, fixedArray(nil, h, func(_ context.Context, p []byte, off int64) error { return readFull(values, p, off) }))
}

func readFull(r io.ReaderAt, p []byte, off int64) error {
	n, err := r.ReadAt(p, off)
	if n == len(p) {
		return nil
	}
	return err
}

// restOf returns what is left of a regular file, without moving in it, or else nil.
func restOf(r io.Reader) *io.SectionReader {
	file, ok := r.(*os.File)
	if !ok {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	at, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	return io.NewSectionReader(file, at, max(0, info.Size()-at))
}

// scanner reads past the elements of an input, to check them.
type scanner struct {
	r     *bufio.Reader
	dtype nd.DType
	// size is that of a stored element, or 0 if it varies.
	size, count, done int64
	text              bytes.Buffer
}

const readBytes = 256 << 10

func newScanner(r io.Reader, h npyfile.Header) *scanner {
	return &scanner{r: bufio.NewReaderSize(r, readBytes), dtype: h.DType, size: int64(h.StoredSize()), count: product(h.Shape)}
}

func (s *scanner) checkSize(size int64) error {
	if size%s.size != 0 || size/s.size != s.count {
		return s.wrongSize(fmt.Sprintf("has %d bytes of values", size))
	}
	return nil
}

func (s *scanner) wrongSize(has string) error {
	need := fmt.Sprintf("%d elements of %v", s.count, s.dtype)
	if s.size > 0 && s.count <= math.MaxInt64/s.size {
		need = fmt.Sprintf("%d bytes (%s)", s.count*s.size, need)
	}
	return fmt.Errorf("%w: the input %s, but the selection needs %s", nd.ErrShape, has, need)
}

// skipAll fails unless the input ends after the last element. It stops as soon as
// it knows. Unless seen is nil, it is given the stored size of each element whose length varies.
func (s *scanner) skipAll(ctx context.Context, seen func(size int64)) error {
	for s.done < s.count {
		err := ctx.Err()
		if err == nil && s.size > 0 {
			err = s.skipFixed()
		} else if err == nil {
			err = s.skipVariable(seen)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return s.wrongSize(fmt.Sprintf("ends after %d elements", s.done))
		}
		if err != nil {
			return err
		}
	}
	_, err := s.r.Peek(1)
	if err == nil {
		return s.wrongSize("is too long")
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *scanner) skipFixed() error {
	elements := min(s.count-s.done, max(readBytes/s.size, 1))
	skipped, err := s.r.Discard(int(elements * s.size))
	s.done += int64(skipped) / s.size
	return err
}

// skipVariable reads one element into s.text, which grows only as bytes arrive.
func (s *scanner) skipVariable(seen func(size int64)) error {
	var length [lengthBytes]byte
	if _, err := io.ReadFull(s.r, length[:]); err != nil {
		return err
	}
	s.text.Reset()
	size, err := io.CopyN(&s.text, s.r, int64(binary.LittleEndian.Uint32(length[:])))
	if err != nil {
		return err
	}
	if s.dtype == nd.String && !utf8.Valid(s.text.Bytes()) {
		return fmt.Errorf("%w: element %d of the input is not UTF-8", nd.ErrType, s.done)
	}
	if seen != nil {
		seen(lengthBytes + size)
	}
	s.done++
	return nil
}
