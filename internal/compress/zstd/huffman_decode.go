package zstd

import "math/bits"

// huffmanDecoder maps the next maxCodeLength bits to one or two bytes.
type huffmanDecoder struct {
	// An entry holds, from its low byte up: the bits consumed, the first and
	// second symbol, and how many symbols there are. None is left empty.
	entries   [1 << maxCodeLength]uint32
	lengths   [256]uint8
	perLength [16]int
	defined   bool
	paired    bool
	weights   fseDecoder
}

var (
	errBadTree   = corrupt("bad Huffman tree")
	errBadStream = corrupt("a bit stream does not end where it should")

	weightMeanings = func() (m [maxSymbols]fseEntry) {
		for w := range m {
			m[w] = newEntry(0, uint32(w))
		}
		return m
	}()
)

// readTree parses a tree description (RFC 8878, 4.2.1) and returns what follows it.
func (h *huffmanDecoder) readTree(src []byte) (rest []byte, err error) {
	if len(src) == 0 {
		return nil, errBadTree
	}
	var weights [256]uint8
	n, size := 0, int(src[0])
	if size >= directWeights {
		n = size - directWeights + 1
		size = (n + 1) / 2
	}
	if size >= len(src) {
		return nil, errBadTree
	}
	body := src[1:][:size]
	if n > 0 {
		for i, pair := range body {
			weights[2*i], weights[2*i+1] = pair>>4, pair&15
		}
		weights[n] = 0
	} else if n, err = h.decompressWeights(&weights, body); err != nil {
		return nil, err
	}
	return src[1+size:], h.build(&weights, n)
}

func (h *huffmanDecoder) decompressWeights(weights *[256]uint8, src []byte) (n int, err error) {
	var d distribution
	size, err := d.read(src, maxCodeLength+1, maxWeightLog)
	if err != nil {
		return 0, err
	}
	t, stream := &h.weights, src[size:]
	t.build(&d, &weightMeanings)
	at := streamEnd(stream) - 2*d.log
	if at < 0 {
		return 0, errBadTree
	}
	// Two states take turns until one of them runs out of bits.
	a, w := takeBits(bitsBefore(stream, at+2*d.log), t.log)
	b, _ := takeBits(w, t.log)
	for ; n < len(weights)-2; n++ {
		if n&7 == 0 {
			w = bitsBefore(stream, at)
		}
		e := t.entries[a%(1<<maxTableLog)]
		weights[n] = uint8(e.base())
		if at -= int(e.stateBits()); at < 0 {
			weights[n+1] = uint8(t.entries[b].base())
			return n + 2, nil
		}
		a = b
		b, w = takeBits(w, e.stateBits())
		b += e.next()
	}
	return 0, errBadTree
}

// build fills the table with single symbols. The weights from last on are zero, and that one is implied.
func (h *huffmanDecoder) build(weights *[256]uint8, last int) error {
	// Four quarters are counted and sorted side by side, so that equal weights do not wait on one another.
	var slots [4][16]uint8
	for i := range 64 {
		slots[0][weights[i]&15]++
		slots[1][weights[64+i]&15]++
		slots[2][weights[128+i]&15]++
		slots[3][weights[192+i]&15]++
	}
	sum := 0
	for w := 1; w < 16; w++ {
		sum += int(slots[0][w]+slots[1][w]+slots[2][w]+slots[3][w]) << (w - 1)
	}
	longest := bits.Len(uint(sum))
	missing := 1<<longest - sum
	if sum == 0 || longest > maxCodeLength || missing&(missing-1) != 0 {
		return errBadTree
	}
	weights[last] = uint8(bits.Len(uint(missing)))
	slots[last/64][0]--
	slots[last/64][weights[last]]++

	var perWeight [16]int
	next := uint8(0)
	for w := range longest + 1 {
		for q := range slots {
			k := slots[q][w&15]
			slots[q][w&15], next = next, next+k
			perWeight[w&15] += int(k)
		}
	}
	var sorted [256]uint8
	place := func(q int, s uint8) {
		slot := &slots[q][weights[s]&15]
		sorted[*slot] = s
		*slot++
	}
	for s := range uint8(64) {
		place(0, s)
		place(1, 64+s)
		place(2, 128+s)
		place(3, 192+s)
	}
	h.perLength = [16]int{}
	entries, symbols := h.entries[:], sorted[perWeight[0]:]
	for w := 1; w <= longest; w++ {
		length, k := longest+1-w, perWeight[w]
		h.fill(entries, symbols[:k], length)
		entries = entries[k<<(maxCodeLength-length):]
		h.perLength[length], symbols = k, symbols[k:]
	}
	h.defined, h.paired = true, false
	return nil
}

// fill gives each symbol, in turn, the entries of a code of this length.
func (h *huffmanDecoder) fill(entries []uint32, symbols []uint8, length int) {
	span, first := 1<<(maxCodeLength-length), uint32(length)|1<<24
	switch span {
	case 1:
		for i, s := range symbols {
			h.lengths[s], entries[i] = uint8(length), first|uint32(s)<<8
		}
	case 2:
		for i, s := range symbols {
			e, own := first|uint32(s)<<8, (*[2]uint32)(entries[2*i:])
			h.lengths[s], own[0], own[1] = uint8(length), e, e
		}
	default:
		for i, s := range symbols {
			e, own := first|uint32(s)<<8, entries[i*span:][:span]
			h.lengths[s] = uint8(length)
			for at := 0; at < min(span, 32); at += 4 {
				four := (*[4]uint32)(own[at:])
				four[0], four[1], four[2], four[3] = e, e, e, e
			}
			for n := 32; n < span; n *= 2 {
				copy(own[n:], own[:n])
			}
		}
	}
}

// pairsPay reports whether pairing would save more than it costs over n symbols.
func (h *huffmanDecoder) pairsPay(n int) bool {
	const cost = 1500 // of pairing, in lookups
	pairs, seconds := 0, 0
	for spare := 1; spare < maxCodeLength; spare++ {
		seconds = 2*seconds + h.perLength[spare]
		pairs += seconds * h.perLength[maxCodeLength-spare]
	}
	// A lookup that can return two symbols takes about a quarter longer.
	return n*5/4*len(h.entries)/(len(h.entries)+pairs)+cost < n
}

// pair adds a second symbol to the entries whose spare bits hold a whole code.
func (h *huffmanDecoder) pair() {
	var seconds [1 << (maxCodeLength - 1)]uint32
	h.paired = true
	at := 0
	for length := maxCodeLength; length > 0; length-- {
		k, spare := h.perLength[length], maxCodeLength-length
		if k == 0 {
			continue
		}
		// Long codes come first, so the spare bits that hold a code are the highest values.
		span := 1 << spare
		from := span
		for ; from > 0; from-- {
			s := uint8(h.entries[((from-1)<<length)%len(h.entries)] >> 8)
			if int(h.lengths[s]) > spare {
				break
			}
			seconds[from-1] = uint32(h.lengths[s]) | uint32(s)<<16 | 1<<24
		}
		for range k {
			entries := h.entries[at+from : at+span]
			for i, second := range seconds[from:span][:len(entries)] {
				entries[i] += second
			}
			at += span
		}
	}
}

// huffmanStream is a stream in progress: its unread bits end at bit position
// at of the input, and it fills the output from out to end.
type huffmanStream struct{ at, out, end int }

// rounds returns how many groups of entries can be decoded without further checks.
func (s *huffmanStream) rounds(paired bool) int {
	room := (s.end - s.out) / huffmanGroup
	if paired {
		room /= 2
	}
	return min(room, (s.at-64)/(huffmanGroup*maxCodeLength))
}

// decode fills dst from src, which holds four streams behind a jump table, or just one.
func (h *huffmanDecoder) decode(dst, src []byte, four bool) error {
	if !h.paired && h.pairsPay(len(dst)) {
		h.pair()
	}
	var (
		all    [4]huffmanStream
		starts [4]int
	)
	streams, from, quarter := all[:1], 0, len(dst)
	if four {
		streams, from, quarter = all[:], jumpTableBytes, (len(dst)+3)/4
		if len(src) < jumpTableBytes || 3*quarter > len(dst) {
			return errBadStream
		}
	}
	for i := range streams {
		to, end := len(src), len(dst)
		if i < len(streams)-1 {
			to, end = from+int(le.Uint16(src[2*i:])), (i+1)*quarter
		}
		if to > len(src) || streamEnd(src[from:to]) < 0 {
			return errBadStream
		}
		streams[i], starts[i] = huffmanStream{streamEnd(src[:to]), i * quarter, end}, 8*from
		from = to
	}
	h.decodeBulk(dst, src, streams)
	for i, s := range streams {
		for ; s.out < s.end; s.out++ {
			symbol := uint8(h.entries[bitsBefore(src, s.at)>>(64-maxCodeLength)] >> 8)
			dst[s.out] = symbol
			s.at -= int(h.lengths[symbol])
		}
		if s.at != starts[i] {
			return errBadStream
		}
	}
	return nil
}

func decodeLanesGo(h *huffmanDecoder, dst, src []byte, lanes *[4]huffmanStream, rounds int) {
	if h.paired {
		decodePairsGo(h, dst, src, lanes, rounds)
	} else {
		decodeSinglesGo(h, dst, src, lanes, rounds)
	}
}

// decodeBulk brings every stream near its end, four at a time. Once a stream
// is there, its lane repeats the work of another.
func (h *huffmanDecoder) decodeBulk(dst, src []byte, streams []huffmanStream) {
	for {
		var (
			lanes  [4]huffmanStream
			owners [4]int
		)
		live, rounds := 0, len(dst)
		for i := range streams {
			if r := streams[i].rounds(h.paired); r > 0 {
				lanes[live], owners[live], rounds = streams[i], i, min(rounds, r)
				live++
			}
		}
		if live == 0 {
			return
		}
		for i := live; i < len(lanes); i++ {
			lanes[i] = lanes[0]
		}
		decodeLanes(h, dst, src, &lanes, rounds)
		for i, owner := range owners[:live] {
			streams[owner] = lanes[i]
		}
	}
}

func decodePairsGo(h *huffmanDecoder, dst, src []byte, lanes *[4]huffmanStream, rounds int) {
	step := func(w uint64, out int) (uint64, int) {
		e := h.entries[w>>(64-maxCodeLength)]
		le.PutUint16(dst[out:out+2:out+2], uint16(e>>8))
		return w << (e & 63), out + int(e>>24)
	}
	a, b, c, d := &lanes[0], &lanes[1], &lanes[2], &lanes[3]
	outA, outB, outC, outD := a.out, b.out, c.out, d.out
	for range rounds {
		// A set bit below those that can be used counts the bits consumed.
		wa, wb := bitsBefore(src, a.at)|1, bitsBefore(src, b.at)|1
		wc, wd := bitsBefore(src, c.at)|1, bitsBefore(src, d.at)|1
		for range huffmanGroup {
			wa, outA = step(wa, outA)
			wb, outB = step(wb, outB)
			wc, outC = step(wc, outC)
			wd, outD = step(wd, outD)
		}
		a.at -= bits.TrailingZeros64(wa)
		b.at -= bits.TrailingZeros64(wb)
		c.at -= bits.TrailingZeros64(wc)
		d.at -= bits.TrailingZeros64(wd)
	}
	a.out, b.out, c.out, d.out = outA, outB, outC, outD
}

func decodeSinglesGo(h *huffmanDecoder, dst, src []byte, lanes *[4]huffmanStream, rounds int) {
	a, b, c, d := &lanes[0], &lanes[1], &lanes[2], &lanes[3]
	for range rounds {
		var windows [4]uint64
		var outs [4]*[huffmanGroup]byte
		for i := range lanes {
			windows[i], outs[i] = bitsBefore(src, lanes[i].at)|1, (*[huffmanGroup]byte)(dst[lanes[i].out:])
			lanes[i].out += huffmanGroup
		}
		wa, wb, wc, wd := windows[0], windows[1], windows[2], windows[3]
		for i := range huffmanGroup {
			const shift = 64 - maxCodeLength
			ea, eb, ec, ed := h.entries[wa>>shift], h.entries[wb>>shift], h.entries[wc>>shift], h.entries[wd>>shift]
			outs[0][i], outs[1][i], outs[2][i], outs[3][i] = byte(ea>>8), byte(eb>>8), byte(ec>>8), byte(ed>>8)
			wa, wb, wc, wd = wa<<(ea&63), wb<<(eb&63), wc<<(ec&63), wd<<(ed&63)
		}
		a.at -= bits.TrailingZeros64(wa)
		b.at -= bits.TrailingZeros64(wb)
		c.at -= bits.TrailingZeros64(wc)
		d.at -= bits.TrailingZeros64(wd)
	}
}
