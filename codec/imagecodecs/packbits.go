package imagecodecs

import (
	"io"
	"math"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/compress/lz4"
)

// In TIFF's PackBits a control byte below 128 counts the literals after it,
// less one. One above 128 repeats the next byte 257 less itself times.
const packBitsMaxRun = 128

func newPackBits(o *adapter.Options) any {
	o.EncoderLacks("axis")
	t := block(o, false, math.MaxInt, nil, appendPackBits, decodePackBits)
	// imagecodecs starts afresh in each row, which may have one byte.
	t.Bound = func(n int) int { return 2*n + 2 }
	return t
}

func appendPackBits(dst, src []byte) []byte {
	anchor := 0
	for at := 0; at+2 < len(src); at++ {
		if src[at] != src[at+1] || src[at] != src[at+2] {
			continue
		}
		run := 1 + lz4.MatchLength(src[:min(len(src), at+packBitsMaxRun)], at+1, 1)
		dst = append(appendLiterals(dst, src[anchor:at], packBitsMaxRun), byte(257-run), src[at])
		anchor = at + run
		at = anchor - 1
	}
	return appendLiterals(dst, src[anchor:], packBitsMaxRun)
}

func decodePackBits(dst, src []byte) (n int, err error) {
	for len(src) > 0 {
		switch run := 257 - int(src[0]); {
		case src[0] == packBitsMaxRun, len(src) == 1 && src[0] == 0: // padding
			src = src[1:]
		case src[0] < packBitsMaxRun:
			run, err = takeLiterals(dst[n:], src)
			if err != nil {
				return 0, err
			}
			n, src = n+run, src[1+run:]
		case len(src) < 2:
			return 0, io.ErrUnexpectedEOF
		case run > len(dst)-n:
			return 0, io.ErrShortBuffer
		default:
			dst[n] = src[1]
			lz4.Repeat(dst[n:n+run], 1)
			n, src = n+run, src[2:]
		}
	}
	return n, nil
}
