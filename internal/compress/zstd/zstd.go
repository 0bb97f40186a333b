// Package zstd compresses and decompresses whole buffers in the Zstandard format (RFC 8878). Every
// function is safe for concurrent use. It uses AVX2 and BMI2 where the processor has them, and
// plain Go elsewhere and with -tags purego. Up to level 9 both give the same bytes. No header makes
// the decoder allocate memory.
//
// # Levels
//
//   - Up to 4: two tables of recent values, and a greedy choice of matches.
//   - 5 and 6: up to four tables, and a lazy choice by price.
//   - 7 to 9: up to six larger tables.
//   - Up to 9, in Blosc with a shuffle: two tables, and a lazy choice only among long matches.
//   - 10 to 15: the "best" encoder of klauspost/compress.
//   - From 16: its "ultra" encoder.
//
// Numbers of two bytes or more are looked up once each, and not at every byte. The encoder passes
// over more and more input while nothing matches. It ends a block where the bytes change in kind,
// as from one plane of shuffled numbers to the next.
//
// Of the project it imports only what the compressors share, and the memory pools.
package zstd

import (
	"errors"
	"unsafe"

	"github.com/gozarr/zarr/internal/compress/lz"
)

// ErrCorrupt is wrapped by every error that blames the compressed bytes.
var ErrCorrupt = errors.New("zstd: corrupt input")

// Options say how to compress.
type Options struct {
	// Level has libzstd's meaning: 0 is 3, and higher levels try harder.
	// Levels up to 4, negative ones included, all give the same result.
	Level int
	// Checksum appends a checksum of the content to the frame.
	Checksum bool
	// ElemSize is a hint: the bytes per array element, or 0 when unknown.
	ElemSize int
	// Shuffled is a hint: the input is planes of the bytes or bits of numbers.
	Shuffled bool
}

// Bound returns the most bytes that Encode writes for n bytes of input.
func Bound(n int) int { return n + n>>8 + 128 }

// The levels from which the encoder makes a greater effort.
const (
	firstLazyLevel     = 5
	firstDeepLevel     = 7
	firstThoroughLevel = 10 // leaves the work to klauspost's encoder
	firstOptimalLevel  = 16 // asks that for its most
)

func (o Options) effort() *lz.Effort {
	switch {
	case o.Shuffled:
		return lz.ZstdPlanes
	case o.Level < firstLazyLevel:
		return lz.ZstdFast
	case o.Level < firstDeepLevel:
		return lz.ZstdLazy
	}
	return lz.ZstdDeep
}

// Encode compresses src into dst[:0] as one frame that states its size. The
// buffer is replaced only if cap(dst) is less than Bound(len(src)). The result
// depends on src and o alone.
func Encode(dst, src []byte, o Options) []byte {
	// The other encoder leaves the size out of the frames of very short inputs.
	if o.Level >= firstThoroughLevel && len(src) >= 256 {
		return encodeThoroughly(dst[:0], src, o)
	}
	e := takeEncoder()
	defer e.release()
	return e.appendFrame(dst[:0], src, o)
}

// EncodeMemory returns the most bytes that Encode works in for n bytes of input.
func EncodeMemory(n int, o Options) int {
	const mib = 1 << 20
	switch {
	case o.Level < firstThoroughLevel:
		return int(unsafe.Sizeof(encoder{})) + o.effort().TableMemory(n)
	case o.Level < firstOptimalLevel:
		return 56 * mib
	}
	return 34*mib + 9*min(n, segmentSize)
}
