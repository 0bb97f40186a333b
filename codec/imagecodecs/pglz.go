package imagecodecs

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/compress/lz4"
	"github.com/gozarr/zarr/internal/compress/whole"
)

// In PostgreSQL's LZ each bit of a control byte, from the lowest on, says whether a literal or a match follows.
// A match has 12 bits of distance and 4 of its length less three, with one more byte if those are all set.
const (
	pglzLongLength  = 3 + 15
	pglzMaxLength   = pglzLongLength + 255
	pglzMaxDistance = 1<<12 - 1
)

// newPGLZ stores bytes that do not shrink as they are. Only the size in the header tells that.
func newPGLZ(o *adapter.Options) any {
	o.Value("strategy")
	o.Value("checkcomplete")
	if !o.Bool("header", true) {
		o.PythonMisreads("a block without a header, if it compresses well")
		return block(o, false, 0, roomyBound, nil, decodePGLZ)
	}
	t := block(o, true, math.MaxInt32, roomyBound, func(dst, src []byte) []byte {
		if out := appendPGLZ(dst, src); len(out)-len(dst) < len(src) {
			return out
		}
		return append(dst, src...)
	}, decodePGLZ)
	decompress := t.Decoder
	t.Decoder = func(dst, src []byte) ([]byte, error) {
		if len(src) < 4 || sizeOf(binary.LittleEndian.Uint32(src)) != len(src)-4 {
			return decompress(dst, src)
		}
		dst, err := whole.Room(dst, len(src)-4)
		copy(dst, src[4:])
		return dst, err
	}
	return t
}

func appendPGLZ(dst, src []byte) []byte {
	control, items := 0, 0
	begin := func(isMatch byte) {
		if items%8 == 0 {
			control, dst = len(dst), append(dst, 0)
		}
		dst[control] |= isMatch << (items % 8)
		items++
	}
	literals := func(run []byte) {
		for _, b := range run {
			begin(0)
			dst = append(dst, b)
		}
	}
	anchor := 0
	for at, m := range nearMatches(src, match{pglzMaxLength, pglzMaxDistance}) {
		literals(src[anchor:at])
		begin(1)
		dst = append(dst, byte(m.distance>>8<<4|(min(m.length, pglzLongLength)-3)), byte(m.distance))
		if m.length >= pglzLongLength {
			dst = append(dst, byte(m.length-pglzLongLength))
		}
		anchor = at + m.length
	}
	literals(src[anchor:])
	return dst
}

func decodePGLZ(dst, src []byte) (n int, err error) {
	// The bit above the flags marks where they end.
	for at, flags := 0, uint(1); at < len(src); {
		if flags == 1 {
			flags = 1<<8 | uint(src[at])
			at++
			continue
		}
		if flags&1 == 0 {
			if n == len(dst) {
				return 0, io.ErrShortBuffer
			}
			dst[n] = src[at]
			n, at, flags = n+1, at+1, flags>>1
			continue
		}
		length, size := 3+int(src[at]&15), 2
		if length == pglzLongLength {
			size = 3
		}
		if len(src)-at < size {
			return 0, io.ErrUnexpectedEOF
		}
		if size == 3 {
			length += int(src[at+2])
		}
		distance := int(src[at]>>4)<<8 | int(src[at+1])
		switch {
		case distance == 0 || distance > n:
			return 0, errors.New("pglz: a match starts outside the data")
		case length > len(dst)-n:
			return 0, io.ErrShortBuffer
		case length <= 16 && distance >= 16 && len(dst)-n >= 16:
			*(*[16]byte)(dst[n:]) = [16]byte(dst[n-distance:])
		default:
			lz4.Repeat(dst[n-distance:n+length], distance)
		}
		n, at, flags = n+length, at+size, flags>>1
	}
	return n, nil
}
