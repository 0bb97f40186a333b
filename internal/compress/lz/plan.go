package lz

import (
	"math"
	"math/bits"
)

// plan says how to search one input.
type plan struct {
	effort *Effort

	// One position in 1<<strideLog is looked up.
	strideLog, roundDown int
	starts               uint32 // a bit for each such position in a group
	everyStart           uint64 // a 1 in the byte of each such position in a word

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
		roundDown:  -1 << strideLog,
		starts:     math.MaxUint32 / (1<<(1<<strideLog) - 1),
		everyStart: math.MaxUint64 / (1<<(8<<strideLog) - 1),
		element:    l.element,
		tableLog:   e.tableLogFor(l.varied >> strideLog),
		period:     max(1<<l.widthLog, 4),
		window:     uint32(e.format.window),
		maxLength:  e.format.maxLength,
	}
	if e.format.repeats {
		p.repeatStarts = (1<<(repeatSpan-shortestRepeat+1) - 1) * (1<<repeatSpan + 1)
	}
	return p
}

// appendContexts appends the contexts to look up in src. Where literals are
// cheap, a short match gains nothing and would hide a longer one.
func (p *plan) appendContexts(dst []context, src []byte) []context {
	contexts := p.effort.contexts[p.strideLog]
	const farEnough = 1 << 19
	offsetBits := bits.Len(uint(min(len(src), int(p.window), farEnough))) - 1
	shortest := min(8*(offsetBits+p.effort.format.lookUpBits)/p.literalPrice(src, firstSearched, len(src)), 8)
	// A context holds whole numbers, since one byte more would be the noisiest of the next.
	shortest &= p.roundDown
	if p.strideLog == 2 || shortest <= contexts[0].length {
		return append(dst, contexts...)
	}
	dst = append(dst, context{length: shortest})
	for _, c := range contexts {
		if c.length > shortest+1 {
			dst = append(dst, c)
		}
	}
	return dst
}
