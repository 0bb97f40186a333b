package lz

import "github.com/gozarr/zarr/internal/compress/unchecked"

// chasedLength is the length of a match after which the next is likely to be long too.
const chasedLength = 32

// chase takes one long match after another, for as long as the next starts soon after the
// last. A batch for each would cost twice as much. It reports whether it took any.
// No position from the cursor on may have been scanned.
func (p *Parser) chase(src []byte) (took bool) {
	const (
		probes     = 20
		entered    = 8  // positions from the one that matched, for later matches to find
		longEnough = 32 // the pick might better a shorter match
	)
	c, stride, t := unchecked.At(src, 0), 1<<p.strideLog, &p.tables[len(p.tables)-1]
	for t.length <= 8 {
		first := p.next(p.cursor)
		last := first + probes*stride
		if last > len(src)-tailMargin {
			break
		}
		// The latest offset is cheaper than any that a table has.
		at, offset := first+8, p.recent[0]
		if commonLength(c.Add(at), c.Add(at-offset)) < measured {
			at, offset = p.probe(t, c, first, last)
		}
		if offset == 0 {
			break
		}
		end := p.matchEnd(src, at, at+measured, offset)
		start := p.matchStart(src, at, end, offset, p.anchor)
		if end-start < longEnough {
			break
		}
		for seen := max(first, p.next(start-stride+1)); seen < min(at+entered*stride, last, end); seen += stride {
			slot, entry := t.locate(c, seen)
			*slot = entry
		}
		p.emit(src, start, end, offset)
		p.cursor, took = end, true
		if offset != p.recent[0] {
			p.recent[0], p.recent[1] = offset, p.recent[0]
		}
	}
	return took
}

// probe returns the first position before last whose context leads to a match of at
// least measured bytes, and its offset or 0. It enters nothing, so a scan may follow.
func (p *Parser) probe(t *table, c unchecked.Cursor, at, last int) (_, offset int) {
	for ; at < last; at += 1 << (p.strideLog & 3) {
		slot, entry := t.locate(c, at)
		if distance := entry - *slot; distance <= p.window && commonLength(c.Add(at), c.Add(at-int(distance))) == measured {
			return at, int(distance)
		}
	}
	return at, 0
}

// locate returns the slot of the context at a position, and what to enter there. The context has at most 8 bytes.
func (t *table) locate(c unchecked.Cursor, at int) (slot *uint32, entry uint32) {
	hash := c.Load64(at+t.from) * t.multiplier >> (t.shift & 63)
	return &t.slots[hash>>tagBits], uint32(hash)<<positionBits + uint32(at)
}
