// Package zfpchunk stores chunks as zfp streams, for the three codecs that differ only in their settings and headers.
// It imports nd and the internal compressors and helpers.
package zfpchunk

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/compress/zfp"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// Coder encodes and decodes the chunks of an array. Its user sets Mode and Header before the first.
type Coder struct {
	// Field has the type to which the elements are promoted.
	Field  zfp.Field
	Mode   zfp.Mode
	Header zfp.Header

	element number.Type
	count   int
	fill    nd.Fill
	// after names the filter that made the elements, without its prefix.
	after string
}

// New returns the coder of little-endian chunks, or says why zfp cannot hold their type.
// They come from the codec named after, if any.
func New(shape []int, dtype nd.DType, fill nd.Fill, after string) (*Coder, error) {
	element, isNumber := number.Of(dtype)
	count, fits := mem.Product(1, shape...)
	if !isNumber || dtype == nd.Bool || !fits || count > mem.MaxBytes/64 {
		return nil, fmt.Errorf("it takes integers or floats, not %v of shape %v", dtype, shape)
	}
	c := &Coder{Field: zfp.Field{Type: promotedType(element), Shape: shape}, element: element, count: count, fill: fill}
	c.after = strings.TrimPrefix(strings.TrimPrefix(after, "numcodecs."), "imagecodecs_")
	if len(shape) == 0 {
		c.Field.Shape = []int{1}
	}
	return c, nil
}

// Size returns the bytes of a chunk.
func (c *Coder) Size() int { return c.count * c.element.Size }

// IsNative reports whether the elements have one of zfp's own four types.
func (c *Coder) IsNative() bool { return c.element.DType.String() == c.Field.Type.String() }

// spreadErrors lists the filters that keep the type of a chunk, but whose output is no longer its values.
var spreadErrors = []string{"delta", "xor", "floatpred", "byteshuffle", "bitshuffle", "bitorder"}

// CheckEncode returns why no chunk can be encoded, or nil.
func (c *Coder) CheckEncode() error {
	if c.element.Float && !c.IsNative() {
		return fmt.Errorf("other libraries have no zfp of %v", c.element.DType)
	}
	if !c.Mode.IsLossless() && slices.Contains(spreadErrors, c.after) {
		return fmt.Errorf("undoing %q would magnify the errors of a lossy mode", c.after)
	}
	return zfp.CheckEncode(c.Field, c.Mode, c.Header)
}

// maxStream bounds the streams that are written, so that none is later taken for
// a damaged one. Blocks are padded to 4 along every axis, which can multiply a chunk by 64.
func (c *Coder) maxStream() int { return 8*c.Size() + 32*c.count + 1<<20 }

// Bound returns the most bytes that a chunk is encoded to.
func (c *Coder) Bound() int { return min(zfp.Bound(c.Field, c.Mode), c.maxStream()) }

// WorkingMemory estimates what a call needs beside its source and its destination.
func (c *Coder) WorkingMemory(_ int, encoding bool) int {
	memory := 0
	if c.isNarrow() {
		memory += c.count * c.Field.Type.Size()
	}
	if encoding && c.guardsFill() {
		memory += c.Size()
	}
	if encoding {
		memory += max(c.Bound()-c.Size(), 0)
	}
	return memory
}

// Encode encodes a chunk into dst[:0], growing it if it must. Values that would be ruined give [nd.ErrType].
func (c *Coder) Encode(dst, src []byte) ([]byte, error) {
	if len(src) != c.Size() {
		return nil, fmt.Errorf("the chunk has %d bytes where %d belong", len(src), c.Size())
	}
	stream, err := c.promoteAndEncode(dst, src)
	if err == nil && c.guardsFill() {
		err = c.checkFill(stream, src)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", nd.ErrType, err)
	}
	if len(stream) > c.maxStream() {
		return nil, fmt.Errorf("a chunk of shape %v grows from %d to %d bytes; use a lower rate, or chunks of 4 or more along each axis",
			c.Field.Shape, len(src), len(stream))
	}
	return stream, nil
}

func (c *Coder) promoteAndEncode(dst, src []byte) ([]byte, error) {
	values := src
	if c.isNarrow() {
		scratch := mem.Borrow(c.count * c.Field.Type.Size())
		defer scratch.Release()
		values = scratch.B
		c.promote(values, src)
	} else if err := c.checkUnsigned(src); err != nil {
		return nil, err
	}
	return zfp.Encode(dst, values, c.Field, c.Mode, c.Header)
}

// guardsFill reports whether the fill value is taken to mark missing elements, and
// the mode might move it. Zero is the default, and so counts as a number like any other.
func (c *Coder) guardsFill() bool {
	if c.Mode.IsLossless() {
		return false
	}
	return slices.ContainsFunc(c.fill.Bits(), func(b byte) bool { return b != 0 })
}

// checkFill refuses a stream in which elements that had the fill value have another.
func (c *Coder) checkFill(stream, src []byte) error {
	fill := c.fill.Bits()
	if !bytes.Contains(src, fill) {
		return nil
	}
	scratch := mem.Borrow(len(src))
	defer scratch.Release()
	if err := c.Decode(scratch.B, stream); err != nil {
		return err
	}
	for at := 0; at < len(src); at += len(fill) {
		if bytes.HasPrefix(src[at:], fill) && !bytes.HasPrefix(scratch.B[at:], fill) {
			return fmt.Errorf("the fill value %v would be read back as another number; "+
				"use the reversible mode, or the fill value 0, which also pads the chunks at an array's edge", c.fill)
		}
	}
	return nil
}

// Decode fills dst, which has the size of a chunk.
func (c *Coder) Decode(dst, src []byte) error {
	f, mode, skip, err := c.Header.Read(src, c.Field, c.Mode)
	if err != nil {
		return err
	}
	// The bitround of numcodecs hands on the bits of its floats as integers.
	holdsBits := c.after == "bitround" && c.IsNative() && !f.Type.IsFloat() && f.Type.Size() == c.element.Size
	if f.Type != c.Field.Type && !holdsBits || !c.HasOrderOf(f.Shape) {
		return fmt.Errorf("the stream holds %v of shape %v, not %v of shape %v", f.Type, f.Shape, c.Field.Type, c.Field.Shape)
	}
	if len(dst) != c.Size() {
		return fmt.Errorf("the chunk has %d bytes where %d belong", c.Size(), len(dst))
	}
	values := dst
	if c.isNarrow() {
		scratch := mem.Borrow(c.count * f.Type.Size())
		defer scratch.Release()
		values = scratch.B
	}
	if err := zfp.Decode(values, src, skip, f, mode); err != nil {
		return err
	}
	return c.demote(dst, values, mode)
}

// HasOrderOf reports whether an array of some shape has the elements of a chunk
// in their order: it differs in axes of length 1, or a filter has flattened it.
func (c *Coder) HasOrderOf(shape []int) bool {
	squeezed := func(shape []int) []int {
		return slices.DeleteFunc(slices.Clone(shape), func(n int) bool { return n == 1 })
	}
	return slices.Equal(shape, c.Field.Shape) || slices.Equal(shape, []int{c.count}) ||
		slices.Equal(squeezed(shape), squeezed(c.Field.Shape))
}
