package blosc

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	"github.com/gozarr/zarr/internal/compress/lz4"
	"github.com/gozarr/zarr/internal/compress/unchecked"
)

// BloscLZ is a series of instructions, the first and the last of which are literals. The top three bits of an
// instruction's first byte are 0 for 1 to 32 literals, and otherwise a match's length less 2, where 7 goes on in
// the next bytes as in LZ4. Its low five bits and one more byte are the distance less 1, and if they are all ones,
// a big-endian word follows that adds to it.
const (
	lzMaxLiterals = 32
	lzLongMatch   = 9
	lzFar         = 1 << 13
	// lzLongOp is the least first byte of a match whose length goes on.
	lzLongOp = (lzLongMatch - 2) << 5
	// lzBulkLength is the longest match that is quicker to copy by words than by calls of copy.
	lzBulkLength = 512
)

var errBloscLZ = errors.New("invalid blosclz stream")

func decodeBloscLZ(dst, src []byte) (int, error) {
	di, si := decodeLZBulk(dst, src)
	return decodeLZFrom(dst, src, di, si)
}

// decodeLZFrom decodes the instructions from src[si] on, given di bytes of output.
func decodeLZFrom(dst, src []byte, di, si int) (int, error) {
	for si < len(src) {
		op := int(src[si])
		if si++; op < lzMaxLiterals || di == 0 { // the top bits of the first byte are a marker
			n := op%lzMaxLiterals + 1
			switch {
			case len(src)-si >= lzMaxLiterals && len(dst)-di >= lzMaxLiterals:
				*(*[lzMaxLiterals]byte)(dst[di:]) = [lzMaxLiterals]byte(src[si:])
			case n > len(src)-si:
				return 0, errBloscLZ
			case copy(dst[di:], src[si:si+n]) < n:
				return 0, io.ErrShortBuffer
			}
			di, si = di+n, si+n
			continue
		}
		length := int64(op>>5 + 2)
		for more := length == lzLongMatch; more && si < len(src); si++ {
			length += int64(src[si])
			more = src[si] == 255
		}
		if len(src)-si < 3 { // a distance, and a far one's word or the last literal
			return 0, errBloscLZ
		}
		distance := op&31<<8 + int(src[si]) + 1
		if si++; distance == lzFar {
			distance += int(binary.BigEndian.Uint16(src[si:]))
			si += 2
		}
		switch {
		case distance > di:
			return 0, errBloscLZ
		case length > int64(len(dst)-di):
			return 0, io.ErrShortBuffer
		case length <= 16 && distance >= int(length) && len(dst)-di >= 16:
			*(*[16]byte)(dst[di:]) = [16]byte(dst[di-distance:])
		default:
			lz4.Repeat(dst[di-distance:di+int(length)], distance)
		}
		di += int(length)
	}
	return di, nil
}

// decodeLZBulk decodes instructions until one is invalid or near the end of either slice, and returns where it starts.
func decodeLZBulk(dst, src []byte) (di, si int) {
	const margin = 2 * lzMaxLiterals
	out, in := unchecked.At(dst, 0), unchecked.At(src, 0)
	outLimit, inLimit := len(dst)-margin, len(src)-margin
	if outLimit > 0 && inLimit > 0 {
		di = copy(dst, src[1:2+src[0]%lzMaxLiterals]) // the top bits of the first byte are a marker
		si = di + 1
	}
	for di < outLimit && si < inLimit {
		word := in.Load64(si)
		op, to := int(byte(word)), out.Add(di)
		if op < lzMaxLiterals {
			from := in.Add(si + 1)
			to.Copy16(0, from)
			to.Copy16(16, from)
			di += op + 1
			si += op + 2
			continue
		}
		// Whether the length has another byte, and whether the distance is far, are too random for branches.
		long := (lzLongOp - 1 - op) >> 63 // all ones, or 0
		extra := int(byte(word>>8)) & long
		length, next := op>>5+2+extra, si+2-long
		word >>= (8 + 8&long) & 63
		if extra == 255 {
			for next--; extra == 255 && next < inLimit; next++ {
				extra = int(src[next])
				length += extra
			}
			if extra == 255 {
				break
			}
			word = in.Load64(next)
			next++
		}
		distance := op&31<<8 + int(byte(word)) + 1
		far := (lzFar - 1 - distance) >> 63 // all ones, or 0
		distance += int(bits.ReverseBytes16(uint16(word>>8))) & far
		if distance > di || length > outLimit-di {
			break
		}
		switch {
		case length > lzBulkLength:
			lz4.Repeat(dst[di-distance:di+length], distance)
		case distance >= 16:
			to.Copy(to.Add(length), to.Add(-distance))
		default:
			to.Fill(to.Add(length), to.Pattern(distance))
		}
		di += length
		si = next + 2&far
	}
	return di, si
}

func boundBloscLZ(n int) int { return n + n/lzMaxLiterals + 1 }

// appendBloscLZ compresses src, with the matches that LZ4 would use.
func appendBloscLZ(dst, src []byte) []byte {
	const minFar = 6 // a far match that is shorter saves nothing
	anchor := 0
	lz4.FindMatches(src, 1, func(matches []lz4.Match) bool {
		out, from := dst, anchor
		for _, m := range matches {
			at, length, distance := int(m.At), int(m.Length), int(m.Distance)
			if length < minFar && distance >= lzFar {
				continue
			}
			literals := at - from
			if literals <= 16 && length < lzLongMatch+255 && len(src)-from > 16 && cap(out)-len(out) > 32 {
				out = appendLZShort(out, src[from:], literals, length, distance)
			} else {
				out = appendLZMatch(appendLZLiterals(out, src[from:at]), length, distance)
			}
			from = at + length
		}
		dst, anchor = out, from
		return true
	})
	return appendLZLiterals(dst, src[anchor:])
}

// appendLZShort appends up to 16 literals from src and a match whose length takes up to two bytes, without
// a branch on either. src has 16 bytes or more, and dst has room for 32.
func appendLZShort(dst, src []byte, literals, length, distance int) []byte {
	room := (*[32]byte)(dst[len(dst):cap(dst)])
	room[0] = byte(literals - 1)
	*(*[16]byte)(room[1:]) = [16]byte(src)
	n := literals - -literals>>63 // no literals need no instruction

	rest, beyond := length-lzLongMatch, distance-lzFar
	short, near := rest>>63, beyond>>63 // all ones, or 0
	low := lzFar - 1 + beyond&near
	tail := uint64(byte(low)) | uint64(bits.ReverseBytes16(uint16(beyond)))<<8
	tail = (tail<<8 | uint64(byte(rest))) >> (8 & short)
	op := lzLongOp + (rest&short)<<5 | low>>8
	binary.LittleEndian.PutUint64(room[n:], tail<<8|uint64(op))
	return dst[:len(dst)+n+5+short+2*near]
}

func appendLZLiterals(dst, literals []byte) []byte {
	for len(literals) > 0 {
		n := min(len(literals), lzMaxLiterals)
		dst = append(append(dst, byte(n-1)), literals[:n]...)
		literals = literals[n:]
	}
	return dst
}

func appendLZMatch(dst []byte, length, distance int) []byte {
	near := min(distance, lzFar) - 1
	dst = append(dst, byte((min(length, lzLongMatch)-2)<<5|near>>8))
	for rest := length - lzLongMatch; rest >= 0; rest -= 255 {
		dst = append(dst, byte(min(rest, 255)))
	}
	dst = append(dst, byte(near))
	if distance >= lzFar {
		dst = binary.BigEndian.AppendUint16(dst, uint16(distance-lzFar))
	}
	return dst
}
