package aec

import (
	"encoding/binary"
	"math/bits"
)

const (
	wordBytes = 8
	// wordBits is how many bits one load or store moves, wherever in a byte they start.
	wordBits = 56
	// overrun is more than the fields of fixed width in a block take, and a word.
	overrun = 4*MaxBlock + 4*wordBytes
)

// reader takes bits from a stream that overrun zero bytes follow, so that its end is checked only once in a block.
type reader struct {
	data []byte
	// at and end count bits.
	at, end uint64
}

// peek returns a word that starts with the wordBits bits from at on.
func peek(data []byte, at uint64) uint64 {
	return binary.BigEndian.Uint64(data[at>>3:at>>3+wordBytes]) << (at & 7)
}

// take returns a field of 1 to 32 bits.
func (r *reader) take(width uint) uint32 {
	word := peek(r.data, r.at)
	r.at += uint64(width)
	return uint32(word >> (-width & 63))
}

// unary fills values with the numbers of zeros before each of the next ones. It reports false at the end of the stream.
func (r *reader) unary(values []uint32) bool {
	at, last := r.at, uint32(r.at)-1
	for i := 0; at < r.end; at += wordBits {
		// With the first bit lowest, finding a one does not wait for the one before.
		ones := bits.Reverse64(peek(r.data, at)) & (1<<wordBits - 1)
		count := min(bits.OnesCount64(ones), len(values)-i)
		last = gaps(values[i:i+count], ones, last-uint32(at)) + uint32(at)
		i += count
		if i == len(values) {
			r.at = at + uint64(last-uint32(at)) + 1
			return true
		}
	}
	return false
}

// gaps fills values with the zeros before each of the lowest ones, and returns the place of the last.
func gaps(values []uint32, ones uint64, last uint32) uint32 {
	for i := range values {
		place := uint32(bits.TrailingZeros64(ones | 1<<63))
		values[i] = place - last - 1
		last = place
		ones &= ones - 1
	}
	return last
}

// appendFields shifts a field of 1 to 32 bits into each value.
func (r *reader) appendFields(values []uint32, width uint) {
	data, at := r.data, r.at
	r.at += uint64(len(values)) * uint64(width)
	// Multiplying is faster than shifting by a variable, and its upper word is the field.
	scale := uint64(1) << (width & 63)
	for 4*width <= wordBits && len(values) >= 4 {
		a, word := bits.Mul64(peek(data, at), scale)
		b, word := bits.Mul64(word, scale)
		c, word := bits.Mul64(word, scale)
		d, _ := bits.Mul64(word, scale)
		values[0] = values[0]*uint32(scale) | uint32(a)
		values[1] = values[1]*uint32(scale) | uint32(b)
		values[2] = values[2]*uint32(scale) | uint32(c)
		values[3] = values[3]*uint32(scale) | uint32(d)
		values, at = values[4:], at+4*uint64(width)
	}
	for i, v := range values {
		field, _ := bits.Mul64(peek(data, at), scale)
		values[i] = v*uint32(scale) | uint32(field)
		at += uint64(width)
	}
}

// isDone reports whether only the zeros that end a stream are left. libaec may write a whole byte of them.
func (r *reader) isDone() bool { return r.at+8 >= r.end && peek(r.data, r.at) == 0 }

// writer puts bits in a buffer that has room for them and a word.
type writer struct {
	data []byte
	// at counts bits. Those of an unfinished byte are also the lowest of recent.
	at     uint64
	recent uint64
}

// put writes a field of up to wordBits bits.
func (w *writer) put(field uint64, width uint) {
	w.recent = w.recent<<(width&63) | field
	binary.BigEndian.PutUint64(w.data[w.at>>3:], w.recent<<(-(w.at&7+uint64(width))&63))
	w.at += uint64(width)
}

// align pads the last byte with zeros.
func (w *writer) align() {
	if w.at&7 != 0 {
		w.put(0, uint(-w.at&7))
	}
}

// putUnary writes n zeros and a one.
func (w *writer) putUnary(n uint) {
	for ; n >= wordBits; n -= wordBits {
		w.put(0, wordBits)
	}
	w.put(1, n+1)
}

// putHighs writes in unary what each value has above its low bits.
func (w *writer) putHighs(values []uint32, low uint) {
	var word uint64
	var used uint
	for _, v := range values {
		width := uint(v>>(low&31)) + 1
		if used+width > wordBits {
			w.put(word, used)
			word, used = 0, 0
			if width > wordBits {
				w.putUnary(width - 1)
				continue
			}
		}
		word = word<<(width&63) | 1
		used += width
	}
	w.put(word, used)
}

// putLows writes the low 1 to 32 bits of each value.
func (w *writer) putLows(values []uint32, width uint) {
	scale := uint64(1) << (width & 63)
	mask := uint32(scale - 1)
	for ; 4*width <= wordBits && len(values) >= 4; values = values[4:] {
		first := uint64(values[0]&mask)*scale | uint64(values[1]&mask)
		second := uint64(values[2]&mask)*scale | uint64(values[3]&mask)
		w.put(first*scale*scale|second, 4*width)
	}
	for _, v := range values {
		w.put(uint64(v&mask), width)
	}
}
