package zstd

import (
	"math/bits"

	"github.com/gozarr/zarr/internal/compress/unchecked"
)

const huffmanEntries = 1 << maxCodeLength

// huffmanDecoder maps the next maxCodeLength bits to one or two bytes. No entry is left empty.
type huffmanDecoder struct {
	// The length and the symbol of the first code. A load of a length is on every stream's
	// critical path, and is a cycle faster with neither a scale nor a displacement.
	lengths, symbols [huffmanEntries + 8]uint8

	// Once paired, an entry holds, from its low byte up: the bits consumed,
	// the first and second symbol, and how many symbols there are.
	pairs     [huffmanEntries]uint32
	perLength [16]int
	defined   bool
	paired    bool
	weights   fseDecoder
}

var (
	errBadTree   = corrupt("bad Huffman tree")
	errBadStream = corrupt("a bit stream does not end where it should")

	weightMeanings = func() (m [maxSymbols]meaning) {
		for w := range m {
			m[w] = newMeaning(0, uint32(w))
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
		e := &t.entries[a%(1<<maxTableLog)]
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
	at, symbols := 0, sorted[perWeight[0]:]
	for w := 1; w <= longest; w++ {
		length, k := longest+1-w, perWeight[w]
		h.fill(at, symbols[:k], length)
		at += k << (maxCodeLength - length)
		h.perLength[length], symbols = k, symbols[k:]
	}
	h.defined, h.paired = true, false
	return nil
}

// fill gives each symbol, in turn, the entries of a code of this length, from
// entry at on. It may overwrite the seven entries that follow.
func (h *huffmanDecoder) fill(at int, symbols []uint8, length int) {
	const everyByte = 0x0101010101010101
	span := 1 << (maxCodeLength - length)
	for i := at; i < at+span*len(symbols); i += 8 {
		le.PutUint64(h.lengths[i&(huffmanEntries-1):], uint64(length)*everyByte)
	}
	if span == 1 {
		copy(h.symbols[at:], symbols)
		return
	}
	for _, s := range symbols {
		for i := at; i < at+span; i += 8 {
			le.PutUint64(h.symbols[i&(huffmanEntries-1):], uint64(s)*everyByte)
		}
		at += span
	}
}

// pairsPay reports whether pairing would save more than it costs over n symbols.
func (h *huffmanDecoder) pairsPay(n int) bool {
	const cost = 2500 // of pairing, in lookups
	pairs, seconds := 0, 0
	for spare := 1; spare < maxCodeLength; spare++ {
		seconds = 2*seconds + h.perLength[spare]
		pairs += seconds * h.perLength[maxCodeLength-spare]
	}
	// A lookup that can return two symbols takes about half as long again.
	return n*3/2*huffmanEntries/(huffmanEntries+pairs)+cost < n
}

// pair fills h.pairs. An entry has a second symbol if its spare bits hold a whole code.
func (h *huffmanDecoder) pair() {
	var room [huffmanEntries / 2]uint32
	h.paired = true
	at := 0
	for length := maxCodeLength; length > 0; length-- {
		k, spare := h.perLength[length], maxCodeLength-length
		if k == 0 {
			continue
		}
		seconds := room[:1<<spare]
		for i := range seconds {
			next := i << length & (huffmanEntries - 1)
			seconds[i] = 0
			if int(h.lengths[next]) <= spare {
				seconds[i] = uint32(h.lengths[next]) | uint32(h.symbols[next])<<16 | 1<<24
			}
		}
		for range k {
			first := uint32(length) | uint32(h.symbols[at])<<8 | 1<<24
			entries := h.pairs[at:][:len(seconds)]
			for i, second := range seconds {
				entries[i] = first + second
			}
			at += len(seconds)
		}
	}
}

// huffmanStream is a stream in progress: its unread bits end at bit position
// at of the input, and it fills the output from out to end.
type huffmanStream struct{ at, out, end int }

// rounds returns how many groups of entries can be decoded without further checks.
func (s *huffmanStream) rounds(paired bool) int {
	const spill = 8 - huffmanGroup // a group may be stored as a whole word
	room := (s.end - s.out - spill) / huffmanGroup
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
			entry := bitsBefore(src, s.at) >> (64 - maxCodeLength)
			dst[s.out] = h.symbols[entry]
			s.at -= int(h.lengths[entry])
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

// window returns the stream's next bits. A set bit below those that a round can use counts the bits consumed.
func (s *huffmanStream) window(src unchecked.Cursor) uint64 {
	return src.Load64((s.at-57)>>3)<<(-s.at&7) | 1
}

// advance passes over the bits that have been shifted out of a window.
func (s *huffmanStream) advance(w uint64) { s.at -= bits.TrailingZeros64(w | 1<<63) }

// decodePairsGo checks nothing: huffmanStream.rounds allows for the most that a round can read and write.
func decodePairsGo(h *huffmanDecoder, dst, src []byte, lanes *[4]huffmanStream, rounds int) {
	step := func(w uint64, out unchecked.Cursor) (uint64, unchecked.Cursor) {
		e := h.pairs[w>>(64-maxCodeLength)]
		w <<= e & 63
		out.Store16(0, uint16(e>>8))
		return w, out.Add(int(e >> 24))
	}
	in, start := unchecked.At(src, 0), unchecked.At(dst, 0)
	outA, outB := start.Add(lanes[0].out), start.Add(lanes[1].out)
	outC, outD := start.Add(lanes[2].out), start.Add(lanes[3].out)
	for ; rounds > 0; rounds-- {
		a, b := lanes[0].window(in), lanes[1].window(in)
		c, d := lanes[2].window(in), lanes[3].window(in)
		stepAll := func() {
			a, outA = step(a, outA)
			b, outB = step(b, outB)
			c, outC = step(c, outC)
			d, outD = step(d, outD)
		}
		stepAll()
		stepAll()
		stepAll()
		stepAll()
		stepAll()
		lanes[0].advance(a)
		lanes[1].advance(b)
		lanes[2].advance(c)
		lanes[3].advance(d)
	}
	lanes[0].out, lanes[1].out = outA.Sub(start), outB.Sub(start)
	lanes[2].out, lanes[3].out = outC.Sub(start), outD.Sub(start)
}

// decodeSinglesGo checks nothing, like decodePairsGo.
func decodeSinglesGo(h *huffmanDecoder, dst, src []byte, lanes *[4]huffmanStream, rounds int) {
	step := func(w uint64, out unchecked.Cursor, i int) uint64 {
		entry := w >> (64 - maxCodeLength)
		w <<= h.lengths[entry] & 63
		out.Store8(i, h.symbols[entry])
		return w
	}
	in, start := unchecked.At(src, 0), unchecked.At(dst, 0)
	outA, outB := start.Add(lanes[0].out), start.Add(lanes[1].out)
	outC, outD := start.Add(lanes[2].out), start.Add(lanes[3].out)
	for i := range lanes {
		lanes[i].out += rounds * huffmanGroup
	}
	for ; rounds > 0; rounds-- {
		a, b := lanes[0].window(in), lanes[1].window(in)
		c, d := lanes[2].window(in), lanes[3].window(in)
		stepAll := func(i int) {
			a = step(a, outA, i)
			b = step(b, outB, i)
			c = step(c, outC, i)
			d = step(d, outD, i)
		}
		stepAll(0)
		stepAll(1)
		stepAll(2)
		stepAll(3)
		stepAll(4)
		outA, outB = outA.Add(huffmanGroup), outB.Add(huffmanGroup)
		outC, outD = outC.Add(huffmanGroup), outD.Add(huffmanGroup)
		lanes[0].advance(a)
		lanes[1].advance(b)
		lanes[2].advance(c)
		lanes[3].advance(d)
	}
}
