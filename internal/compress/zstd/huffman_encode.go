package zstd

import (
	"bytes"

	"github.com/gozarr/zarr/internal/compress/entropy"
)

// huffmanCodes holds each byte's code in the high bits and its length in the low ones.
type huffmanCodes [256]uint64

// huffmanCode is a code for the literals of a block.
type huffmanCode struct {
	lengths   [256]uint8
	perLength [entropy.MaxLength + 1]int
}

// assign gives each byte its code (RFC 8878, 4.2.1.3).
func (c *huffmanCodes) assign(h *huffmanCode) {
	var next [entropy.MaxLength + 1]uint64
	code := uint64(0)
	for length := maxCodeLength; length > 0; length-- {
		next[length] = code | uint64(length)
		code += uint64(h.perLength[length]) << (64 - length)
	}
	for s, length := range h.lengths {
		c[s] = next[length&15]
		next[length&15] += 1 << (-length & 63)
	}
}

// describe writes the code's weights to buf (RFC 8878, 4.2.1) and returns the
// bytes used, or 0 if the format cannot hold them.
func (h *huffmanCode) describe(buf []byte) int {
	var (
		all      [256]uint8
		counts   [16]uint32
		weightOf [16]uint8
	)
	longest := maxCodeLength
	for h.perLength[longest] == 0 {
		longest--
	}
	for length := 1; length <= longest; length++ {
		weightOf[length] = uint8(longest + 1 - length)
	}
	weights := all[:len(bytes.TrimRight(h.lengths[:], "\x00"))-1] // the last is implied
	for s := range weights {
		weights[s] = weightOf[h.lengths[s]&15]
		counts[weights[s]&15]++
	}
	direct := (len(weights) + 1) / 2
	if len(weights) > 2 && int(counts[weights[0]]) < len(weights) {
		n := compressWeights(buf[1:], weights, trimCounts(counts[:]))
		if n < directWeights && (n < direct || len(weights) > directWeights) {
			buf[0] = byte(n)
			return 1 + n
		}
	}
	if len(weights) > directWeights {
		return 0
	}
	buf[0] = byte(directWeights - 1 + len(weights))
	for i := range direct {
		buf[1+i] = all[2*i]<<4 | all[2*i+1]
	}
	return 1 + direct
}

func compressWeights(buf, weights []byte, counts []uint32) int {
	var d distribution
	d.normalize(counts, len(weights), maxWeightLog)
	var t fseEncoder
	t.build(&d)
	w := bitWriter{at: d.describe(buf)}
	// Two states take turns.
	last := len(weights) - 1
	a, b := t.first(weights[last]), t.first(weights[last-1])
	for i := last - 2; i >= 0; i-- {
		next, n := t.step(a, weights[i])
		w = w.add(lowBits(uint64(a), n), n)
		if i&7 == 0 {
			w = w.flush(buf)
		}
		a, b = b, next
	}
	return w.add(lowBits(uint64(a), t.log), t.log).add(lowBits(uint64(b), t.log), t.log).finish(buf)
}

// huffmanGroup is how many codes always fit in one flush or one refill.
const huffmanGroup = 5

// writeStream codes src, last byte first, and returns the bytes used.
func (c *huffmanCodes) writeStream(buf, src []byte) int {
	whole := len(src) - len(src)%huffmanGroup
	var w bitWriter
	for i := len(src) - 1; i >= whole; i-- {
		code := c[src[i]]
		w = w.add(code>>(-code&63), uint(code&15))
	}
	w = w.flush(buf)
	writeGroups(&w, buf, src[:whole], c)
	return w.finish(buf)
}

func writeGroupsGo(state *bitWriter, buf, src []byte, c *huffmanCodes) {
	w := *state
	for i := len(src); i >= huffmanGroup; i -= huffmanGroup {
		g := src[i-huffmanGroup : i : i]
		c4, c3, c2, c1, c0 := c[g[4]], c[g[3]], c[g[2]], c[g[1]], c[g[0]]
		// The lengths that ride in the low bits stay below the 55 bits of codes.
		group := (((c4>>(c3&63)|c3)>>(c2&63)|c2)>>(c1&63)|c1)>>(c0&63) | c0
		n := (c4 + c3 + c2 + c1 + c0) & 63
		w = w.add(group>>(-n&63), uint(n)).flush(buf)
	}
	*state = w
}
