package downsample

import (
	"math"

	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

var meanKernels = map[nd.DType]func(dst []byte, rows [4][]byte){
	nd.Uint8: kernel.MeanUint8, nd.Int8: kernel.MeanInt8, nd.Uint16: kernel.MeanUint16, nd.Int16: kernel.MeanInt16, nd.Float32: kernel.MeanFloat32,
}

// meanOf takes the means of elements that consist of parts numbers of type t.
func meanOf(t number.Type, parts int) rowFunc {
	switch mean := meanKernels[t.DType]; {
	case mean != nil && parts == 1:
		return func(dst []byte, rows [][]byte) error {
			mean(dst, [4][]byte{rows[0], rows[1], rows[len(rows)-2], rows[len(rows)-1]})
			return nil
		}
	case t.Float:
		return floatMean(t, parts)
	}
	return intMean(t)
}

// pieceLen is how many numbers of dst are made from one widened block of each row.
const pieceLen = number.Block / 2

// eachPiece calls do for each piece of dst. start and end are where that lies in each row.
func eachPiece(t *number.Type, dst []byte, do func(piece []byte, start, end int) error) error {
	for at := 0; at < len(dst); at += pieceLen * t.Size {
		end := min(at+pieceLen*t.Size, len(dst))
		if err := do(dst[at:end], 2*at, 2*end); err != nil {
			return err
		}
	}
	return nil
}

// intMean sums the quotients and the remainders of the numbers apart, so that nothing overflows.
func intMean(t number.Type) rowFunc {
	return func(dst []byte, rows [][]byte) error {
		shift := uint(len(rows)/2+1) & 3 // a block has 1<<shift numbers
		low, high := int64(1)<<shift-1, int64(-1)
		if !t.Signed {
			high = int64(uint64(math.MaxUint64) >> shift)
		}
		var block [number.Block]int64
		return eachPiece(&t, dst, func(piece []byte, start, end int) error {
			var quotients, remainders [pieceLen]int64
			means := quotients[:len(piece)/t.Size]
			for _, row := range rows {
				values := t.Ints(&block, row[start:end])
				for i := range means {
					a, b := values[2*i], values[2*i+1]
					means[i] += a>>shift&high + b>>shift&high
					remainders[i] += a&low + b&low
				}
			}
			for i := range means {
				floor := means[i] + remainders[i]>>shift
				means[i] = floor + (remainders[i]&low+low/2+floor&1)>>shift
			}
			t.PutInts(piece, means)
			return nil
		})
	}
}

// floatMean adds in float64, in the order of the kernel for float32.
func floatMean(t number.Type, parts int) rowFunc {
	wide, _ := number.Of(nd.Float64)
	narrow := number.NumPyCast(wide, t, false)
	nan := math.Float64frombits(0x7ff8 << 48)
	return func(dst []byte, rows [][]byte) error {
		var blocks [4][number.Block]float64
		var room [pieceLen]float64
		a, b, c, d := &blocks[0], &blocks[1], &blocks[len(rows)-2], &blocks[len(rows)-1]
		return eachPiece(&t, dst, func(piece []byte, start, end int) error {
			for k, row := range rows {
				t.Floats(&blocks[k], row[start:end])
			}
			means := room[:len(piece)/t.Size]
			for i := range means {
				l := 2*i - i&(parts-1)
				r := l + parts
				mean := (((a[l] + b[l]) + (c[l] + d[l])) + ((a[r] + b[r]) + (c[r] + d[r]))) / 8
				if !number.Finite(mean) {
					// The sum may have overflowed. Dividing first is no rule, since it loses the least values.
					mean = ((a[l]/8 + b[l]/8) + (c[l]/8 + d[l]/8)) + ((a[r]/8 + b[r]/8) + (c[r]/8 + d[r]/8))
				}
				if math.IsNaN(mean) {
					mean = nan
				}
				means[i] = mean
			}
			return narrow.PutFloats(piece, means)
		})
	}
}

func nearestOf(size int) rowFunc {
	return func(dst []byte, rows [][]byte) error {
		switch size {
		case 1:
			everyOther(dst, rows[0], 1)
		case 2:
			everyOther(number.As[uint16](dst), number.As[uint16](rows[0]), 1)
		case 4:
			everyOther(number.As[uint32](dst), number.As[uint32](rows[0]), 1)
		default:
			everyOther(number.As[uint64](dst), number.As[uint64](rows[0]), size/8)
		}
		return nil
	}
}

// everyOther keeps the first of each two elements, which have one or two words.
func everyOther[T any](dst, src []T, words int) {
	for i := range dst {
		dst[i] = src[2*i-i&(words-1)]
	}
}

func modeOf(t number.Type) rowFunc {
	return func(dst []byte, rows [][]byte) error {
		var bits, keys [4][number.Block]int64
		var room [pieceLen]int64
		return eachPiece(&t, dst, func(piece []byte, start, end int) error {
			for k, row := range rows {
				setKeys(&t, keys[k][:], t.Ints(&bits[k], row[start:end]), row[start:end])
			}
			modes := room[:len(piece)/t.Size]
			for i := range modes {
				var block [8]int64
				for k := range rows {
					block[2*k] = keys[k][2*i]
					block[2*k+1] = keys[k][2*i+1]
				}
				winner := commonest(block[:2*len(rows)])
				modes[i] = bits[winner/2][2*i+winner%2]
			}
			t.PutInts(piece, modes)
			return nil
		})
	}
}

// setKeys gives some numbers keys that sort as they do. The zeros are equal, and so are the NaNs, which come last.
func setKeys(t *number.Type, keys, bits []int64, packed []byte) {
	if !t.Float {
		var flip int64
		if !t.Signed {
			flip = math.MinInt64
		}
		for i, v := range bits {
			keys[i] = v ^ flip
		}
		return
	}
	var block [number.Block]float64
	for i, x := range t.Floats(&block, packed) {
		keys[i] = int64(math.Float64bits(math.Abs(x)))
		if x < 0 {
			keys[i] = -keys[i]
		} else if math.IsNaN(x) {
			keys[i] = math.MaxInt64
		}
	}
}

// commonest returns the first place of the least of the commonest keys.
func commonest(keys []int64) (winner int) {
	most := 0
	// A key that first comes later cannot be met as often.
	for i := 0; len(keys)-i >= most; i++ {
		count := 0
		for _, other := range keys[i:] {
			if other == keys[i] {
				count++
			}
		}
		if count > most || count == most && keys[i] < keys[winner] {
			winner, most = i, count
		}
	}
	return winner
}
