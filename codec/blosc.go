package codec

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/gozarr/zarr/internal/compress/blosc"
	"github.com/gozarr/zarr/internal/compress/lz4"
	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/sys/sched"
)

// bloscCodec needs no setting to decode, since each chunk's header has them all.
type bloscCodec struct {
	sizedCompressor
	options blosc.Options
}

func newBlosc(config Config, in Input) (any, error) {
	c := &compressor{bound: blosc.Bound, decode: blosc.Decode}
	compressors := []string{"lz4", "lz4hc", "blosclz", "snappy", "zlib", "zstd"}
	inner, err := config.choice("cname", "lz4", compressors...)
	c.note(err)
	options := blosc.Options{
		Compressor: compressors[inner],
		Level:      c.tuning(config, "clevel", 5, 0, 9),
		TypeSize:   c.tuning(config, "typesize", 0, 0, math.MaxInt32),
		BlockSize:  c.tuning(config, "blocksize", 0, 0, math.MaxInt32),
	}
	if options.TypeSize == 0 {
		options.TypeSize = max(in.DType.Size(), 1)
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
		options.Shuffle = blosc.Shuffle(shuffle)
	case options.TypeSize == 1:
		options.Shuffle = blosc.Bit
	default:
		options.Shuffle = blosc.Byte
	}
	if in.Encoded {
		c.note(checkInputSize(in.Size, blosc.MaxInput))
	}
	c.encode = func(dst, src []byte) ([]byte, error) { return blosc.Encode(dst, src, options) }
	c.memory = func(size int, encoding bool) int { return bloscMemory(options, size, encoding) }
	return bloscCodec{sizedCompressor{c, blosc.DecodedSize}, options}, nil
}

func checkInputSize(n, limit int) error {
	if n > limit {
		return fmt.Errorf("%w size: a chunk of %d bytes exceeds the format's limit of %d", ErrUnsupported, n, limit)
	}
	return nil
}

func (bloscCodec) DecodeRange(dst []byte, off int, src io.ReaderAt, srcSize, decodedSize int) error {
	return blosc.DecodeRange(dst, off, src, srcSize, decodedSize)
}

// EncodeParallel and DecodeParallel let the pipeline share one large chunk among its workers.
func (c bloscCodec) EncodeParallel(loop sched.Loop, dst, src []byte) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	return blosc.EncodeParallel(loop, dst[:0], src, c.options)
}

func (bloscCodec) DecodeParallel(loop sched.Loop, dst []byte, src io.ReaderAt, srcSize int) error {
	return blosc.DecodeParallel(loop, dst, src, srcSize)
}

// An lz4 chunk is the decoded size as a little-endian uint32, and then one block.
const (
	lz4HeaderSize = 4
	lz4MaxRatio   = 255
)

func newLZ4(config Config, in Input) (any, error) {
	if header, err := config.Bool("header", true); !header || err != nil {
		return nil, badSetting("header", config["header"], "true")
	}
	c := &compressor{bound: lz4Bound, decode: decodeLZ4, memory: lz4Memory}
	c.note(config.only("acceleration"))
	acceleration := max(c.tuning(config, "acceleration", 1, math.MinInt32, math.MaxInt32), 1)
	if in.Encoded {
		c.note(checkInputSize(in.Size, lz4.MaxInput))
	}
	c.encode = func(dst, src []byte) ([]byte, error) { return encodeLZ4(dst, src, acceleration) }
	return sizedCompressor{c, lz4DecodedSize}, nil
}

func lz4Bound(n int) int { return lz4HeaderSize + lz4.Bound(n) }

func lz4DecodedSize(src []byte) (int, bool) {
	if len(src) <= lz4HeaderSize {
		return 0, false
	}
	n := uint64(binary.LittleEndian.Uint32(src))
	return int(n), n <= min(lz4.MaxInput, lz4MaxRatio*uint64(len(src)))
}

func encodeLZ4(dst, src []byte, acceleration int) ([]byte, error) {
	if err := checkInputSize(len(src), lz4.MaxInput); err != nil {
		return nil, err
	}
	dst = whole.Resize(dst, lz4Bound(len(src)))
	binary.LittleEndian.PutUint32(dst, uint32(len(src)))
	return dst[:lz4HeaderSize+lz4.Encode(dst[lz4HeaderSize:], src, acceleration)], nil
}

func decodeLZ4(dst, src []byte) (int, error) {
	size, ok := lz4DecodedSize(src)
	if !ok {
		return 0, fmt.Errorf("the lz4 header is missing, or states more than %d bytes can hold", len(src))
	}
	dst, err := whole.Room(dst, size)
	if err != nil {
		return 0, err
	}
	if n, err := lz4.Decode(dst, src[lz4HeaderSize:]); err != nil || n != size {
		return 0, fmt.Errorf("the lz4 block does not decode to the %d bytes that its header states", size)
	}
	return size, nil
}
