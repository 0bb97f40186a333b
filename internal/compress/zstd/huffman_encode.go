package zstd

// huffmanCodes holds each byte's code in the high bits and its length in the low ones.
type huffmanCodes [256]uint64

// huffmanEncoder builds a code for the literals of a block.
type huffmanEncoder struct {
	codes   huffmanCodes
	lengths [256]uint8
	symbols int // the last byte that has a code, plus one
	longest int
	weights fseEncoder
}

// build makes a code for at least two symbols and returns the bits that it spends on them.
func (h *huffmanEncoder) build(counts *[256]uint32) (cost int) {
	var keys, spare [256]uint32 // count<<8 | symbol
	n := 0
	for s, c := range counts {
		keys[n&255] = c<<8 | uint32(s)
		n += int(min(c, 1))
	}
	h.symbols = int(keys[n-1]&255) + 1
	sorted := sortByCount(keys[:n], spare[:n])
	perLength := codeLengths(sorted)

	h.lengths, h.longest = [256]uint8{}, 0
	var nextCode [16]uint64
	code := uint64(0)
	for length := maxCodeLength; length > 0; length-- {
		k := perLength[length]
		if k > 0 {
			h.longest = max(h.longest, length)
		}
		for _, key := range sorted[:k] {
			h.lengths[uint8(key)] = uint8(length)
			cost += int(key>>8) * length
		}
		sorted = sorted[k:]
		nextCode[length] = code | uint64(length)
		code += uint64(k) << (64 - length)
	}
	for s, length := range h.lengths[:h.symbols] {
		h.codes[s] = nextCode[length&15]
		nextCode[length&15] += 1 << (-length & 63)
	}
	return cost
}

// sortByCount sorts keys into spare. Most counts are small in short inputs,
// where the time matters, so those are placed by counting and only the rest are compared.
func sortByCount(keys, spare []uint32) []uint32 {
	bucket := func(key uint32) uint8 {
		if c := key >> 8; c < 64 {
			return uint8(c)
		}
		top := highBit(key)
		return uint8(64 + (top-14)<<3 + int(key>>((top-3)&31)&7))
	}
	var start [256]uint16
	for _, key := range keys {
		start[bucket(key)]++
	}
	sum := uint16(0)
	for b, k := range start[:64+8*12] {
		start[b] = sum
		sum += k
	}
	for _, key := range keys {
		b := bucket(key)
		spare[start[b]] = key
		start[b]++
	}
	for i := max(int(start[63]), 1); i < len(spare); i++ {
		key, j := spare[i], i
		for ; j > 0 && spare[j-1] > key; j-- {
			spare[j] = spare[j-1]
		}
		spare[j] = key
	}
	return spare
}

// codeLengths returns how many of the sorted keys get a code of each length.
func codeLengths(sorted []uint32) (perLength [maxCodeLength + 1]int) {
	// Huffman's merge, with one queue of leaves and one of inner nodes.
	const never = 1 << 30
	var (
		leaves, inner [512]uint32
		innerUsed     [256]uint8 // inner nodes taken before each node was made
	)
	n := len(sorted)
	for i, key := range sorted {
		leaves[i], inner[i] = key>>8, never
	}
	leaves[n] = never
	leaf, node := 0, 0
	for made := range n - 1 {
		innerUsed[made&255] = uint8(node)
		sum := uint32(0)
		for range 2 {
			a, b := leaves[leaf&511], inner[node&511]
			takeNode := int((b - a) >> 31)
			sum += min(a, b)
			node += takeNode
			leaf += 1 - takeNode
		}
		inner[made&511] = sum
	}
	// The inner nodes of one depth are neighbours, and so are their children.
	excess := -1 << maxCodeLength
	for depth, from, to := 1, n-2, n-1; from < to; depth++ {
		children := int(innerUsed[from])
		k, length := 2*(to-from)-(from-children), min(depth, maxCodeLength)
		perLength[length] += k
		excess += k << (maxCodeLength - length)
		from, to = children, from
	}
	// Cutting the deepest codes short overfilled the code space. Each round
	// lengthens the longest code that can grow and pairs it with a cut one.
	for ; excess > 0; excess-- {
		length := maxCodeLength - 1
		for perLength[length] == 0 {
			length--
		}
		perLength[length]--
		perLength[length+1] += 2
		perLength[maxCodeLength]--
	}
	return perLength
}

// describe writes the code's weights to buf (RFC 8878, 4.2.1) and returns the
// bytes used, or 0 if the format cannot hold them.
func (h *huffmanEncoder) describe(buf []byte) int {
	var (
		all      [256]uint8
		counts   [16]uint32
		weightOf [16]uint8
	)
	for length := 1; length <= h.longest; length++ {
		weightOf[length] = uint8(h.longest + 1 - length)
	}
	weights := all[:h.symbols-1] // the last is implied
	for s := range weights {
		weights[s] = weightOf[h.lengths[s]&15]
		counts[weights[s]&15]++
	}
	direct := (len(weights) + 1) / 2
	if len(weights) > 2 && int(counts[weights[0]]) < len(weights) {
		n := h.compressWeights(buf[1:], weights, trimCounts(counts[:]))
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

func (h *huffmanEncoder) compressWeights(buf, weights []byte, counts []uint32) int {
	var d distribution
	d.normalize(counts, len(weights), maxWeightLog)
	t := &h.weights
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
