package hdf5store

import (
	"encoding/binary"
	"math/bits"

	"github.com/gozarr/zarr/internal/format/hdf5"
	"github.com/gozarr/zarr/nd"
)

// standardFloat is a float of Zarr, with the bits of its exponent and mantissa.
type standardFloat struct {
	dtype              nd.DType
	exponent, mantissa int
}

var standardFloats = []standardFloat{{nd.Float16, 5, 10}, {nd.BFloat16, 8, 7}, {nd.Float32, 8, 23}, {nd.Float64, 11, 52}}

func (s standardFloat) fields() hdf5.FloatFields {
	return hdf5.FloatFields{
		SignAt: s.exponent + s.mantissa, ExponentAt: s.mantissa, Exponent: s.exponent, Bias: 1<<(s.exponent-1) - 1, Mantissa: s.mantissa,
	}
}

// floatType returns a float's own type, or like h5py the smallest of IEEE's that is no smaller and has all its values.
func floatType(t *hdf5.Datatype) (elementType, error) {
	f := t.Fields
	for _, s := range standardFloats {
		if s.dtype.Size() == t.Size && s.fields() == f {
			return wordType(s.dtype, t.BigEndian), nil
		}
	}
	isValid := f.Exponent > 0 && f.Exponent < 16 && max(f.SignAt+1, f.ExponentAt+f.Exponent, f.MantissaAt+f.Mantissa) <= 8*t.Size
	for _, s := range standardFloats {
		bias := s.fields().Bias
		if isValid && s.dtype != nd.BFloat16 && t.Size <= s.dtype.Size() &&
			f.Mantissa <= s.mantissa && f.Bias >= 0 && f.Bias <= bias && 1<<f.Exponent-2-f.Bias <= bias {
			return widenedFloat(t, s), nil
		}
	}
	return elementType{}, unsupported("Zarr has no float of %d bits that is laid out as this one is", t.Precision)
}

func widenedFloat(t *hdf5.Datatype, to standardFloat) elementType {
	from, target := t.Fields, to.fields()
	return elementType{dtype: to.dtype, reshaped: true, convert: func(dst, src []byte) {
		var word [8]byte
		copy(word[:], src)
		stored := binary.LittleEndian.Uint64(word[:])
		if t.BigEndian {
			stored = bits.ReverseBytes64(stored) >> (64 - 8*len(src))
		}
		sign := stored >> from.SignAt & 1
		binary.LittleEndian.PutUint64(word[:], sign<<target.SignAt|widenMagnitude(stored, from, target))
		copy(dst, word[:])
	}}
}

// widenMagnitude moves the exponent and the mantissa of a float to a layout that holds them exactly.
func widenMagnitude(stored uint64, from, to hdf5.FloatFields) uint64 {
	ones := func(n int) uint64 { return 1<<n - 1 }
	exponent, mantissa := stored>>from.ExponentAt&ones(from.Exponent), stored>>from.MantissaAt&ones(from.Mantissa)
	switch {
	case exponent == ones(from.Exponent) && mantissa == 0:
		return ones(to.Exponent) << to.Mantissa
	case exponent == ones(from.Exponent):
		return ones(to.Exponent + to.Mantissa) // the NaN that HDF5 gives
	case exponent > 0:
		mantissa |= 1 << from.Mantissa
	case mantissa == 0:
		return 0
	}
	// A subnormal number moves up as far as the new exponent allows. Its first bit, if it gets there, adds one to that.
	below := max(int(exponent), 1) - from.Bias + to.Bias - 1
	up := min(from.Mantissa+1-bits.Len64(mantissa), below)
	return uint64(below-up)<<to.Mantissa + mantissa<<(up+to.Mantissa-from.Mantissa)
}
