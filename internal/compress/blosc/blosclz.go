package blosc

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/gozarr/zarr/internal/compress/lz4"
)

// BloscLZ is a series of instructions, the first and the last of which are literals. The top three bits of an
// instruction's first byte are 0 for 1 to 32 literals, and otherwise a match's length less 2, where 7 goes on in
// the next bytes as in LZ4. Its low five bits and one more byte are the distance less 1, and if they are all ones,
// a big-endian word follows that adds to it.
const (
	lzMaxLiterals = 32
	lzLongMatch   = 9
	lzFar         = 1 << 13
)

var errBloscLZ = errors.New("invalid blosclz stream")

func decodeBloscLZ(dst, src []byte) (int, error) {
	di := 0
	for si := 0; si < len(src); {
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

func boundBloscLZ(n int) int { return n + n/lzMaxLiterals + 1 }

// appendBloscLZ compresses src with a greedy search.
func appendBloscLZ(dst, src []byte) []byte {
	const (
		tableBits  = 13
		hashPrime  = 0x185ebca87b000000 // its zeros leave five bytes in the hash
		minFar     = 6                  // a far match that is shorter saves nothing
		lastProbe  = 12
		strideStep = 32 // misses for each byte that the stride grows
	)
	var seen [1 << tableBits]uint16 // the low bits of positions
	le := binary.LittleEndian
	anchor, misses := 0, 0
	for at := 1; at < len(src)-lastProbe; {
		entry := &seen[le.Uint64(src[at:])*hashPrime>>(64-tableBits)]
		distance := int(uint16(at) - *entry)
		*entry = uint16(at)
		length := 0
		if distance > 0 && le.Uint32(src[at:]) == le.Uint32(src[at-distance:]) {
			length = lz4.MatchLength(src[:len(src)-1], at, distance)
		}
		if length == 0 || length < minFar && distance >= lzFar {
			at += 1 + misses/strideStep
			misses++
			continue
		}
		for at > max(anchor, distance) && src[at-1] == src[at-1-distance] {
			at, length = at-1, length+1
		}
		dst = appendLZMatch(appendLZLiterals(dst, src[anchor:at]), length, distance)
		at += length
		anchor, misses = at, 0
	}
	return appendLZLiterals(dst, src[anchor:])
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
