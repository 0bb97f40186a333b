package lz

import (
	"math"
	"math/bits"
)

// plan says how to search one input.
type plan struct {
	effort *Effort

	// One position in 1<<strideLog is looked up, from phase on.
	strideLog, phase int
	roundDown        int    // leads from a note to the position that has its offset
	starts           uint32 // a bit for each such position in a group
	everyStart       uint64 // a 1 in the byte of each such position in a word

	shortest int // the least length of a context
	tableLog int // of the slots in each table

	element int // the offset of the previous element, tried again when nothing else matches
	period  int // of a run

	window    uint32
	maxLength int

	// Each half of repeatStarts marks where a match at a recent offset may start. Without repeats it is 0.
	repeatStarts uint32
}

func newPlan(src []byte, e *Effort, elemSize int) plan {
	l := sampleLayout(src, elemSize)
	strideLog := min(l.widthLog, e.format.maxStrideLog)
	p := plan{
		effort:     e,
		strideLog:  strideLog,
		roundDown:  [...]int{-1, -1, -4}[strideLog],
		starts:     math.MaxUint32 / (1<<(1<<strideLog) - 1),
		everyStart: math.MaxUint64 / (1<<(8<<strideLog) - 1),
		element:    l.element,
		tableLog:   e.tableLogFor(l.varied >> strideLog),
		period:     max(1<<l.widthLog, 4),
		window:     uint32(e.format.window),
		maxLength:  e.format.maxLength,
	}
	p.chooseShortest(src, l)
	if e.format.repeats {
		p.repeatStarts = (1<<(repeatSpan-shortestRepeat+1) - 1) * (1<<repeatSpan + 1)
	}
	return p
}

// chooseShortest sets the first context. Where literals are cheap, a short match gains nothing and would hide a longer one.
// For numbers of 4 bytes it stays one number, since more would soon be two.
func (p *plan) chooseShortest(src []byte, l layout) {
	const farEnough = 1 << 19
	f := p.effort.format
	offsetBits := bits.Len(uint(min(len(src), f.window, farEnough))) - 1
	quarters := 4 * 8 * (offsetBits + f.lookUpBits) / p.literalPrice(src, firstSearched, len(src)) // of a byte
	switch {
	case p.strideLog == 2:
	case p.strideLog == 0:
		p.shortest = min(quarters/4, 8)
	case quarters >= 26 || p.effort.lazyLength != never:
		p.shortest = min(quarters/4, 8) &^ 1
	// In noise, a greedy pick does best to leave a low byte as a literal, and match from the high byte after it.
	case quarters >= 23:
		p.shortest, p.phase = 7, l.calmByte
	default:
		p.shortest, p.phase = 5, l.calmByte
	}
}

// appendContexts appends the contexts to look up.
func (p *plan) appendContexts(dst []context) []context {
	contexts := p.effort.contexts[p.strideLog]
	if p.shortest <= contexts[0].length {
		return append(dst, contexts...)
	}
	dst = append(dst, context{length: p.shortest})
	for _, c := range contexts {
		if c.length > p.shortest+1 {
			dst = append(dst, c)
		}
	}
	return dst
}

// align returns the first position from at on where a batch may start.
func (p *plan) align(at int) int { return (at-p.phase+3)&^3 + p.phase }

// next returns the first position from at on that is looked up.
func (p *plan) next(at int) int { return at + (p.phase-at)&(1<<(p.strideLog&3)-1) }
