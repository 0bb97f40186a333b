package lz

import (
	"math/bits"

	"github.com/gozarr/zarr/internal/compress/unchecked"
)

const (
	// A slot holds a position and, above it, more bits of the hash: its tag. The
	// difference of two slots with the same tag is an offset, and any other is larger.
	positionBits = 23
	tagBits      = 32 - positionBits

	hashPrime = 0x9E3779B185EBCA87
	farPrime  = 0xC2B2AE3D27D4EB4F

	// A note is the known length of a match, with these flags.
	noted     = 0x80
	mayGoOn   = 0x40
	noteMask  = mayGoOn - 1
	measured  = 16 // the longest length that a note can know
	runLength = 8  // of the shortest run
)

// list holds positions, and the best offset that each has so far.
type list struct {
	n       int
	at      [batchSize + groupSize]uint32
	offsets [batchSize + groupSize]uint32
}

// table remembers where each context was last seen.
type table struct {
	context
	multiplier uint64 // shifted so that only the bytes of the context count
	shift      int    // leaves the slot's index and the tag
	slots      []uint32
}

func (p *Parser) resetTables() {
	var room [6]context
	contexts := p.appendContexts(room[:0])
	log := p.tableLog
	need := len(contexts) << log
	if need > len(p.slots) {
		p.slots = make([]uint32, need)
	}
	// An empty slot leads to a position that has bytes before it.
	slots := p.slots[:need]
	slots[0] = firstSearched / 2
	for n := 1; n < need; {
		n += copy(slots[n:], slots[:min(n, 2<<10)])
	}
	p.tables = p.tables[:0]
	for i, c := range contexts {
		p.tables = append(p.tables, table{
			context:    c,
			multiplier: uint64(hashPrime) << (8 * max(8-c.length, 0)),
			shift:      64 - log - tagBits,
			slots:      slots[i<<log:][:1<<log],
		})
	}
}

// scan finds an offset for the positions in size bytes from base, and leaves
// those that have one in p.open and p.settled. It returns how many positions it looked up.
//
// A context can only have been seen if a part of it has, so each table gets
// just the positions that were found in a shorter one.
func (p *Parser) scan(src []byte, base, size int) (searched int) {
	listFresh(p, src, base, size)
	searched = p.open.n
	p.settled.n = 0
	for i := 0; i < len(p.tables) && p.open.n > 0; i++ {
		t := &p.tables[i]
		lookUp(p, t, src)
		switch {
		case i == 0:
			keepFound(p)
			// Longer contexts matter among runs, and where a short one is found in most places.
			most := searched * [...]int{85, 60, 0}[p.strideLog] / 100
			if p.effort.thrifty && searched<<p.strideLog > size/4 && p.open.n < most {
				return searched
			}
		case t.aside || i == len(p.tables)-1:
			improve(p)
		default:
			settleOthers(p)
			keepFound(p)
		}
	}
	return searched
}

// listFreshGo opens the positions that are not inside a run of equal elements.
// The others are noted as matches of the run, and stay out of the tables, since
// the longest match is at the start of a run.
func listFreshGo(p *Parser, src []byte, base, size int) {
	const runNote = noted | mayGoOn | runLength
	stride, period, n := 1<<(p.strideLog&3), uint32(p.period), 0
	here, before := unchecked.At(src, base), unchecked.At(src, base-p.period)
	periods := [8]uint32{period, period, period, period, period, period, period, period}
	clear(p.notes[:size+2*groupSize])
	for word := 0; word < size; word += 8 {
		differences := here.Load64(word) ^ before.Load64(word)
		switch {
		case differences>>56 != 0: // every run that starts in this word would need its last byte
			at, step := uint32(base+word), uint32(stride)
			out := (*[8]uint32)(p.open.at[n:])
			out[0], out[1], out[2], out[3] = at, at+step, at+2*step, at+3*step
			out[4], out[5], out[6], out[7] = at+4, at+5, at+6, at+7
			n += 8 >> (p.strideLog & 3)
		case differences|(here.Load64(word+8)^before.Load64(word+8)) == 0:
			le.PutUint64(p.notes[word:], p.everyStart*runNote)
			*(*[8]uint32)(p.offsets[word:]) = periods
		default:
			for i := word; i < word+8; i += stride {
				p.offsets[i], p.open.at[n] = period, uint32(base+i)
				var note uint8
				if here.Load64(i) == before.Load64(i) {
					note = runNote
				}
				p.notes[i] = note
				n += int(^note / noted)
			}
		}
	}
	p.open.n = n
}

// lookUpGo enters the open positions into t, and sets p.distances to how far back their contexts were last seen.
func lookUpGo(p *Parser, t *table, src []byte) {
	open := p.open.at[:p.open.n]
	distances := p.distances[:len(open)]
	c, slots, multiplier, shift := unchecked.At(src, 0), t.slots, t.multiplier, t.shift&63
	enter := func(hash uint64, at uint32) uint32 {
		hash >>= shift
		slot := &slots[hash>>tagBits]
		entry, old := uint32(hash)<<positionBits+at, *slot
		*slot = entry
		return entry - old
	}
	near, far := t.from, t.from+t.length-8
	if t.length <= 8 {
		for i, at := range open {
			distances[i] = enter(c.Load64(int(at)+near)*multiplier, at)
		}
		return
	}
	for i, at := range open {
		distances[i] = enter(c.Load64(int(at)+near)*multiplier+c.Load64(int(at)+far)*farPrime, at)
	}
}

// keepFoundGo leaves open only the positions that the last table had seen, with their new offsets.
func keepFoundGo(p *Parser) {
	open, window, n := &p.open, p.window, uint(0)
	positions := open.at[:open.n]
	distances := p.distances[:len(positions)]
	// Loading ahead of the stores keeps the processor from waiting to learn where those go.
	for len(positions) >= 4 && len(distances) >= 4 {
		a, b, c, d := positions[0], positions[1], positions[2], positions[3]
		e, f, g, h := distances[0], distances[1], distances[2], distances[3]
		n = open.put(n, a, e) + isWithin(e, window)
		n = open.put(n, b, f) + isWithin(f, window)
		n = open.put(n, c, g) + isWithin(g, window)
		n = open.put(n, d, h) + isWithin(h, window)
		positions, distances = positions[4:], distances[4:]
	}
	for i, distance := range distances {
		n = open.put(n, positions[i], distance) + isWithin(distance, window)
	}
	open.n = int(n)
}

// put sets the entry at index n, and returns n.
func (l *list) put(n uint, at, offset uint32) uint {
	l.at[n%batchSize], l.offsets[n%batchSize] = at, offset
	return n
}

// isWithin returns 1 or 0, without a branch.
func isWithin(distance, window uint32) uint {
	return uint((uint64(distance) - uint64(window) - 1) >> 63)
}

// settleOthersGo adds the positions that the last table had not seen to p.settled.
func settleOthersGo(p *Parser) {
	open, settled, window, n := &p.open, &p.settled, p.window, uint(p.settled.n)
	for i, distance := range p.distances[:open.n] {
		settled.at[n%batchSize], settled.offsets[n%batchSize] = open.at[i], open.offsets[i]
		n += 1 - isWithin(distance, window)
	}
	settled.n = int(n)
}

// improveGo gives the positions that the last table had seen their new offsets.
func improveGo(p *Parser) {
	for i, distance := range p.distances[:p.open.n] {
		offset := p.open.offsets[i]
		p.open.offsets[i] = offset + (distance-offset)&-uint32(isWithin(distance, p.window))
	}
}

// measure notes the matches that the scan found, where they are worth their price.
func (p *Parser) measure(src []byte, base int) {
	for _, l := range [...]*list{&p.settled, &p.open} {
		if l.n > 0 {
			measure(p, l, src, base)
		}
	}
}

func measureGo(p *Parser, l *list, src []byte, base int) {
	c, positions := unchecked.At(src, 0), l.at[:l.n]
	offsets := l.offsets[:len(positions)]
	if p.strideLog < 2 {
		for k, at := range positions {
			i, offset := (at-uint32(base))%batchSize, offsets[k]
			here := c.Add(int(at))
			length := commonLength(here, here.Add(-int(offset)))
			p.offsets[i] = offset
			p.notes[i] = uint8(p.noteOf[length] & -uint32(isWithin(offset, p.reach[length])))
		}
		return
	}
	for k, at := range positions {
		i, offset := (at-uint32(base))%batchSize, offsets[k]
		here := c.Add(int(at))
		there := here.Add(-int(offset))
		length := commonLength(here, there)
		// The high bytes of the element before may match too. A candidate is never among the first bytes.
		before := bits.LeadingZeros32(uint32(here.Load64(-4)^there.Load64(-4))) >> 3
		p.offsets[i] = offset
		le.PutUint32(p.notes[i:i+4], p.noteOf[length]&-uint32(isWithin(offset, p.reach[length+before])))
	}
}

// commonLength returns how many of the first measured bytes are equal.
func commonLength(a, b unchecked.Cursor) (n int) {
	x, y := a.Load64(0)^b.Load64(0), a.Load64(8)^b.Load64(8)
	if x == 0 {
		x, n = y, 8
	}
	return n + bits.TrailingZeros64(x)>>3
}
