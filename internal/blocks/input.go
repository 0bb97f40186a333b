package blocks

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

	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/nd/npy"
)

// Input is a [Source] that reads a file or a pipe, all of which has been found to
// have the right size. It must be closed.
type Input struct {
	// values is the file, or what came through the pipe.
	values *io.SectionReader
	spool  spool
	r      *bufio.Reader
	dtype  nd.DType
	// header is nil for the canonical form.
	header      *npy.Header
	count, done int
	text        bytes.Buffer
}

// Raw returns the source of an array of the given type and shape in the canonical
// form. A pipe is read to its end now, and kept in a temporary file if it is long.
func Raw(ctx context.Context, r io.Reader, t nd.DType, shape []int) (*Input, error) {
	in := &Input{dtype: t, count: Product(shape)}
	return in.open(ctx, r)
}

// NPY is [Raw] for a .npy file, whose type must be t. Its shape must be the given one, but for axes of length 1.
func NPY(ctx context.Context, r io.Reader, t nd.DType, shape []int) (*Input, error) {
	var header npy.Header
	err := Interruptible(ctx, func() (err error) {
		header, err = npy.ReadHeader(r)
		return err
	})
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: it is empty", npy.ErrFormat)
	}
	if err != nil {
		return nil, err
	}
	if header.DType != t {
		return nil, fmt.Errorf("%w: the file holds %v, and the array %v", nd.ErrType, header.DType, t)
	}
	squeezed := func(shape []int) []int {
		return slices.DeleteFunc(slices.Clone(shape), func(n int) bool { return n == 1 })
	}
	if !slices.Equal(squeezed(header.Shape), squeezed(shape)) {
		return nil, fmt.Errorf("%w: the file has shape %v, and the selection %v", nd.ErrShape, header.Shape, shape)
	}
	in := &Input{dtype: t, header: &header, count: Product(shape)}
	return in.open(ctx, r)
}

// Interruptible returns when work does or ctx ends, since nothing else ends a
// wait for a pipe or a terminal. After ctx has ended, what work uses must be left alone.
func Interruptible(ctx context.Context, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Fortran implements [Source].
func (in *Input) Fortran() bool { return in.header != nil && in.header.Fortran }

func (in *Input) storedSize() int {
	if in.header != nil {
		return in.header.StoredSize()
	}
	return in.dtype.Size()
}

func (in *Input) open(ctx context.Context, r io.Reader) (*Input, error) {
	in.values = restOf(r)
	var err error
	if in.values == nil {
		err = Interruptible(ctx, func() error { return in.drain(ctx, r) })
	} else {
		err = in.checkFile(ctx)
	}
	if err != nil {
		// After an interruption, the spool is still in the hands of the read that waits.
		if ctx.Err() == nil {
			in.Close()
		}
		return nil, err
	}
	in.Rewind()
	return in, nil
}

// Rewind goes back to the first element.
func (in *Input) Rewind() {
	in.r = bufio.NewReaderSize(io.NewSectionReader(in.values, 0, in.values.Size()), readBytes)
	in.done = 0
}

// Close discards the temporary file, if there is one.
func (in *Input) Close() { in.spool.close() }

const readBytes = 256 << 10

// drain keeps what comes through a pipe. It stops as soon as that is too much.
func (in *Input) drain(ctx context.Context, pipe io.Reader) error {
	in.r = bufio.NewReaderSize(io.TeeReader(pipe, &in.spool), readBytes)
	if err := in.skipAll(ctx); err != nil {
		return err
	}
	in.values = in.spool.section()
	return nil
}

func (in *Input) checkFile(ctx context.Context) error {
	size := in.storedSize()
	if size == 0 {
		in.Rewind()
		return in.skipAll(ctx)
	}
	need, ok := mem.Product(in.count, size)
	if in.count == 0 {
		need, ok = 0, true
	}
	if !ok || int64(need) != in.values.Size() {
		return in.wrongSize(fmt.Sprintf("has %d bytes of values", in.values.Size()))
	}
	return nil
}

// skipAll reads past every element, and fails unless the input ends there.
func (in *Input) skipAll(ctx context.Context) error {
	size := in.storedSize()
	for in.done < in.count {
		if err := ctx.Err(); err != nil {
			return err
		}
		if size == 0 {
			if err := in.readVariable(); err != nil {
				return err
			}
			continue
		}
		elements := min(in.count-in.done, max(readBytes/size, 1))
		skipped, err := in.r.Discard(elements * size)
		in.done += skipped / size
		if err != nil {
			return in.readError(err)
		}
	}
	return in.checkEnd()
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

func (in *Input) wrongSize(has string) error {
	need := fmt.Sprintf("%d elements of %v", in.count, in.dtype)
	if size, ok := mem.Product(in.count, in.storedSize()); ok && size > 0 && size < math.MaxInt {
		need = fmt.Sprintf("%d bytes (%s)", size, need)
	}
	return fmt.Errorf("%w: the input %s, but the selection needs %s", nd.ErrShape, has, need)
}

func (in *Input) checkEnd() error {
	if _, err := in.r.Peek(1); err == nil {
		return in.wrongSize("is too long")
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (in *Input) readError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return in.wrongSize(fmt.Sprintf("ends after %d elements", in.done))
	}
	return err
}

// Next implements [Source].
func (in *Input) Next(ctx context.Context, v nd.View) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	all, err := v.Elements()
	if err != nil {
		return err
	}
	if size := in.dtype.Size(); size > 0 {
		return in.readFixed(all.Bytes[:v.Len()*size])
	}
	for i := range v.Len() {
		if err := in.readVariable(); err != nil {
			return err
		}
		if all.Strings != nil {
			all.Strings[i] = in.text.String()
		} else {
			all.Blobs[i] = bytes.Clone(in.text.Bytes())
		}
	}
	return nil
}

func (in *Input) readFixed(dst []byte) error {
	size, stored := in.dtype.Size(), in.storedSize()
	piece := dst
	if stored != size {
		piece = make([]byte, max(1, 1<<20/stored)*stored)
	}
	for len(dst) > 0 {
		piece = piece[:min(len(piece), len(dst)/size*stored)]
		n, err := io.ReadFull(in.r, piece)
		if in.done += n / stored; err != nil {
			return in.readError(err)
		}
		packed := piece
		if in.header == nil {
			numpy.NewConverter(in.dtype, nil).Convert(piece, piece)
		} else if packed, err = in.header.Decode(piece); err != nil {
			return err
		}
		if stored != size {
			copy(dst, packed)
		}
		dst = dst[len(packed):]
	}
	return nil
}

// readVariable reads one element into in.text, which grows only as bytes arrive.
func (in *Input) readVariable() error {
	var length [4]byte
	if _, err := io.ReadFull(in.r, length[:]); err != nil {
		return in.readError(err)
	}
	in.text.Reset()
	if _, err := io.CopyN(&in.text, in.r, int64(binary.LittleEndian.Uint32(length[:]))); err != nil {
		return in.readError(err)
	}
	if in.dtype == nd.String && !utf8.Valid(in.text.Bytes()) {
		return fmt.Errorf("%w: element %d of the input is not UTF-8", nd.ErrType, in.done)
	}
	in.done++
	return nil
}
