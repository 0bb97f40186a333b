// Package deflate compresses and decompresses whole buffers in the DEFLATE format (RFC 1951), bare
// or in a zlib (RFC 1950) or gzip (RFC 1952) wrapper. Every function is safe for concurrent use.
// Its assembly and its plain Go give the same bytes. No header makes the decoder allocate memory.
//
// # Levels
//
//   - 0: stores.
//   - 1 to 3: two tables of recent values, and a greedy choice of matches.
//   - 4 and 5: four tables, and a lazy choice among long matches.
//   - 6 and 7: six tables, and a lazy choice.
//   - 8 and 9: the encoder of klauspost/compress.
//
// Of the project it imports only what the compressors share, and the memory pools.
package deflate

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"unsafe"

	"github.com/gozarr/zarr/internal/compress/lz"
	"github.com/gozarr/zarr/internal/sys/mem"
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

func effortAt(level int) *lz.Effort {
	switch {
	case level < 4:
		return lz.DeflateFast
	case level < defaultLevel:
		return lz.DeflateMiddle
	}
	return lz.DeflateDeep
}

// EncodeMemory returns the most bytes that Encode works in, at any level.
func EncodeMemory() int {
	return int(unsafe.Sizeof(encoder{})) + lz.DeflateDeep.TableMemory(lz.MaxInput)
}

var encoders mem.Pool[encoder]

// Encode compresses src into dst[:0]. The level has zlib's meaning: 0 stores,
// 9 tries hardest and a negative one is 6. The buffer is replaced only if
// cap(dst) is less than Bound(len(src)). The result depends on the arguments alone.
func Encode(dst, src []byte, format Format, level int) []byte {
	if level < 0 {
		level = defaultLevel
	}
	level = min(level, maxLevel)
	if cap(dst) < Bound(len(src)) {
		dst = make([]byte, Bound(len(src)))
	}
	w := bitWriter{buf: dst[:Bound(len(src))]}
	w.at = len(appendHeader(dst[:0], format, level))
	switch {
	case level >= firstThoroughLevel:
		return appendTrailer(appendThoroughly(w.buf[:w.at], src, level), src, format)
	case level == 0:
		w.writeStored(src, true)
	case len(src) == 0:
		w.putBlockHeader(blockFixed, true)
		w.putCode(fixedCodes.literals[endOfBlock])
	default:
		e := encoders.Get()
		if e == nil {
			e = new(encoder)
		}
		e.writeStream(&w, src, effortAt(level))
		e.parser.Release()
		encoders.Put(e)
	}
	w.align()
	return appendTrailer(w.buf[:w.at], src, format)
}

func appendHeader(dst []byte, format Format, level int) []byte {
	switch format {
	case Gzip:
		const unknownSystem = 255
		effort := [maxLevel + 1]byte{1: 4, maxLevel: 2}[level]
		return append(dst, 0x1F, 0x8B, methodDeflate, 0, 0, 0, 0, 0, effort, unknownSystem)
	case Zlib:
		effortAndCheck := [maxLevel + 1]byte{0x01, 0x01, 0x5E, 0x5E, 0x5E, 0x5E, 0x9C, 0xDA, 0xDA, 0xDA}[level]
		return append(dst, 0x70|methodDeflate, effortAndCheck)
	}
	return dst
}

func appendTrailer(dst, src []byte, format Format) []byte {
	switch format {
	case Gzip:
		return le.AppendUint32(le.AppendUint32(dst, crc32.ChecksumIEEE(src)), uint32(len(src)))
	case Zlib:
		return binary.BigEndian.AppendUint32(dst, adlerChecksum(src))
	}
	return dst
}
