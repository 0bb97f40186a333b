package downsample

import (
	"math"
	"math/bits"
	"slices"

	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// Skipping returns a halving by [Mean] that leaves out the elements which have one of some values, given
// by their bytes. A block of only those keeps its first, and no other block gets one of them for its mean.
// A NaN among the values has no effect: it spreads to the mean, which is then missing and not wrong.
func (h Halving) Skipping(t nd.DType, missing [][]byte) Halving {
	stored, isReal := number.Of(t)
	if !isReal {
		return h
	}
	s := skipper{Type: stored, mean: h.row}
	var block [number.Block]int64
	var keys [number.Block]int64
	for _, element := range missing {
		setKeys(&stored, keys[:], stored.Ints(&block, element), element)
		if !stored.Float || keys[0] != math.MaxInt64 {
			s.missing = append(s.missing, keys[0])
		}
	}
	if s.missing != nil {
		wide, _ := number.Of(nd.Float64)
		s.putFloats = number.NumPyCast(wide, stored, false).PutFloats
		h.row = s.row
	}
	return h
}

// skipper corrects the means of the blocks that lack some values.
type skipper struct {
	number.Type
	mean rowFunc
	// missing has keys, as setKeys gives them.
	missing   []int64
	putFloats func(dst []byte, values []float64) error
}

func (s *skipper) isMissing(key int64) bool { return slices.Contains(s.missing, key) }

func (s *skipper) row(dst []byte, rows [][]byte) error {
	var raw, keys [4][number.Block]int64
	var floats [4][number.Block]float64
	var isEmpty [pieceLen]bool
	pieces := make([][]byte, len(rows))
	return eachPiece(&s.Type, dst, func(piece []byte, start, end int) error {
		// The piece may overwrite the rows, so they are read first.
		for k, row := range rows {
			pieces[k] = row[start:end]
			setKeys(&s.Type, keys[k][:], s.Ints(&raw[k], pieces[k]), pieces[k])
			if s.Float {
				s.Floats(&floats[k], pieces[k])
			}
		}
		if err := s.mean(piece, pieces); err != nil {
			return err
		}
		for i := range len(piece) / s.Size {
			var sum partialSum
			for n := range 2 * len(rows) {
				if k, at := n/2, 2*i+n%2; !s.isMissing(keys[k][at]) {
					sum.add(keys[k][at], floats[k][at])
				}
			}
			isEmpty[i] = sum.count == 0
			switch element := piece[i*s.Size:][:s.Size]; {
			case sum.count == 2*len(rows):
			case isEmpty[i]:
				s.PutInts(element, raw[0][2*i:2*i+1])
			case !s.Float:
				s.PutInts(element, []int64{sum.meanOfInts(s.Signed)})
			default:
				if err := s.putFloats(element, []float64{sum.eighths / float64(sum.count) * 8}); err != nil {
					return err
				}
			}
		}
		s.avoidMissing(piece, isEmpty[:])
		return nil
	})
}

// avoidMissing gives each mean that happens to be a missing value the next value of its type.
func (s *skipper) avoidMissing(means []byte, isEmpty []bool) {
	var block, keys [number.Block]int64
	for range s.missing {
		raw := s.Ints(&block, means)
		setKeys(&s.Type, keys[:], raw, means)
		for i := range raw {
			if !isEmpty[i] && s.isMissing(keys[i]) {
				raw[i]++
			}
		}
		s.PutInts(means, raw)
	}
}

// partialSum adds up to eight integers or floats without overflow.
type partialSum struct {
	count int
	// high and low are the sum of the integers' distances from the least of 64 bits.
	high, low uint64
	eighths   float64
}

func (p *partialSum) add(key int64, float float64) {
	var carry uint64
	p.low, carry = bits.Add64(p.low, uint64(key^math.MinInt64), 0)
	p.high += carry
	p.eighths += float / 8
	p.count++
}

// meanOfInts rounds half to even.
func (p *partialSum) meanOfInts(signed bool) int64 {
	count := uint64(p.count)
	mean, rest := bits.Div64(p.high, p.low, count)
	if 2*rest+mean&1 > count {
		mean++
	}
	if signed {
		return int64(mean) ^ math.MinInt64
	}
	return int64(mean)
}
