package imagecodecs

import (
	"encoding/binary"
	"errors"
	"io"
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

func appendLZF(dst, src []byte) []byte {
	const hashBits = 13
	var seen [1 << hashBits]int32
	anchor := 0
	for at := 0; at+4 <= len(src); {
		slot := &seen[binary.LittleEndian.Uint32(src[at:])<<8*2654435761>>(32-hashBits)]
		distance, length := at-int(*slot), 0
		*slot = int32(at)
		if distance > 0 && distance <= lzfMaxDistance {
			length = lz4.MatchLength(src[:min(len(src), at+lzfMaxLength)], at, distance)
		}
		if length < 3 {
			at++
			continue
		}
		dst = appendLiterals(dst, src[anchor:at], lzfMaxLiterals)
		dst = append(dst, byte(min(length-2, lzfLongLength)<<5|(distance-1)>>8))
		if length-2 >= lzfLongLength {
			dst = append(dst, byte(length-2-lzfLongLength))
		}
		dst = append(dst, byte(distance-1))
		at += length
		anchor = at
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
