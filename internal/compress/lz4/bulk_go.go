package lz4

import (
	"math/bits"

	"github.com/gozarr/zarr/internal/compress/unchecked"
)

// These are the Go twins of the assembly. Like it they check no bounds, and stop short of the ends of the buffers.
//
// A table's entry never leads before the start of the input: it is the low bits of an earlier position, or 0.

// swapWord is swap for a position whose next eight bytes are word.
func (t *table) swapWord(word uint64, at int, multiplier uint64) int {
	entry := &t[word*multiplier>>(64-tableBits)]
	distance := uint16(at) - *entry
	*entry = uint16(at)
	return int(distance)
}

// sparseBulkGo is the loop of searchSparse, until it is vectorMargin from the end of src.
func (f *finder) sparseBulkGo(src []byte) {
	in, limit := unchecked.At(src, 0), len(src)-vectorMargin
	t, multiplier := &f.tables[0], f.multiplier
	at, misses := f.at, f.misses
	for at <= limit {
		word := in.Load64(at)
		distance := t.swapWord(word, at, multiplier)
		diff := word ^ in.Load64(at-distance)
		if uint32(diff) != 0 || distance == 0 {
			misses++
			if misses <= closeProbes {
				at++
			} else {
				at += (f.baseStride + misses) >> sparseShift
			}
			continue
		}
		end, earlier := at, -distance
		for diff == 0 && end <= limit {
			end += 8
			diff = in.Load64(end) ^ in.Load64(end+earlier)
		}
		if diff == 0 {
			end += MatchLength(src[:len(src)-lastLiterals], end, distance)
		} else {
			end += bits.TrailingZeros64(diff) >> 3
		}
		for floor := max(f.anchor, distance); at > floor && byte(in.Load64(at-1)) == byte(in.Load64(at-1+earlier)); {
			at--
		}
		f.matches[0][f.count] = Match{uint32(at), uint32(end - at), uint32(distance)}
		f.count++
		f.anchor, at, misses = end, end, 0
		if at <= len(src)-lastMatch {
			t.swapWord(in.Load64(at-2), at-2, multiplier)
		}
		if f.count == sparseBatch {
			break
		}
	}
	f.at, f.misses = at, misses
}

// denseBulkGo advances the lanes in turns. Each must end vectorMargin or more before src does.
func (f *finder) denseBulkGo(src []byte) {
	in := unchecked.At(src, 0)
	for busy := true; busy; {
		busy = false
		for i := range laneCount {
			l := &f.lanes[i]
			at := l.at
			if at >= l.end {
				continue
			}
			busy = true
			here := in.Add(at)
			word := here.Load64(0)
			distance := f.tables[i].swapWord(word, at, f.denseMultiplier)
			there := here.Add(-distance)

			// Find the first of four words that differs. These conditions compile to no branches.
			diff, length := here.Load64(24)^there.Load64(24), 24
			if d := here.Load64(16) ^ there.Load64(16); d != 0 {
				diff, length = d, 16
			}
			if d := here.Load64(8) ^ there.Load64(8); d != 0 {
				diff, length = d, 8
			}
			if d := word ^ there.Load64(0); d != 0 {
				diff, length = d, 0
			}
			switch {
			case diff != 0:
				length += bits.TrailingZeros64(diff) >> 3
			case distance == 0:
				length = 0
			default:
				length = longMatch(here, there, l.end-at)
			}

			// Every probe writes a match, and only a hit keeps it.
			f.matches[i][l.count] = Match{uint32(at), uint32(length), uint32(distance)}
			missed := (length - minMatch) >> 63 // all ones, or 0
			l.count += 1 + missed
			l.at = at + length&^missed + (1+l.misses>>denseShift)&missed
			l.misses = (l.misses + 1) & missed
		}
	}
}

// longMatch measures a match of 32 bytes or more. It may stop once that is limit bytes long.
func longMatch(here, there unchecked.Cursor, limit int) int {
	length := 32
	for ; length < limit; length += 8 {
		if diff := here.Load64(length) ^ there.Load64(length); diff != 0 {
			return length + bits.TrailingZeros64(diff)>>3
		}
	}
	return length
}

// writeShort writes matches until one has a long length or is near the end of dst or src.
// It returns how many it wrote.
func (w *writer) writeShort(dst, src []byte, matches []Match) int {
	const margin = 32
	out, in := unchecked.At(dst, 0), unchecked.At(src, 0)
	size, anchor := w.size, w.anchor
	outLimit, inLimit := len(dst)-margin, len(src)-margin
	i := 0
	for ; i < len(matches); i++ {
		m := &matches[i]
		literals, length := int(m.At)-anchor, int(m.Length)-minMatch
		if literals >= longLength || length >= longLength+255 || size >= outLimit || anchor >= inLimit {
			break
		}
		rest := length - longLength
		short := rest >> 63 // all ones if the token holds the whole length, or else 0
		out.Store8(size, byte(literals<<4|(longLength+rest&short)))
		out.Add(size+1).Copy16(0, in.Add(anchor))
		size += literals
		// The distance, and a byte of length that stays only if it is needed.
		out.Store64(size+1, uint64(m.Distance)|uint64(rest)<<16)
		size += 4 + short
		anchor = int(m.At + m.Length)
	}
	w.size, w.anchor = size, anchor
	return i
}

// decodeBulkGo decodes sequences until one is invalid or near the end of either slice, and returns where it starts.
func decodeBulkGo(dst, src []byte) (di, si int) {
	const (
		margin = 64
		// bulkLength is the longest run that is quicker to copy by words than by calls of copy.
		bulkLength = 512
	)
	out, in := unchecked.At(dst, 0), unchecked.At(src, 0)
	outLimit, inLimit := len(dst)-margin, len(src)-margin
	for di < outLimit && si < inLimit {
		token := int(byte(in.Load64(si)))
		literals, next := token>>4, si+1
		if literals < longLength {
			out.Add(di).Copy16(0, in.Add(next))
		} else {
			long, at := readLength(src, next, longLength)
			literals, next = int(long), at
			if literals >= inLimit-next || literals >= outLimit-di {
				break
			}
			copy(dst[di:], src[next:next+literals])
		}
		next += literals
		start := di + literals

		// Whether the length has another byte is too random for a branch.
		word := in.Load64(next)
		distance, length := int(uint16(word)), token&15
		long := (longLength - 1 - length) >> 63 // all ones, or 0
		length += int(byte(word>>16))&long + minMatch
		next += 2 - long
		if uint(distance-1) >= uint(start) {
			break
		}
		to := out.Add(start)
		if length <= 32 && distance >= 16 {
			from := to.Add(-distance)
			to.Copy16(0, from)
			to.Copy16(16, from)
			di, si = start+length, next
			continue
		}
		if length == minMatch+longLength+255 {
			rest, at := readLength(src, next, longLength)
			length, next = length+int(rest)-longLength, at
		}
		switch {
		case next >= inLimit || length >= outLimit-start:
			return di, si
		case length > bulkLength:
			Repeat(dst[start-distance:start+length], distance)
		case distance >= 16:
			to.Copy(to.Add(length), to.Add(-distance))
		default:
			to.Fill(to.Add(length), to.Pattern(distance))
		}
		di, si = start+length, next
	}
	return di, si
}
