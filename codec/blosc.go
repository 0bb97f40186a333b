package codec

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/gozarr/zarr/internal/compress/blosc"
	"github.com/gozarr/zarr/internal/compress/lz4"
	"github.com/gozarr/zarr/internal/compress/whole"
)

// bloscCodec needs no setting to decode, since each chunk's header has them all.
type bloscCodec struct {
	encodeCheck
	options blosc.Options
}

func newBlosc(config Config, in Input) (any, error) {
	c := &bloscCodec{}
	compressors := []string{"lz4", "lz4hc", "blosclz", "snappy", "zlib", "zstd"}
	compressor, err := config.choice("cname", "lz4", compressors...)
	c.note(err)
	c.options = blosc.Options{
		Compressor: compressors[compressor],
		Level:      c.tuning(config, "clevel", 5, 0, 9),
		TypeSize:   c.tuning(config, "typesize", 0, 0, math.MaxInt32),
		BlockSize:  c.tuning(config, "blocksize", 0, 0, math.MaxInt32),
	}
	if c.options.TypeSize == 0 {
		c.options.TypeSize = max(in.DType.Size(), 1)
	}
	var shuffle int
	if _, isNumber := asInt(config["shuffle"]); isNumber {
		shuffle = c.tuning(config, "shuffle", 1, -1, 2)
	} else {
		shuffle, err = config.choice("shuffle", "shuffle", "noshuffle", "shuffle", "bitshuffle")
		c.note(err)
	}
	switch {
	case shuffle >= 0:
		c.options.Shuffle = blosc.Shuffle(shuffle)
	case c.options.TypeSize == 1:
		c.options.Shuffle = blosc.Bit
	default:
		c.options.Shuffle = blosc.Byte
	}
	if in.Encoded {
		c.note(checkInputSize(in.Size, blosc.MaxInput))
	}
	return c, nil
}

func checkInputSize(n, limit int) error {
	if n > limit {
		return fmt.Errorf("%w size: a chunk of %d bytes exceeds the format's limit of %d", ErrUnsupported, n, limit)
	}
	return nil
}

func (*bloscCodec) EncodedBound(n int) (int, bool) { return blosc.Bound(n), false }

func (*bloscCodec) DecodedSize(src []byte) (int, bool) { return blosc.DecodedSize(src) }

func (c *bloscCodec) Encode(dst, src []byte) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	return blosc.Encode(dst, src, c.options)
}

func (*bloscCodec) Decode(dst, src []byte) ([]byte, error) {
	n, err := blosc.Decode(dst, src)
	return whole.First(dst, n, err)
}

func (*bloscCodec) DecodeRange(dst []byte, off int, src io.ReaderAt, srcSize, decodedSize int) error {
	return blosc.DecodeRange(dst, off, src, srcSize, decodedSize)
}

// lz4Codec stores the decoded size as a little-endian uint32, and then one block.
type lz4Codec struct {
	encodeCheck
	acceleration int
}

const (
	lz4HeaderSize = 4
	lz4MaxRatio   = 255
)

func newLZ4(config Config, in Input) (any, error) {
	if header, err := config.Bool("header", true); !header || err != nil {
		return nil, badSetting("header", config["header"], "true")
	}
	c := &lz4Codec{}
	c.note(config.only("acceleration"))
	c.acceleration = max(c.tuning(config, "acceleration", 1, math.MinInt32, math.MaxInt32), 1)
	if in.Encoded {
		c.note(checkInputSize(in.Size, lz4.MaxInput))
	}
	return c, nil
}

func (*lz4Codec) EncodedBound(n int) (int, bool) { return lz4HeaderSize + lz4.Bound(n), false }

func (*lz4Codec) DecodedSize(src []byte) (int, bool) {
	if len(src) <= lz4HeaderSize {
		return 0, false
	}
	n := uint64(binary.LittleEndian.Uint32(src))
	return int(n), n <= min(lz4.MaxInput, lz4MaxRatio*uint64(len(src)))
}

func (c *lz4Codec) Encode(dst, src []byte) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	if err := checkInputSize(len(src), lz4.MaxInput); err != nil {
		return nil, err
	}
	bound, _ := c.EncodedBound(len(src))
	dst = whole.Resize(dst, bound)
	binary.LittleEndian.PutUint32(dst, uint32(len(src)))
	return dst[:lz4HeaderSize+lz4.Encode(dst[lz4HeaderSize:], src, c.acceleration)], nil
}

func (c *lz4Codec) Decode(dst, src []byte) ([]byte, error) {
	size, ok := c.DecodedSize(src)
	if !ok {
		return nil, fmt.Errorf("the lz4 header is missing, or states more than %d bytes can hold", len(src))
	}
	dst, err := whole.Room(dst, size)
	if err != nil {
		return nil, err
	}
	if n, err := lz4.Decode(dst, src[lz4HeaderSize:]); err != nil || n != size {
		return nil, fmt.Errorf("the lz4 block does not decode to the %d bytes that its header states", size)
	}
	return dst, nil
}
