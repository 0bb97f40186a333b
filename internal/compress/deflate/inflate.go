package deflate

import (
	"io"
	"sync"
)

// inflater decodes a stream whose input and output are both wholly in memory,
// so it keeps no window and never has to stop in the middle of a symbol.
type inflater struct {
	in, out []byte
	at      int64 // bits read; zeros stand in for those beyond the end, and are noticed afterwards
	written int
	bounds  bulkBounds

	lengths, offsets table
	fixed            bool // the tables hold the fixed codes
	deflate64        bool
}

var (
	inflaters = sync.Pool{New: func() any { return new(inflater) }}

	errBadCode   = corrupt("invalid Huffman code")
	errBadOffset = corrupt("a match starts outside the stream")
)

// inflate decodes one bare stream and returns its size and what follows it.
func inflate(dst, src []byte) (n int, rest []byte, err error) {
	z := inflaters.Get().(*inflater)
	n, rest, err = z.run(dst, src)
	inflaters.Put(z)
	return n, rest, err
}

func (z *inflater) run(dst, src []byte) (n int, rest []byte, err error) {
	z.in, z.out, z.at, z.written = src, dst[:len(dst):len(dst)], 0, 0
	for last := false; !last && err == nil; {
		last = z.take(1) == 1
		if err = z.block(); z.overrun() {
			err = errTruncated
		}
	}
	if err == nil {
		n, rest = z.written, src[(z.at+7)>>3:]
	}
	z.in, z.out = nil, nil
	return n, rest, err
}

func (z *inflater) overrun() bool { return z.at > 8*int64(len(z.in)) }

// peek returns at least 57 bits from position at.
func peek(in []byte, at int64) uint64 {
	if i := int(at >> 3); i+8 <= len(in) {
		return le.Uint64(in[i:]) >> (at & 7)
	}
	return peekEnd(in, at)
}

func peekEnd(in []byte, at int64) uint64 {
	var padded [8]byte
	copy(padded[:], in[min(int(at>>3), len(in)):])
	return le.Uint64(padded[:]) >> (at & 7)
}

func (z *inflater) take(n uint) int {
	v := peek(z.in, z.at) & (1<<n - 1)
	z.at += int64(n)
	return int(v)
}

func (z *inflater) block() error {
	switch z.take(2) {
	case 0:
		return z.storedBlock()
	case 1:
		z.useFixedCodes()
	case 2:
		if !z.readCodes() {
			return errBadCode
		}
	default:
		return corrupt("reserved block type")
	}
	// The bulk decoder counts on the short matches of Deflate.
	roomy := int64(len(z.in))-z.at>>3 > inputMargin && len(z.out)-z.written > outputMargin
	if roomy && !z.deflate64 && !decodeBulk(z) {
		return errBadOffset
	}
	return z.decodeSymbols()
}

func (z *inflater) storedBlock() error {
	z.at = (z.at + 7) &^ 7
	n, check := z.take(16), z.take(16)
	from := int(z.at >> 3)
	switch {
	case n^check != 0xFFFF:
		return corrupt("bad length of a stored block")
	case n > len(z.in)-from:
		return errTruncated
	case n > len(z.out)-z.written:
		return io.ErrShortBuffer
	}
	z.written += copy(z.out[z.written:], z.in[from:from+n])
	z.at += 8 * int64(n)
	return nil
}

func (z *inflater) useFixedCodes() {
	if z.fixed {
		return
	}
	z.fixed = z.buildTables(fixedLengths[:], lengthSymbols)
}

func (z *inflater) buildTables(lengths []uint8, split int) bool {
	if z.deflate64 {
		return z.lengths.build(lengths[:split], lengthMeanings64, lengthBits, false) &&
			z.offsets.build(lengths[split:], offsetMeanings64, offsetBits, false)
	}
	const worthJoining = 4 << 10
	return z.lengths.build(lengths[:split], lengthMeanings, lengthBits, len(z.in) > worthJoining) &&
		z.offsets.build(lengths[split:], offsetMeanings, offsetBits, false)
}

var precodeOrder = [...]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

// readCodes reads the header of a dynamic block (RFC 1951, 3.2.7).
func (z *inflater) readCodes() bool {
	z.fixed = false
	split := 257 + z.take(5)
	total := split + 1 + z.take(5)
	var precode [len(precodeOrder)]uint8
	for _, s := range precodeOrder[:4+z.take(4)] {
		precode[s] = uint8(z.take(3))
	}
	if !z.offsets.build(precode[:], precodeMeanings, precodeBits, false) {
		return false
	}
	var lengths [lengthSymbols + offsetSymbols]uint8
	for i := 0; i < total; {
		// One peek holds eight codes. A code for a run ends the group.
		w := peek(z.in, z.at)
		var e uint32
		for end := min(i+8, total); i < end; i++ {
			e = z.offsets[w%(1<<precodeBits)]
			w >>= e & 63
			z.at += int64(e & 63)
			if e&entrySpecial != 0 {
				return false
			}
			if e>>16 > maxCodeLength {
				break
			}
			lengths[i] = uint8(e >> 16)
		}
		length, run := uint8(0), 0
		switch e >> 16 {
		case 16:
			if i == 0 {
				return false
			}
			length, run = lengths[i-1], 3+z.take(2)
		case 17:
			run = 3 + z.take(3)
		case 18:
			run = 11 + z.take(7)
		}
		if run > total-i {
			return false
		}
		for ; run > 0; run-- {
			lengths[i] = length
			i++
		}
	}
	return lengths[256] > 0 && z.buildTables(lengths[:total], split)
}

// longestLength is the most bits of a length after which one peek still holds any offset. Only Deflate64 has more.
const longestLength = 57 - maxCodeLength - 14

// decodeSymbols decodes to the end of the block.
func (z *inflater) decodeSymbols() (err error) {
	in, out, at, written := z.in, z.out, z.at, z.written
	for at <= 8*int64(len(in)) {
		w := peek(in, at)
		e := z.lengths.lookup(w, lengthBits)
		at += int64(e & 63)
		if e&entryOther == 0 || e&entryLed != 0 {
			if written >= len(out) {
				err = io.ErrShortBuffer
				break
			}
			out[written] = byte(e >> 16)
			written++
			if e&entryOther == 0 {
				continue
			}
		}
		if e&entrySpecial != 0 {
			if e&entryEnd == 0 {
				err = errBadCode
			}
			break
		}
		end := written + minMatch + int(e>>24) + extra(e, w)
		w >>= e & 63
		if e&63 > longestLength {
			w = peek(in, at)
		}
		e = z.offsets.lookup(w, offsetBits)
		at += int64(e & 63)
		from := written - int(e>>16) - extra(e, w)
		if e&entrySpecial != 0 || from < 0 {
			err = errBadOffset
			break
		}
		if end > len(out) {
			err = io.ErrShortBuffer
			break
		}
		if end-written <= 16 && written-from >= 16 && written+16 <= len(out) {
			*(*[16]byte)(out[written:]) = [16]byte(out[from:])
			written = end
		}
		for written < end {
			written += copy(out[written:end], out[from:written])
		}
	}
	z.at, z.written = at, written
	return err
}
