package imagecodecs

import (
	"encoding/binary"
	"errors"
	"io"

	lzwwriter "github.com/hhrutter/lzw"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/compress/whole"
)

const (
	lzwClear     = 256
	lzwEnd       = 257
	lzwFirstFree = 258
	lzwMinWidth  = 9
	lzwMaxWidth  = 12
)

var errLZWCode = errors.New("lzw: a code is not in the table")

// newLZW is TIFF's variant, whose codes grow one step early.
func newLZW(o *adapter.Options) any {
	return &adapter.Transform{
		Options: o,
		Bound:   func(n int) int { return roomyBound(n + n/2) },
		Encoder: func(dst, src []byte) ([]byte, error) {
			return whole.Append(dst, src, func(w io.Writer) (io.WriteCloser, error) { return lzwwriter.NewWriter(w, true), nil })
		},
		Decoder: func(dst, src []byte) ([]byte, error) {
			n, err := decodeLZW(dst, src)
			return whole.First(dst, n, err)
		},
	}
}

// decodeLZW reads what libtiff reads and the Go libraries do not: a stream that fills dst and
// lacks its end code, and the format before TIFF 5, whose bits are reversed and whose codes do not grow early.
//
// The string of each code already stands in dst: it is that of one earlier code, and one byte more.
// So the table holds only where each string was written.
func decodeLZW(dst, src []byte) (int, error) {
	old := len(src) > 1 && src[0] == 0 && src[1]&1 == 1 // a clear code, reversed
	early := 1
	if old {
		early = 0
	}
	// The string of a code c runs from starts[c] to starts[c+1], both included.
	var starts [1<<lzwMaxWidth + 1]int
	n, next, width := 0, lzwFirstFree, lzwMinWidth
	for bit := 0; bit+width <= 8*len(src); {
		code := lzwCode(src, bit, width, old)
		bit += width
		if next < len(starts) {
			starts[next] = n
		}
		switch {
		case code < lzwClear && n == len(dst):
			return 0, io.ErrShortBuffer
		case code < lzwClear:
			dst[n] = byte(code)
			n++
		case code == lzwClear:
			next, width = lzwFirstFree, lzwMinWidth
			continue
		case code == lzwEnd:
			return n, nil
		case code >= next:
			return 0, errLZWCode
		default:
			from, last := starts[code], starts[code+1]
			size := last - from
			if size >= len(dst)-n {
				return 0, io.ErrShortBuffer
			}
			if size <= 16 && n+16 <= len(dst) {
				*(*[16]byte)(dst[n:]) = [16]byte(dst[from:])
			} else {
				copy(dst[n:], dst[from:last])
			}
			dst[n+size] = dst[last] // which the copy may just have written
			n += size + 1
		}
		if next+early >= 1<<width && width < lzwMaxWidth {
			width++
		}
		next++
	}
	if n < len(dst) || n == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return n, nil
}

// lzwCode returns the width bits that begin at a bit of src.
func lzwCode(src []byte, bit, width int, reversed bool) int {
	var word [4]byte
	if rest := src[bit>>3:]; len(rest) >= len(word) {
		word = [4]byte(rest)
	} else {
		copy(word[:], rest)
	}
	if reversed {
		return int(binary.LittleEndian.Uint32(word[:]) >> (bit & 7) & (1<<width - 1))
	}
	return int(binary.BigEndian.Uint32(word[:]) << (bit & 7) >> ((32 - width) & 31))
}
