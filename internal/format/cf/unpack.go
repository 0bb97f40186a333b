package cf

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// NeverRefuses reports whether every value is known to convert.
func (c *Converter) NeverRefuses() bool { return c.unpack != nil }

// findUnpacking returns the shortcut to plain floats in which only NaN is missing, or nil if a value might not fit them.
func (c *Converter) findUnpacking() func(out, in []byte) {
	from, to := &c.from, &c.to
	switch {
	case c.number == nil, c.reflags, c.checksRange, from.boolean, from.zeroInDoubt:
	case !to.float, to.packed(), to.boolean, !from.sameUnits(to.Encoding), strings.Contains(from.units, " since "):
	case slices.ContainsFunc(to.missingBits, func(bits uint64) bool { return !to.isNaN(bits) }):
	case from.scalar == to.scalar && !from.packed():
		return c.maskFloats
	case !from.float && (from.FitsFloat32() || from.size <= 4 && to.size == 8):
		decoder, _ := NewDecoder(from.Encoding) // the type is that of numbers
		return func(out, in []byte) { c.unpackIntegers(decoder, out, in) }
	}
	return nil
}

// maskFloats keeps the bits of all but the declared missing values.
func (c *Converter) maskFloats(out, in []byte) {
	copy(out, in)
	nan := c.to.missingBits[0]
	for _, bits := range c.from.missingBits {
		switch missing := c.from.toFloat(bits); {
		case math.IsNaN(missing):
			// A declared payload has no meaning of its own, but any NaN is missing in the target too.
		case c.to.size == 4:
			for rest := out; len(rest) >= 4; rest = rest[4:] {
				if math.Float32frombits(binary.LittleEndian.Uint32(rest)) == float32(missing) {
					binary.LittleEndian.PutUint32(rest, uint32(nan))
				}
			}
		default:
			for rest := out; len(rest) >= 8; rest = rest[8:] {
				if math.Float64frombits(binary.LittleEndian.Uint64(rest)) == missing {
					binary.LittleEndian.PutUint64(rest, nan)
				}
			}
		}
	}
}

func (c *Converter) unpackIntegers(decoder *Decoder, out, in []byte) {
	nan := c.to.missingBits[0]
	values := make([]float64, 0, number.Block)
	for part := range slices.Chunk(in, number.Block*c.from.size) {
		for _, x := range decoder.Append(values, part) {
			switch {
			case math.IsNaN(x):
				c.to.store(out, nan)
			case c.to.size == 4:
				binary.LittleEndian.PutUint32(out, math.Float32bits(float32(x)))
			default:
				binary.LittleEndian.PutUint64(out, math.Float64bits(x))
			}
			out = out[c.to.size:]
		}
	}
}

// FitsFloat32 reports whether a float32 holds every unpacked value exactly.
func (e Encoding) FitsFloat32() bool {
	return !e.packed() && (e.dtype == nd.Float32 || e.dtype.Size() <= 2)
}
