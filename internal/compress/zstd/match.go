package zstd

import "math/bits"

// The search alternates between two steps. A scan looks up a batch of evenly
// spaced positions in a hash table and notes how well each candidate matches;
// it has no branch that depends on the data, so its cache misses overlap.
// Then a greedy pass picks matches from those notes and from the last two offsets.

const (
	minFound      = 4 // the shortest match that the search reports
	maxHashLog    = 16
	minBatch      = 8
	maxBatch      = 256
	lookahead     = 8  // notes examined at once
	tailMargin    = 32 // no search starts this near the end of a block, so that wide loads stay inside it
	longOvershoot = 16
	firstSearched = 8          // a scan may look so far back
	allRunEnds    = 0xFFF8FFF8 // where minFound bytes can end, in 16 bytes for each recent offset
	hashPrime     = 0x9E3779B185EBCA87
	everyByte     = 0x0101010101010101
)

// matcher finds the sequences of consecutive blocks of one segment.
type matcher struct {
	strideLog  int    // one position in 1<<strideLog is hashed, at least one in 8
	lead       int    // those positions are multiples of the stride less this: 0 or 1
	multiplier uint64 // shifted so that only the first bytes count
	hashShift  int
	threshold  uint64 // added to eight notes, it sets the high bit of those that are long enough
	recent     [2]int // the last two offsets
	element    int    // the offset of the previous element, tried again when nothing else matches
	runEnds    uint32 // allRunEnds, or 0 to leave them untried
	batch      int
	runs       bool // only the start of a run of equal values is hashed, since the longest match is there

	found, copied int // of sequences and literals

	notes      [maxBatch + 40]uint8 // equal leading bits, up to 64
	candidates [maxBatch]uint32
	table      [1<<maxHashLog + 1]uint32 // the last slot takes what the assembly does not keep
	sequences  [maxSequences]sequence
	literals   [maxBlockSize + 32]byte
}

// parseGo finds the sequences of src[start:] and copies their literals.
// It returns where the last match ends.
func parseGo(m *matcher, src []byte, start int) (anchor int) {
	shift := m.strideLog & 3
	round, limit := 1<<shift-1, len(src)-tailMargin
	anchor, m.found, m.copied = start, 0, 0
	for cursor := max(start, firstSearched, m.recent[0], m.recent[1]); ; {
		base := (cursor+round+m.lead)&^round - m.lead
		n := min(m.batch, (limit-base)>>shift) &^ 3
		if n <= 0 {
			return anchor
		}
		m.scan(src, base, n)
		end := base + n<<shift
		for cursor < end-round {
			i := (cursor - base + round) >> shift
			skip := bits.TrailingZeros64((le.Uint64(m.notes[i:])+m.threshold)&(0x80*everyByte)) >> 3
			i += skip
			at, offset, length := base+i<<shift, m.recent[0], minFound
			if run := cursor + m.firstRun(src, cursor, offset); run <= at+1 {
				at = run
			} else if run := cursor + m.firstRun(src, cursor, m.recent[1]); run <= at {
				at, offset = run, m.recent[1]
				m.recent = [2]int{offset, m.recent[0]}
			} else if skip == lookahead {
				m.recent[1] = m.element
				for i < n && uint64(m.notes[i])+m.threshold&0xFF < 0x80 {
					i++
				}
				cursor = base + min(i, n)<<shift
				continue
			} else {
				if shift == 0 && m.notes[i+1] > m.notes[i]|7 {
					i, at = i+1, at+1
				}
				offset, length = at-int(m.candidates[i]), int(m.notes[i]>>3)
				m.recent = [2]int{offset, m.recent[0]}
			}
			cursor = at + length
			cursor += commonPrefix(src[cursor:], src[cursor-offset:])
			for at > anchor && at > offset && src[at-1] == src[at-1-offset] {
				at--
			}
			if at-anchor <= 16 {
				*(*[16]byte)(m.literals[m.copied:]) = [16]byte(src[anchor:])
			} else {
				copy(m.literals[m.copied:], src[anchor:at])
			}
			m.copied += at - anchor
			m.sequences[m.found] = sequence{uint32(at - anchor), uint32(cursor - at), uint32(offset)}
			m.found++
			anchor = cursor
		}
		// Short batches suit long matches, which would pass over most of a long one.
		if m.batch = min(2*m.batch, maxBatch); cursor > end+longOvershoot {
			m.batch = minBatch
		}
		// The longer nothing has matched, the more is passed over.
		idle := cursor - anchor
		cursor += idle>>8<<5 + idle>>11<<10
	}
}

func (m *matcher) scan(src []byte, at, n int) {
	stride, multiplier, shift := 1<<m.strideLog, m.multiplier, m.hashShift&63
	for i := range m.candidates[:n] {
		v := le.Uint64(src[at:])
		slot := &m.table[v*multiplier>>shift%(1<<maxHashLog)]
		candidate := *slot
		if !m.runs || v != le.Uint64(src[at-max(stride, 4):]) {
			*slot = uint32(at)
		}
		m.candidates[i] = candidate
		m.notes[i] = uint8(bits.TrailingZeros64(v ^ le.Uint64(src[candidate:])))
		at += stride
	}
	le.PutUint64(m.notes[n:], 0)
}

// firstRun returns where, in the 16 bytes from at, minFound bytes first repeat
// those offset before them. It returns a large number if none do.
func (m *matcher) firstRun(src []byte, at, offset int) int {
	if m.runEnds == 0 {
		return maxBlockSize
	}
	a, b := src[at:at+16], src[at-offset:at-offset+16]
	equal := zeroBytes(le.Uint64(a)^le.Uint64(b)) | zeroBytes(le.Uint64(a[8:])^le.Uint64(b[8:]))<<8
	equal &= equal >> 1
	if equal &= equal >> 2; equal == 0 {
		return maxBlockSize
	}
	return bits.TrailingZeros64(equal)
}

// zeroBytes returns a bit for each byte of v, set if that is zero.
func zeroBytes(v uint64) uint64 {
	const low = 0x7F * everyByte
	return ^(v&low + low | v | low) * 0x0002040810204081 >> 56
}

// commonPrefix needs b to be no shorter than a.
func commonPrefix(a, b []byte) (n int) {
	for ; n+8 <= len(a); n += 8 {
		if x := le.Uint64(a[n:]) ^ le.Uint64(b[n:]); x != 0 {
			return n + bits.TrailingZeros64(x)>>3
		}
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}

// parseTail covers the end of src, which parse leaves out, with the latest
// offset alone. It returns where the last match ends.
func (m *matcher) parseTail(src []byte, anchor int) int {
	const leftOut = 2 * tailMargin
	offset := m.recent[0]
	for at := max(anchor, offset, len(src)-leftOut); at+minFound <= len(src); at++ {
		if le.Uint32(src[at:]) == le.Uint32(src[at-offset:]) {
			length := commonPrefix(src[at:], src[at-offset:])
			m.copied += copy(m.literals[m.copied:], src[anchor:at])
			m.sequences[m.found] = sequence{uint32(at - anchor), uint32(length), uint32(offset)}
			m.found++
			at += length
			anchor = at
		}
	}
	return anchor
}
