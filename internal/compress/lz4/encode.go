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

var finders = sync.Pool{New: func() any { return new(finder) }}

// Encode compresses src into dst and returns the size of the block, or 0 if that does not fit or src exceeds
// MaxInput. As in liblz4, an acceleration above 1 gives up size for speed. The output is the same on every system.
func Encode(dst, src []byte, acceleration int) int {
	if len(src) > MaxInput {
		return 0
	}
	f := finders.Get().(*finder)
	defer finders.Put(f)
	f.reset(acceleration)
	var w writer
	for f.at <= len(src)-lastMatch {
		for _, matches := range f.next(src) {
			if !w.writeMatches(dst, src, matches) {
				return 0
			}
		}
	}
	if !w.writeSequence(dst, src[w.anchor:], 0, 0) {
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
func (w *writer) writeMatches(dst, src []byte, matches []match) bool {
	if useAssembly {
		matches = matches[writeBulk(w, dst, src, matches):]
	}
	for _, m := range matches {
		if !w.writeSequence(dst, src[w.anchor:m.at], int(m.length), int(m.distance)) {
			return false
		}
		w.anchor = int(m.at + m.length)
	}
	return true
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
