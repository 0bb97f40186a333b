package moments

import (
	"math"
	"math/big"
	"math/bits"
	"slices"
)

const (
	fractionBits = 52
	exponentMask = 1<<11 - 1
	signBin      = 1 << 11

	// MostCounted is how many squares of a significand fit in a bin.
	MostCounted = 1 << (128 - 2*(fractionBits+1))
)

// Adder gathers numbers. It is large, and worth reusing. The zero Adder is empty.
//
// Floats of one sign and exponent differ only in a whole number, the significand.
// Those are added as integers in a bin, and the bins are put together at the end.
type Adder struct {
	bins [2 * signBin]bin
	// pending is how many numbers are in the bins, and least and greatest are their extremes.
	pending         int
	least, greatest float64
	sums            *Sums
}

// bin has two integers of 128 bits.
type bin struct{ sumLow, sumHigh, squaresLow, squaresHigh uint64 }

// split returns the bin and the significand of a float.
func split(x float64) (index, significand uint64) {
	word := math.Float64bits(x)
	index = word >> fractionBits
	// Adding the mask carries unless the exponent is zero, so that there is no branch.
	leading := (index&exponentMask + exponentMask) & signBin
	return index, word&(1<<fractionBits-1) | leading<<(fractionBits-11)
}

// Add takes some numbers, and leaves out those that are NaN.
func (a *Adder) Add(values []float64) {
	for part := range slices.Chunk(values, MostCounted) {
		a.makeRoom(len(part))
		a.add(part)
	}
}

// add lets a NaN into the bins of the infinities, which are never read. A branch would cost more where gaps are scattered.
func (a *Adder) add(values []float64) {
	least, greatest, count := a.least, a.greatest, 0
	for _, x := range values {
		if x < least {
			least = x
		}
		if x > greatest {
			greatest = x
		}
		if !math.IsNaN(x) {
			count++
		}
		index, significand := split(x)
		b := &a.bins[index]
		var carry uint64
		b.sumLow, carry = bits.Add64(b.sumLow, significand, 0)
		b.sumHigh, _ = bits.Add64(b.sumHigh, 0, carry)
		high, low := bits.Mul64(significand, significand)
		b.squaresLow, carry = bits.Add64(b.squaresLow, low, 0)
		b.squaresHigh, _ = bits.Add64(b.squaresHigh, high, carry)
	}
	a.least, a.greatest = least, greatest
	a.pending += count
}

// AddCounted takes each number as often as its count says, which is from 1 to [MostCounted]. It leaves out NaN.
func (a *Adder) AddCounted(values []float64, counts []uint32) {
	for i, x := range values {
		if math.IsNaN(x) {
			continue
		}
		a.makeRoom(int(counts[i]))
		a.pending += int(counts[i])
		a.least = min(a.least, x)
		a.greatest = max(a.greatest, x)

		times := uint64(counts[i])
		index, significand := split(x)
		b := &a.bins[index]
		var carry uint64
		high, low := bits.Mul64(significand, times)
		b.sumLow, carry = bits.Add64(b.sumLow, low, 0)
		b.sumHigh += high + carry
		squareHigh, squareLow := bits.Mul64(low, significand)
		b.squaresLow, carry = bits.Add64(b.squaresLow, squareLow, 0)
		b.squaresHigh += high*significand + squareHigh + carry
	}
}

// AddIntegers takes integers of 64 bits, which a float64 would round. Unless signed is set, they are the bits of a uint64.
func (a *Adder) AddIntegers(values []int64, signed bool) {
	if len(values) == 0 {
		return
	}
	// Signed values are raised by 2^63, so that one loop serves both kinds.
	var raise uint64
	if signed {
		raise = 1 << 63
	}
	var sum [2]uint64
	var squares [3]uint64
	least, greatest := uint64(math.MaxUint64), uint64(0)
	for _, value := range values {
		x := uint64(value) ^ raise
		least = min(least, x)
		greatest = max(greatest, x)
		var carry uint64
		sum[1], carry = bits.Add64(sum[1], x, 0)
		sum[0] += carry
		high, low := bits.Mul64(x, x)
		squares[2], carry = bits.Add64(squares[2], low, 0)
		squares[1], carry = bits.Add64(squares[1], high, carry)
		squares[0] += carry
	}
	raised := integer(raise)
	lowered := func(x uint64) *big.Float { return new(big.Float).SetInt(new(big.Int).Sub(integer(x), raised)) }
	part := &Sums{Count: int64(len(values)), Min: lowered(least), Max: lowered(greatest)}
	part.sum.Sub(integer(sum[:]...), new(big.Int).Mul(raised, big.NewInt(part.Count)))
	// A raised square exceeds the true one by raised * (the raised value + the true value).
	excess := new(big.Int).Add(integer(sum[:]...), &part.sum)
	part.squares.Sub(integer(squares[:]...), excess.Mul(excess, raised))
	part.sum.Lsh(&part.sum, -unitExponent)
	part.squares.Lsh(&part.squares, -2*unitExponent)
	a.total().Merge(part, 1)
}

// integer returns the number that has some words, the highest first.
func integer(words ...uint64) *big.Int {
	n, word := new(big.Int), new(big.Int)
	for _, w := range words {
		n.Lsh(n, 64)
		n.Or(n, word.SetUint64(w))
	}
	return n
}

// Take returns the sums of all the numbers, and leaves the adder empty.
func (a *Adder) Take() *Sums {
	a.emptyBins()
	sums := a.total()
	a.sums = nil
	return sums
}

func (a *Adder) total() *Sums {
	if a.sums == nil {
		a.sums = new(Sums)
	}
	return a.sums
}

// makeRoom readies the bins for n more numbers.
func (a *Adder) makeRoom(n int) {
	if a.pending+n > MostCounted {
		a.emptyBins()
	}
	if a.pending == 0 {
		a.least, a.greatest = math.Inf(1), math.Inf(-1)
	}
}

func (a *Adder) emptyBins() {
	if a.pending == 0 {
		return
	}
	s := a.total()
	s.Count += int64(a.pending)
	a.pending = 0
	s.reach(exactly(a.least), exactly(a.greatest))
	for index := range a.bins {
		b := &a.bins[index]
		if b.sumLow|b.sumHigh == 0 || index&exponentMask == exponentMask {
			continue
		}
		shift := uint(max(index&exponentMask, 1) - 1)
		sum, squares := integer(b.sumHigh, b.sumLow), integer(b.squaresHigh, b.squaresLow)
		if index&signBin != 0 {
			sum.Neg(sum)
		}
		s.sum.Add(&s.sum, sum.Lsh(sum, shift))
		s.squares.Add(&s.squares, squares.Lsh(squares, 2*shift))
		*b = bin{}
	}
}

// exactly drops the sign of a zero, since which of two equal extremes is kept depends on their order.
func exactly(x float64) *big.Float {
	if x == 0 {
		return new(big.Float)
	}
	return big.NewFloat(x)
}
