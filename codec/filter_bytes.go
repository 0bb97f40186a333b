package codec

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"

	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// plainBytes marks a codec whose output no longer holds the elements' type.
type plainBytes struct{}

func (plainBytes) EncodedType() (nd.DType, bool) { return nd.Uint8, false }

type shuffleCodec struct {
	plainBytes
	encodeCheck
	size int
}

func newShuffle(config Config, in Input) (any, error) {
	// The first default is that of numcodecs, and the second zarr-python's.
	size := 4
	if in.Format != 2 {
		size = in.DType.Size()
	}
	size, err := config.intIn("elementsize", size, 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	if size == 0 && in.DType.Size() > 1 {
		return nil, fmt.Errorf(`%w setting: an "elementsize" of 0 is ambiguous; put %d in its place if netCDF-C wrote it, and 1 if numcodecs did`,
			ErrUnsupported, in.DType.Size())
	}
	c := &shuffleCodec{size: max(size, 1)}
	if in.Encoded && in.Size >= 0 {
		c.note(c.checkWhole(in.Size))
	}
	return c, nil
}

// checkWhole refuses the leftover bytes that HDF5 writes and numcodecs cannot read.
func (c *shuffleCodec) checkWhole(n int) error {
	if n%c.size != 0 {
		return badSetting("elementsize", c.size, fmt.Sprintf("a divisor of the %d bytes to shuffle", n))
	}
	return nil
}

func (*shuffleCodec) EncodedBound(n int) (int, bool) { return n, true }

func (*shuffleCodec) DecodedSize(src []byte) (int, bool) { return len(src), true }

func (c *shuffleCodec) Encode(dst, src []byte) ([]byte, error) {
	if err := c.checkWhole(len(src)); err != nil {
		return nil, err
	}
	dst = whole.Resize(dst, len(src))
	kernel.Shuffle(dst, src, c.size)
	return dst, nil
}

func (c *shuffleCodec) Decode(dst, src []byte) ([]byte, error) {
	if c.size == 1 || c.size > len(src) {
		return src, nil
	}
	dst, err := whole.Room(dst, len(src))
	if err == nil {
		kernel.Unshuffle(dst, src, c.size)
	}
	return dst, err
}

type base64Codec struct {
	plainBytes
	encodeCheck
}

func newBase64(_ Config, in Input) (any, error) {
	return &base64Codec{encodeCheck: encodeCheck{in.onlyV2()}}, nil
}

func (*base64Codec) EncodedBound(n int) (int, bool) { return base64.StdEncoding.EncodedLen(n), true }

func (*base64Codec) Encode(dst, src []byte) ([]byte, error) {
	return base64.StdEncoding.AppendEncode(dst[:0], src), nil
}

func (*base64Codec) Decode(dst, src []byte) ([]byte, error) {
	scratch := mem.Borrow(base64.StdEncoding.DecodedLen(len(src)))
	defer scratch.Release()
	n, err := base64.StdEncoding.Decode(scratch.B, src)
	if err != nil {
		return nil, err
	}
	dst, err = whole.Room(dst, n)
	copy(dst, scratch.B)
	return dst, err
}

// packBools is numcodecs' packbits: a byte that counts the spare bits at the
// end, then a bit for each bool, highest bits first.
type packBools struct{ plainBytes }

func newPackBools(_ Config, in Input) (any, error) {
	if in.Encoded {
		return packBools{}, nil
	}
	if in.DType != nd.Bool {
		return nil, in.wrongType("bool")
	}
	size, _ := packBools{}.EncodedBound(in.count())
	fill, err := nd.FillFromBits(nd.Uint8, append(in.Fill.Bits(), 0)[:1])
	return &packBoolArray{output{[]int{size}, nd.Uint8, fill}}, err
}

func (packBools) EncodedBound(n int) (int, bool) { return 1 + n/8 + min(n%8, 1), true }

func (c packBools) Encode(dst, src []byte) ([]byte, error) {
	size, _ := c.EncodedBound(len(src))
	dst = whole.Resize(dst, size)
	clear(dst)
	dst[0] = byte(-len(src) & 7)
	var seen byte
	for i, b := range src {
		dst[1+i>>3] |= b << (7 - i&7)
		seen |= b
	}
	if seen > 1 {
		return nil, fmt.Errorf("%w: only bytes that are 0 or 1 pack into bits", nd.ErrType)
	}
	return dst, nil
}

func (packBools) DecodedSize(src []byte) (int, bool) {
	if len(src) == 0 {
		return 0, false
	}
	n := 8*(len(src)-1) - int(src[0])
	return n, src[0] < 8 && n >= 0
}

func (c packBools) Decode(dst, src []byte) ([]byte, error) {
	n, ok := c.DecodedSize(src)
	if !ok {
		return nil, errors.New("the count of spare bits is missing or wrong")
	}
	dst, err := whole.Room(dst, n)
	for i := range dst {
		dst[i] = src[1+i>>3] >> (7 - i&7) & 1
	}
	return dst, err
}

// packBoolArray is packBools as an ArrayToArray, whose output is a row of uint8.
type packBoolArray struct{ output }

func (*packBoolArray) EncodeArray(dst, src nd.Elements) error {
	_, err := packBools{}.Encode(dst.Bytes, src.Bytes)
	return err
}

func (*packBoolArray) DecodeArray(dst, src nd.Elements) error {
	if n, ok := (packBools{}).DecodedSize(src.Bytes); !ok || n != len(dst.Bytes) {
		return fmt.Errorf("the count of spare bits is wrong for %d elements", len(dst.Bytes))
	}
	_, err := packBools{}.Decode(dst.Bytes, src.Bytes)
	return err
}
