// Package lz finds the matches that LZ77 formats store, for the zstd and
// DEFLATE encoders. It is made for arrays of numbers, where matches are short
// and many. No library exposes its search, and theirs look at every byte.
//
// The search works on a batch of input at a time, in two steps. The scan
// (scan.go) looks up the start of each element in several hash tables, each of
// which remembers the latest place of a longer context, and notes the best
// candidate. It has no branch that depends on the data, so its cache misses
// overlap. Then the pick (greedy.go, lazy.go) chooses among those notes and the
// latest offsets. Last, split.go cuts the result into blocks.
//
// Of the project it imports only packages entropy and unchecked.
package lz

import "encoding/binary"

var le = binary.LittleEndian

const (
	// MaxInput is the most bytes that one search covers.
	MaxInput = 1 << positionBits
	// MaxBlock is the most bytes that one call of Parse covers.
	MaxBlock = 128 << 10
	// MinLength is the length of the shortest match.
	MinLength = 3
	// MaxSequences is the most that a block can have.
	MaxSequences = MaxBlock / MinLength
)

// Sequence is a run of literals and the match that follows it.
type Sequence struct{ Literals, Length, Offset uint32 }

const (
	batchSize     = 1 << 10
	groupSize     = 32 // a batch is made of whole groups
	tailMargin    = 64 // no batch ends this near the end of a block, so that wide loads stay inside it
	firstSearched = 8  // a scan looks so far back
)

// Parser cuts the consecutive blocks of one input into sequences. The result
// depends on the input and the arguments of Reset alone.
type Parser struct {
	plan
	prices
	picking

	// What the scan found in the batch, by the distance from its start.
	notes   [batchSize + 2*groupSize]uint8
	offsets [batchSize + groupSize]uint32

	open, settled list                          // positions that longer contexts may yet improve, and the others
	distances     [batchSize + groupSize]uint32 // of each open position, in the last table
	tables        []table
	slots         []uint32 // of all tables

	splitter  splitter
	sequences [MaxSequences]Sequence
	literals  [MaxBlock + groupSize]byte
}

// picking is the state of the pick.
type picking struct {
	anchor, cursor int    // the end of the last match, and where the next may start
	found, copied  int    // of the block's sequences and literals
	recent         [3]int // the latest offsets
	earlier        [3]int // what they were before the last lazy match
	lastPrice      int    // of that match

	batch            int // bytes to scan at once
	matches, matched int // fading sums of the sequences found and the bytes that they cover
}

// Reset forgets the previous input and prepares for src, of at most MaxInput
// bytes. The size of its elements is a hint, and 0 if unknown.
func (p *Parser) Reset(src []byte, e *Effort, elemSize int) {
	p.plan = newPlan(src, e, elemSize)
	p.prices = prices{}
	recent := [3]int{p.element, p.element, p.element}
	p.picking = picking{recent: recent, earlier: recent, batch: batchSize}
	p.resetTables()
}

// Parse cuts src[start:] into sequences, with matches from all of src. NextBlock hands them out.
// Each call must start where the one before ended, or later.
func (p *Parser) Parse(src []byte, start int) {
	p.anchor, p.found, p.copied = start, 0, 0
	p.cursor = max(start, p.element)
	limit := len(src) - tailMargin
	for base := p.align(max(start, firstSearched)); base+groupSize <= limit; {
		size := min(p.batch, (limit-base)&^(groupSize-1))
		searched, anchor := p.scan(src, base, size), p.anchor
		if p.cursor < base+size {
			p.pick(src, base, base+size)
		}
		base = p.nextBatch(src, base+size, searched<<p.strideLog > size/2, p.anchor > anchor)
	}
	p.parseTail(src)
	literals := src[start:]
	if p.found > 0 {
		p.copied += copy(p.literals[p.copied:], src[p.anchor:])
		literals = p.literals[:p.copied]
	}
	p.splitter.reset(src[start:], p.sequences[:p.found], literals)
}

// pick takes matches from the batch that was scanned.
func (p *Parser) pick(src []byte, base, stop int) {
	p.reprice(src, base)
	p.measure(src, base)
	p.cursor = max(p.cursor, base)
	found, matched := p.found, p.anchor-p.copied
	if p.effort.lazyLength == always || p.matched > p.matches*p.effort.lazyLength {
		p.pickLazily(src, base, stop)
	} else {
		pickGreedily(p, src, base, stop)
	}
	if p.effort.lazyLength != never {
		p.matches += p.found - found - p.matches/4
		p.matched += min(p.anchor-p.copied-matched, batchSize) - p.matched/4
	}
}

// nextBatch returns where to scan after a batch that ends at end, and sets how
// much. Runs cost the scan little, so only dense input is passed over.
func (p *Parser) nextBatch(src []byte, end int, dense, matched bool) int {
	const patience = 2 << 10
	if idle := end - p.anchor; idle > patience {
		// The longer nothing has matched, the more is passed over.
		p.batch = batchSize / 8
		return end + min(idle/4, 2*batchSize)&^3
	}
	endsLong := matched && p.effort.chases && p.sequences[p.found-1].Length >= chasedLength && p.anchor > end-groupSize
	if !dense || !endsLong && p.cursor <= end+p.effort.longMatch {
		p.batch = min(2*p.batch, batchSize)
		return end
	}
	// A short batch suits long matches, which would pass over most of a long one.
	p.batch = groupSize
	if endsLong && p.anchor >= end && p.chase(src) {
		return p.align(p.cursor)
	}
	return max(p.align(p.cursor-7), end)
}

// parseTail covers the end of src, which no batch does, with the latest offsets alone.
func (p *Parser) parseTail(src []byte) {
	const leftOut = tailMargin + groupSize + firstSearched
	for at := max(p.anchor, len(src)-leftOut); at+4 <= len(src); at++ {
		for _, offset := range [...]int{p.recent[0], p.element} {
			if offset <= at && le.Uint32(src[at:]) == le.Uint32(src[at-offset:]) {
				p.emit(src, at, p.matchEnd(src, at, at, offset), offset)
				at = p.anchor
				break
			}
		}
	}
}

// Release drops the parser's hold on its input.
func (p *Parser) Release() { p.splitter.reset(nil, nil, nil) }
