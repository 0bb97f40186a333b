package imagecodecs

import (
	"errors"
	"fmt"
	"io"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// byteOrder is the order of a stream that has no words.
var byteOrder = number.Order{Size: 1}

// require refuses a codec that lacks a setting without which Python cannot open the array.
func require(o *adapter.Options, keys ...string) {
	for _, key := range keys {
		if o.Value(key) == nil {
			o.Fail(fmt.Errorf("%w settings: in Zarr v%d imagecodecs needs %q", codec.ErrUnsupported, o.In.Format, key))
		}
	}
}

func requireInV2(o *adapter.Options, keys ...string) {
	if o.In.Format == 2 {
		require(o, keys...)
	}
}

// numbersOf returns the type and the count of the elements of a chunk, which must be real numbers that suit.
// takes says in words which do.
func numbersOf(o *adapter.Options, takes string, suits func(number.Type) bool) (t number.Type, count int) {
	size := o.ChunkSize()
	t, isNumber := number.Of(o.In.DType)
	switch {
	case !isNumber || !suits(t):
		o.Fail(o.WrongChunk(takes))
		return number.Type{Size: 1}, 0
	case o.In.Encoded && o.In.Size != size:
		o.Fail(fmt.Errorf("%w order: it takes numbers, and an earlier codec has made other bytes of them", codec.ErrUnsupported))
	}
	return t, size / t.Size
}

func isBigEndian(o *adapter.Options) bool {
	return o.In.Encoded && o.In.BigEndian && o.In.DType.Size() > 1
}

// checkDType refuses a setting "dtype" that is not the type of the chunk.
func checkDType(o *adapter.Options) {
	name := o.Value("dtype")
	if name == nil {
		return
	}
	t, bigEndian, err := number.ParseDType(fmt.Sprint(name))
	if err != nil || t != o.In.DType || o.In.Encoded && t.Size() > 1 && bigEndian != o.In.BigEndian {
		o.Fail(fmt.Errorf("%w, which is not the type of the chunk", o.Unsupported("dtype")))
	}
}

// checkShape refuses a setting "shape" that does not have count elements.
func checkShape(o *adapter.Options, count int) {
	if o.Value("shape") == nil {
		return
	}
	shape, err := o.Config.Ints("shape", nil)
	if n, ok := mem.Product(1, shape...); err != nil || !ok || n != count {
		o.Fail(fmt.Errorf("%w, but the chunk has %d elements", o.Unsupported("shape"), count))
	}
}

// serializer turns the words of a whole chunk into a stream. Its functions get them aligned and little-endian.
type serializer struct {
	// order is that of the words in the chunk.
	order number.Order
	// bound is the size of the largest stream.
	bound int
	// encode appends to dst, and is nil if the codec is only read.
	encode func(dst, src []byte) ([]byte, error)
	// decode fills dst.
	decode func(dst, src []byte) error
}

func (s serializer) bind(o *adapter.Options) any {
	encode := func(dst, src []byte) ([]byte, error) {
		err := number.Native(func(_, words []byte) (err error) {
			dst, err = s.encode(dst, words)
			return err
		}, nil, byteOrder, src, s.order)
		return dst, err
	}
	decode := func(dst, src []byte) error { return number.Native(s.decode, dst, s.order, src, byteOrder) }
	return o.WholeChunks(o.ChunkSize(), s.bound, encode, decode).AsArrayToBytes()
}

// checkLength refuses a stream that does not have the size that its chunk fixes.
func checkLength(src []byte, want int) error {
	if len(src) != want {
		return fmt.Errorf("the stream has %d bytes where the chunk needs %d", len(src), want)
	}
	return nil
}

// fillWith runs a decompressor that must fill dst.
func fillWith(decode func(dst, src []byte) (int, error), dst, src []byte) error {
	n, err := decode(dst, src)
	if errors.Is(err, io.ErrShortBuffer) || err == nil && n != len(dst) {
		return fmt.Errorf("a part of the stream does not decode to %d bytes", len(dst))
	}
	return err
}
