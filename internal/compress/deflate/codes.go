package deflate

import (
	"bytes"
	"math/bits"

	"github.com/gozarr/zarr/internal/compress/entropy"
)

// code holds bits to write above their number.
type code uint32

func (c code) bits() uint64   { return uint64(c >> 8) }
func (c code) length() uint64 { return uint64(uint8(c)) }

// blockCodes are the Huffman codes of a block, for writing.
type blockCodes struct {
	lengths  [lengthSymbols + offsetSymbols]uint8
	literals [lengthSymbols]code
	offsets  [offsetSymbols]code
	matches  [maxMatch - minMatch + 1]code // of each length, with its extra bits
}

// lengthSymbolOf gives the symbol, less endOfBlock, of each length less minMatch.
var lengthSymbolOf = func() (t [maxMatch - minMatch + 1]uint8) {
	const used = 29
	for s := 1; s <= used; s++ {
		for length := int(lengthMeanings[endOfBlock+s] >> 24); length < len(t); length++ {
			t[length] = uint8(s)
		}
	}
	return t
}()

var fixedCodes = func() *blockCodes {
	c := &blockCodes{lengths: fixedLengths}
	c.assign()
	return c
}()

// fixedLengths are those of the codes that need no header (RFC 1951, 3.2.6).
var fixedLengths = func() (t [lengthSymbols + offsetSymbols]uint8) {
	lengths := t[:0]
	for _, run := range [...]struct{ symbols, bits uint8 }{{144, 8}, {112, 9}, {24, 7}, {8, 8}, {offsetSymbols, 5}} {
		for range run.symbols {
			lengths = append(lengths, run.bits)
		}
	}
	return t
}()

// build sets c.lengths to the best for these counts, and returns the header that describes them.
func (c *blockCodes) build(counts *symbolCounts) blockHeader {
	completeCode(c.lengths[:lengthSymbols], counts.lengths[:], maxCodeLength)
	completeCode(c.lengths[lengthSymbols:], counts.offsets[:], maxCodeLength)
	return describe(c.lengths[:lengthSymbols], c.lengths[lengthSymbols:])
}

// completeCode is entropy.CodeLengths for any number of symbols. Some decoders refuse a code with fewer than two.
func completeCode(lengths []uint8, counts []uint32, limit int) {
	used, last := 0, 0
	for s, c := range counts {
		if c > 0 {
			used, last = used+1, s
		}
		if used == 2 {
			entropy.CodeLengths(lengths, counts, limit)
			return
		}
	}
	clear(lengths)
	lengths[0], lengths[max(last, 1)] = 1, 1
}

// cost returns the bits that c spends on these symbols, without their extra bits.
func (c *blockCodes) cost(counts *symbolCounts) int {
	lengths, _ := entropy.Cost(c.lengths[:lengthSymbols], counts.lengths[:])
	offsets, _ := entropy.Cost(c.lengths[lengthSymbols:], counts.offsets[:])
	return lengths + offsets
}

// assign makes the codes from c.lengths.
func (c *blockCodes) assign() {
	assignCodes(c.literals[:], c.lengths[:lengthSymbols])
	assignCodes(c.offsets[:], c.lengths[lengthSymbols:])
	for length, s := range lengthSymbolOf {
		symbol, meaning := c.literals[endOfBlock+int(s)], lengthMeanings[endOfBlock+int(s)]
		extra := code(length) - code(meaning>>24)
		c.matches[length] = symbol + extra<<(8+symbol.length()) + code(meaning&63)
	}
}

// assignCodes gives each symbol its code, with the first bit lowest (RFC 1951, 3.2.2).
func assignCodes(codes []code, lengths []uint8) {
	var perLength, next [maxCodeLength + 1]uint16
	for _, n := range lengths {
		perLength[n&15]++
	}
	for n := 2; n <= maxCodeLength; n++ {
		next[n] = next[n-1] + perLength[n-1]<<(17-n)
	}
	for s, n := range lengths {
		codes[s] = code(bits.Reverse16(next[n&15]))<<8 | code(n)
		next[n&15] += 1 << (16 - n&15)
	}
}

// blockHeader describes the codes of a dynamic block (RFC 1951, 3.2.7).
type blockHeader struct {
	lengthCount, offsetCount, precodeCount int

	items   [lengthSymbols + offsetSymbols]headerItem
	n       int
	precode [len(precodeOrder)]uint8
	bits    int
}

// headerItem is the length of a code, or a run of them.
type headerItem struct{ symbol, extra, extraBits uint8 }

func describe(lengths, offsets []uint8) (h blockHeader) {
	lengths, offsets = bytes.TrimRight(lengths, "\x00"), bytes.TrimRight(offsets, "\x00")
	h.lengthCount, h.offsetCount = len(lengths), len(offsets)
	var all [lengthSymbols + offsetSymbols]uint8
	h.listRuns(append(append(all[:0], lengths...), offsets...))

	var counts [len(precodeOrder)]uint32
	for _, item := range h.items[:h.n] {
		counts[item.symbol]++
		h.bits += int(item.extraBits)
	}
	completeCode(h.precode[:], counts[:], precodeBits)
	h.precodeCount = len(precodeOrder)
	for h.precodeCount > 4 && h.precode[precodeOrder[h.precodeCount-1]] == 0 {
		h.precodeCount--
	}
	cost, _ := entropy.Cost(h.precode[:], counts[:])
	h.bits += 5 + 5 + 4 + 3*h.precodeCount + cost
	return h
}

func (h *blockHeader) listRuns(lengths []uint8) {
	for i := 0; i < len(lengths); h.n++ {
		run := 1
		for run < 138 && i+run < len(lengths) && lengths[i+run] == lengths[i] {
			run++
		}
		switch {
		case lengths[i] == 0 && run >= 11:
			h.items[h.n] = headerItem{18, uint8(run - 11), 7}
		case lengths[i] == 0 && run >= 3:
			h.items[h.n] = headerItem{17, uint8(run - 3), 3}
		case i > 0 && lengths[i-1] == lengths[i] && run >= 3:
			run = min(run, 6)
			h.items[h.n] = headerItem{16, uint8(run - 3), 2}
		default:
			run = 1
			h.items[h.n] = headerItem{symbol: lengths[i]}
		}
		i += run
	}
}

func (h *blockHeader) write(w *bitWriter) {
	w.put(uint64(h.lengthCount-endOfBlock-1), 5)
	w.put(uint64(h.offsetCount-1), 5)
	w.put(uint64(h.precodeCount-4), 4)
	for _, s := range precodeOrder[:h.precodeCount] {
		w.put(uint64(h.precode[s]), 3)
	}
	var codes [len(precodeOrder)]code
	assignCodes(codes[:], h.precode[:])
	for _, item := range h.items[:h.n] {
		c := codes[item.symbol]
		w.put(c.bits()|uint64(item.extra)<<c.length(), c.length()+uint64(item.extraBits))
	}
}
