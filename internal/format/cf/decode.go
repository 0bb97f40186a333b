package cf

import (
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// Decoder turns stored numbers into what they stand for. It is safe for concurrent use.
type Decoder struct {
	stored number.Type
	// decode fills out, which has room for at most a block of values, from their stored bytes.
	decode func(out []float64, data []byte)
}

// NewDecoder fails with [nd.ErrType] unless the encoding is that of real numbers, booleans or times.
//
// Numbers outside the valid range are missing, unless that range is empty. See [Encoding.WithoutRange].
func NewDecoder(e Encoding) (*Decoder, error) {
	stored, ok := number.Of(e.meant)
	if !ok {
		return nil, fmt.Errorf("%w: %v is not a type of real numbers", nd.ErrType, e.dtype)
	}
	d := &Decoder{stored: stored}
	switch size := stored.Size; {
	case stored.Float && size == 8:
		d.decode = decodeAs[float64](e)
	case stored.Float && size == 4:
		d.decode = decodeAs[float32](e)
	case stored.Float || stored.Bits < 8:
		d.decode = decodeWidened(e, &d.stored)
	case size == 1 && stored.Signed:
		d.decode = decodeAs[int8](e)
	case size == 1:
		d.decode = decodeAs[uint8](e)
	case size == 2 && stored.Signed:
		d.decode = decodeAs[int16](e)
	case size == 2:
		d.decode = decodeAs[uint16](e)
	case size == 4 && stored.Signed:
		d.decode = decodeAs[int32](e)
	case size == 4:
		d.decode = decodeAs[uint32](e)
	case stored.Signed:
		d.decode = decodeAs[int64](e)
	default:
		d.decode = decodeAs[uint64](e)
	}
	return d, nil
}

// Append appends the values of the stored elements in data, with NaN for those that are missing.
func (d *Decoder) Append(values []float64, data []byte) []float64 {
	size := d.stored.Size
	values = slices.Grow(values, len(data)/size)
	for part := range slices.Chunk(data, number.Block*size) {
		start := len(values)
		values = values[:start+len(part)/size]
		d.decode(values[start:], part)
	}
	return values
}

type native interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// unpacker decodes numbers of a type that Go has. It compares in that type, since a float64 cannot tell large integers apart.
type unpacker[T native] struct {
	missing       []T
	valid         validRange
	packed        bool
	inFloat32     bool
	scale, offset float64
}

func newUnpacker[T native](e Encoding, read func(bits []byte) T) *unpacker[T] {
	u := &unpacker[T]{valid: e.valid, packed: e.packed(), inFloat32: e.inFloat32, scale: e.scale, offset: e.offset}
	if u.valid.least > u.valid.greatest {
		u.valid = anyNumber
	}
	for _, bits := range e.StoredMissing() {
		if missing := read(bits); !math.IsNaN(float64(missing)) {
			u.missing = append(u.missing, missing)
		}
	}
	return u
}

func decodeAs[T native](e Encoding) func(out []float64, data []byte) {
	u := newUnpacker(e, func(bits []byte) T {
		aligned := make([]byte, 8)
		copy(aligned, bits)
		return number.As[T](aligned)[0]
	})
	return func(out []float64, data []byte) { u.unpack(out, number.As[T](data)) }
}

// decodeWidened is for the small types that Go lacks.
func decodeWidened(e Encoding, stored *number.Type) func(out []float64, data []byte) {
	u := newUnpacker(e, func(bits []byte) float64 { return stored.Floats(new([number.Block]float64), bits)[0] })
	return func(out []float64, data []byte) {
		var block [number.Block]float64
		u.unpack(out, stored.Floats(&block, data))
	}
}

const nanBits = 0x7ff8 << 48

// unpack makes a pass for each rule that applies. It masks by choosing among
// bits, which compiles to no branch, since gaps may lie anywhere.
func (u *unpacker[T]) unpack(out []float64, in []T) {
	out = out[:len(in)]
	switch {
	case u.inFloat32:
		scale, offset := float32(u.scale), float32(u.offset)
		for i, x := range in {
			out[i] = float64(float32(float32(x)*scale) + offset)
		}
	case u.packed:
		scale, offset := u.scale, u.offset
		for i, x := range in {
			out[i] = float64(float64(x)*scale) + offset // rounded twice on every processor, as in NumPy
		}
	default:
		for i, x := range in {
			out[i] = float64(x)
		}
	}
	for _, missing := range u.missing {
		for i, x := range in {
			bits := math.Float64bits(out[i])
			if x == missing {
				bits = nanBits
			}
			out[i] = math.Float64frombits(bits)
		}
	}
	if valid := u.valid; valid != anyNumber {
		for i, x := range in {
			bits := math.Float64bits(out[i])
			if float64(x) < valid.least {
				bits = nanBits
			}
			if float64(x) > valid.greatest {
				bits = nanBits
			}
			out[i] = math.Float64frombits(bits)
		}
	}
}

// ForFloat32 returns the encoding for a [Decoder] whose values will be made float32. If the factors
// are float32 too, it unpacks in that type, as CF says and as readers of NetCDF do.
func (e Encoding) ForFloat32() Encoding {
	isFloat32 := func(x float64) bool { return float64(float32(x)) == x }
	isNarrow := e.dtype.Size() <= 2 || e.dtype == nd.Float32
	e.inFloat32 = e.packed() && isNarrow && isFloat32(e.scale) && isFloat32(e.offset)
	return e
}

// AsLabels returns the encoding as it applies to a coordinate or its bounds. They have
// no valid range, and may pass through a fill value of zero that is only a writer's default.
func (e Encoding) AsLabels() Encoding {
	if e.zeroInDoubt {
		e.missing = e.missing[1:]
		e.zeroInDoubt = false
	}
	return e.WithoutRange()
}

// Unmasked returns the encoding without the missing values and the valid range that were declared for it.
// That suits a coordinate, which has no gaps although it may pass through the fill value.
func (e Encoding) Unmasked() Encoding {
	e = e.AsLabels()
	e.missing = nil
	return e
}
