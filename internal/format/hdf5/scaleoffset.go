package hdf5

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/gozarr/zarr/internal/numeric/kernel"
)

// ScaleOffsetOverhead is the most that the scale-offset filter adds to a chunk: its header and a spare byte.
const ScaleOffsetOverhead = scaleOffsetHeader + 1

// The header has the bits of an element in 4 bytes, the size of the chunk's minimum in 1, and 16 for that.
const scaleOffsetHeader = 21

// scaleOffset holds the parameters of the scale-offset filter.
type scaleOffset struct {
	// factor is the decimal digits that a float keeps, or the bits of an integer if the user has fixed them.
	factor, count, size         int
	isFloat, bigEndian, hasFill bool
	fill                        uint64
}

func parseScaleOffset(values []int) (s scaleOffset, err error) {
	const (
		methodAt = iota
		factorAt
		countAt
		classAt
		sizeAt
		_ // the sign, which wrapping makes needless
		orderAt
		hasFillAt
		fillAt
	)
	const decimalMethod, integerMethod = 0, 2
	if len(values) < fillAt+2 {
		return s, errors.New("it has too few parameters")
	}
	s = scaleOffset{
		factor: values[factorAt], count: values[countAt], size: values[sizeAt],
		isFloat: values[classAt] == 1, bigEndian: values[orderAt] == 1, hasFill: values[hasFillAt] == 1,
		fill: uint64(uint32(values[fillAt])) | uint64(uint32(values[fillAt+1]))<<32,
	}
	isWide := s.size == 4 || s.size == 8
	isFloat := s.isFloat && values[methodAt] == decimalMethod && isWide
	isInteger := values[classAt] == 0 && values[methodAt] == integerMethod && (isWide || s.size == 1 || s.size == 2)
	if !isFloat && !isInteger || s.count < 0 {
		return s, fmt.Errorf("HDF5 does not write the parameters %v", values[:fillAt])
	}
	return s, nil
}

// DecodeScaleOffset undoes the scale-offset filter, which stores each number's distance from the chunk's
// minimum in as few bits as the chunk needs. It returns the start of dst, or src if the filter has changed nothing.
func DecodeScaleOffset(dst, src []byte, values []int) ([]byte, error) {
	s, err := parseScaleOffset(values)
	switch {
	case err != nil:
		return nil, err
	case !s.isFloat && s.factor == 8*s.size:
		return src, nil
	case s.count > len(dst)/s.size:
		return nil, io.ErrShortBuffer
	case len(src) < scaleOffsetHeader:
		return nil, io.ErrUnexpectedEOF
	}
	width := uint(binary.LittleEndian.Uint32(src))
	if width > uint(8*s.size) {
		return nil, fmt.Errorf("an element of %d bytes is stored in %d bits", s.size, width)
	}
	var minimum [8]byte
	copy(minimum[:], src[5:][:min(src[4], 8)])
	stream, err := newPackedBits(src[scaleOffsetHeader:], s.count, uint64(width))
	if err != nil {
		return nil, err
	}
	dst = dst[:s.count*s.size]
	if width == uint(8*s.size) {
		copy(dst, stream.data) // the numbers as they were in the writer's memory
	} else {
		s.restore(dst, stream, width, binary.LittleEndian.Uint64(minimum[:]))
	}
	if s.bigEndian && s.size > 1 {
		kernel.Swap(dst, dst, s.size)
	}
	return dst, nil
}

// restore fills dst with little-endian numbers. Floats are computed in their own type, as HDF5 does.
func (s *scaleOffset) restore(dst []byte, stream *packedBits, width uint, minimum uint64) {
	fillCode := uint64(math.MaxUint64)
	if s.hasFill {
		fillCode = 1<<width - 1
	}
	scale := powerOfTen(s.factor, s.size)
	for ; len(dst) > 0; dst = dst[s.size:] {
		n := stream.take(width)
		switch {
		case n == fillCode:
			n = s.fill
		case !s.isFloat:
			n += minimum
		case s.size == 4:
			n = uint64(math.Float32bits(float32(int32(n))/float32(scale) + math.Float32frombits(uint32(minimum))))
		default:
			n = math.Float64bits(float64(int64(n))/scale + math.Float64frombits(minimum))
		}
		putWord(dst[:s.size], n, false)
	}
}

// powerOfTen returns what the pow of glibc does for floats of a size, which [math.Pow] may miss by some bits.
func powerOfTen(exponent, size int) float64 {
	nearest, _ := strconv.ParseFloat("1e"+strconv.Itoa(exponent), 8*size) // infinity if it is too large
	if size == 8 && (exponent == 23 || exponent == 210) {
		return math.Nextafter(nearest, math.Inf(1)) // these lie all but halfway, and it rounds them up
	}
	return nearest
}
