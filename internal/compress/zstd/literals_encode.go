package zstd

// countBytes returns how often each byte occurs in src.
func countBytes(src []byte) (counts [256]uint32) {
	// Separate tables keep equal neighbours from waiting on one another.
	var lanes [4][256]uint32
	for ; len(src) >= 8; src = src[8:] {
		lanes[0][src[0]]++
		lanes[1][src[1]]++
		lanes[2][src[2]]++
		lanes[3][src[3]]++
		lanes[1][src[4]]++
		lanes[0][src[5]]++
		lanes[3][src[6]]++
		lanes[2][src[7]]++
	}
	for _, c := range src {
		lanes[0][c]++
	}
	for c := range counts {
		counts[c] = lanes[0][c] + lanes[1][c] + lanes[2][c] + lanes[3][c]
	}
	return counts
}

const (
	samplePieces = 32
	samplePiece  = 64
	sampleSize   = samplePieces * samplePiece
)

// sampleEntropy returns the bits in sampleSize bytes taken evenly from src, which has at least as many.
func sampleEntropy(src []byte) int {
	var counts [256]uint32
	step := (len(src) - samplePiece) / (samplePieces - 1)
	for i := range samplePieces {
		for _, c := range (*[samplePiece]byte)(src[i*step:]) {
			counts[c]++
		}
	}
	return entropy(counts[:])
}

// writeLiterals writes a literals section to buf and returns its size.
func (e *encoder) writeLiterals(buf, literals []byte) int {
	const (
		worthATree  = 48
		noiseSample = sampleSize * 785 / 100 // random bytes sample at 7.91 bits
	)
	n := len(literals)
	if n >= worthATree && (n < 4*sampleSize || sampleEntropy(literals) < noiseSample) {
		counts := countBytes(literals)
		if int(counts[literals[0]]) == n {
			at := writePlainHeader(buf, literalsRLE, n)
			buf[at] = literals[0]
			return at + 1
		}
		if size := e.writeHuffman(buf, literals, &counts); size > 0 {
			return size
		}
	}
	at := writePlainHeader(buf, literalsRaw, n)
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
func (e *encoder) writeHuffman(buf, literals []byte, counts *[256]uint32) int {
	n := len(literals)
	format := 0 // a single stream
	if n >= 256 {
		for format = 1; n >= 1<<huffmanHeaders[format].bits; {
			format++
		}
	}
	header := huffmanHeaders[format]
	h := &e.huffman
	cost := h.build(counts) / 8
	tree := h.describe(buf[header.bytes:])
	// The margin covers the jump table and the streams' ends, so the section is smaller than n.
	if tree == 0 || tree+cost+n>>6+16 >= n {
		return 0
	}
	at := header.bytes + tree
	if format == 0 {
		at += h.codes.writeStream(buf[at:], literals)
	} else {
		jumps, quarter := buf[at:], (n+3)/4
		at += jumpTableBytes
		for i := range 3 {
			size := h.codes.writeStream(buf[at:], literals[i*quarter:][:quarter])
			le.PutUint16(jumps[2*i:], uint16(size))
			at += size
		}
		at += h.codes.writeStream(buf[at:], literals[3*quarter:])
	}
	v := literalsHuffman | uint64(format)<<2 | uint64(n)<<4 | uint64(at-header.bytes)<<(4+header.bits)
	for i := range header.bytes {
		buf[i] = byte(v >> (8 * i))
	}
	return at
}
