package lz

// repeatBonus is what a recent offset saves, in the units of rating.
const repeatBonus = 6

// rating compares matches that start and end so far after the cursor. A byte
// before a match is a literal, which costs more than one after it.
func rating(start, end int) int { return end - 3*start }

// pickGreedilyGo takes, again and again, the next noted match or one at a
// recent offset, until the cursor reaches stop.
func pickGreedilyGo(p *Parser, src []byte, base, stop int) {
	cursor := p.cursor
	for cursor < stop {
		skip := p.nextNote(cursor - base)
		at := cursor + skip
		note := p.notes[at-base]
		bar := rating(skip, min(skip+int(note&noteMask), repeatSpan)) - repeatBonus
		offset, goOn := p.recent[0], false
		first, end := p.firstRepeat(src, cursor, offset)
		if rating(first, end) < bar {
			offset = p.recent[1]
			first, end = p.firstRepeat(src, cursor, offset)
			if rating(first, end) < bar && skip == noteSpan {
				p.recent[1] = p.element
				cursor = min(at, stop)
				continue
			}
			p.recent[1] = p.recent[0]
		}
		if rating(first, end) >= bar {
			at, goOn = cursor+first, end == repeatSpan
			cursor += end
		} else {
			if next := p.notes[at-base+1]; next > note {
				at, note = at+1, next
			}
			offset, goOn = int(p.offsets[(at-base)&p.roundDown]), note&mayGoOn != 0
			cursor = at + int(note&noteMask)
		}
		if goOn {
			cursor = p.matchEnd(src, at, cursor, offset)
		}
		p.recent[0] = offset
		p.emit(src, p.matchStart(src, at, cursor, offset, p.anchor), cursor, offset)
	}
	p.cursor = cursor
}
