package imagecodecs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// IRAF's pixel lists are PLIO_1 of the FITS standard's tiled images: words of 16 bits, here little-endian.
// After the header, each has an instruction and 12 bits of its operand. They keep a current value, which begins as 1.
const (
	plioZeros        = iota // so many zeros
	plioSet                 // sets the value, whose high bits are the next word
	plioAdd                 // adds to the value
	plioSubtract            // subtracts from it
	plioRepeat              // so many times the value
	plioZerosThenOne        // so many pixels: zeros, and last the value
	plioAddOne              // adds, and gives the value once
	plioSubtractOne         // subtracts, and gives the value once

	plioMaxOperand = 1<<12 - 1
	plioMaxValue   = 1<<24 - 1
	// The header has its length in word 1, -100 in word 2, and the length of the list in words 3 and 4, 15 bits in each.
	plioHeaderWords = 7
)

func newPLIO(o *adapter.Options) any {
	requireInV2(o, "shape")
	if o.In.DType != nd.Int32 || isBigEndian(o) {
		requireInV2(o, "dtype")
	}
	checkDType(o)
	t, count := numbersOf(o, "bool, or integers of 8 bits or more", func(t number.Type) bool { return !t.Float && t.Bits >= 8 || t.DType == nd.Bool })
	checkShape(o, count)
	if o.Err != nil {
		return nil
	}
	_, largest := t.Limits()
	s := serializer{order: number.Order{Size: t.Size, BigEndian: isBigEndian(o)}, bound: 2*plioHeaderWords + 6*count}
	switch p := int(min(largest, math.MaxInt32)); t.Size {
	case 1:
		s.encode, s.decode = plio[uint8]{p}.encode, plio[uint8]{p}.decode
	case 2:
		s.encode, s.decode = plio[uint16]{p}.encode, plio[uint16]{p}.decode
	case 4:
		s.encode, s.decode = plio[uint32]{p}.encode, plio[uint32]{p}.decode
	default:
		s.encode, s.decode = plio[uint64]{p}.encode, plio[uint64]{p}.decode
	}
	return s.bind(o)
}

// plio codes words that lie from 0 to largest. Those of negative numbers lie above.
type plio[T word] struct{ largest int }

func (p plio[T]) encode(dst, src []byte) ([]byte, error) {
	pixels, largest := number.As[T](src), min(p.largest, plioMaxValue)
	start := len(dst)
	dst = append(dst, 0, 0, plioHeaderWords, 0, 0x9c, 0xff, 0, 0, 0, 0, 0, 0, 0, 0)
	emit := func(instruction, operand int) {
		dst = binary.LittleEndian.AppendUint16(dst, uint16(instruction<<12|operand))
	}
	for value := 1; len(pixels) > 0; {
		if uint64(pixels[0]) > uint64(largest) {
			return nil, fmt.Errorf("%w: plio holds only integers from 0 to %d", nd.ErrType, plioMaxValue)
		}
		next, run := int(pixels[0]), 1
		for run < min(len(pixels), plioMaxOperand) && pixels[run] == pixels[0] {
			run++
		}
		pixels = pixels[run:]
		switch step := next - value; {
		case next == 0:
			emit(plioZeros, run)
			continue
		case max(step, -step) > plioMaxOperand:
			emit(plioSet, next&plioMaxOperand)
			emit(0, next>>12)
		case step > 0:
			emit(plioAddOne, step)
			run--
		case step < 0:
			emit(plioSubtractOne, -step)
			run--
		}
		if value = next; run > 0 {
			emit(plioRepeat, run)
		}
	}
	words := (len(dst) - start) / 2
	if words>>15 > math.MaxInt16 {
		return nil, tooLarge(len(src))
	}
	binary.LittleEndian.PutUint32(dst[start+6:], uint32(words>>15<<16|words&math.MaxInt16))
	return dst, nil
}

// plioList returns the words after the header. An old header has three, the last being the length.
func plioList(src []byte) ([]byte, error) {
	if len(src) < 2*plioHeaderWords {
		return nil, io.ErrUnexpectedEOF
	}
	word := func(i int) int { return int(int16(binary.LittleEndian.Uint16(src[2*i:]))) }
	first, words := 3, word(2)
	if words <= 0 {
		first, words = word(1), word(4)<<15|word(3)&math.MaxInt16
	}
	if first < 3 || first > words {
		return nil, errors.New("plio: bad header")
	}
	if err := checkLength(src, 2*words); err != nil {
		return nil, err
	}
	return src[2*first:], nil
}

func (p plio[T]) decode(dst, src []byte) error {
	list, err := plioList(src)
	if err != nil {
		return err
	}
	clear(dst)
	pixels := number.As[T](dst)
	value, at := int32(1), 0
	for ; len(list) >= 2; list = list[2:] {
		word := binary.LittleEndian.Uint16(list)
		operand := int32(word & plioMaxOperand)
		// The instruction gives span pixels, of which the last few are the value.
		span, values := 0, 0
		switch word >> 12 {
		case plioZeros:
			span = int(operand)
		case plioSet:
			if list = list[2:]; len(list) < 2 {
				return io.ErrUnexpectedEOF
			}
			value = int32(int16(binary.LittleEndian.Uint16(list)))<<12 | operand
		case plioAdd:
			value += operand
		case plioSubtract:
			value -= operand
		case plioRepeat:
			span, values = int(operand), int(operand)
		case plioZerosThenOne:
			span, values = int(operand), min(int(operand), 1)
		case plioAddOne:
			span, values, value = 1, 1, value+operand
		case plioSubtractOne:
			span, values, value = 1, 1, value-operand
		default:
			return errors.New("plio: unknown instruction")
		}
		if at += span; at > len(pixels) {
			break
		}
		if values > 0 && (value < 0 || int(value) > p.largest) {
			return fmt.Errorf("plio: the value %d is not from 0 to %d", value, p.largest)
		}
		run := pixels[at-values : at]
		for i := range run {
			run[i] = T(value)
		}
	}
	if at != len(pixels) {
		return fmt.Errorf("plio: the list does not have the %d pixels of the chunk", len(pixels))
	}
	return nil
}
