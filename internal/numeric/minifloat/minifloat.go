// Package minifloat converts the floating-point formats of 16 bits and fewer.
//
// It imports nothing of the project.
package minifloat

import "math"

// specials says which bit patterns of a format are not finite numbers.
type specials uint8

const (
	ieee         specials = iota // the top exponent holds the infinities and NaNs
	topIsNaN                     // all ones is NaN; there is no infinity
	negZeroIsNaN                 // the sign bit alone is NaN; there is no infinity or -0
	finite
	exponentOnly // no sign and no zero; all ones is NaN
)

// Format is a layout of sign, exponent and mantissa.
type Format struct {
	exponent, mantissa, bias int
	specials                 specials
}

// Named returns the format of a Zarr data type.
func Named(name string) (Format, bool) {
	switch name {
	case "float16":
		return Format{5, 10, 15, ieee}, true
	case "bfloat16":
		return Format{8, 7, 127, ieee}, true
	case "float8_e3m4":
		return Format{3, 4, 3, ieee}, true
	case "float8_e4m3":
		return Format{4, 3, 7, ieee}, true
	case "float8_e5m2":
		return Format{5, 2, 15, ieee}, true
	case "float8_e4m3fn":
		return Format{4, 3, 7, topIsNaN}, true
	case "float8_e4m3fnuz":
		return Format{4, 3, 8, negZeroIsNaN}, true
	case "float8_e4m3b11fnuz":
		return Format{4, 3, 11, negZeroIsNaN}, true
	case "float8_e5m2fnuz":
		return Format{5, 2, 16, negZeroIsNaN}, true
	case "float8_e8m0fnu":
		return Format{8, 0, 127, exponentOnly}, true
	case "float6_e2m3fn":
		return Format{2, 3, 1, finite}, true
	case "float6_e3m2fn":
		return Format{3, 2, 3, finite}, true
	case "float4_e2m1fn":
		return Format{2, 1, 1, finite}, true
	}
	return Format{}, false
}

// Bits is the width of the format.
func (f Format) Bits() int {
	if f.specials == exponentOnly {
		return f.exponent
	}
	return 1 + f.exponent + f.mantissa
}

func (f Format) signBit() uint16  { return 1 << (f.exponent + f.mantissa) }
func (f Format) infinity() uint16 { return (1<<f.exponent - 1) << f.mantissa }

// largest returns the bits of the largest finite value.
func (f Format) largest() uint16 {
	switch f.specials {
	case ieee:
		return f.infinity() - 1
	case topIsNaN, exponentOnly:
		return f.signBit() - 2
	}
	return f.signBit() - 1
}

// Max returns the largest finite value.
func (f Format) Max() float64 { return f.Decode(f.largest()) }

// Decode returns the exact value of a bit pattern.
func (f Format) Decode(bits uint16) float64 {
	magnitude, negative := bits&(f.signBit()-1), bits&f.signBit() != 0
	exponent, mantissa := int(magnitude>>f.mantissa), int(magnitude&(1<<f.mantissa-1))
	var value float64
	switch {
	case f.specials == ieee && magnitude == f.infinity():
		value = math.Inf(1)
	case magnitude > f.largest(), f.specials == negZeroIsNaN && bits == f.signBit():
		return math.NaN()
	case f.specials == exponentOnly:
		return math.Ldexp(1, exponent-f.bias)
	case exponent == 0:
		value = math.Ldexp(float64(mantissa), 1-f.bias-f.mantissa)
	default:
		value = math.Ldexp(float64(mantissa|1<<f.mantissa), exponent-f.bias-f.mantissa)
	}
	if negative {
		return -value
	}
	return value
}

// Encode returns the nearest value, ties to even. It reports false for a
// number beyond the finite range, and for a NaN or infinity that the format lacks.
func (f Format) Encode(x float64) (uint16, bool) {
	var sign uint16
	if math.Signbit(x) {
		sign, x = f.signBit(), -x
	}
	switch {
	case math.IsNaN(x):
		return f.nan()
	case math.IsInf(x, 0):
		return sign | f.infinity(), f.specials == ieee
	case f.specials == exponentOnly:
		exponent := math.Ilogb(x / 0.75)
		code := max(exponent+f.bias, 0)
		return uint16(code), sign == 0 && x > 0 && code <= int(f.largest())
	}
	exponent := max(math.Ilogb(x), 1-f.bias)
	steps := int(math.RoundToEven(math.Ldexp(x, f.mantissa-exponent)))
	code := (exponent+f.bias-1)<<f.mantissa + steps
	if code == 0 && f.specials == negZeroIsNaN {
		sign = 0
	}
	return sign | uint16(code), code <= int(f.largest())
}

func (f Format) nan() (uint16, bool) {
	switch f.specials {
	case ieee:
		return f.infinity() | 1<<(f.mantissa-1), true
	case negZeroIsNaN:
		return f.signBit(), true
	}
	return f.signBit() - 1, f.specials != finite
}
