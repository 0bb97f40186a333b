package zstd

// fseEntry is one state of a decoding table.
type fseEntry uint64

func newEntry(extraBits uint8, base uint32) fseEntry {
	return fseEntry(extraBits)<<8 | fseEntry(base)<<32
}

func (e fseEntry) stateBits() uint8 { return uint8(e) }
func (e fseEntry) extraBits() uint8 { return uint8(e >> 8) }
func (e fseEntry) next() uint64     { return uint64(uint16(e >> 16)) } // plus stateBits bits is the next state
func (e fseEntry) base() uint64     { return uint64(e >> 32) }         // plus extraBits bits is the value

// fseDecoder is the decoding table of one distribution. From any of its
// first 1<<log states, any bits lead to one of those states.
type fseDecoder struct {
	entries [1 << maxTableLog]fseEntry
	log     uint8
	defined bool
	unusual int // states, out of 1<<maxTableLog, whose symbols the branching loops treat as rare
}

// build takes the extra bits and base of each symbol from meanings.
func (t *fseDecoder) build(d *distribution, meanings *[maxSymbols]fseEntry) {
	var (
		symbolOf [1 << maxTableLog]uint8
		rank     [maxSymbols]uint32
	)
	d.spread(&symbolOf)
	for s, share := range d.share[:d.symbols] {
		rank[s] = uint32(max(share, -share))
	}
	size := uint32(1) << d.log
	for i, s := range symbolOf[:size] {
		r := rank[s%maxSymbols]
		rank[s%maxSymbols]++
		n := uint32(d.log - highBit(r))
		t.entries[i] = meanings[s%maxSymbols] | fseEntry(n|(r<<(n&31)-size)<<16)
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
