package codec

import (
	"math"
	"math/bits"

	"github.com/gozarr/zarr/internal/numeric/number"
)

// bitRound keeps the leading bits of each number. It rounds to the nearest,
// ties to even, but towards zero where that would leave the type's range.
type bitRound struct {
	number.Type
	keep int
}

func newBitRound(config Config, in Input) (any, error) {
	f, _, err := newBitRoundFilter(config, in, 1)
	if err != nil {
		return nil, err
	}
	return f.bind(in), nil
}

func newNumcodecsBitRound(config Config, in Input) (any, error) {
	f, r, err := newBitRoundFilter(config, in, 0)
	if err != nil {
		return nil, err
	}
	if in.DType != r.DType || !r.Float || r.DType.String() == "bfloat16" || f.decoded.bigEndian {
		f.note(in.wrongType("little-endian float16, float32 or float64"))
	}
	f.tuning(config, "keepbits", 0, 0, r.Mantissa)
	return f.bind(in), nil
}

func newBitRoundFilter(config Config, in Input, least int) (*filter, *bitRound, error) {
	t, _, ok := number.OfParts(in.DType)
	if !ok {
		return nil, nil, in.wrongType("numbers")
	}
	f := &filter{decoded: in.storedType(), encoded: in.storedType(), decode: copyElements}
	if t.Bits < 8 || t.Float && t.Size == 1 {
		f.note(in.wrongType("integers of 8 bits or more, or floats of 16 or more"))
	}
	f.note(config.require("keepbits"))
	r := &bitRound{t, f.tuning(config, "keepbits", least, least, math.MaxInt32)}
	f.encode = r.encode
	f.spareFill(in)
	return f, r, nil
}

func (r *bitRound) encode(dst, src []byte) error {
	var block [number.Block]int64
	for i := 0; i*r.Size < len(src); i += number.Block {
		values := r.Ints(&block, r.Part(src, i))
		if r.Float {
			r.roundFloats(values)
		} else {
			r.roundInts(values)
		}
		r.PutInts(r.Part(dst, i), values)
	}
	return nil
}

// dropBits clears the low n bits of a magnitude, for n above 0.
func dropBits(magnitude uint64, n int, largest uint64) uint64 {
	low := uint64(1)<<n - 1
	rounded := (magnitude + low>>1 + magnitude>>n&1) &^ low
	if down := magnitude &^ low; rounded > largest || rounded < down {
		return down
	}
	return rounded
}

func (r *bitRound) roundFloats(values []int64) {
	if r.keep >= r.Mantissa {
		return
	}
	sign := uint64(1) << (r.Bits - 1)
	infinity := sign - 1<<r.Mantissa
	for i, v := range values {
		if magnitude := uint64(v) &^ sign; magnitude < infinity {
			values[i] = int64(uint64(v)&sign | dropBits(magnitude, r.Mantissa-r.keep, infinity-1))
		}
	}
}

func (r *bitRound) roundInts(values []int64) {
	_, largest := r.Limits()
	for i, v := range values {
		sign := int64(1)
		if r.Signed && v < 0 {
			sign = -1
		}
		magnitude := uint64(v * sign)
		if n := bits.Len64(magnitude) - r.keep; n > 0 {
			values[i] = int64(dropBits(magnitude, n, largest)) * sign
		}
	}
}
