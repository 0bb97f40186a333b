package jpeg

import (
	"math/bits"

	"github.com/gozarr/zarr/internal/compress/entropy"
)

// MaxExtent is the most rows or columns that an image has.
const MaxExtent = 1<<16 - 1

// AppendLossless appends the lossless image of gray samples, each of which fits depth bits.
func AppendLossless(dst []byte, samples []uint16, width, depth int) []byte {
	// imagecodecs writes predictor 6, the mirror image of this one, but fails to read some small images that have it.
	const predictor = 5
	differences := make([]int16, len(samples))
	var counts [halfRange + 1]int
	for start := 0; start < len(samples); start += width {
		for at := start; at < start+width; at++ {
			guess := 1 << (depth - 1)
			switch {
			case start > 0 && at > start:
				guess = int(samples[at-1]) + (int(samples[at-width])-int(samples[at-width-1]))>>1
			case start > 0:
				guess = int(samples[at-width])
			case at > 0:
				guess = int(samples[at-1])
			}
			differences[at] = int16(int(samples[at]) - guess)
			counts[category(differences[at])]++
		}
	}
	codes, table := chooseCodes(counts, len(samples))
	height := len(samples) / width
	dst = append(dst, 0xff, markerStart)
	dst = appendSegment(dst, markerLossless, byte(depth), byte(height>>8), byte(height), byte(width>>8), byte(width), 1, 1, 0x11, 0)
	dst = appendSegment(dst, markerHuffman, table...)
	dst = appendSegment(dst, markerScan, 1, 1, 0, predictor, 0, 0)
	dst = appendDifferences(dst, differences, &codes)
	return append(dst, 0xff, markerEnd)
}

func category(difference int16) int {
	return bits.Len32(uint32(max(int32(difference), -int32(difference))))
}

func appendSegment(dst []byte, marker byte, parameters ...byte) []byte {
	dst = append(dst, 0xff, marker, 0, byte(2+len(parameters)))
	return append(dst, parameters...)
}

type code struct{ value, length uint32 }

// chooseCodes returns the code of each category, and the parameters of their segment.
func chooseCodes(counts [halfRange + 1]int, total int) (codes [halfRange + 1]code, table []byte) {
	// No code may be all ones, so a symbol that is never listed takes up some room.
	scaled := [len(counts) + 1]uint32{len(counts): 1}
	for symbol, count := range counts {
		if count > 0 {
			scaled[symbol] = uint32(2 + int64(count)<<16/int64(total))
		}
	}
	var lengths [len(scaled)]uint8
	entropy.CodeLengths(lengths[:], scaled[:], entropy.MaxLength)
	table = make([]byte, 1+maxCodeBits)
	var next uint32
	for length := uint8(1); length <= entropy.MaxLength; length++ {
		for symbol := range codes {
			if lengths[symbol] == length {
				codes[symbol] = code{next, uint32(length)}
				table[length]++
				table = append(table, byte(symbol))
				next++
			}
		}
		next *= 2
	}
	return codes, table
}

func appendDifferences(dst []byte, differences []int16, codes *[halfRange + 1]code) []byte {
	var window uint64
	var held uint32
	put := func(value, length uint32) {
		window = window<<length | uint64(value)
		for held += length; held >= 8; held -= 8 {
			dst = append(dst, byte(window>>(held-8)))
			if dst[len(dst)-1] == 0xff {
				dst = append(dst, 0)
			}
		}
	}
	for _, difference := range differences {
		symbol := category(difference)
		size := uint32(symbol % halfRange)
		// A negative number is stored less 1.
		number := uint32(difference+difference>>15) & (1<<size - 1)
		put(codes[symbol].value<<size|number, codes[symbol].length+size)
	}
	put(0x7f, 7) // Ones fill the last byte.
	return dst
}
