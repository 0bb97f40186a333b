package jpeg

import (
	"bytes"
	"encoding/binary"
)

const (
	maxCodeBits = 16
	quickBits   = 9
)

// huffman decodes one canonical code.
type huffman struct {
	// quick has the length and the symbol of each short code, as two bytes, and otherwise 0.
	quick [1 << quickBits]uint16
	// ends has the first code past those of each length, and offsets turns a code into an index of symbols.
	ends, offsets [maxCodeBits + 1]int
	symbols       []byte
}

func (d *decoder) readCodes(p []byte) error {
	for len(p) > 0 && !d.headerOnly {
		if len(p) < 1+maxCodeBits || p[0]&^0x13 != 0 {
			return malformed("Huffman table")
		}
		h := &huffman{symbols: p[1+maxCodeBits:]}
		code, count := 0, 0
		for length := 1; length <= maxCodeBits; length++ {
			h.offsets[length] = count - code
			for range p[length] {
				if code>>length != 0 || count == len(h.symbols) {
					return malformed("Huffman table")
				}
				if spare := quickBits - length; spare >= 0 {
					for i := range 1 << spare {
						h.quick[code<<spare+i] = uint16(length)<<8 | uint16(h.symbols[count])
					}
				}
				code++
				count++
			}
			h.ends[length] = code
			code *= 2
		}
		d.codes[p[0]>>4][p[0]&3] = h
		p = h.symbols[count:]
	}
	return nil
}

// bitReader reads one interval of a scan. Past its end it gives zeros, and err tells.
type bitReader struct {
	// data has no stuffed bytes, and ends in padding.
	data    []byte
	at      uint
	invalid bool
}

const padding = 8

// load takes the coded bytes at the start of src, and returns src from the next marker on.
func (r *bitReader) load(src []byte) []byte {
	r.data, r.at = r.data[:0], 0
	for {
		n := bytes.IndexByte(src, 0xff)
		if n < 0 {
			n = len(src)
		}
		if n+1 >= len(src) || src[n+1] != 0 {
			r.data = append(r.data, src[:n]...)
			r.data = append(r.data, make([]byte, padding)...)
			return src[n:]
		}
		r.data = append(r.data, src[:n+1]...)
		src = src[n+2:]
	}
}

func (r *bitReader) err() error {
	if r.at > 8*uint(len(r.data)-padding) {
		return errCut
	}
	if r.invalid {
		return malformed("code")
	}
	return nil
}

// next reads a symbol, and the signed number that has as many bits as the symbol's low four say.
func (r *bitReader) next(h *huffman) (symbol byte, number int32) {
	window := binary.BigEndian.Uint64(r.data[min(r.at>>3, uint(len(r.data)-padding)):]) << (r.at & 7)
	entry := h.quick[window>>(64-quickBits)]
	if entry == 0 {
		entry = r.longCode(h, window)
	}
	length, size := uint(entry>>8), uint(entry&15)
	r.at += length + size
	window <<= length & 63
	// A number whose first bit is 0 is negative.
	negative := int32(^int64(window) >> 63)
	return byte(entry), int32(window>>48>>(16-size)) + negative&(1-1<<size)
}

func (r *bitReader) longCode(h *huffman, window uint64) uint16 {
	for length := quickBits + 1; length <= maxCodeBits; length++ {
		if code := int(window >> (64 - length)); code < h.ends[length] {
			return uint16(length)<<8 | uint16(h.symbols[code+h.offsets[length]])
		}
	}
	r.invalid = true
	return 0
}
