package zfp

import (
	"fmt"
	"math"
)

// libzfp encodes whatever it is given. This file finds the blocks that would come back ruined.

// keepsTolerance reports whether a block of floats below 2^exponent is within the tolerance whatever it holds.
//
// The planes that are left out err by at most 5/8 of 2^MinExp, once the transform has spread them. If they are
// at least 8, the rounding in the transform and to a float stays within the other 3/8. If the floats
// lie below the tolerance, so few planes are stored that the inverse transform might overflow.
func (e *encoder[I, F]) keepsTolerance(exponent int) bool {
	return exponent > e.mode.MinExp && e.precision(exponent) <= width[I]()-8
}

// restore turns the coefficients of a lossy block into the integers that their highest planes decode to.
func (e *encoder[I, F]) restore(precision int) {
	mask := I(-1) << max(width[I]()-precision, 0)
	for i, x := range e.values[:e.count] {
		e.values[i] = fromNegabinary(toNegabinary(x) & mask)
	}
	correlate(&e.values, e.count)
}

// checkFloats compares the decoded values with the input.
func (e *encoder[I, F]) checkFloats() error {
	limit := math.MaxFloat64
	if e.mode.hasTolerance {
		limit = min(e.mode.tolerance, limit)
	}
	decoded := floats[F](&e.values)
	for i, want := range floats[F](&e.input)[:e.count] {
		got := float64(decoded[i])
		switch {
		case math.Abs(got-float64(want)) <= limit, !e.tiling.has(i):
		case math.IsInf(got, 0) || math.IsNaN(got):
			return fmt.Errorf("%w: %v would be read back as %v; use the reversible mode", ErrValue, want, got)
		case e.mode.hasTolerance:
			return errTolerance(want, decoded[i], limit)
		}
	}
	return nil
}

// checkIntegers compares the decoded values with the input.
func (e *encoder[I, F]) checkIntegers() error {
	for i, want := range e.input[:e.count] {
		got := e.values[i]
		distance := uint64(max(got, want)) - uint64(min(got, want))
		if float64(distance) > e.mode.tolerance && e.tiling.has(i) {
			return errTolerance(want, got, e.mode.tolerance)
		}
	}
	return nil
}

func errTolerance(want, got any, tolerance float64) error {
	return fmt.Errorf("%w within the tolerance of %v: %v would be read back as %v, since it shares its precision "+
		"with the largest of its neighbors; use a larger tolerance or the reversible mode", ErrValue, tolerance, want, got)
}

func errTooLarge[I integer](x I) error {
	return fmt.Errorf("%w: %d is beyond ±2^%d, where lossy modes overflow; use the reversible mode", ErrValue, x, width[I]()-2)
}

func (e *encoder[I, F]) errNotFinite() error {
	var found F
	for _, x := range floats[F](&e.input)[:e.count] {
		if x-x != 0 {
			found = x
		}
	}
	return fmt.Errorf("%w: lossy modes have no %v, and it would ruin its neighbors; use the reversible mode", ErrValue, found)
}
