package deflate

import "math/bits"

// An entry of a decoding table holds, from its low byte up: the bits of the
// code and its extra bits together, the bits of the code alone, and a value.
// The value is an offset's base, or else a literal and a length's base less minMatch.
//
// A literal has lengthBits for its second byte. Its two low bytes are thus the
// start and the width of the next index, which one instruction can extract.
const (
	entryOther    = 1 << 13 // anything but a literal alone
	entrySpecial  = 1 << 15 // a subtable, the end of the block, or else an invalid code
	entrySubtable = 1 << 14 // if special: the value is where it starts; the low byte, the bits that index it
	entryEnd      = 1 << 31 // if special
	entryLed      = 1 << 14 // if not special: the codes are of a literal and then a length

	invalid = entryOther | entrySpecial
)

const (
	minMatch      = 3
	maxCodeLength = 15
	lengthSymbols = 288
	offsetSymbols = 32

	// The bits that index the first level of each table.
	lengthBits  = 11
	offsetBits  = 8
	precodeBits = 7
)

// table has room for a subtable for every two symbols, the most that a complete code can need.
type table [1<<lengthBits + lengthSymbols/2<<(maxCodeLength-lengthBits)]uint32

// The entries of the symbols before the lengths of their codes are added (RFC 1951, 3.2.5).
var lengthMeanings, offsetMeanings, precodeMeanings = func() (lengths, offsets, precode []uint32) {
	for c := range uint32(256) {
		lengths = append(lengths, lengthBits<<8|c<<16)
	}
	lengths = appendRanges(append(lengths, invalid|entryEnd), 0, 28, 4, 24)
	lengths = append(lengths, entryOther|(258-minMatch)<<24, invalid, invalid)
	offsets = append(appendRanges(nil, 1, 30, 2, 16), invalid, invalid)
	return lengths, offsets, lengths[:len(precodeOrder)]
}()

// appendRanges adds n adjoining ranges from base. After the first two groups, each group has one more extra bit.
func appendRanges(meanings []uint32, base uint32, n, group, shift int) []uint32 {
	for i := range n {
		extra := uint32(max(i/group-1, 0))
		meanings = append(meanings, entryOther|base<<shift|extra)
		base += 1 << extra
	}
	return meanings
}

// build fills the table for a code with these lengths, and reports whether the
// code is valid: complete, empty, or a single code of one bit. With join, a literal
// and a length share an entry where both fit, which spares a branch that is hard to predict.
func (t *table) build(lengths []uint8, meanings []uint32, firstBits int, join bool) bool {
	var perLength, slot [maxCodeLength + 1]int
	for _, n := range lengths {
		perLength[n&15]++
	}
	space, longest := 0, 0
	for n := 1; n <= maxCodeLength; n++ {
		slot[n] = slot[n-1] + perLength[n-1]
		space += perLength[n] << (maxCodeLength - n)
		if perLength[n] > 0 {
			longest = n
		}
	}
	if space > 1<<maxCodeLength || space < 1<<maxCodeLength && longest > 1 {
		return false
	}
	var sorted [lengthSymbols]uint16
	for s, n := range lengths {
		sorted[slot[n&15]] = uint16(s)
		slot[n&15]++
	}

	// Codes arrive low bit first, so a table for n bits, doubled, serves n+1.
	t[0] = invalid
	symbols, code := sorted[perLength[0]:], uint16(0)
	var literals, matches [lengthBits + 1][]placed // by the length of their codes
	var all [lengthSymbols]placed
	free := all[:]
	for n := 1; n <= firstBits; n++ {
		copy(t[1<<(n-1):], t[:1<<(n-1)])
		own, split := free[:perLength[n]], 0
		for i, s := range symbols[:len(own)] {
			own[i] = placed{uint32(bits.Reverse16(code)), withCode(meanings[s], n)}
			t[own[i].at] = own[i].entry
			split += int(^own[i].entry & entryOther / entryOther)
			code += 1 << (16 - n)
		}
		symbols, free = symbols[len(own):], free[len(own):]
		literals[n], matches[n] = own[:split], own[split:]
		for first := 1; join && first < n; first++ {
			t.join(literals[first], matches[n-first], first)
		}
	}
	subBits, prefix, end := longest-firstBits, -1, 1<<firstBits
	for n := firstBits + 1; n <= longest; n++ {
		for _, s := range symbols[:perLength[n]] {
			reversed := int(bits.Reverse16(code))
			if p := reversed & (1<<firstBits - 1); p != prefix {
				t[p] = entryOther | entrySpecial | entrySubtable | uint32(end<<16|subBits)
				prefix, end = p, end+1<<subBits
			}
			for i := end - 1<<subBits + reversed>>firstBits; i < end; i += 1 << (n - firstBits) {
				t[i] = withCode(meanings[s], n)
			}
			code += 1 << (16 - n)
		}
		symbols = symbols[perLength[n]:]
	}
	return true
}

// withCode returns the entry of a symbol whose code has n bits.
func withCode(meaning uint32, n int) uint32 {
	if meaning&entryOther == 0 {
		return meaning + uint32(n)
	}
	return meaning + uint32(n)*0x101
}

// placed is an entry and the first index that has it.
type placed struct{ at, entry uint32 }

// join enters each literal, whose code has n bits, followed by each length.
func (t *table) join(literals, matches []placed, n int) {
	for _, m := range matches {
		if m.entry&entrySpecial != 0 {
			continue
		}
		at, led := m.at<<(n&15), m.entry+entryLed+uint32(n-lengthBits)<<8
		for _, l := range literals {
			t[l.at|at] = l.entry + led
		}
	}
}

// lookup returns the entry of the code in the low bits of w.
func (t *table) lookup(w uint64, firstBits uint) uint32 {
	e := t[w&(1<<firstBits-1)]
	if e&(entrySpecial|entrySubtable) == entrySpecial|entrySubtable {
		return t.lookupSubtable(e, w, firstBits)
	}
	return e
}

// lookupSubtable goes on from the entry e that the first bits of w led to.
func (t *table) lookupSubtable(e uint32, w uint64, firstBits uint) uint32 {
	return t[e>>16+uint32(w>>firstBits)&(1<<(e&15)-1)]
}

// extra returns the extra bits that follow the code of entry e in w.
func extra(e uint32, w uint64) int { return int(w & (1<<(e&63) - 1) >> (e >> 8 & 31)) }
