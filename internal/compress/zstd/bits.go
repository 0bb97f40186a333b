package zstd

import "math/bits"

// bitWriter packs bits from the low end of each byte. Its buffer needs eight
// bytes of room beyond what is written.
type bitWriter struct {
	pending uint64
	count   uint // bits in pending
	at      int  // bytes complete
}

// add queues the n bits of v, which has no others. At most 56 bits fit between flushes.
func (w bitWriter) add(v uint64, n uint) bitWriter {
	return bitWriter{w.pending | v<<(w.count&63), w.count + n, w.at}
}

func (w bitWriter) flush(buf []byte) bitWriter {
	le.PutUint64(buf[w.at:], w.pending)
	return bitWriter{w.pending >> (w.count & 56), w.count & 7, w.at + int(w.count>>3)}
}

// finish adds the mark from which a backward reader starts, and returns the end of the stream.
func (w bitWriter) finish(buf []byte) int {
	return w.flush(buf).add(1, 1).flush(buf).end()
}

func (w bitWriter) end() int { return w.at + int(w.count+7)>>3 }

// streamEnd returns how many bits of a backward stream precede its end mark, or -1 without one.
func streamEnd(stream []byte) int {
	if len(stream) == 0 || stream[len(stream)-1] == 0 {
		return -1
	}
	return 8*(len(stream)-1) + highBit(uint32(stream[len(stream)-1]))
}

// bitsBefore returns, at the high end, at least the 56 bits of buf that precede
// bit position at. Zeros stand in for bits before the start.
func bitsBefore(buf []byte, at int) uint64 {
	if at > 56 {
		return le.Uint64(buf[(at-57)>>3:]) << (-at & 7)
	}
	return firstBits(buf, at)
}

func firstBits(buf []byte, n int) uint64 {
	if n <= 0 {
		return 0
	}
	return littleEndian(buf[:(n+7)>>3]) << (64 - n)
}

// takeBits splits the n highest bits off w.
func takeBits(w uint64, n uint8) (taken, rest uint64) {
	return w >> 1 >> (^n & 63), w << (n & 63)
}

// highBit returns the position of the highest set bit of a positive v.
func highBit(v uint32) int { return bits.Len32(v|1) - 1 }

func lowBits(v uint64, n uint) uint64 { return v & (1<<(n&63) - 1) }
