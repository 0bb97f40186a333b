package kernel

import "encoding/binary"

// Bits are shuffled a tile at a time, by way of a byte shuffle that stays in the first-level cache.
type bitTile [16 << 10]byte

// room returns the number of elements in a tile, a multiple of 8, and memory for them.
func (t *bitTile) room(size int) (int, []byte) {
	if n := len(t) / size; n >= 8*minVector {
		return n &^ (8*minVector - 1), t[:]
	} else if n >= 8 {
		return n &^ 7, t[:]
	}
	return 8, make([]byte, 8*size)
}

// BitShuffle gathers bit b of byte k of each size-byte element of src into plane 8k+b of dst, lowest bits first.
// The number of whole elements must be a multiple of 8. Bytes left over after them are copied.
func BitShuffle(dst, src []byte, size int) {
	dst = span(dst, 0, 1, len(src))
	var t bitTile
	step, tile := t.room(size)
	count := len(src) / size
	for first, stride := 0, count/8; first < count; first += step {
		n := min(step, count-first)
		Shuffle(tile, src[first*size:][:n*size], size)
		for k := range size {
			splitBitPlanes(dst[8*k*stride+first/8:], stride, tile[k*n:][:n])
		}
	}
	copy(dst[count*size:], src[count*size:])
}

// BitUnshuffle undoes [BitShuffle].
func BitUnshuffle(dst, src []byte, size int) {
	dst = span(dst, 0, 1, len(src))
	n := len(src) / size
	BitInterleave(dst[:n*size], src, n/8, size)
	copy(dst[n*size:], src[n*size:])
}

// BitInterleave fills dst, a multiple of 8 elements, from bit planes that start stride bytes apart in src.
// It is [BitUnshuffle] for a part of a block.
func BitInterleave(dst, src []byte, stride, size int) {
	var t bitTile
	step, tile := t.room(size)
	for first, count := 0, len(dst)/size; first < count; first += step {
		n := min(step, count-first)
		for k := range size {
			joinBitPlanes(tile[k*n:][:n], src[8*k*stride+first/8:], stride)
		}
		Unshuffle(dst[first*size:], tile[:n*size], size)
	}
}

// splitBitPlanes gathers bit b of each byte of src into the plane at dst[b*stride].
func splitBitPlanes(dst []byte, stride int, src []byte) {
	n := len(src) / 8
	planes := spacedStarts(dst, stride, 8, n)
	switch {
	case useAssembly && n >= minVector:
		splitBits(&src[0], &planes, n)
	case n >= minWord:
		splitBitsGo(&src[0], &planes, n)
	default:
		for i := range n {
			x := transposeBits(binary.LittleEndian.Uint64(src[8*i:]))
			for b := range 8 {
				dst[b*stride+i] = byte(x)
				x >>= 8
			}
		}
	}
}

// joinBitPlanes undoes splitBitPlanes.
func joinBitPlanes(dst, src []byte, stride int) {
	n := len(dst) / 8
	planes := spacedStarts(src, stride, 8, n)
	switch {
	case useAssembly && n >= minVector:
		joinBits(&dst[0], &planes, n)
	case n >= minWord:
		joinBitsGo(&dst[0], &planes, n)
	default:
		for i := range n {
			var x uint64
			for b := range 8 {
				x = x>>8 | uint64(src[b*stride+i])<<56
			}
			binary.LittleEndian.PutUint64(dst[8*i:], transposeBits(x))
		}
	}
}

// transposeBits transposes a matrix of 8 by 8 bits whose rows are the bytes of x.
func transposeBits(x uint64) uint64 {
	t := (x ^ x>>7) & 0x00aa00aa00aa00aa
	x ^= t ^ t<<7
	t = (x ^ x>>14) & 0x0000cccc0000cccc
	x ^= t ^ t<<14
	t = (x ^ x>>28) & 0x00000000f0f0f0f0
	return x ^ t ^ t<<28
}
