package zfp

import "github.com/gozarr/zarr/internal/compress/unchecked"

// A stream fills each byte from its lowest bit. Neither type here checks bounds:
// their users make sure of room for a whole block before they begin one.

// low returns the lowest n bits of x, for n up to 63.
func low(x uint64, n int) uint64 { return x & (1<<(n&63) - 1) }

// reader needs 16 bytes from the one at pos on.
type reader struct {
	start unchecked.Cursor
	pos   int
}

func newReader(buf []byte, pos int) reader { return reader{unchecked.At(buf, 0), pos} }

// peek returns the next 57 bits, or more.
func (r reader) peek() uint64 { return r.start.Load64(r.pos>>3) >> (r.pos & 7) }

// peekWord returns the next 64 bits.
func (r reader) peekWord() uint64 { return r.peek() | r.start.Load64(r.pos>>3+1)<<(8-r.pos&7) }

// take reads up to 57 bits.
func (r *reader) take(n int) uint64 {
	x := low(r.peek(), n)
	r.pos += n
	return x
}

// writer needs 8 bytes from the one at pos on. It is passed by value so that it stays in registers.
type writer struct {
	start unchecked.Cursor
	pos   int
	// last holds the bits of the byte at pos.
	last uint64
}

// put writes x, which has no more than n bits, for n up to 56.
func (w writer) put(x uint64, n int) writer {
	used := w.pos & 7
	x = w.last | x<<used
	w.start.Store64(w.pos>>3, x)
	return writer{w.start, w.pos + n, x >> ((used + n) & 56)}
}

// output is a writer and the memory that it writes to.
type output struct {
	writer
	buf []byte
}

// reserve makes room for n more bytes.
func (o *output) reserve(n int) {
	if need := o.pos>>3 + n; need > len(o.buf) {
		grown := make([]byte, 2*need)
		copy(grown, o.buf)
		o.buf = grown
	}
	o.start = unchecked.At(o.buf, 0)
}

// seek drops the bits from pos on, or writes zeros up to it.
func (o *output) seek(pos int) {
	for o.pos < pos {
		o.writer = o.put(0, min(pos-o.pos, 56))
	}
	if pos < o.pos {
		o.last = low(uint64(o.buf[pos>>3]), pos&7)
		o.buf[pos>>3] = byte(o.last)
		o.pos = pos
	}
}
