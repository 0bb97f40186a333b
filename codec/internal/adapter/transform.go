package adapter

import (
	"errors"
	"fmt"
	"io"

	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/nd"
)

// Transform is a codec on bytes, with the contract of [codec.BytesToBytes].
type Transform struct {
	// Bound is nil if the size does not change. Encoder may be nil if CheckEncode fails.
	Bound            func(n int) int
	Encoder, Decoder func(dst, src []byte) ([]byte, error)
	// Memory estimates what a call needs for a chunk of size bytes. It is nil if the default is right.
	Memory  func(size int, encoding bool) int
	Options *Options
}

// WorkingMemory serves [registry.Memory].
func (t *Transform) WorkingMemory(size int, encoding bool) int {
	if t.Memory == nil {
		return registry.DefaultMemory(size)
	}
	return t.Memory(size, encoding)
}

// CheckEncode implements [codec.EncodeChecker].
func (t *Transform) CheckEncode() error { return t.Options.EncodeErr }

// EncodedBound implements [codec.BytesToBytes].
func (t *Transform) EncodedBound(n int) (int, bool) {
	if t.Bound == nil {
		return n, true
	}
	return t.Bound(n), false
}

// Encode implements [codec.BytesToBytes].
func (t *Transform) Encode(dst, src []byte) ([]byte, error) {
	if err := t.CheckEncode(); err != nil {
		return nil, err
	}
	return t.Encoder(dst[:0], src)
}

// Decode implements [codec.BytesToBytes].
func (t *Transform) Decode(dst, src []byte) ([]byte, error) {
	return t.Decoder(dst[:len(dst):len(dst)], src)
}

// SameSize returns the transform of two functions that fill a dst as long as src.
func (o *Options) SameSize(encode, decode func(dst, src []byte) error) *Transform {
	return &Transform{
		Options: o,
		Encoder: func(dst, src []byte) ([]byte, error) {
			dst = whole.Resize(dst, len(src))
			return dst, encode(dst, src)
		},
		Decoder: func(dst, src []byte) ([]byte, error) {
			dst, err := whole.Room(dst, len(src))
			if err != nil {
				return nil, err
			}
			return dst, decode(dst, src)
		},
	}
}

// WholeChunks returns the transform of two functions for the size bytes of a chunk's
// elements. encode appends at most bound bytes to dst, and decode fills dst.
func (o *Options) WholeChunks(size, bound int, encode func(dst, src []byte) ([]byte, error), decode func(dst, src []byte) error) *Transform {
	return &Transform{
		Options: o,
		Bound:   func(int) int { return bound },
		Encoder: func(dst, src []byte) ([]byte, error) {
			if len(src) != size {
				return nil, o.WrongChunk("the elements themselves")
			}
			return encode(dst, src)
		},
		Decoder: func(dst, src []byte) ([]byte, error) {
			dst, err := whole.Room(dst, size)
			if err != nil {
				return nil, err
			}
			return dst, decode(dst, src)
		},
	}
}

// serialized is a transform whose output no longer holds the elements' type.
type serialized struct{ *Transform }

func (serialized) EncodedType() (nd.DType, bool) { return nd.Uint8, false }

// AsArrayToBytes returns t as the kind of codec that suits its place in the chain.
func (t *Transform) AsArrayToBytes() any {
	if t.Options.In.Encoded {
		return serialized{t}
	}
	return arrayToBytes{elementwise{t, t.Options.ChunkSize()}}
}

// AsArrayToArray is like AsArrayToBytes, for a transform that keeps the size.
func (t *Transform) AsArrayToArray() any {
	if t.Options.In.Encoded {
		return t
	}
	return arrayToArray{elementwise{t, t.Options.ChunkSize()}}
}

// elementwise applies a transform to the elements of a chunk that has size bytes.
type elementwise struct {
	t    *Transform
	size int
}

func (e elementwise) CheckEncode() error { return e.t.CheckEncode() }

func (e elementwise) WorkingMemory(size int, encoding bool) int {
	return e.t.WorkingMemory(size, encoding)
}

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
	in := c.t.Options.In
	return in.Shape, in.DType, in.Fill
}

func (c arrayToArray) EncodeArray(dst, src nd.Elements) error {
	_, err := c.t.Encode(dst.Bytes, src.Bytes)
	return err
}

func (c arrayToArray) DecodeArray(dst, src nd.Elements) error { return c.decode(dst.Bytes, src.Bytes) }
