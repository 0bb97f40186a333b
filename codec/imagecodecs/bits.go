package imagecodecs

import (
	"encoding/binary"
	"math/bits"
)

// wordBits is the least number of a stream's bits that highBitsAt and lowBitsAt return.
const wordBits = 57

// highBitsAt returns the bits of a stream whose bytes are filled from the highest bit, from a
// position on, at the top of a word. Zeros follow the end.
func highBitsAt(src []byte, at uint) uint64 {
	return bits.ReverseBytes64(wordAt(src, at/8)) << (at % 8)
}

// lowBitsAt is highBitsAt for bytes that are filled from the lowest bit, and returns the bits at the bottom.
func lowBitsAt(src []byte, at uint) uint64 { return wordAt(src, at/8) >> (at % 8) }

func wordAt(src []byte, at uint) (word uint64) {
	if at+8 <= uint(len(src)) {
		return binary.LittleEndian.Uint64(src[at:])
	}
	for i := uint(len(src)); i > at; i-- {
		word = word<<8 | uint64(src[i-1])
	}
	return word
}

// highBitWriter fills bytes from the highest bit.
type highBitWriter struct {
	dst   []byte
	held  uint64
	count uint
}

// write appends a value that has at most n bits, for n up to 32.
func (w *highBitWriter) write(value uint64, n uint) {
	w.held = w.held<<(n%64) | value
	if w.count += n; w.count >= 32 {
		w.count -= 32
		w.dst = binary.BigEndian.AppendUint32(w.dst, uint32(w.held>>(w.count%64)))
	}
}

// flush fills the last byte with zeros, and returns all the bytes.
func (w *highBitWriter) flush() []byte {
	for top := w.held << (64 - w.count); w.count > 0; top <<= 8 {
		w.dst = append(w.dst, byte(top>>56))
		w.count -= min(w.count, 8)
	}
	return w.dst
}
