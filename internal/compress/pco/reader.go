package pco

import "encoding/binary"

// batchReach bounds the bytes that are touched to read one batch of one variable.
const batchReach = batchSize*(maxTableLog+64)/8 + 32

// A reader takes bits from a stream, lowest first. Past the end it gives arbitrary bits, and overrun tells of that.
type reader struct {
	src      []byte
	pos, end int64 // in bits
	// tail replaces src near the end, so that the loops over a batch need check no bounds.
	tail [2 * batchReach]byte
}

func (r *reader) reset(src []byte) {
	r.src = src
	r.pos = 0
	r.end = 8 * int64(len(src))
}

func (r *reader) overrun() bool { return r.pos > r.end }

// read returns the next n bits, up to 64.
func (r *reader) read(n int) uint64 {
	if n > 56 {
		low := r.read(32)
		return low | r.read(n-32)<<32
	}
	var word uint64
	if rest := r.rest(); len(rest) >= 8 {
		word = binary.LittleEndian.Uint64(rest)
	} else {
		for i, b := range rest {
			word |= uint64(b) << (8 * i)
		}
	}
	word >>= r.pos & 7
	r.pos += int64(n)
	return word & (1<<n - 1)
}

// readInt is read for up to 31 bits.
func (r *reader) readInt(n int) int { return int(r.read(n)) }

// rest returns the bytes from the one that holds the next bit.
func (r *reader) rest() []byte { return r.src[min(r.pos>>3, int64(len(r.src))):] }

// readBytes returns the next n bytes where they lie. The reader must be aligned.
func (r *reader) readBytes(n int) ([]byte, error) {
	rest := r.rest()
	r.pos += 8 * int64(n)
	if r.overrun() {
		return nil, errTruncated
	}
	return rest[:n], nil
}

// align steps over the zeros that complete a byte.
func (r *reader) align() error {
	padding := r.read(int(-r.pos & 7))
	switch {
	case r.overrun():
		return errTruncated
	case padding != 0:
		return corrupt("the bits that pad a byte are not zero")
	}
	return nil
}

// batch returns batchReach bytes, and the position of the next bit in the first of them.
func (r *reader) batch() (src *[batchReach]byte, pos int, err error) {
	if r.overrun() {
		return nil, 0, errTruncated
	}
	if len(r.rest()) < batchReach {
		copy(r.tail[:], r.rest())
		r.src = r.tail[:]
		r.end -= r.pos &^ 7
		r.pos &= 7
	}
	return (*[batchReach]byte)(r.rest()), int(r.pos & 7), nil
}

// endBatch moves to a position in the bytes that batch returned.
func (r *reader) endBatch(pos int) { r.pos = r.pos&^7 + int64(pos) }
