package aec

import (
	"math"
	"math/bits"

	"github.com/gozarr/zarr/internal/compress/whole"
)

// Encode encodes src into dst[:0], growing it if it has less room than [Params.Bound].
// A decoder that is not told the length finds the samples of src, and those that fill their last block.
func (p Params) Encode(dst, src []byte) ([]byte, error) {
	e := encoder{Params: p}
	return e.encode(whole.Resize(dst, p.Bound(len(src))), src, p.span())
}

// EncodeLoosely is like [Params.Encode], but leaves enough blocks uncoded for the result
// to have more than an eighth of the bytes of src. Some decoders allow for no greater ratio.
func (p Params) EncodeLoosely(dst, src []byte) ([]byte, error) {
	dst, err := p.Encode(dst, src)
	if err != nil || len(dst) > len(src)/8 {
		return dst, err
	}
	e := encoder{Params: p, leastPerBlock: uint64(p.Block * p.SampleSize())}
	return e.encode(dst[:cap(dst)], src, p.span())
}

type encoder struct {
	Params
	writer
	idBits uint
	// wholeIntervals pads the last interval like the others.
	wholeIntervals bool
	// leastPerBlock is the bits that blocks must take on average, and least what that comes to so far.
	leastPerBlock, least uint64
	// reference is the interval's first sample, while hasReference says that it is yet to be written.
	reference    uint32
	hasReference bool
}

// encode makes an interval of every line samples.
func (e *encoder) encode(dst, src []byte, line int) ([]byte, error) {
	if err := e.checkWhole(src); err != nil {
		return nil, err
	}
	size := e.SampleSize()
	e.writer, e.idBits = writer{data: dst}, uint(e.IDBits())
	values := e.borrowInterval()
	defer intervals.Put(values)
	for left := len(src) / size; left > 0; left -= line {
		samples, padded := (*values)[:min(line, left)], *values
		e.load(samples, src)
		src = src[len(samples)*size:]
		if !e.makeUnsigned(samples) {
			return nil, ErrRange
		}
		if e.Predict {
			e.reference, e.hasReference = samples[0]^e.bias(), true
			predict(samples[1:], samples[0], e.largest())
			samples[0] = 0
		}
		if len(samples) < line && !e.wholeIntervals {
			padded = padded[:ceilDiv(len(samples), e.Block)*e.Block]
		}
		clear(padded[len(samples):])
		e.putInterval(padded)
		if e.PadIntervals {
			e.align()
		}
	}
	e.align()
	return dst[:e.at/8], nil
}

func (e *encoder) putInterval(values []uint32) {
	zeros := 0
	for count := 1; len(values) > 0; count++ {
		block := values[:e.Block]
		values = values[e.Block:]
		sum := total(block)
		e.least += e.leastPerBlock
		switch {
		case e.at < e.least:
			e.putZeros(zeros, false)
			e.putPlain(block)
		case sum > 0:
			if zeros > 0 {
				e.putZeros(zeros, false)
			}
			e.putBlock(block, sum)
		case count%segmentBlocks == 0 || count == e.Interval:
			e.putZeros(zeros+1, true)
		default:
			zeros++
			continue
		}
		zeros = 0
	}
	e.putZeros(zeros, false)
}

func total(values []uint32) (sum uint64) {
	for ; len(values) >= 4; values = values[4:] {
		sum += uint64(values[0]) + uint64(values[1]) + (uint64(values[2]) + uint64(values[3]))
	}
	for _, v := range values {
		sum += uint64(v)
	}
	return sum
}

// putID starts a block, and reports whether it has written the reference in place of its first value.
func (e *encoder) putID(id, width uint) bool {
	if !e.hasReference {
		e.put(uint64(id), width)
		return false
	}
	e.put(uint64(id)<<e.Bits|uint64(e.reference), width+uint(e.Bits))
	e.hasReference = false
	return true
}

func (e *encoder) putZeros(blocks int, endsSegment bool) {
	if blocks == 0 {
		return
	}
	e.putID(0, e.idBits+1)
	switch {
	case blocks <= restOfSegment:
		e.putUnary(uint(blocks - 1))
	case endsSegment:
		e.putUnary(restOfSegment)
	default:
		e.putUnary(uint(blocks))
	}
}

func (e *encoder) putPlain(block []uint32) {
	if e.putID(1<<e.idBits-1, e.idBits) {
		block = block[1:]
	}
	e.putLows(block, uint(e.Bits))
}

// putBlock writes a block, whose values have a sum above zero, with the option that takes the fewest bits.
func (e *encoder) putBlock(block []uint32, sum uint64) {
	coded := block
	if e.hasReference {
		coded = block[1:]
	}
	plain := uint64(len(coded) * e.Bits)
	low, cost := uint(0), plain
	if e.idBits > 1 {
		low, cost = bestSplit(coded, sum, 1<<e.idBits-3)
	}
	switch {
	case sum <= uint64(len(block)) && pairsCost(block) < min(cost, plain):
		e.putID(1, e.idBits+1)
		var codes [MaxBlock / 2]uint32
		for i := 1; i < len(block); i += 2 {
			codes[i/2] = pairCode(block[i-1], block[i])
		}
		e.putHighs(codes[:len(block)/2], 0)
	case cost < plain:
		e.putID(low+1, e.idBits)
		e.putHighs(coded, low)
		if low > 0 {
			e.putLows(coded, low)
		}
	default:
		e.putPlain(block)
	}
}

// bestSplit returns how many low bits of each value to store as they are, and the bits that all then take.
// The best is among three, from log2 of two thirds of one more than the mean.
func bestSplit(values []uint32, sum uint64, most uint) (low uint, cost uint64) {
	n := uint64(len(values))
	if sum <= n {
		return 0, sum + n
	}
	above, below := 2*(sum+n), 3*n
	first := uint(bits.Len64(above) - bits.Len64(below))
	if below<<(first&63) > above {
		first--
	}
	first = min(first, most)
	fewest, more, yetMore := sumHighs(values, first)
	low, cost = first, fewest
	if more += n; more < cost && first+1 <= most {
		low, cost = first+1, more
	}
	if yetMore += 2 * n; yetMore < cost && first+2 <= most {
		low, cost = first+2, yetMore
	}
	return low, cost + n*uint64(first+1)
}

// sumHighs sums what the values have above some low bits, and above one and two more.
func sumHighs(values []uint32, low uint) (sum, halves, quarters uint64) {
	// The values are summed in the halves of a word. With so many low bits, their sums cannot overflow.
	const lowest = 1<<32 | 1
	keep := uint64(math.MaxUint32>>(low&31)) * lowest
	for ; len(values) >= 2; values = values[2:] {
		highs := (uint64(values[0]) | uint64(values[1])<<32) >> (low & 31) & keep
		sum += highs
		halves += highs &^ lowest >> 1
		quarters += highs &^ (3 * lowest) >> 2
	}
	var last uint64
	if len(values) > 0 {
		last = uint64(values[0] >> (low & 31))
	}
	return sum*lowest>>32 + last, halves*lowest>>32 + last>>1, quarters*lowest>>32 + last>>2
}

// pairsCost returns the bits that the second extension takes, or more than any option if it cannot be used.
func pairsCost(block []uint32) uint64 {
	cost := uint64(1 + len(block)/2)
	for i := 1; i < len(block); i += 2 {
		if block[i-1]+block[i] > maxPairSum {
			return 1 << 63
		}
		cost += uint64(pairCode(block[i-1], block[i]))
	}
	return cost
}
