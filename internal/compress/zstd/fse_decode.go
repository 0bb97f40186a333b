package zstd

// fseEntry is one state of a decoding table. It is kept as bytes, so that the
// loops load each part with one instruction and the builder stores all at once.
type fseEntry [8]byte

// A meaning is the part of an entry that depends on its symbol alone, as a little-endian word.
type meaning uint64

func newMeaning(extraBits uint8, base uint32) meaning {
	return meaning(extraBits)<<8 | meaning(base)<<32
}

func (e *fseEntry) stateBits() uint8 { return e[0] }
func (e *fseEntry) extraBits() uint8 { return e[1] }
func (e *fseEntry) next() uint64     { return uint64(le.Uint16(e[2:])) } // plus stateBits bits is the next state
func (e *fseEntry) base() uint64     { return uint64(le.Uint32(e[4:])) } // plus extraBits bits is the value

// fseDecoder is the decoding table of one distribution. From any of its
// first 1<<log states, any bits lead to one of those states.
type fseDecoder struct {
	entries [1 << maxTableLog]fseEntry
	log     uint8
	defined bool
	unusual int // states, out of 1<<maxTableLog, whose symbols the branching loops treat as rare
}

// transitions holds the stateBits and next of an entry, at twice the size of
// its table, plus its symbol's share, plus how many earlier entries have that symbol.
var transitions = func() (t [4 << maxTableLog]uint32) {
	for log := range maxTableLog + 1 {
		for r := uint32(1); r < 2<<log; r++ {
			n := uint32(log - highBit(r))
			t[2<<log+r] = n | (r<<n-1<<log)<<16
		}
	}
	return t
}()

// build takes the extra bits and base of each symbol from meanings.
func (t *fseDecoder) build(d *distribution, meanings *[maxSymbols]meaning) {
	var (
		symbolOf [1 << maxTableLog]uint8
		rank     [maxSymbols]uint32
	)
	d.spread(&symbolOf)
	size := 1 << d.log
	for s, share := range d.share[:d.symbols] {
		rank[s] = uint32(2*size + int(max(share, -share)))
	}
	entries := t.entries[:size]
	for i, s := range symbolOf[:size] {
		r := rank[s%maxSymbols]
		rank[s%maxSymbols] = r + 1
		le.PutUint64(entries[i][:], uint64(meanings[s%maxSymbols])|uint64(transitions[r%uint32(len(transitions))]))
	}
	t.log, t.defined = uint8(d.log), true
}

// read parses a table description (RFC 8878, 4.1.1) and returns its size.
// The shares add up to 1<<d.log unless there is an error.
func (d *distribution) read(src []byte, symbols, maxLog int) (size int, err error) {
	peek := func(at int) int {
		if at>>3+4 <= len(src) {
			return int(le.Uint32(src[at>>3:]) >> (at & 7) & 0xFFFF)
		}
		return int(littleEndian(src[min(at>>3, len(src)):]) >> (at & 7) & 0xFFFF)
	}
	*d = distribution{log: peek(0)&15 + minTableLog}
	if d.log > maxLog {
		return 0, corrupt("FSE table too large")
	}
	at, s := 4, 0
	for left := 1 << d.log; left > 0; {
		if s >= symbols {
			return 0, corrupt("FSE table with too many symbols")
		}
		n := highBit(uint32(left+1)) & 15
		short := 2<<n - 2 - left // values below this take a bit less
		w := peek(at)
		v := w & (1<<n - 1)
		if v >= short {
			v += -(w >> n & 1) & (1<<n - short)
			at++
		}
		at += n
		d.share[s] = int16(v - 1)
		left -= max(v-1, 1-v)
		s++
		for more := v == 1; more; at += 2 {
			zeros := peek(at) & 3
			s, more = s+zeros, zeros == 3
		}
	}
	d.symbols = s
	if size = (at + 7) >> 3; size > len(src) {
		return 0, corrupt("FSE table cut short")
	}
	return size, nil
}
