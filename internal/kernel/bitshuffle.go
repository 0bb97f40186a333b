package kernel

// BitShuffle gathers bit b of byte k of each size-byte element of src into plane 8k+b of dst, lowest bits first.
// The number of whole elements must be a multiple of 8. Bytes left over after them are copied.
func BitShuffle(dst, src []byte, size int) {
	n := len(src) / size
	stride := n / 8
	for k := range size {
		for g := range stride {
			var x uint64
			for i := range 8 {
				x |= uint64(src[(8*g+i)*size+k]) << (8 * i)
			}
			x = transposeBits(x)
			for b := range 8 {
				dst[(8*k+b)*stride+g] = byte(x >> (8 * b))
			}
		}
	}
	copy(dst[n*size:], src[n*size:])
}

// BitUnshuffle undoes [BitShuffle].
func BitUnshuffle(dst, src []byte, size int) {
	n := len(src) / size
	BitInterleave(dst[:n*size], src, n/8, size)
	copy(dst[n*size:], src[n*size:])
}

// BitInterleave fills dst from bit planes that start stride bytes apart in src.
func BitInterleave(dst, src []byte, stride, size int) {
	for k := range size {
		for g := range len(dst) / size / 8 {
			var x uint64
			for b := range 8 {
				x |= uint64(src[(8*k+b)*stride+g]) << (8 * b)
			}
			x = transposeBits(x)
			for i := range 8 {
				dst[(8*g+i)*size+k] = byte(x >> (8 * i))
			}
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
