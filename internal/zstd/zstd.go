// Package zstd compresses and decompresses whole buffers in the Zstandard
// format (RFC 8878). Every function is safe for concurrent use.
package zstd

import (
	"errors"
	"fmt"
	"io"
	"sync"

	kzstd "github.com/klauspost/compress/zstd"
)

// ErrCorrupt is wrapped by every error that blames the compressed bytes.
var ErrCorrupt = errors.New("zstd: corrupt input")

// Options say how to compress.
type Options struct {
	// Level has libzstd's meaning: 0 is 3, and negative levels are faster than 1.
	Level int
	// Checksum appends a checksum of the content to the frame.
	Checksum bool
	// ElemSize is a hint: the bytes per array element, or 0 when unknown.
	ElemSize int
}

// Bound returns the most bytes that Encode writes for n bytes of input.
func Bound(n int) int { return n + n>>8 + 128 }

var encoders [5][2]sync.Pool

// Encode compresses src into dst[:0] as one frame that states its size.
// It allocates only if cap(dst) is less than Bound(len(src)).
func Encode(dst, src []byte, o Options) []byte {
	level, sum := kzstd.SpeedDefault, 0
	if o.Level != 0 {
		level = kzstd.EncoderLevelFromZstd(o.Level)
	}
	if o.Checksum {
		sum = 1
	}
	pool := &encoders[level][sum]
	e, _ := pool.Get().(*kzstd.Encoder)
	if e == nil {
		e, _ = kzstd.NewWriter(nil, kzstd.WithEncoderLevel(level), kzstd.WithEncoderCRC(o.Checksum),
			kzstd.WithEncoderConcurrency(1), kzstd.WithZeroFrames(true), kzstd.WithSingleSegment(true))
	}
	defer pool.Put(e)
	return e.EncodeAll(src, dst[:0])
}

var decoders = sync.Pool{New: func() any {
	d, _ := kzstd.NewReader(nil, kzstd.WithDecoderConcurrency(1), kzstd.WithDecodeAllCapLimit(true))
	return d
}}

// Decode decompresses all frames of src into dst and returns their size.
// It returns io.ErrShortBuffer if they do not fit.
func Decode(dst, src []byte) (int, error) {
	if len(src) == 0 {
		return 0, fmt.Errorf("%w: %w", ErrCorrupt, io.ErrUnexpectedEOF)
	}
	d := decoders.Get().(*kzstd.Decoder)
	defer decoders.Put(d)
	out, err := d.DecodeAll(src, dst[:0:len(dst)])
	switch {
	case errors.Is(err, kzstd.ErrDecoderSizeExceeded), len(out) > len(dst):
		return 0, io.ErrShortBuffer
	case err != nil:
		return 0, fmt.Errorf("%w: %w", ErrCorrupt, err)
	case len(out) > 0 && &out[0] != &dst[0]:
		copy(dst, out)
	}
	return len(out), nil
}
