// Package zfp decodes and encodes version 5 of the zfp format, which libzfp has written since 0.5.
// No Go module has both directions in every mode.
//
// A field of one to four axes is cut into blocks of 4 values along each. The floats of a block
// become integers under one exponent. The integers are decorrelated along each axis, put in the
// order of their frequency, and stored as negabinary bit planes, the highest first. A [Mode] says
// where the planes of a block end.
//
// Streams have the bits that libzfp writes, except where it would not read its own back: it scales
// floats below 2^-98 (doubles below 2^-962) by infinity, and omits the padding of a reversible block of zeros.
//
// Of the project it imports only helpers for memory.
package zfp

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// Type is the type of a field's values. Its numbers are those of the header.
type Type uint8

// The types that zfp takes.
const (
	Int32 Type = iota
	Int64
	Float32
	Float64
)

// Size returns the bytes of a value.
func (t Type) Size() int { return 4 << (t & 1) }

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return t >= Float32 }

func (t Type) String() string { return [...]string{"int32", "int64", "float32", "float64"}[t&3] }

// MaxRank is the most axes that a field has.
const MaxRank = 4

// Field describes an array of little-endian values in C order.
type Field struct {
	Type  Type
	Shape []int
}

// Size returns the bytes of the values, or an error if zfp cannot take the shape.
func (f Field) Size() (int, error) {
	size, ok := mem.Product(f.Type.Size(), f.Shape...)
	if !ok || size == 0 || len(f.Shape) == 0 || len(f.Shape) > MaxRank {
		return 0, fmt.Errorf("zfp takes 1 to %d axes that are not empty, and the shape is %v", MaxRank, f.Shape)
	}
	return size, nil
}

// streamSize returns the bytes of a stream whose blocks all have the same bits, or a huge number if that overflows.
func (f Field) streamSize(headerBits, blockBits int) int {
	blocks := make([]int, 0, MaxRank)
	for _, n := range f.Shape {
		blocks = append(blocks, (n-1)/4+1)
	}
	bits, ok := mem.Product(blockBits, blocks...)
	if !ok || bits > math.MaxInt/2 {
		return math.MaxInt / 16
	}
	return (headerBits + bits + 7) / 8
}

// Bound returns the capacity with which [Encode] need not allocate. No stream in
// that mode is longer, nor one in any mode that does not pad its blocks.
func Bound(f Field, m Mode) int {
	longest := longestBlock(f.Type, len(f.Shape))
	return f.streamSize(maxHeaderBits, max(longest, m.MinBits)) + blockRoom(f, m)
}

// HasSize reports whether a stream without a header, in a mode of fixed rate, may have size bytes.
func HasSize(f Field, m Mode, size int) bool {
	used := f.streamSize(0, m.MaxBits)
	return used <= size && size <= padded(used)
}

// wordSize is the largest unit to which libzfp can be built to pad a stream, and its default.
const wordSize = 8

func padded(size int) int { return (size + wordSize - 1) &^ (wordSize - 1) }

// ErrValue reports values that a lossy mode would ruin.
var ErrValue = errors.New("zfp cannot store a value")

// Encode writes the values in src to dst[:0] as a stream, growing dst if it must.
// It fails with [ErrValue] where a lossy mode meets a NaN, an infinity or an integer that would
// overflow, where a number would come back infinite, and where the tolerance would not be kept.
func Encode(dst, src []byte, f Field, m Mode, h Header) ([]byte, error) {
	if err := CheckEncode(f, m, h); err != nil {
		return nil, err
	}
	if err := f.checkSize(src); err != nil {
		return nil, err
	}
	out := output{buf: dst[:cap(dst)]}
	out.reserve(maxHeaderBits/8 + 2*wordSize)
	out.writer = h.write(out.writer, f, m)
	var err error
	if f.Type.Size() == 4 {
		err = encodeField[int32, float32](&out, src, f, m)
	} else {
		err = encodeField[int64, float64](&out, src, f, m)
	}
	if err != nil {
		return nil, err
	}
	size := padded((out.pos + 7) / 8)
	out.seek(8 * size)
	return out.buf[:size], nil
}

// CheckEncode returns why no values can be encoded with these parameters, or nil.
func CheckEncode(f Field, m Mode, h Header) error {
	if _, err := f.Size(); err != nil {
		return err
	}
	if err := m.Check(); err != nil {
		return err
	}
	if least := max(m.preambleBits(f.Type), 1); m.MaxBits < least || m.MinBits > maxStatedBits {
		return fmt.Errorf("a block of %v takes from %d to %d bits, not from %d to %d", f.Type, least, maxStatedBits, m.MinBits, m.MaxBits)
	}
	if most := maxExtent(len(f.Shape)); h == FullHeader && int64(slices.Max(f.Shape)) > most {
		return fmt.Errorf("the header of zfp holds %d axes of at most %d elements, and the shape is %v", len(f.Shape), most, f.Shape)
	}
	return nil
}

// Decode fills dst with the values of a stream whose blocks begin after skip bits.
// Only padding may follow them.
func Decode(dst, src []byte, skip int, f Field, m Mode) error {
	if err := f.checkSize(dst); err != nil {
		return err
	}
	if err := m.Check(); err != nil {
		return err
	}
	if f.Type.Size() == 4 {
		return decodeField[int32, float32](dst, src, skip, f, m)
	}
	return decodeField[int64, float64](dst, src, skip, f, m)
}

func (f Field) checkSize(values []byte) error {
	size, err := f.Size()
	if err == nil && size != len(values) {
		return fmt.Errorf("%v of shape %v takes %d bytes, not %d", f.Type, f.Shape, size, len(values))
	}
	return err
}
