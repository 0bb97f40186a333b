package cf

import (
	"errors"
	"math"
	"math/big"
	"strings"
)

// convertTime sets up the conversion between two clocks. A float can seldom hold a
// time exactly, so it counts as the instant that its readers decode.
func (c *Converter) convertTime() error {
	from, fromErr := c.from.clock()
	to, toErr := c.to.clock()
	switch {
	case fromErr != nil && toErr != nil && !strings.Contains(c.from.units, " since "):
		return errors.New("the units differ")
	case fromErr != nil:
		return fromErr
	case toErr != nil:
		return toErr
	case from.calendar != to.calendar:
		return errors.New("the calendars differ")
	}
	shift := new(big.Rat).Sub(from.origin, to.origin)
	if shift.Sign() == 0 && from.step.Cmp(to.step) == 0 {
		c.number = c.cast
		return nil
	}
	c.number = func(bits uint64) (uint64, bool) {
		seconds := c.from.toRat(bits)
		if seconds == nil {
			return 0, false
		}
		seconds.Mul(seconds, from.step)
		if converted, exact := c.to.fromRat(to.count(new(big.Rat).Add(seconds, shift))); exact {
			return converted, true
		}
		if c.from.float && !c.from.packed() {
			seconds = c.from.instant(from, c.from.toFloat(bits))
		}
		if seconds == nil {
			return 0, false
		}
		return c.to.storeInstant(to, seconds.Add(seconds, shift))
	}
	return nil
}

// count returns the number of steps in some seconds.
func (c clock) count(seconds *big.Rat) *big.Rat { return new(big.Rat).Quo(seconds, c.step) }

// decode returns the seconds after the origin that a finite float is read as. xarray
// multiplies in float64 and cuts off at nanoseconds. It leaves other calendars and
// far dates to cftime, which rounds to microseconds.
func (c clock) decode(x float64) *big.Rat {
	perStep, _ := new(big.Rat).Mul(c.step, big.NewRat(1e9, 1)).Float64()
	if nanoseconds := x * perStep; (c.calendar == gregorian || c.calendar == "") && math.Abs(nanoseconds) < 1<<63 {
		return big.NewRat(int64(nanoseconds), 1e9)
	}
	exact := new(big.Rat).SetFloat64(x)
	rounded, _ := new(big.Rat).SetString(exact.Mul(exact, c.step).FloatString(6))
	return rounded
}

// instant is decode, but returns nil if that drops more than the float's last bit.
func (s *side) instant(c clock, x float64) *big.Rat {
	seconds := c.decode(x)
	count, _ := c.count(seconds).Float64()
	if count < s.next(x, math.Inf(-1)) || count > s.next(x, math.Inf(1)) {
		return nil
	}
	return seconds
}

// storeInstant returns a number that is read as some seconds after the origin, if there is one.
func (s *side) storeInstant(c clock, seconds *big.Rat) (uint64, bool) {
	count := c.count(seconds)
	bits, exact := s.fromRat(count)
	if exact || !s.float || s.packed() {
		return bits, exact
	}
	nearest := s.toFloat(bits)
	for _, x := range []float64{nearest, s.next(nearest, math.Inf(1)), s.next(nearest, math.Inf(-1))} {
		stored := new(big.Rat).SetFloat64(x)
		if stored == nil {
			continue
		}
		// Whatever xarray makes of it, cftime must find the same microsecond.
		miss, _ := stored.Sub(stored.Mul(stored, c.step), seconds).Float64()
		if math.Abs(miss) < 0.5e-6 && c.decode(x).Cmp(seconds) == 0 {
			return s.fromFloat(x)
		}
	}
	return 0, false
}
