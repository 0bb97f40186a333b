package cf

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/cmplx"

	"github.com/gozarr/zarr/nd"
)

// scalar is a real number type. Its values are passed as their bits, in the low end of a uint64.
type scalar struct {
	size          int
	float, signed bool
}

func scalarOf(t nd.DType) (scalar, bool) {
	s := scalar{size: t.Size(), float: t.Kind() == nd.KindFloat, signed: t.Kind() != nd.KindUint && t.Kind() != nd.KindBool}
	switch t.Kind() {
	case nd.KindFloat:
		return s, t == nd.Float32 || t == nd.Float64
	case nd.KindBool:
		return s, true
	case nd.KindInt, nd.KindUint, nd.KindDatetime, nd.KindTimedelta:
		return s, t.Bits() == 8*t.Size()
	}
	return s, false
}

func (s scalar) load(b []byte) uint64 {
	var word [8]byte
	copy(word[:], b[:s.size])
	return binary.LittleEndian.Uint64(word[:])
}

func (s scalar) store(b []byte, bits uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], bits)
	copy(b[:s.size], word[:])
}

func (s scalar) spare() int { return 64 - 8*s.size }

// widen returns an integer, and whether it is negative. One that is not is a uint64 in disguise.
func (s scalar) widen(bits uint64) (n int64, negative bool) {
	if !s.signed {
		return int64(bits), false
	}
	n = int64(bits) << s.spare() >> s.spare()
	return n, n < 0
}

// narrow is the inverse of widen, and reports whether the type holds the number.
func (s scalar) narrow(n int64, negative bool) (uint64, bool) {
	bits := uint64(n) << s.spare() >> s.spare()
	back, backNegative := s.widen(bits)
	return bits, back == n && backNegative == negative
}

// toFloat returns the nearest float64.
func (s scalar) toFloat(bits uint64) float64 {
	switch n, _ := s.widen(bits); {
	case s.float && s.size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	case s.float:
		return math.Float64frombits(bits)
	case s.signed:
		return float64(n)
	}
	return float64(bits)
}

// fromFloat returns the nearest value, and reports whether x is in the type's range.
func (s scalar) fromFloat(x float64) (uint64, bool) {
	switch rounded := math.RoundToEven(x); {
	case s.float && s.size == 4:
		return uint64(math.Float32bits(float32(x))), math.IsInf(float64(float32(x)), 0) == math.IsInf(x, 0)
	case s.float:
		return math.Float64bits(x), true
	case rounded >= 0 && rounded < 1<<64:
		return s.narrow(int64(uint64(rounded)), false)
	case rounded < 0 && rounded >= -1<<63:
		return s.narrow(int64(rounded), true)
	}
	return 0, false
}

// toRat returns the exact value, or nil if it is not finite.
func (s scalar) toRat(bits uint64) *big.Rat {
	switch n, _ := s.widen(bits); {
	case s.float:
		return new(big.Rat).SetFloat64(s.toFloat(bits))
	case s.signed:
		return new(big.Rat).SetInt64(n)
	}
	return new(big.Rat).SetUint64(bits)
}

// fromRat reports whether the type holds r exactly.
func (s scalar) fromRat(r *big.Rat) (uint64, bool) {
	switch n := r.Num(); {
	case s.float:
		x, exact := r.Float64()
		bits, _ := s.fromFloat(x)
		return bits, exact && s.toFloat(bits) == x
	case r.IsInt() && n.IsUint64():
		return s.narrow(int64(n.Uint64()), false)
	case r.IsInt() && n.IsInt64():
		return s.narrow(n.Int64(), true)
	}
	return 0, false
}

func (s scalar) isNaN(bits uint64) bool { return s.float && math.IsNaN(s.toFloat(bits)) }

// hasPayload reports whether a number is a NaN that arithmetic does not
// produce. VCF Zarr and R give such a one a meaning of its own.
func (s scalar) hasPayload(bits uint64) bool {
	quiet := uint64(1) << 51
	if s.size == 4 {
		quiet = 1 << 22
	}
	ones := 2*quiet - 1
	return s.isNaN(bits) && bits&ones != quiet && bits&ones != ones
}

// next returns the float that follows x in the direction of another.
func (s scalar) next(x, toward float64) float64 {
	if s.size == 4 {
		return float64(math.Nextafter32(float32(x), float32(toward)))
	}
	return math.Nextafter(x, toward)
}

// IsNaN reports whether a float, or a part of a complex number, is a NaN.
func IsNaN(value nd.Fill) bool {
	switch x := value.Value().(type) {
	case float32:
		return math.IsNaN(float64(x))
	case float64:
		return math.IsNaN(x)
	case complex64:
		return cmplx.IsNaN(complex128(x))
	case complex128:
		return cmplx.IsNaN(x)
	}
	return false
}
