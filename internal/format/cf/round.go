package cf

import (
	"math"
	"math/big"
	"sync/atomic"
)

// rounding is the state of a [Converter] that may round.
type rounding struct {
	// largest has the bits of the largest error so far. Those of floats that are not negative are ordered as the floats are.
	largest atomic.Uint64
}

// AllowRounding lets the converter store the nearest value where the target has no exact one. It must be called before Convert.
//
// A value beyond the target's range is still refused, and so is one that would become missing or invalid.
// Dates, flags, booleans and durations in other units stay exact.
func (c *Converter) AllowRounding() {
	isCode := func(s *side) bool { return s.boolean || s.flags.spelling != "" }
	if c.number != nil && c.from.sameUnits(c.to.Encoding) && !c.from.IsDate() && !isCode(&c.from) && !isCode(&c.to) {
		c.rounding = new(rounding)
	}
}

// OnlyNarrowsFloats reports whether the conversion is between plain floats, so that rounding keeps about seven digits of any value.
func (c *Converter) OnlyNarrowsFloats() bool {
	return c.from.float && c.to.float && !c.from.packed() && !c.to.packed()
}

// LargestError returns how far rounding has moved a value at most, in the units of the unpacked values.
func (c *Converter) LargestError() float64 {
	if c.rounding == nil {
		return 0
	}
	return math.Float64frombits(c.rounding.largest.Load())
}

// round returns the nearest stored number, and reports whether that is in the range of the target's type.
func (c *Converter) round(bits uint64) (uint64, bool) {
	stored := c.from.toFloat(bits)
	x := stored*c.from.scale + c.from.offset
	converted, fits := c.to.fromFloat((x - c.to.offset) / c.to.scale)
	miss := math.Abs(c.to.toFloat(converted)*c.to.scale + c.to.offset - x)
	if !fits || math.IsNaN(miss) || math.IsInf(miss, 0) {
		return 0, false
	}
	if !c.from.float && math.Abs(stored) >= 1<<53 {
		// Such an integer has already lost digits as a float64.
		exact := new(big.Rat).Sub(c.from.unpackExactly(c.from.toRat(bits)), c.to.unpackExactly(c.to.toRat(converted)))
		miss, _ = exact.Abs(exact).Float64()
	}
	for largest := &c.rounding.largest; ; {
		old := largest.Load()
		if math.Float64bits(miss) <= old || largest.CompareAndSwap(old, math.Float64bits(miss)) {
			return converted, true
		}
	}
}

// unpackExactly returns the number that a stored one stands for.
func (e Encoding) unpackExactly(stored *big.Rat) *big.Rat {
	value := new(big.Rat).Mul(stored, decimal(e.scale))
	return value.Add(value, decimal(e.offset))
}
