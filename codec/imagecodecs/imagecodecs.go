// Package imagecodecs registers codecs of the Python package of that name,
// as "imagecodecs_png", "imagecodecs_lzw" and so on. Import it for that effect:
//
//	import _ "github.com/gozarr/zarr/codec/imagecodecs"
//
// A setting that is not implemented is refused: when the array is opened if it
// could change the decoded values, and otherwise when it is written.
//
// The package imports codec and what lies below it, and the image libraries that package zarr must not link.
package imagecodecs

import (
	"errors"
	"fmt"
	"io"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/nd"
)

func init() {
	for name, factory := range map[string]func(*options) any{
		"bitorder":    newBitOrder,
		"bitshuffle":  newBitShuffle,
		"blosc":       newBlosc,
		"brotli":      newBrotli,
		"byteshuffle": newByteShuffle,
		"bz2":         newBZ2,
		"deflate":     newDeflate,
		"delta":       newDelta,
		"floatpred":   newFloatPred,
		"lz4":         newLZ4,
		"lz4f":        newLZ4Frame,
		"lzf":         newLZF,
		"lzma":        newLZMA,
		"lzw":         newLZW,
		"packbits":    newPackBits,
		"png":         newPNG,
		"qoi":         newQOI,
		"snappy":      newSnappy,
		"xor":         newXor,
		"zlib":        newZlib,
		"zlibng":      newZlib,
		"zstd":        newZstd,
	} {
		register(name, factory)
	}
	register("jpeg", newJPEG, codec.Lossy(func(codec.Config) bool { return true }))
	register("webp", newWebP, codec.Lossy(webPIsLossy))
}

func register(name string, factory func(*options) any, traits ...codec.Trait) {
	codec.Register("imagecodecs_"+name, func(config codec.Config, in codec.Input) (any, error) {
		return bind(factory, config, in)
	}, traits...)
}

// transform is a codec on bytes, with the contract of [codec.BytesToBytes].
type transform struct {
	// bound is nil if the size does not change. encode may be nil if CheckEncode fails.
	bound          func(n int) int
	encode, decode func(dst, src []byte) ([]byte, error)
	options        *options
}

func (t *transform) CheckEncode() error { return t.options.encodeErr }

func (t *transform) EncodedBound(n int) (int, bool) {
	if t.bound == nil {
		return n, true
	}
	return t.bound(n), false
}

func (t *transform) Encode(dst, src []byte) ([]byte, error) {
	if err := t.CheckEncode(); err != nil {
		return nil, err
	}
	return t.encode(dst[:0], src)
}

func (t *transform) Decode(dst, src []byte) ([]byte, error) {
	return t.decode(dst[:len(dst):len(dst)], src)
}

// sameSize returns the transform of two functions that fill a dst as long as src.
func (o *options) sameSize(encode, decode func(dst, src []byte) error) *transform {
	return &transform{
		options: o,
		encode: func(dst, src []byte) ([]byte, error) {
			dst = whole.Resize(dst, len(src))
			return dst, encode(dst, src)
		},
		decode: func(dst, src []byte) ([]byte, error) {
			dst, err := whole.Room(dst, len(src))
			if err != nil {
				return nil, err
			}
			return dst, decode(dst, src)
		},
	}
}

// serialized is a transform whose output no longer holds the elements' type.
type serialized struct{ *transform }

func (serialized) EncodedType() (nd.DType, bool) { return nd.Uint8, false }

// asArrayToBytes returns t as the kind of codec that suits its place in the chain.
func (t *transform) asArrayToBytes() any {
	if t.options.in.Encoded {
		return serialized{t}
	}
	return arrayToBytes{elementwise{t, t.options.chunkSize()}}
}

// asArrayToArray is like asArrayToBytes, for a transform that keeps the size.
func (t *transform) asArrayToArray() any {
	if t.options.in.Encoded {
		return t
	}
	return arrayToArray{elementwise{t, t.options.chunkSize()}}
}

// elementwise applies a transform to the elements of a chunk that has size bytes.
type elementwise struct {
	t    *transform
	size int
}

func (e elementwise) CheckEncode() error { return e.t.CheckEncode() }

func (e elementwise) decode(dst, src []byte) error {
	out, err := e.t.Decode(dst, src)
	if errors.Is(err, io.ErrShortBuffer) || err == nil && len(out) != len(dst) {
		return fmt.Errorf("the chunk does not decode to %d bytes", len(dst))
	}
	return err
}

type arrayToBytes struct{ elementwise }

func (c arrayToBytes) EncodedSize() int {
	if size, exact := c.t.EncodedBound(c.size); exact {
		return size
	}
	return -1
}

func (c arrayToBytes) EncodeElements(dst []byte, src nd.Elements) ([]byte, error) {
	return c.t.Encode(dst, src.Bytes)
}

func (c arrayToBytes) DecodeElements(dst nd.Elements, src []byte) error {
	return c.decode(dst.Bytes, src)
}

type arrayToArray struct{ elementwise }

func (c arrayToArray) Output() ([]int, nd.DType, nd.Fill) {
	in := c.t.options.in
	return in.Shape, in.DType, in.Fill
}

func (c arrayToArray) EncodeArray(dst, src nd.Elements) error {
	_, err := c.t.Encode(dst.Bytes, src.Bytes)
	return err
}

func (c arrayToArray) DecodeArray(dst, src nd.Elements) error { return c.decode(dst.Bytes, src.Bytes) }
