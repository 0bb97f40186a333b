package lz4

import (
	"encoding/binary"
	"sync"

	pierrec "github.com/pierrec/lz4/v4"
)

// MaxInput is the most bytes that one block can hold.
const MaxInput = 0x7e000000

const (
	// The format wants a block to end in this many literals,
	lastLiterals = 5
	// and its last match to start this far from the end.
	lastMatch = 12
)

// Bound returns the most bytes that Encode and EncodeHigh write for n bytes of input.
func Bound(n int) int { return n + n/255 + 16 }

// Encode compresses src into dst and returns the size of the block, or 0 if that does not fit or src exceeds
// MaxInput. As in liblz4, an acceleration above 1 gives up size for speed. The output is the same on every system.
func Encode(dst, src []byte, acceleration int) int {
	if len(src) > MaxInput {
		return 0
	}
	var w writer
	fits := FindMatches(src, acceleration, func(matches []Match) bool { return w.writeMatches(dst, src, matches) })
	if !fits || !w.writeSequence(dst, src[w.anchor:], 0, 0) {
		return 0
	}
	return w.size
}

var highCompressors = sync.Pool{New: func() any { return new(pierrec.CompressorCCompatHC) }}

// EncodeHigh is Encode with the slow, thorough search of LZ4HC, at a level from 2 to 12.
func EncodeHigh(dst, src []byte, level int) int {
	c := highCompressors.Get().(*pierrec.CompressorCCompatHC)
	defer highCompressors.Put(c)
	c.Level = pierrec.CompressionLevel(min(max(level, 2), 12))
	n, err := c.CompressBlock(src, dst[:len(dst):len(dst)])
	if err != nil {
		return 0
	}
	return n
}

// A writer turns matches into sequences.
type writer struct {
	size   int // bytes written
	anchor int // bytes of input that they cover
}

// writeMatches writes each match with the literals ahead of it, and reports whether they fit.
func (w *writer) writeMatches(dst, src []byte, matches []Match) bool {
	for {
		if useAssembly {
			matches = matches[writeBulk(w, dst, src, matches):]
		} else {
			matches = matches[w.writeShort(dst, src, matches):]
		}
		if len(matches) == 0 {
			return true
		}
		m := matches[0]
		matches = matches[1:]
		if !w.writeSequence(dst, src[w.anchor:m.At], int(m.Length), int(m.Distance)) {
			return false
		}
		w.anchor = int(m.At + m.Length)
	}
}

// writeSequence writes literals and, unless length is 0, a match. It reports whether they fit.
func (w *writer) writeSequence(dst, literals []byte, length, distance int) bool {
	need := 1 + lengthSize(len(literals)) + len(literals)
	if length > 0 {
		need += 2 + lengthSize(length-minMatch)
	}
	if need > len(dst)-w.size {
		return false
	}
	out := append(dst[w.size:w.size], byte(min(len(literals), longLength)<<4))
	out = append(appendLength(out, len(literals)), literals...)
	if length > 0 {
		out[0] |= byte(min(length-minMatch, longLength))
		appendLength(binary.LittleEndian.AppendUint16(out, uint16(distance)), length-minMatch)
	}
	w.size += need
	return true
}

// lengthSize returns how many bytes appendLength adds.
func lengthSize(n int) int { return (n + 255 - longLength) / 255 }

// appendLength appends the part of the length n that a token cannot hold.
func appendLength(out []byte, n int) []byte {
	for n -= longLength; n >= 0; n -= 255 {
		out = append(out, byte(min(n, 255)))
	}
	return out
}
