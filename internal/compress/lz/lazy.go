package lz

import (
	"math/bits"

	"github.com/gozarr/zarr/internal/compress/unchecked"
)

// match covers src[at:end]. Of two after the same anchor, the one with the higher score is better.
type match struct{ at, end, offset, score int }

// pickLazily is a greedy pick that weighs prices, tries the next position
// before it takes a match, and takes back matches that a later one covers.
func (p *Parser) pickLazily(src []byte, base, stop int) {
	cursor := p.cursor
	for cursor < stop {
		best := match{score: -1 << 30}
		skip := p.nextNote(cursor - base)
		if p.repeatStarts != 0 {
			p.tryRepeats(&best, src, cursor, skip+1)
		}
		if skip < noteSpan {
			p.tryNotes(&best, src, cursor+skip, base, stop)
		}
		if best.end == 0 {
			cursor = min(cursor+min(skip+1, repeatSpan-MinLength), stop)
			continue
		}
		p.take(src, best)
		cursor = best.end
	}
	p.cursor = cursor
}

// tryRepeats tries the matches at recent offsets that start at most reach bytes after the cursor.
func (p *Parser) tryRepeats(best *match, src []byte, cursor, reach int) {
	here := unchecked.At(src, cursor)
	a, b, near := here.Load64(0), here.Load64(8), uint32(2)<<min(reach, repeatSpan)-1
	for _, offset := range &p.recent {
		there := here.Add(-offset)
		equal := zeroBytes(a^there.Load64(0)) | zeroBytes(b^there.Load64(8))<<8
		starts := p.stretchStarts(equal) & near
		if starts == 0 {
			continue
		}
		first, end := firstStretch(uint16(equal), uint16(starts))
		if end == repeatSpan {
			end = p.matchEnd(src, cursor+first, cursor+end, offset) - cursor
		}
		p.try(best, src, cursor+first, cursor+end, offset)
	}
}

// tryNotes tries the match noted at at, and those after it for as long as each beats the one before.
func (p *Parser) tryNotes(best *match, src []byte, at, base, stop int) {
	for tries := 2; tries > 0 && at < stop && (best.end == 0 || at < best.end); tries-- {
		note, offset := p.notes[at-base], int(p.offsets[(at-base)&p.roundDown])
		if note != 0 && offset != best.offset {
			end := at + int(note&noteMask)
			if note&mayGoOn != 0 {
				end = p.matchEnd(src, at, end, offset)
			}
			if p.try(best, src, at, end, offset) {
				tries = 2
			}
		}
		at = p.next(at + 1)
	}
}

// try makes the match that covers src[at:end] the best, if it is that and worth its price.
func (p *Parser) try(best *match, src []byte, at, end, offset int) bool {
	at = p.matchStart(src, at, end, offset, p.anchor)
	literals := at - p.anchor
	price := p.offsetPrice(offset)
	if p.repeatStarts != 0 {
		price += 8 * bits.Len(uint(literals))
	}
	score := (end-p.anchor)*min(coveredPrice, p.literal) - literals*p.literal - price
	if score <= best.score || (end-at)*p.literal <= price {
		return false
	}
	*best = match{at, end, offset, score}
	return true
}

// take emits m, in the place of the last match if m can cover enough of that too.
func (p *Parser) take(src []byte, m match) {
	const leastSaving = 2 * 8
	for m.at == p.anchor && p.found > 0 {
		last := p.sequences[p.found-1]
		start := p.anchor - int(last.Length)
		anchor := start - int(last.Literals)
		at := p.matchStart(src, m.at, m.end, m.offset, anchor)
		if at == m.at || (at-start)*p.literal+leastSaving >= p.lastPrice {
			break
		}
		p.found--
		p.copied -= int(last.Literals)
		m.at, p.anchor = at, anchor
		p.recent, p.lastPrice = p.earlier, repeatPrice
	}
	p.earlier, p.lastPrice = p.recent, p.offsetPrice(m.offset)
	p.emit(src, m.at, m.end, m.offset)
	switch m.offset {
	case p.recent[0]:
	case p.recent[1]:
		p.recent = [3]int{m.offset, p.recent[0], p.recent[2]}
	default:
		p.recent = [3]int{m.offset, p.recent[0], p.recent[1]}
	}
}
