package blosc

import (
	"crypto/subtle"
	"encoding/binary"

	"github.com/gozarr/zarr/internal/numeric/kernel"
)

// The filters of Blosc2.
const (
	filterNone         = 0
	filterShuffle      = 1
	filterBitShuffle   = 2
	filterDelta        = 3
	filterTruncate     = 4
	filterOldByteDelta = 34
	filterByteDelta    = 35
	filterTruncateInts = 36
)

// filterPlugins are the names of the registered filters that are lacking.
var filterPlugins = map[byte]string{32: "ndcell", 33: "ndmean"}

// A filter is a step of a chunk's pipeline, and the bytes of the elements that it works on.
type filter struct{ id, size byte }

// undo sets dst to what the block src was. first is the chunk's first block, decoded, or nil if this is that one.
func (f filter) undo(dst, src, first []byte) {
	size := int(f.size)
	switch f.id {
	case filterShuffle:
		kernel.Unshuffle(dst, src, size)
	case filterBitShuffle:
		n := len(src) - len(src)%(8*size)
		kernel.BitUnshuffle(dst[:n], src[:n], size)
		copy(dst[n:], src[n:])
	case filterDelta:
		undoDelta(dst, src, first, size)
	default:
		length := len(src) / size
		// The old filter starts its sums anew after the last whole vector, as it did on x86 and ARM.
		restart := length
		if f.id == filterOldByteDelta {
			restart &^= 15
		}
		for at := 0; at < length*size; at += length {
			sumBytes(dst[at:], src[at:at+restart])
			sumBytes(dst[at+restart:], src[at+restart:at+length])
		}
		copy(dst[length*size:], src[length*size:])
	}
}

// sumBytes sets each byte of dst to the sum of those of src up to it.
func sumBytes(dst, src []byte) {
	const lanes, ones = 0x00ff00ff00ff00ff, 0x0001000100010001
	var sum uint64
	dst = dst[:len(src)]
	i := 0
	for ; i+8 <= len(src); i += 8 {
		// Pairs of bytes are summed in lanes of 16 bits, where they do not overflow.
		word := binary.LittleEndian.Uint64(src[i : i+8])
		odd := word >> 8 & lanes
		pairs := (word&lanes + odd) * ones
		sums := pairs + sum*ones
		binary.LittleEndian.PutUint64(dst[i:i+8], (sums-odd)&lanes|(sums&lanes)<<8)
		sum = (sum + pairs>>48) & 0xff
	}
	for ; i < len(src); i++ {
		sum += uint64(src[i])
		dst[i] = byte(sum)
	}
}

// The delta filter XORs each word of the first block with the one before it, and every other block with the first.

// deltaWord returns the size of those words.
func deltaWord(typeSize int) int {
	switch {
	case typeSize%8 == 0:
		return 8
	case typeSize == 2 || typeSize == 4:
		return typeSize
	}
	return 1
}

// applyDelta filters all blocks of src.
func applyDelta(dst, src []byte, blockSize, typeSize int) {
	word := deltaWord(typeSize)
	for at := 0; at < len(src); at += blockSize {
		block := src[at:min(at+blockSize, len(src))]
		n := len(block) - len(block)%word
		copy(dst[at+n:], block[n:])
		if at > 0 {
			subtle.XORBytes(dst[at:], block[:n], src[:n])
		} else if n > 0 {
			copy(dst, block[:word])
			subtle.XORBytes(dst[word:], block[word:n], block)
		}
	}
}

func undoDelta(dst, src, first []byte, typeSize int) {
	word := deltaWord(typeSize)
	n := len(src) - len(src)%word
	copy(dst[n:], src[n:])
	if first != nil {
		subtle.XORBytes(dst, src[:n], first[:n])
		return
	}
	// A product repeats the last word across 8 bytes.
	times := [...]uint64{1: 0x0101010101010101, 2: 0x0001000100010001, 4: 0x0000000100000001, 8: 1}[word]
	var before uint64
	i := 0
	for ; i+8 <= n; i += 8 {
		x := binary.LittleEndian.Uint64(src[i:])
		for shift := 8 * word; shift < 64; shift *= 2 {
			x ^= x << (shift & 63)
		}
		binary.LittleEndian.PutUint64(dst[i:], x^before)
		before ^= x >> ((64 - 8*word) & 63) * times
	}
	for ; i < n; i++ {
		dst[i] = src[i]
		if i >= word {
			dst[i] ^= dst[i-word]
		}
	}
}
