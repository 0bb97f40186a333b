package zstd

import "github.com/gozarr/zarr/internal/compress/entropy"

// literalEncoder codes the literals of a frame's blocks.
type literalEncoder struct {
	// The code that the decoder has. Without one, all lengths are 0.
	lengths [256]uint8
	codes   huffmanCodes
}

// write writes a literals section to buf and returns its size.
func (e *literalEncoder) write(buf, literals []byte, counts *entropy.Histogram) int {
	// For fewer literals, a new code's table would outweigh what it saves, and making it would triple the time of a tiny chunk.
	const worthANewCode, worthAnOldCode = 64, 16
	if n := len(literals); n > 1 && int(counts[literals[0]]) == n {
		at := writePlainHeader(buf, literalsRLE, n)
		buf[at] = literals[0]
		return at + 1
	}
	if n := len(literals); n >= worthANewCode || n >= worthAnOldCode && e.lengths != [256]uint8{} {
		if size := e.writeHuffman(buf, literals, counts); size > 0 {
			return size
		}
	}
	at := writePlainHeader(buf, literalsRaw, len(literals))
	return at + copy(buf[at:], literals)
}

func writePlainHeader(buf []byte, kind, n int) int {
	switch {
	case n < 1<<5:
		buf[0] = byte(kind | n<<3)
		return 1
	case n < 1<<12:
		le.PutUint16(buf, uint16(kind|1<<2|n<<4))
		return 2
	}
	le.PutUint32(buf, uint32(kind|3<<2|n<<4))
	return 3
}

// huffmanHeaders gives, for each size format, the bytes of the header and the bits of each size in it.
var huffmanHeaders = [4]struct{ bytes, bits int }{{3, 10}, {3, 10}, {4, 14}, {5, 18}}

// writeHuffman returns 0 if a Huffman code saves too little.
func (e *literalEncoder) writeHuffman(buf, literals []byte, counts *entropy.Histogram) int {
	n := len(literals)
	format := 0 // a single stream
	if n >= 256 {
		for format = 1; n >= 1<<huffmanHeaders[format].bits; {
			format++
		}
	}
	header := huffmanHeaders[format]
	// The margin covers the jump table and the streams' ends, and pays for the time to decode.
	kind, tree := e.chooseCode(buf[header.bytes:], counts, n-n>>7-4-10*min(format, 1))
	if kind == literalsRaw {
		return 0
	}
	at := header.bytes + tree
	if format == 0 {
		at += e.codes.writeStream(buf[at:], literals)
	} else {
		jumps, quarter := buf[at:], (n+3)/4
		at += jumpTableBytes
		for i := range 3 {
			size := e.codes.writeStream(buf[at:], literals[i*quarter:][:quarter])
			le.PutUint16(jumps[2*i:], uint16(size))
			at += size
		}
		at += e.codes.writeStream(buf[at:], literals[3*quarter:])
	}
	v := uint64(kind) | uint64(format)<<2 | uint64(n)<<4 | uint64(at-header.bytes)<<(4+header.bits)
	for i := range header.bytes {
		buf[i] = byte(v >> (8 * i))
	}
	return at
}

// chooseCode takes the cheaper of the last code and a new one, which it
// describes in buf. It returns literalsRaw if neither needs fewer than most bytes.
func (e *literalEncoder) chooseCode(buf []byte, counts *entropy.Histogram, most int) (kind, tree int) {
	kind = literalsRaw
	if cost, complete := entropy.Cost(e.lengths[:], counts[:]); complete && cost/8 < most {
		kind, most = literalsTreeless, cost/8
	}
	var h huffmanCode
	h.perLength = entropy.CodeLengths(h.lengths[:], counts[:], maxCodeLength)
	cost, _ := entropy.Cost(h.lengths[:], counts[:])
	if cost/8 >= most {
		return kind, 0
	}
	tree = h.describe(buf)
	if tree == 0 || tree+cost/8 >= most {
		return kind, 0
	}
	e.lengths = h.lengths
	e.codes.assign(&h)
	return literalsHuffman, tree
}
