package deflate

// bitWriter packs bits from the low end of each byte. Its buffer needs eight
// bytes of room beyond what is written.
type bitWriter struct {
	bitState
	buf []byte
}

// bitState is the part of a bitWriter that a loop keeps in registers.
type bitState struct {
	pending, count uint64 // fewer than eight bits
	at             int    // bytes complete
}

// put writes the n bits of v, which has no others. At most 56 fit.
func (s bitState) put(buf []byte, v, n uint64) bitState {
	s.pending |= v << (s.count & 63)
	s.count += n
	le.PutUint64(buf[s.at:], s.pending)
	return bitState{s.pending >> (s.count & 56), s.count & 7, s.at + int(s.count>>3)}
}

func (w *bitWriter) put(v, n uint64) { w.bitState = w.bitState.put(w.buf, v, n) }

func (w *bitWriter) putCode(c code) { w.put(c.bits(), c.length()) }

// align fills the last byte with zeros.
func (w *bitWriter) align() { w.put(0, -w.count&7) }
