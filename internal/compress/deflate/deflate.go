// Package deflate compresses and decompresses whole buffers in the DEFLATE
// format (RFC 1951), bare or in a zlib (RFC 1950) or gzip (RFC 1952) wrapper.
// Every function is safe for concurrent use.
//
// It imports nothing of the project.
package deflate

import (
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// ErrCorrupt is wrapped by every error that blames the compressed bytes.
var ErrCorrupt = errors.New("deflate: corrupt input")

// Format is the wrapper around a DEFLATE stream.
type Format int

// The formats.
const (
	Gzip Format = iota
	Zlib
	Raw
)

const (
	defaultLevel = 6
	maxLevel     = 9
)

// Bound returns the most bytes that Encode writes for n bytes of input, in any format.
func Bound(n int) int { return n + n>>6 + 128 }

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

// encoder is a compressor and the buffer that it appends to.
type encoder struct {
	compressor compressor
	out        []byte
}

func (e *encoder) Write(p []byte) (int, error) {
	e.out = append(e.out, p...)
	return len(p), nil
}

// efforts gives klauspost's level for each of zlib's. Its levels up to 6 are
// much faster than zlib's, but leave noisy floating-point data uncompressed.
var efforts = [maxLevel + 1]int{0, 5, 6, 6, 7, 7, 7, 8, 8, 9}

var encoders [Raw + 1][maxLevel + 1]sync.Pool

// Encode compresses src into dst[:0]. The level has zlib's meaning: 0 stores,
// 9 tries hardest and a negative one is 6. The buffer is replaced only if
// cap(dst) is less than Bound(len(src)).
func Encode(dst, src []byte, format Format, level int) []byte {
	if level < 0 {
		level = defaultLevel
	}
	level = efforts[min(level, maxLevel)]
	pool := &encoders[format][level]
	e, _ := pool.Get().(*encoder)
	if e == nil {
		e = &encoder{compressor: newCompressor(format, level)}
	}
	e.out = dst[:0]
	e.compressor.Reset(e)
	// Only the underlying writer can make these fail, and it never does.
	_, _ = e.compressor.Write(src)
	_ = e.compressor.Close()
	dst, e.out = e.out, nil
	pool.Put(e)
	return dst
}

// newCompressor needs a level from 0 to maxLevel, for which the constructors cannot fail.
func newCompressor(format Format, level int) (c compressor) {
	switch format {
	case Gzip:
		c, _ = gzip.NewWriterLevel(nil, level)
	case Zlib:
		c, _ = zlib.NewWriterLevel(nil, level)
	default:
		c, _ = flate.NewWriter(nil, level)
	}
	return c
}
