package imagecodecs

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/gozarr/zarr/internal/compress/lz4"
)

// In LZF a control byte below 32 counts the literals after it, less one. Any
// other starts a match: 3 bits of its length less two, with one more byte if
// they are all set, and 13 bits of its distance less one.
const (
	lzfMaxLiterals = 32
	lzfLongLength  = 7
	lzfMaxLength   = 2 + lzfLongLength + 255
	lzfMaxDistance = 1 << 13
)

// match says that length bytes repeat those distance bytes earlier.
type match struct{ length, distance int }

// nearMatches yields matches of three bytes or more with their positions, in order and without overlap.
func nearMatches(src []byte, most match) iter.Seq2[int, match] {
	return func(yield func(int, match) bool) {
		const hashBits = 13
		var seen [1 << hashBits]int32
		for at := 0; at+4 <= len(src); {
			slot := &seen[binary.LittleEndian.Uint32(src[at:])<<8*2654435761>>(32-hashBits)]
			m := match{distance: at - int(*slot)}
			*slot = int32(at)
			if m.distance > 0 && m.distance <= most.distance {
				m.length = lz4.MatchLength(src[:min(len(src), at+most.length)], at, m.distance)
			}
			if m.length < 3 {
				at++
				continue
			}
			if !yield(at, m) {
				return
			}
			at += m.length
		}
	}
}

func appendLZF(dst, src []byte) []byte {
	anchor := 0
	for at, m := range nearMatches(src, match{lzfMaxLength, lzfMaxDistance}) {
		dst = appendLiterals(dst, src[anchor:at], lzfMaxLiterals)
		dst = append(dst, byte(min(m.length-2, lzfLongLength)<<5|(m.distance-1)>>8))
		if m.length-2 >= lzfLongLength {
			dst = append(dst, byte(m.length-2-lzfLongLength))
		}
		dst = append(dst, byte(m.distance-1))
		anchor = at + m.length
	}
	return appendLiterals(dst, src[anchor:], lzfMaxLiterals)
}

// appendLiterals appends runs of up to limit bytes, each after its length less one.
func appendLiterals(dst, literals []byte, limit int) []byte {
	for run := range slices.Chunk(literals, limit) {
		dst = append(append(dst, byte(len(run)-1)), run...)
	}
	return dst
}

// takeLiterals undoes one run of appendLiterals, and returns its length.
func takeLiterals(dst, src []byte) (int, error) {
	n := int(src[0]) + 1
	if n >= len(src) {
		return 0, io.ErrUnexpectedEOF
	}
	if n > len(dst) {
		return 0, io.ErrShortBuffer
	}
	return copy(dst, src[1:1+n]), nil
}

func decodeLZF(dst, src []byte) (n int, err error) {
	for len(src) > 0 {
		if src[0] < lzfMaxLiterals {
			run, err := takeLiterals(dst[n:], src)
			if err != nil {
				return 0, err
			}
			n, src = n+run, src[1+run:]
			continue
		}
		length, size := 2+int(src[0]>>5), 2
		if length == 2+lzfLongLength && len(src) > 1 {
			length, size = length+int(src[1]), 3
		}
		if len(src) < size {
			return 0, io.ErrUnexpectedEOF
		}
		distance := 1 + int(src[0]&31)<<8 + int(src[size-1])
		if distance > n {
			return 0, errors.New("lzf: a match starts before the data")
		}
		if length > len(dst)-n {
			return 0, io.ErrShortBuffer
		}
		lz4.Repeat(dst[n-distance:n+length], distance)
		n, src = n+length, src[size:]
	}
	return n, nil
}
