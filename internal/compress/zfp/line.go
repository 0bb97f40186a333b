package zfp

import "math/bits"

// A block of one axis is too small to pay for planes in memory. Sixteen of them fit
// a word, a nibble each and the highest first, and each is coded by a table.

// lineCode is a plane of four coefficients in a stream, and how many are significant after it.
type lineCode struct{ plane, code, length, known uint8 }

// maxLineCode is the most bits of such a plane.
const maxLineCode = 7

// These tables are indexed by how many coefficients are significant, and by a plane or by the next bits of a stream.
var lineByPlane, lineByCode = func() (byPlane [4][16]lineCode, byCode [4][1 << maxLineCode]lineCode) {
	for known := range byPlane {
		for plane := range byPlane[known] {
			code, length, reach := shortPlane(uint64(plane), known, 4)
			c := lineCode{uint8(plane), uint8(code), uint8(length), uint8(reach)}
			byPlane[known][plane] = c
			for next := code; next < 1<<maxLineCode; next += 1 << length {
				byCode[known][next] = c
			}
		}
	}
	return byPlane, byCode
}()

// toNibbles turns four numbers of 16 bits into their planes.
func toNibbles(x uint64) uint64 {
	x = swapBits(x, 3, 0x0a0a0a0a0a0a0a0a)
	x = swapBits(x, 6, 0x00cc00cc00cc00cc)
	x = swapBits(x, 15, 0x0000aaaa0000aaaa)
	x = swapBits(x, 30, 0x00000000cccccccc)
	return swapBits(bits.ReverseBytes64(x), 4, 0x0f0f0f0f0f0f0f0f)
}

func fromNibbles(x uint64) uint64 {
	x = swapBits(bits.ReverseBytes64(x), 4, 0x0f0f0f0f0f0f0f0f)
	x = swapBits(x, 30, 0x00000000cccccccc)
	x = swapBits(x, 15, 0x0000aaaa0000aaaa)
	x = swapBits(x, 6, 0x00cc00cc00cc00cc)
	return swapBits(x, 3, 0x0a0a0a0a0a0a0a0a)
}

// writeLine writes the highest planes of four coefficients. It may pass end.
func (b *block[I, F]) writeLine(w writer, precision, end int) writer {
	known := 0
	for shift := width[I]() - 16; precision > 0 && w.pos < end; shift -= 16 {
		part := func(i int) uint64 { return uint64(uint16(toNegabinary(b.values[i]) >> (shift & 63))) }
		x := toNibbles(part(0) | part(1)<<16 | part(2)<<32 | part(3)<<48)
		left := min(precision, 16)
		precision -= left
		for ; left > 0 && known < 4 && w.pos < end; left-- {
			c := &lineByPlane[known&3][x&15]
			w = w.put(uint64(c.code), int(c.length))
			known = int(c.known)
			x >>= 4
		}
		if known == 4 {
			w = w.put(low(x, 2*left), 2*left)
			w = w.put(low(x>>(2*left&63), 2*left), 2*left)
		}
	}
	return w
}

// readLine reads the highest planes of four coefficients, but no bit from end on. It returns the position after them.
func (b *block[I, F]) readLine(r reader, precision, end int) int {
	var c0, c1, c2, c3 I
	known := 0
	for shift := width[I]() - 16; precision > 0 && r.pos < end; shift -= 16 {
		var x uint64
		at, stop := 0, 4*min(precision, 16)
		precision -= 16
		// A peek holds 8 planes of the longest kind.
		var next uint64
		for ; at < stop && known < 4; at += 4 {
			if at&31 == 0 {
				next = r.peek()
			}
			c := &lineByCode[known&3][low(next, maxLineCode)]
			if r.pos+int(c.length) > end {
				r.pos, _ = b.planes.readOne(r, 4, 0, known, end)
				x |= b.planes[0][0] << (at & 63)
				break
			}
			x |= uint64(c.plane) << (at & 63)
			next >>= c.length & 63
			r.pos += int(c.length)
			known = int(c.known)
		}
		n := min(stop-at, end-r.pos)
		x |= r.peekWord() & (1<<uint(n) - 1) << (at & 63)
		r.pos += n

		x = fromNibbles(x)
		c0 |= I(uint16(x)) << (shift & 63)
		c1 |= I(uint16(x>>16)) << (shift & 63)
		c2 |= I(uint16(x>>32)) << (shift & 63)
		c3 |= I(uint16(x>>48)) << (shift & 63)
	}
	b.values[0], b.values[1] = fromNegabinary(c0), fromNegabinary(c1)
	b.values[2], b.values[3] = fromNegabinary(c2), fromNegabinary(c3)
	return r.pos
}
