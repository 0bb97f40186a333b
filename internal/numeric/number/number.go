// Package number does arithmetic on packed numbers whose type is known only at
// run time. It widens a block of them to int64 or float64, works on that, and
// narrows it again.
//
// Rounding the float64 result of +, -, * or / to a type of at most 24
// significant bits gives just what the operation gives in that type, so one
// loop serves every float.
//
// Packed numbers are little-endian and aligned; [Native] makes them so.
//
// The package imports only nd and the helpers below it.
package number

import (
	"fmt"
	"math"
	"strings"
	"unsafe"

	"github.com/gozarr/zarr/internal/numeric/minifloat"
	"github.com/gozarr/zarr/nd"
)

// Block is how many numbers are widened at a time.
const Block = 256

// Type is a real number type. Bool counts as an unsigned integer of one bit,
// and a time as an int64. A uint64 is widened to the int64 with the same bits.
type Type struct {
	DType         nd.DType
	Size, Bits    int
	Float, Signed bool

	// The rest describes a float.
	mini           minifloat.Format
	Mantissa       int // stored bits
	leastExponent  int // of the smallest positive value
	least, largest float64
	hasInf, hasNaN bool
}

// Of returns the type of a real number, and reports whether t is one.
func Of(t nd.DType) (Type, bool) {
	n := Type{DType: t, Size: t.Size(), Bits: t.Bits()}
	switch t.Kind() {
	case nd.KindBool, nd.KindUint:
	case nd.KindInt, nd.KindDatetime, nd.KindTimedelta:
		n.Signed = true
	case nd.KindFloat:
		n.describeFloat()
	default:
		return Type{}, false
	}
	return n, true
}

// OfParts returns the type of a real number and 1, or of the parts of a complex number and 2.
func OfParts(t nd.DType) (part Type, parts int, ok bool) {
	parts = 1
	if t.Kind() == nd.KindComplex {
		t, _ = t.Elem()
		parts = 2
	}
	part, ok = Of(t)
	return part, parts, ok
}

func (t *Type) describeFloat() {
	t.Float = true
	t.hasInf = true
	t.hasNaN = true
	switch t.Size {
	case 8:
		t.Mantissa = 52
		t.leastExponent = -1074
		t.largest = math.MaxFloat64
	case 4:
		t.Mantissa = 23
		t.leastExponent = -149
		t.largest = math.MaxFloat32
	default:
		t.mini, _ = minifloat.Named(t.DType.String())
		one, _ := t.mini.Encode(1)
		two, _ := t.mini.Encode(2)
		t.Mantissa = math.Ilogb(float64(two - one))
		t.leastExponent = math.Ilogb(t.mini.Decode(1))
		t.largest = t.mini.Max()
		_, t.hasInf = t.mini.Encode(math.Inf(1))
		_, t.hasNaN = t.mini.Encode(math.NaN())
		if first := t.mini.Decode(0); first > 0 {
			t.least, t.leastExponent = first, math.Ilogb(first)
			return
		}
	}
	t.least = -t.largest
}

// ParseDType reads NumPy's name for a type, such as "<f4", "u1" or "float32".
func ParseDType(name string) (t nd.DType, bigEndian bool, err error) {
	if name != "" && strings.ContainsRune("<>|=", rune(name[0])) {
		bigEndian, name = name[0] == '>', name[1:]
	}
	switch name {
	case "O", "object":
		return nd.String, false, nil
	case "?":
		return nd.Bool, false, nil
	}
	t, err = nd.ParseDType(name)
	return t, bigEndian && WordSize(t) > 1, err
}

// WordSize returns the size of the words of t that have a byte order, or 1.
func WordSize(t nd.DType) int {
	if t.Kind() == nd.KindFixedString {
		return 4
	}
	part, _, _ := OfParts(t)
	return max(part.Size, 1)
}

// Wrap returns the integer of type t that has the low bits of v.
func (t *Type) Wrap(v int64) int64 {
	spare := (64 - t.Bits) & 63
	if t.Signed {
		return v << spare >> spare
	}
	return int64(uint64(v) << spare >> spare)
}

// Limits returns the least and the largest value of an integer type.
func (t *Type) Limits() (least int64, largest uint64) {
	if t.Signed {
		return -1 << (t.Bits - 1), 1<<(t.Bits-1) - 1
	}
	return 0, math.MaxUint64 >> (64 - t.Bits)
}

// Int returns a widened integer as a value to print.
func (t *Type) Int(v int64) any {
	if t.Signed {
		return v
	}
	return uint64(v)
}

// Unfit returns the error for a value that t cannot hold.
func (t *Type) Unfit(value any) error {
	return fmt.Errorf("%w: %v does not fit %v", nd.ErrType, value, t.DType)
}

type scalar interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// As returns the aligned bytes b as numbers.
func As[T scalar](b []byte) []T {
	var zero T
	// The result lies within b, and T holds no pointers.
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}

func convert[D, S scalar](dst []D, src []S) {
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] = D(v)
	}
}

func widenInts[D int64 | float64](t *Type, dst []D, src []byte) {
	switch size := t.Size; {
	case t.Bits < 8:
		for i, v := range src {
			dst[i] = D(t.Wrap(int64(v)))
		}
	case size == 1 && t.Signed:
		convert(dst, As[int8](src))
	case size == 1:
		convert(dst, src)
	case size == 2 && t.Signed:
		convert(dst, As[int16](src))
	case size == 2:
		convert(dst, As[uint16](src))
	case size == 4 && t.Signed:
		convert(dst, As[int32](src))
	case size == 4:
		convert(dst, As[uint32](src))
	case t.Signed:
		convert(dst, As[int64](src))
	default:
		convert(dst, As[uint64](src))
	}
}

// Part returns the block of b that starts with number i.
func (t *Type) Part(b []byte, i int) []byte {
	b = b[i*t.Size:]
	return b[:min(len(b), Block*t.Size)]
}

// Ints widens the integers of src, or the bits of its floats, into the start of block.
// It is not inlined, since block would then escape to the heap in other packages.
//
//go:noinline
func (t *Type) Ints(block *[Block]int64, src []byte) []int64 {
	values := block[:len(src)/t.Size]
	widenInts(t, values, src)
	return values
}

// PutInts stores the low bits of each value.
func (t *Type) PutInts(dst []byte, values []int64) {
	switch t.Size {
	case 1:
		mask := byte(1<<t.Bits - 1)
		for i, v := range values {
			dst[i] = byte(v) & mask
		}
	case 2:
		convert(As[int16](dst), values)
	case 4:
		convert(As[int32](dst), values)
	default:
		copy(As[int64](dst), values)
	}
}

// Floats widens the numbers of src into the start of block. Integers beyond 2^53 are rounded.
func (t *Type) Floats(block *[Block]float64, src []byte) []float64 {
	values := block[:len(src)/t.Size]
	switch {
	case !t.Float:
		widenInts(t, values, src)
	case t.Size == 8:
		copy(values, As[float64](src))
	case t.Size == 4:
		convert(values, As[float32](src))
	case t.Size == 2:
		for i, v := range As[uint16](src) {
			values[i] = t.mini.Decode(v)
		}
	default:
		for i, v := range src {
			values[i] = t.mini.Decode(uint16(v) & (1<<t.Bits - 1))
		}
	}
	return values
}

// putFloats stores values that the float type t holds exactly.
func (t *Type) putFloats(dst []byte, values []float64) {
	switch t.Size {
	case 8:
		copy(As[float64](dst), values)
	case 4:
		convert(As[float32](dst), values)
	case 2:
		words := As[uint16](dst)
		for i, x := range values {
			words[i], _ = t.mini.Encode(x)
		}
	default:
		for i, x := range values {
			bits, _ := t.mini.Encode(x)
			dst[i] = byte(bits)
		}
	}
}

// Nearest rounds x as arithmetic in the float type t does. What is too large
// becomes infinite, even if t has no infinity.
func (t *Type) Nearest(x float64) float64 {
	switch t.Size {
	case 8:
		return x
	case 4:
		return float64(float32(x))
	}
	return t.nearestSmall(x)
}

func (t *Type) nearestSmall(x float64) float64 {
	x = t.round(x, NearestEven)
	if math.Abs(x) > t.largest {
		return math.Copysign(math.Inf(1), x)
	}
	return x
}

// round cuts x to the precision of the float type t, as if its exponent had no upper limit.
func (t *Type) round(x float64, mode Rounding) float64 {
	if x == 0 || !Finite(x) {
		return x
	}
	step := max(math.Ilogb(x)-t.Mantissa, t.leastExponent)
	rounded := math.Ldexp(mode.toInteger(math.Ldexp(x, -step)), step)
	// A carry out of the largest float64 must not pass for a true infinity.
	return max(min(rounded, math.MaxFloat64), -math.MaxFloat64)
}

// Finite reports whether x is neither infinite nor NaN.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
