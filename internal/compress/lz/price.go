package lz

import (
	"math/bits"

	"github.com/gozarr/zarr/internal/compress/entropy"
)

// Prices are in eighths of a bit.
const (
	repeatPrice  = 7 * 8 // of a sequence with a recent offset
	coveredPrice = 2 * 8 // what a byte costs on average, if a later match has to cover it
)

const (
	priceSpan    = 16 << 10 // bytes for which one estimate holds
	priceSamples = 32       // words
)

// prices say which matches are worth taking.
type prices struct {
	until   int // the position from which they are stale
	literal int // of a byte that no match covers

	// reach is the largest offset that is worth a match of each length. Up to 4 of its bytes lie before the position.
	reach [measured + 5]uint32
	// noteOf has the notes of an element whose match has each length.
	noteOf [measured + 1]uint32
}

// growth[c] is by how much c*Log2(c) grows with one more.
var growth = func() (t [8 * priceSamples]int32) {
	for c := range uint32(len(t)) {
		t[c] = int32(int(c+1)*entropy.Log2(c+1) - int(c)*entropy.Log2(c))
	}
	return t
}()

// literalPrice estimates the price of a literal from a sample of src[from:to], outside runs.
func (p *plan) literalPrice(src []byte, from, to int) int {
	var counts [256]uint8
	total, sum := 0, int32(0)
	// An odd step does not stay in one column of the array.
	step := max((to-from)/priceSamples/8-1|1, 1) * 8
	// Further passes, between the words of the first, make up for those in runs.
	for pass := 0; pass < 8 && pass*8 < step && total < len(growth)*3/4; pass++ {
		for at := from + pass*max(step/64*8, 8); at+8 <= to && total < len(growth); at += step {
			if le.Uint64(src[at:]) == le.Uint64(src[at-p.period:]) {
				continue
			}
			for _, c := range src[at : at+8] {
				sum += growth[counts[c]]
				counts[c]++
			}
			total += 8
		}
	}
	const plain = 8 * 8
	price := plain / 2
	if total > 0 {
		price = (entropy.Log2(uint32(total)) - int(sum)/total) * 8 / entropy.Unit
	}
	return max(price+(plain-price)*p.effort.literalMarkup/100, 8)
}

// reprice sets the prices for what follows base, if they are stale.
func (p *Parser) reprice(src []byte, base int) {
	if base < p.until {
		return
	}
	p.literal = p.literalPrice(src, base, min(base+priceSpan, len(src)))
	p.until = base + priceSpan
	if p.batch == groupSize {
		p.until += 3 * priceSpan // prices hardly matter among long matches
	}
	for length := MinLength; length < len(p.reach); length++ {
		offsetBits := length*p.literal/8 - p.effort.sequenceBits
		if length >= measured {
			offsetBits = positionBits
		}
		p.reach[length] = 1 << min(max(offsetBits, 0), positionBits)
	}
	for length := MinLength; length <= measured; length++ {
		note := noted | uint32(length)
		if length == measured {
			note |= mayGoOn
		}
		if p.strideLog == 2 && length >= 8 {
			// A long match may also start inside the element, where the one before it ended.
			note = note*0x01010101 - 0x03020100
		}
		p.noteOf[length] = note
	}
}

// offsetPrice returns the price of a sequence with this offset, apart from its literals and their number.
func (p *Parser) offsetPrice(offset int) int {
	if p.repeatStarts != 0 && (offset == p.recent[0] || offset == p.recent[1] || offset == p.recent[2]) {
		return repeatPrice
	}
	return 8 * (p.effort.format.newOffsetBits + bits.Len(uint(offset)))
}
