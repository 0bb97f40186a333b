package imagecodecs

import (
	"errors"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/numeric/number"
)

// rice is RICE_1 of the FITS standard's tiled images. A stream has the first word, and then the
// differences of all words in blocks, folded so that the lowest bit is the sign. Each block begins with a code:
// 0 if all its differences are 0, verbatim if they are stored whole, and else one more than the number of their
// low bits that are stored as they are. The rest of each comes before those, as so many zeros and a one.
type rice[T word] struct {
	width, codeBits, verbatim uint
	blockSize                 int
}

func newRice(o *adapter.Options) any {
	requireInV2(o, "shape", "dtype")
	checkDType(o)
	t, count := numbersOf(o, "integers of 8, 16 or 32 bits", func(t number.Type) bool { return !t.Float && t.Bits >= 8 && t.Size <= 4 })
	checkShape(o, count)
	blockSize := o.Int("nblock", 32, 1, math.MaxInt32)
	// imagecodecs takes the words as they lie in memory, whatever their byte order.
	s := serializer{order: number.Order{Size: t.Size}, bound: 2*count*t.Size + 8}
	switch t.Size {
	case 1:
		r := rice[uint8]{8, 3, 7, blockSize}
		s.encode, s.decode = r.encode, r.decode
	case 2:
		r := rice[uint16]{16, 4, 15, blockSize}
		s.encode, s.decode = r.encode, r.decode
	default:
		r := rice[uint32]{32, 5, 26, blockSize}
		s.encode, s.decode = r.encode, r.decode
	}
	return s.bind(o)
}

func (r rice[T]) fold(difference T) uint64 {
	return uint64(difference<<1 ^ -(difference >> ((r.width - 1) % 32)))
}

func unfold[T word](folded T) T { return folded>>1 ^ -(folded & 1) }

func (r rice[T]) encode(dst, src []byte) ([]byte, error) {
	values := number.As[T](src)
	if len(values) == 0 {
		return dst, nil
	}
	w, last := highBitWriter{dst: dst}, values[0]
	w.write(uint64(last), r.width)
	for block := range slices.Chunk(values, r.blockSize) {
		sum, before := uint64(0), last
		for _, v := range block {
			sum, before = sum+r.fold(v-before), v
		}
		low := uint(bits.Len64(sum / uint64(len(block)) / 2))
		switch {
		case sum == 0:
			w.write(0, r.codeBits)
		case low+1 >= r.verbatim:
			w.write(uint64(r.verbatim), r.codeBits)
			for _, v := range block {
				w.write(r.fold(v-last), r.width)
				last = v
			}
		default:
			w.write(uint64(low+1), r.codeBits)
			one := uint64(1) << low
			for _, v := range block {
				folded := r.fold(v - last)
				size := uint(folded>>(low%64)) + 1 + low
				for size > 32 {
					zeros := min(size-32, 32)
					w.write(0, zeros)
					size -= zeros
				}
				w.write(one|folded&(one-1), size)
				last = v
			}
		}
	}
	return w.flush(), nil
}

func (r rice[T]) decode(dst, src []byte) error {
	last, at := T(highBitsAt(src, 0)>>(64-r.width)), r.width
	for block := range slices.Chunk(number.As[T](dst), r.blockSize) {
		code := uint(highBitsAt(src, at) >> (64 - r.codeBits))
		at += r.codeBits
		switch {
		case code == 0:
			for i := range block {
				block[i] = last
			}
		case code == r.verbatim:
			for i := range block {
				last += unfold(T(highBitsAt(src, at) >> (64 - r.width)))
				block[i], at = last, at+r.width
			}
		case code > r.verbatim:
			return errors.New("rcomp: a block has an unknown code")
		default:
			at = decodeRiceBlock(block, last, src, at, code-1)
			last = block[len(block)-1]
		}
		if at > 8*uint(len(src)) {
			return io.ErrUnexpectedEOF
		}
	}
	return checkLength(src, int((at+7)/8))
}

// decodeRiceBlock returns the position after the block, which lies beyond src if that is cut short.
func decodeRiceBlock[T word](block []T, last T, src []byte, at, low uint) uint {
	low %= 32
	var held uint64
	var count uint
	for i := range block {
		zeros := uint(bits.LeadingZeros64(held))
		high := zeros
		if zeros+1+low > count {
			// Long runs of zeros are skipped until the rest of the code lies in one word.
			for high = 0; ; high, at = high+32, at+32 {
				held, count = highBitsAt(src, at), 64-at%8
				if zeros = uint(bits.LeadingZeros64(held)); zeros < 32 {
					break
				}
				if at > 8*uint(len(src)) {
					return at
				}
			}
			high += zeros
		}
		size := zeros + 1 + low
		last += unfold(T(high<<low | uint(held>>((64-size)%64))&(1<<low-1)))
		block[i] = last
		held, count, at = held<<(size%64), count-size, at+size
	}
	return at
}
