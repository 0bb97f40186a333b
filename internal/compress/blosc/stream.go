package blosc

import (
	"errors"
	"io"

	"github.com/klauspost/compress/s2"

	"github.com/gozarr/zarr/internal/compress/deflate"
	"github.com/gozarr/zarr/internal/compress/lz4"
	"github.com/gozarr/zarr/internal/compress/zstd"
)

// A format is that of a chunk's streams, numbered as in the header.
type format byte

const (
	formatBloscLZ format = iota
	formatLZ4
	formatSnappy
	formatZlib
	formatZstd
	formatCount
	formatPlugin format = 6
)

// maxRatio bounds the output per byte of input in each format.
var maxRatio = [formatCount]int{255, 255, 22, 1032, 1 << 15}

// decode fills at least dst[:need] from src, a compressed stream of len(dst) bytes.
func (f format) decode(dst, src []byte, need int) error {
	var n int
	var err error
	switch f {
	case formatBloscLZ:
		n, err = decodeBloscLZ(dst, src)
	case formatLZ4:
		n, err = lz4.DecodeStart(dst, src, need)
	case formatSnappy:
		if n, err = s2.DecodedLen(src); err == nil && n == len(dst) {
			_, err = s2.Decode(dst[:n:n], src)
		}
	case formatZlib:
		n, err = deflate.Decode(dst, src, deflate.Zlib)
	default:
		n, err = zstd.Decode(dst, src)
	}
	switch {
	case errors.Is(err, io.ErrShortBuffer): // not passed on, since it is not the caller's buffer that is short
		return corrupt("a stream holds more than its %d bytes", len(dst))
	case err != nil:
		return corrupt("%w", err)
	case n != len(dst):
		return corrupt("a stream holds %d bytes instead of %d", n, len(dst))
	}
	return nil
}

// streamOptions say how to compress a stream, and what it holds.
type streamOptions struct {
	level    int // from 1 to 9
	elemSize int
	shuffled bool
}

// A compressor writes streams of one format.
type compressor struct {
	format format
	// thorough compressors are slow to start, and get larger blocks.
	thorough bool
	// encode compresses src into s. It may return nothing if src does not shrink.
	encode func(s *scratch, src []byte, o streamOptions) []byte
}

var compressors = map[string]compressor{
	"blosclz": {formatBloscLZ, false, func(s *scratch, src []byte, _ streamOptions) []byte {
		return appendBloscLZ(s.take(boundBloscLZ(len(src)))[:0], src)
	}},
	"lz4": {formatLZ4, false, func(s *scratch, src []byte, o streamOptions) []byte {
		dst := s.take(len(src))
		return dst[:lz4.Encode(dst, src, 10-o.level)]
	}},
	"lz4hc": {formatLZ4, true, func(s *scratch, src []byte, o streamOptions) []byte {
		dst := s.take(len(src))
		return dst[:lz4.EncodeHigh(dst, src, o.level)]
	}},
	"snappy": {formatSnappy, false, func(s *scratch, src []byte, _ streamOptions) []byte {
		return s2.EncodeSnappy(s.take(s2.MaxEncodedLen(len(src))), src)
	}},
	"zlib": {formatZlib, true, func(s *scratch, src []byte, o streamOptions) []byte {
		return deflate.Encode(s.take(deflate.Bound(len(src))), src, deflate.Zlib, o.level)
	}},
	"zstd": {formatZstd, true, func(s *scratch, src []byte, o streamOptions) []byte {
		levels := [...]int{1: 1, 3, 5, 7, 9, 11, 13, 15, 22} // as c-blosc maps them
		return zstd.Encode(s.take(zstd.Bound(len(src))), src, zstd.Options{Level: levels[o.level], ElemSize: o.elemSize, Shuffled: o.shuffled})
	}},
}
