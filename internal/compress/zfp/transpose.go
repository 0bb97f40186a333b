package zfp

// A half holds 32 bits of each of 16 or 64 coefficients, in one of two forms. As planes,
// word k has bit k of each. As pairs, word i has coefficient i of n in its low 32 bits,
// and coefficient i+n/2 in its high ones.
type half = [32]uint64

// toPlanes turns the pairs of 16 or 64 coefficients into planes.
func toPlanes(h *half, n int) {
	if n == 64 {
		transposeHalf(h)
		return
	}
	transposeBytes((*[8]uint64)(h[:]))
	for i := range 8 {
		x := swapMiddleBytes(h[i])
		h[i] = x & 0xffff
		h[i+8] = x >> 32 & 0xffff
		h[i+16] = x >> 16 & 0xffff
		h[i+24] = x >> 48
	}
}

// toPairs is the inverse of toPlanes. It takes the planes below bottom for zero.
func toPairs(h *half, n, bottom int) {
	clear(h[:bottom])
	if n == 64 {
		transposeHalf(h)
		return
	}
	for i := range 8 {
		h[i] = swapMiddleBytes(h[i] | h[i+8]<<32 | h[i+16]<<16 | h[i+24]<<48)
	}
	transposeBytes((*[8]uint64)(h[:]))
}

// exchange swaps the bits of b under mask with those of a that lie shift higher.
func exchange(a, b uint64, shift uint, mask uint64) (uint64, uint64) {
	t := (a>>shift ^ b) & mask
	return a ^ t<<shift, b ^ t
}

// swapBits swaps the bits under mask with those that lie shift higher.
func swapBits(x uint64, shift uint, mask uint64) uint64 {
	t := (x>>shift ^ x) & mask
	return x ^ t ^ t<<shift
}

// swapMiddleBytes swaps byte 1 with 4, and 3 with 6.
func swapMiddleBytes(x uint64) uint64 { return swapBits(x, 24, 0xff00ff00) }

// transposeBytes transposes the eight matrices of 8 by 8 bits whose rows are a byte of each word.
func transposeBytes(w *[8]uint64) {
	const ones, twos, fours = 0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f
	a, b := exchange(w[0], w[1], 1, ones)
	c, d := exchange(w[2], w[3], 1, ones)
	e, f := exchange(w[4], w[5], 1, ones)
	g, h := exchange(w[6], w[7], 1, ones)
	a, c = exchange(a, c, 2, twos)
	b, d = exchange(b, d, 2, twos)
	e, g = exchange(e, g, 2, twos)
	f, h = exchange(f, h, 2, twos)
	w[0], w[4] = exchange(a, e, 4, fours)
	w[1], w[5] = exchange(b, f, 4, fours)
	w[2], w[6] = exchange(c, g, 4, fours)
	w[3], w[7] = exchange(d, h, 4, fours)
}

// transposeHalf transposes two matrices of 32 by 32 bits that lie side by side.
func transposeHalf(h *half) {
	const eights, sixteens = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff
	for i := range 8 {
		a, b := exchange(h[i], h[i+8], 8, eights)
		c, d := exchange(h[i+16], h[i+24], 8, eights)
		h[i], h[i+16] = exchange(a, c, 16, sixteens)
		h[i+8], h[i+24] = exchange(b, d, 16, sixteens)
	}
	for i := 0; i < len(h); i += 8 {
		transposeBytes((*[8]uint64)(h[i:]))
	}
}
