package imagecodecs

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// The directions of rounding, by their numbers in C on x86.
const (
	toNearest  = 0
	downward   = 0x400
	upward     = 0x800
	towardZero = 0xc00
)

const (
	float32Mantissa = 23
	float32Infinity = 0xff << float32Mantissa
	float32QuietNaN = float32Infinity | 1<<(float32Mantissa-1)
)

// narrowFloat is a format like IEEE 754's, in which a float32 is stored.
type narrowFloat struct {
	name           string
	size, mantissa int
	// rebias is by how much the bias of the exponent is less than float32's.
	rebias uint32
	// widenAll is given values of size bytes.
	widenAll  func(dst []uint32, src []byte, bigEndian bool)
	bigEndian bool
	rounding  int
}

func newBFloat16(o *adapter.Options) any {
	return narrowFloat{name: "bfloat16", size: 2, mantissa: 7, widenAll: widenBFloat16}.bind(o)
}

// newFloat24 is the format of TIFF Technical Note 3.
func newFloat24(o *adapter.Options) any {
	return narrowFloat{name: "float24", size: 3, mantissa: 16, rebias: 64, widenAll: widenFloat24}.bind(o)
}

func (f narrowFloat) bind(o *adapter.Options) any {
	_, count := numbersOf(o, "little-endian float32", func(t number.Type) bool { return t.DType == nd.Float32 && !isBigEndian(o) })
	order := text(o, "byteorder", "=")
	if !slices.Contains([]string{"<", "=", ">"}, order) {
		o.Fail(o.Unsupported("byteorder"))
	}
	f.bigEndian = order == ">"
	f.rounding = o.Enum("rounding", toNearest, map[string]int{"tonearest": toNearest, "downward": downward, "upward": upward, "towardzero": towardZero})
	if fill, ok := o.In.Fill.Value().(float32); ok && !f.holds(fill) {
		o.FailEncode(fmt.Errorf("%w fill value: %s cannot hold %v", codec.ErrUnsupported, f.name, fill))
	}
	return serializer{
		order:  number.Order{Size: 4},
		bound:  count * f.size,
		encode: func(dst, src []byte) ([]byte, error) { return f.appendAll(dst, number.As[uint32](src)) },
		decode: func(dst, src []byte) error {
			if err := checkLength(src, count*f.size); err != nil {
				return err
			}
			f.widenAll(number.As[uint32](dst), src, f.bigEndian)
			return nil
		},
	}.bind(o)
}

func (f *narrowFloat) holds(x float32) bool {
	stored, err := f.appendAll(nil, []uint32{math.Float32bits(x)})
	if err != nil {
		return false
	}
	back := make([]uint32, 1)
	f.widenAll(back, stored, f.bigEndian)
	return math.Float32frombits(back[0]) == x || math.IsNaN(float64(x))
}

func (f *narrowFloat) appendAll(dst []byte, values []uint32) ([]byte, error) {
	signBit := uint32(1) << (8*f.size - 1)
	infinity := signBit - 1<<f.mantissa
	drop, leastNormal := uint32(float32Mantissa-f.mantissa)%32, (f.rebias+1)<<float32Mantissa
	dst = slices.Grow(dst, f.size*len(values))
	for _, bits := range values {
		magnitude, sign := bits&math.MaxInt32, bits>>31
		narrow := infinity
		switch {
		case magnitude == 0:
			narrow = 0
		case magnitude >= leastNormal && magnitude < 0x5f<<24 && f.rounding == toNearest:
			// This is round for the common numbers, which are below 2^63 and so cannot overflow.
			narrow = (magnitude - f.rebias<<float32Mantissa + (1<<drop-1)/2 + magnitude>>drop&1) >> drop
		case magnitude > float32Infinity:
			narrow |= 1 << (f.mantissa - 1)
		case magnitude < float32Infinity:
			if narrow = f.round(magnitude, sign == 1); narrow >= infinity {
				return nil, fmt.Errorf("%w: %s cannot hold %v", nd.ErrType, f.name, math.Float32frombits(bits))
			}
		}
		narrow |= sign * signBit
		switch {
		case f.size == 2 && f.bigEndian:
			dst = append(dst, byte(narrow>>8), byte(narrow))
		case f.size == 2:
			dst = append(dst, byte(narrow), byte(narrow>>8))
		case f.bigEndian:
			dst = append(dst, byte(narrow>>16), byte(narrow>>8), byte(narrow))
		default:
			dst = append(dst, byte(narrow), byte(narrow>>8), byte(narrow>>16))
		}
	}
	return dst, nil
}

// round narrows the bits of a finite magnitude. A carry out of the mantissa raises the exponent, as it should.
func (f *narrowFloat) round(magnitude uint32, negative bool) uint32 {
	drop := uint32(float32Mantissa - f.mantissa)
	if exponent := magnitude >> float32Mantissa; exponent > f.rebias {
		magnitude -= f.rebias << float32Mantissa
	} else {
		// The result is subnormal, so the leading bit is stored.
		magnitude = magnitude&(1<<float32Mantissa-1) | min(exponent, 1)<<float32Mantissa
		drop = min(drop+f.rebias+1-max(exponent, 1), 30)
	}
	dropped := uint32(1)<<drop - 1
	switch {
	case f.rounding == toNearest:
		magnitude += dropped/2 + magnitude>>drop&1
	case f.rounding == upward && !negative, f.rounding == downward && negative:
		magnitude += dropped
	}
	return magnitude >> drop
}

func widenBFloat16(dst []uint32, src []byte, bigEndian bool) {
	if bigEndian {
		for i := range dst {
			dst[i] = uint32(binary.BigEndian.Uint16(src[2*i:])) << 16
		}
		return
	}
	for len(dst) >= 4 && len(src) >= 8 {
		four := binary.LittleEndian.Uint64(src)
		dst[0], dst[1], dst[2], dst[3] = uint32(four)<<16, uint32(four)&^0xffff, uint32(four>>32)<<16, uint32(four>>32)&^0xffff
		dst, src = dst[4:], src[8:]
	}
	for i := range dst {
		dst[i] = uint32(binary.LittleEndian.Uint16(src[2*i:])) << 16
	}
}

func widenFloat24(dst []uint32, src []byte, bigEndian bool) {
	const infinity = 0x7f << 16
	for i := range dst {
		b := src[3*i : 3*i+3]
		low, high := uint32(b[0]), uint32(b[2])
		if bigEndian {
			low, high = high, low
		}
		magnitude := high&0x7f<<16 | uint32(b[1])<<8 | low
		switch {
		case magnitude < 1<<16:
			magnitude = math.Float32bits(float32(magnitude) * 0x1p-78)
		case magnitude < infinity:
			magnitude = magnitude<<7 + 64<<float32Mantissa
		case magnitude == infinity:
			magnitude = float32Infinity
		default:
			magnitude = float32QuietNaN
		}
		dst[i] = high>>7<<31 | magnitude
	}
}
