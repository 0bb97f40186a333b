package zfp

import "math/bits"

// planes holds the coefficients of a block as bit planes. Bit i of planes[g][k]
// is bit k of coefficient 64g+i. Only a block of four axes has more than one group g.
//
// A stream has the planes from the highest down. In each, the coefficients up to the last that had
// a one in an earlier plane are known to be significant, and their bits stand as they are. Then a
// test bit says whether the plane has another one. If so, the bits up to that one follow, and another
// test. Where the search reaches the last coefficient, its one and the test after it are left out.
type planes [4][64]uint64

// doubled gives a byte with a positive test after each of its ones, and how many those are.
var doubled = func() (table [256]struct{ code, ones uint16 }) {
	for b := range table {
		entry := &table[b]
		for i := range uint16(8) {
			if b>>i&1 != 0 {
				entry.code |= 3 << (i + entry.ones)
				entry.ones++
			}
		}
	}
	return table
}()

// withTests returns 16 bits with a positive test after each of their ones, and how many those are.
func withTests(x uint64) (code uint64, ones int) {
	a, b := doubled[uint8(x)], doubled[uint8(x>>8)]
	return uint64(a.code) | uint64(b.code)<<((8+a.ones)&31), int(a.ones + b.ones)
}

// shortPlane returns the code of a plane of up to 16 coefficients, of which not all
// are known to be significant, and how many are after it.
func shortPlane(x uint64, known, count int) (code uint64, length, reach int) {
	known &= 63
	rest, ones := withTests(x >> known)
	reach = max(bits.Len64(x), known)
	code = low(x, known) | (rest<<1|1)<<known
	if reach == count {
		return low(code, reach+ones-1), reach + ones - 1, reach
	}
	// The last test is negative.
	return low(code, reach+ones), reach + ones + 1, reach
}

// write writes the planes from top down to bottom of count coefficients. It stops after the plane that reaches end.
func (p *planes) write(w writer, count, top, bottom, end int) writer {
	if count > 16 {
		return p.writeLong(w, count, top, bottom, end)
	}
	k := top
	for known := 0; known < count && k >= bottom && w.pos < end; k-- {
		code, length, reach := shortPlane(p[0][k&63], known, count)
		w = w.put(code, length)
		known = reach
	}
	for ; k >= bottom && w.pos < end; k-- {
		w = w.put(p[0][k&63], count)
	}
	return w
}

// writeLong is write for 64 or 256 coefficients.
func (p *planes) writeLong(w writer, count, top, bottom, end int) writer {
	known := 0
	for k := top; k >= bottom && w.pos < end; k-- {
		k := k & 63
		for g := range known >> 6 {
			w = w.put(low(p[g&3][k], 32), 32)
			w = w.put(p[g&3][k]>>32, 32)
		}
		if known == count {
			continue
		}
		x, half := low(p[known>>6&3][k], known), known&63>>1
		w = w.put(low(x, half), half)
		w = w.put(x>>half, known&63-half)

		g := count>>6 - 1
		for g > 0 && p[g&3][k] == 0 {
			g--
		}
		reach := 64*g + bits.Len64(p[g&3][k])
		if reach <= known {
			w = w.put(0, 1)
			continue
		}
		w = w.put(1, 1)
		for known < reach-1 {
			n := min(16, reach-1-known, 64-known&63)
			code, ones := withTests(low(p[known>>6&3][k]>>(known&63), n))
			w = w.put(code, n+ones)
			known += n
		}
		known = reach
		if known < count {
			w = w.put(1, 2)
		}
	}
	return w
}

const stepBits = 10

// step is what the next stepBits bits of a stream say about a plane.
type step struct {
	found uint16 // the bits of the coefficients that they cover
	count uint8  // how many those are
	used  uint8  // how many bits of the stream that takes, and stepEnds if a test was negative
}

const stepEnds = 0x80

// steps has a table for bits that begin with a test, and one for those that continue a search.
var steps = func() (tables [2][1 << stepBits]step) {
	for x := range tables[0] {
		tables[1][x] = search(x, 0)
		tables[0][x] = search(x, 1)
		if x&1 == 0 {
			tables[0][x] = step{used: 1 | stepEnds}
		}
	}
	return tables
}()

func search(x int, from uint8) step {
	s := step{used: from}
	for ; s.used < stepBits; s.count++ {
		switch next := x >> s.used & 3; {
		case next&1 == 0:
			s.used++
		case s.used == stepBits-1:
			return s // the test after this one is out of sight
		default:
			s.found |= 1 << s.count
			s.used += 2
			if next == 1 {
				s.used |= stepEnds
			}
		}
	}
	return s
}

// read reads the planes from top down to bottom of count coefficients, but no bit from end on.
// It returns the position after them, and the lowest plane that it has set.
func (p *planes) read(r reader, count, top, bottom, end int) (pos, lowest int) {
	k, known := top, 0
	if count > 64 {
		for ; k >= bottom && r.pos < end; k-- {
			r.pos, known = p.readOne(r, count, k, known, end)
		}
		return r.pos, k + 1
	}
	for ; known < count && k >= bottom; k-- {
		start := r
		x := low(r.peekWord(), known)
		r.pos += known
		reach := known
		for table := &steps[0]; ; table = &steps[1] {
			s := table[low(r.peek(), stepBits)]
			x |= uint64(s.found) << (reach & 63)
			reach += int(s.count)
			r.pos += int(s.used &^ stepEnds)
			if s.used >= stepEnds || reach >= count {
				break
			}
		}
		if reach >= count {
			// The search ended at the last coefficient, and what the table took for more was the next plane.
			x = low(x, count-1)
			r.pos = start.pos + count + bits.OnesCount64(x>>(known&63))
			x |= 1 << ((count - 1) & 63)
			reach = count
		}
		if r.pos > end {
			r.pos, _ = p.readOne(start, count, k, known, end)
			return r.pos, k
		}
		p[0][k&63] = x
		known = reach
	}
	mask := uint64(1)<<count - 1
	for ; k >= bottom; k-- {
		if left := end - r.pos; left < count {
			p[0][k&63] = low(r.peekWord(), left)
			return end, k
		}
		p[0][k&63] = r.peekWord() & mask
		r.pos += count
	}
	return r.pos, k + 1
}

// readOne reads plane k of any block, and returns the position after it and how many
// coefficients are now significant. A search that end cuts short puts its one where it stands.
func (p *planes) readOne(r reader, count, k, known, end int) (int, int) {
	k &= 63
	left := min(known, end-r.pos)
	for g := 0; 64*g < count; g++ {
		n := min(left, 64)
		p[g&3][k] = r.peekWord() & (1<<uint(n) - 1)
		r.pos += n
		left -= n
	}
	for known < count && r.pos < end {
		if r.take(1) == 0 {
			break
		}
		for room := min(count-1-known, end-r.pos); room > 0; {
			zeros := min(bits.TrailingZeros64(r.peek()|1<<56), room)
			known += zeros
			r.pos += zeros
			room -= zeros
			if zeros < 56 && room > 0 {
				r.pos++
				break
			}
		}
		p[known>>6&3][k] |= 1 << (known & 63)
		known++
	}
	return r.pos, known
}
