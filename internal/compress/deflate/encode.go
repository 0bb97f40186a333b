package deflate

import (
	"math/bits"

	"github.com/gozarr/zarr/internal/compress/entropy"
	"github.com/gozarr/zarr/internal/compress/lz"
)

const (
	maxMatch   = 258
	maxStored  = 1<<16 - 1
	endOfBlock = 256
)

// Types of block.
const (
	blockStored = iota
	blockFixed
	blockDynamic
)

// encoder holds the memory for compressing.
type encoder struct {
	parser lz.Parser
	codes  blockCodes

	// The literals of a block are coded first, and the bits of each run of them
	// are then copied at once. That spares a loop of unpredictable length per sequence.
	literalBits [lz.MaxBlock*maxCodeLength/8 + 16]byte
	literalEnds [lz.MaxBlock + 1]uint32 // in bits, after a leading 0
}

// writeStream writes src as a bare stream.
func (e *encoder) writeStream(w *bitWriter, src []byte, effort *lz.Effort) {
	for len(src) > 0 {
		segment := src[:min(len(src), lz.MaxInput)]
		src = src[len(segment):]
		e.parser.Reset(segment, effort, 0)
		for done := 0; done < len(segment); {
			end := min(done+lz.MaxBlock, len(segment))
			e.parser.Parse(segment[:end], done)
			for done < end {
				b := e.parser.NextBlock()
				done += len(b.Content)
				e.writeBlock(w, b, done == len(segment) && len(src) == 0)
			}
		}
	}
}

func (w *bitWriter) putBlockHeader(kind int, last bool) {
	header := uint64(kind << 1)
	if last {
		header |= 1
	}
	w.put(header, 3)
}

// writeStored writes src as it is, in at least one block.
func (w *bitWriter) writeStored(src []byte, last bool) {
	for more := true; more; {
		n := min(len(src), maxStored)
		more = n < len(src)
		w.putBlockHeader(blockStored, last && !more)
		w.align()
		w.put(uint64(n)|uint64(^uint16(n))<<16, 32)
		w.at += copy(w.buf[w.at:], src[:n])
		src = src[n:]
	}
}

// writeBlock writes b as the type of block that is smallest.
func (e *encoder) writeBlock(w *bitWriter, b *lz.Block, last bool) {
	var counts symbolCounts
	extraBits := counts.count(b)
	header := e.codes.build(&counts)
	codes, kind, size := &e.codes, blockDynamic, header.bits+e.codes.cost(&counts)
	if fixed := fixedCodes.cost(&counts); fixed <= size {
		codes, kind, size = fixedCodes, blockFixed, fixed
	}
	const storedHeader = 5
	if (size+extraBits)/8 >= len(b.Content)+storedHeader {
		w.writeStored(b.Content, last)
		return
	}
	w.putBlockHeader(kind, last)
	if kind == blockDynamic {
		header.write(w)
		codes.assign()
	}
	e.codeLiterals(b.Literals, codes)
	e.writeSequences(w, b, codes)
	w.putCode(codes.literals[endOfBlock])
}

// symbolCounts has the counts of both alphabets.
type symbolCounts struct {
	lengths [lengthSymbols]uint32
	offsets [offsetSymbols]uint32
}

// count fills c, and returns the extra bits of b's lengths and offsets.
func (c *symbolCounts) count(b *lz.Block) (extraBits int) {
	*(*entropy.Histogram)(c.lengths[:]) = b.Counts
	c.lengths[endOfBlock] = 1
	matches := (*[32]uint32)(c.lengths[endOfBlock:])
	for _, s := range b.Sequences {
		matches[lengthSymbolOf[uint8(s.Length-minMatch)]%32]++
		symbol, _ := offsetSymbol(s.Offset)
		c.offsets[symbol%offsetSymbols]++
	}
	for s, n := range matches {
		extraBits += int(n) * int(lengthMeanings[endOfBlock+s]&63)
	}
	for s, n := range c.offsets {
		extraBits += int(n) * max(s/2-1, 0)
	}
	return extraBits
}

// offsetSymbol returns the symbol of an offset, and how many low bits of the offset less 1 follow it.
func offsetSymbol(offset uint32) (symbol, extra uint32) {
	extra = uint32(bits.Len32((offset-1)|2)) - 2
	return 2*extra + (offset-1)>>(extra&31), extra
}

func (e *encoder) codeLiterals(literals []byte, codes *blockCodes) {
	var pending, at uint64
	ends, table := e.literalEnds[1:][:len(literals)], (*[256]code)(codes.literals[:])
	for len(literals) > 0 {
		count := at & 7
		start := at - count
		if len(literals) >= 3 {
			a, b, c := table[literals[0]], table[literals[1]], table[literals[2]]
			first := count + a.length()
			second := first + b.length()
			pending |= a.bits()<<count | b.bits()<<(first&63) | c.bits()<<(second&63)
			count = second + c.length()
			*(*[3]uint32)(ends) = [3]uint32{uint32(start + first), uint32(start + second), uint32(start + count)}
			literals, ends = literals[3:], ends[3:]
		} else {
			a := table[literals[0]]
			pending |= a.bits() << count
			count += a.length()
			ends[0] = uint32(start + count)
			literals, ends = literals[1:], ends[1:]
		}
		le.PutUint64(e.literalBits[start>>3:], pending)
		pending >>= count & 56
		at = start + count
	}
}

// writeSequences writes the matches of b between its literals, which codeLiterals has coded.
func (e *encoder) writeSequences(w *bitWriter, b *lz.Block, codes *blockCodes) {
	const widest = 56
	s, buf := w.bitState, w.buf
	var literals, from uint32
	for _, sequence := range b.Sequences {
		literals += sequence.Literals
		to := e.literalEnds[literals]
		for ; to-from > widest; from += widest {
			s = s.put(buf, e.codedBits(from, widest), widest)
		}
		s, from = s.put(buf, e.codedBits(from, to-from), uint64(to-from)), to

		symbol, extra := offsetSymbol(sequence.Offset)
		c := codes.offsets[symbol%offsetSymbols]
		offset := c.bits() | uint64((sequence.Offset-1)&(1<<(extra&31)-1))<<(c.length()&63)
		offsetLength := c.length() + uint64(extra)
		c = codes.matches[uint8(sequence.Length-minMatch)]
		s = s.put(buf, c.bits()|offset<<(c.length()&63), c.length()+offsetLength)
	}
	for to := e.literalEnds[len(b.Literals)]; from < to; from += widest {
		n := min(to-from, widest)
		s = s.put(buf, e.codedBits(from, n), uint64(n))
	}
	w.bitState = s
}

// codedBits returns n bits of the coded literals.
func (e *encoder) codedBits(from, n uint32) uint64 {
	return le.Uint64(e.literalBits[from>>3:]) >> (from & 7) & (1<<(n&63) - 1)
}
