package lz

import (
	"math/bits"

	"github.com/gozarr/zarr/internal/compress/unchecked"
)

const (
	noteSpan       = 32 // notes examined at once
	repeatSpan     = 16 // bytes compared at once with those at a recent offset
	shortestRepeat = 4
	everyByte      = 0x0101010101010101
)

// nextNote returns how far after i the next note is, or noteSpan.
func (p *Parser) nextNote(i int) int {
	notes := (*[noteSpan]byte)(p.notes[i:])
	for skip := 0; skip < noteSpan; skip += 8 {
		if word := le.Uint64(notes[skip&24:]); word != 0 {
			return skip + bits.TrailingZeros64(word)>>3
		}
	}
	return noteSpan
}

// stretchStarts returns where enough bits of equal are set in a row for a repeat.
func (p *plan) stretchStarts(equal uint32) uint32 {
	pairs := equal & (equal >> 1)
	return pairs & (pairs >> (shortestRepeat - 2)) & p.repeatStarts
}

// firstStretch returns the first stretch of equal bytes that is among starts. If there is none, first is 64.
func firstStretch(equal, starts uint16) (first, end int) {
	first = bits.TrailingZeros64(uint64(starts))
	return first, first + bits.TrailingZeros32(^(uint32(equal) >> first))
}

// zeroBytes returns a bit for each byte of v, set if that is zero.
func zeroBytes(v uint64) uint32 {
	const low = 0x7F * everyByte
	return uint32(^(v&low + low | v | low) * 0x0002040810204081 >> 56)
}

// extendForward returns the first position from at whose byte differs from the one offset before it.
func extendForward(src []byte, at, offset int) int {
	c := unchecked.At(src, 0)
	for ; at+32 <= len(src); at += 32 {
		a, b := c.Add(at), c.Add(at-offset)
		if (a.Load64(0)^b.Load64(0))|(a.Load64(8)^b.Load64(8))|(a.Load64(16)^b.Load64(16))|(a.Load64(24)^b.Load64(24)) != 0 {
			break
		}
	}
	for ; at+8 <= len(src); at += 8 {
		if x := c.Load64(at) ^ c.Load64(at-offset); x != 0 {
			return at + bits.TrailingZeros64(x)>>3
		}
	}
	for at < len(src) && src[at] == src[at-offset] {
		at++
	}
	return at
}

// matchEnd returns where a match that covers at least src[at:end] ends.
func (p *Parser) matchEnd(src []byte, at, end, offset int) int {
	return extendForward(src[:min(len(src), at+p.maxLength)], end, offset)
}

// matchStart returns where, from anchor on, a match that covers src[at:end] starts.
func (p *Parser) matchStart(src []byte, at, end, offset, anchor int) int {
	return extendBackward(src, at, offset, max(anchor, end-p.maxLength))
}

// extendBackward returns the earliest start, from least on, of a match that starts at at.
func extendBackward(src []byte, at, offset, least int) int {
	c := unchecked.At(src, 0)
	for ; at-offset >= 8; at -= 8 {
		x := c.Load64(at-8) ^ c.Load64(at-8-offset)
		if x != 0 || at-8 <= least {
			return max(at-bits.LeadingZeros64(x)>>3, least)
		}
	}
	for at > least && at > offset && src[at-1] == src[at-1-offset] {
		at--
	}
	return at
}

// emit adds the sequence whose match covers src[at:end].
func (p *Parser) emit(src []byte, at, end, offset int) {
	n := at - p.anchor
	if n <= 16 && p.anchor+16 <= len(src) {
		*(*[16]byte)(p.literals[p.copied:]) = [16]byte(src[p.anchor:])
	} else {
		copy(p.literals[p.copied:], src[p.anchor:at])
	}
	p.copied += n
	p.sequences[p.found] = Sequence{uint32(n), uint32(end - at), uint32(offset)}
	p.found++
	p.anchor = end
}
