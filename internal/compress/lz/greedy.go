package lz

import (
	"math/bits"

	"github.com/gozarr/zarr/internal/compress/unchecked"
)

// repeatBonus is what a recent offset saves, in the units of rating.
const repeatBonus = 6

// rating compares matches that start and end so far after the cursor. A byte
// before a match is a literal, which costs more than one after it.
func rating(start, end int) int { return end - 3*start }

// pickGreedilyGo takes, again and again, the next noted match or one at a
// recent offset, until the cursor reaches stop. Its usual path makes no call.
func pickGreedilyGo(p *Parser, src []byte, base, stop int) {
	cursor, c := p.cursor, unchecked.At(src, 0)
	for cursor < stop {
		skip := p.nextNote(cursor - base)
		at := cursor + skip
		note := p.notes[at-base]

		// Each recent offset has its half of the bits.
		here := c.Add(cursor)
		a, b, first, second := here.Load64(0), here.Load64(8), here.Add(-p.recent[0]), here.Add(-p.recent[1])
		equal := zeroBytes(a^first.Load64(0)) | zeroBytes(b^first.Load64(8))<<8 |
			zeroBytes(a^second.Load64(0))<<16 | zeroBytes(b^second.Load64(8))<<24
		start, end := -1, 0
		if starts := p.stretchStarts(equal); starts != 0 {
			start, end = p.pickRepeat(equal, starts, rating(skip, min(skip+int(note&noteMask), repeatSpan)))
		}
		goOn := end == repeatSpan
		switch {
		case start >= 0:
			at, cursor = cursor+start, cursor+end
		case skip == noteSpan:
			p.recent[1] = p.element
			cursor = min(at, stop)
			continue
		default:
			next := p.notes[at-base+1]
			at += int(uint(int(note)-int(next)) >> (bits.UintSize - 1))
			note = max(note, next)
			p.recent[0], p.recent[1] = int(p.offsets[(at-base)&p.roundDown]), p.recent[0]
			cursor, goOn = at+int(note&noteMask), note&mayGoOn != 0
		}
		offset := p.recent[0]
		if goOn {
			cursor = p.matchEnd(src, at, cursor, offset)
		}

		literals, before := at-p.anchor, 8
		if at-offset >= 8 {
			before = bits.LeadingZeros64(c.Load64(at-8)^c.Load64(at-8-offset)) >> 3
		}
		if before == 8 || goOn || literals > 16 {
			p.emit(src, p.matchStart(src, at, cursor, offset, p.anchor), cursor, offset)
			continue
		}
		literals = max(literals-before, 0)
		unchecked.At(p.literals[:], p.copied).Copy16(0, c.Add(p.anchor))
		p.sequences[p.found] = Sequence{uint32(literals), uint32(cursor - p.anchor - literals), uint32(offset)}
		p.found++
		p.copied += literals
		p.anchor = cursor
	}
	p.cursor = cursor
}

// pickRepeat returns the first stretch at a recent offset, if it beats the noted match, and
// makes its offset the latest. Otherwise start is negative.
func (p *Parser) pickRepeat(equal, starts uint32, noted int) (start, end int) {
	if start, end = firstStretch(uint16(equal), uint16(starts)); rating(start, end)+repeatBonus >= noted {
		return start, end
	}
	if start, end = firstStretch(uint16(equal>>repeatSpan), uint16(starts>>repeatSpan)); rating(start, end)+repeatBonus >= noted {
		p.recent[0], p.recent[1] = p.recent[1], p.recent[0]
		return start, end
	}
	return -1, 0
}
