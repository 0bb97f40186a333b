// Package moments finds the count, the extremes, the mean and the standard deviation of many numbers.
//
// It adds the numbers and their squares without rounding. So a result is rounded only at
// the end, and does not depend on the order of the numbers or on how they were shared among workers.
// An [Adder] takes the numbers, and gives [Sums] that can be merged.
//
// It imports nothing of the project.
package moments

import (
	"math"
	"math/big"
)

// unitExponent is that of the smallest float64, of which every other is a whole multiple.
const unitExponent = -1074

// Sums stands for a collection of numbers. The zero Sums is the empty one.
type Sums struct {
	Count int64
	// Min and Max are exact, and nil if there are no numbers. They are replaced, never changed.
	Min, Max *big.Float

	// sum counts units, and squares their square. Both leave out infinities.
	sum, squares big.Int
}

// Merge adds the numbers of another collection, each of them some times.
func (s *Sums) Merge(other *Sums, times int64) {
	if other.Count == 0 || times == 0 {
		return
	}
	s.Count += other.Count * times
	s.reach(other.Min, other.Max)
	factor := big.NewInt(times)
	s.sum.Add(&s.sum, new(big.Int).Mul(&other.sum, factor))
	s.squares.Add(&s.squares, new(big.Int).Mul(&other.squares, factor))
}

func (s *Sums) reach(least, greatest *big.Float) {
	if s.Min == nil || least.Cmp(s.Min) < 0 {
		s.Min = least
	}
	if s.Max == nil || greatest.Cmp(s.Max) > 0 {
		s.Max = greatest
	}
}

// Mean is NaN if there are no numbers, or infinities of both signs.
func (s *Sums) Mean() float64 {
	if s.Count == 0 {
		return math.NaN()
	}
	if s.hasInfinity() {
		least, _ := s.Min.Float64()
		greatest, _ := s.Max.Float64()
		return least + greatest
	}
	return s.inUnitsEach(new(big.Float).SetInt(&s.sum))
}

// Std is the standard deviation that divides by the count. It is NaN if there are no numbers, or an infinite one.
func (s *Sums) Std() float64 {
	if s.Count == 0 || s.hasInfinity() {
		return math.NaN()
	}
	// This is the variance times the square of the count.
	spread := new(big.Int).Mul(&s.squares, big.NewInt(s.Count))
	spread.Sub(spread, new(big.Int).Mul(&s.sum, &s.sum))
	root := new(big.Float).SetPrec(precision).SetInt(spread)
	return s.inUnitsEach(root.Sqrt(root))
}

func (s *Sums) hasInfinity() bool { return s.Min.IsInf() || s.Max.IsInf() }

// precision is that of the last steps, in bits. It holds any sum of squares, so that no near tie is rounded twice.
const precision = 4608

// inUnitsEach divides a number of units by the count.
func (s *Sums) inUnitsEach(units *big.Float) float64 {
	each := new(big.Float).SetPrec(precision).Quo(units, new(big.Float).SetInt64(s.Count))
	x, _ := each.SetMantExp(each, unitExponent).Float64()
	return x
}
