package zfp

import (
	"fmt"
	"math"
)

// Mode says how much of each block is stored. Its exported fields are those of zfp's expert mode.
type Mode struct {
	// A block is padded to MinBits, and cut at MaxBits.
	MinBits, MaxBits int
	// MaxPrec is the most bit planes of a block.
	MaxPrec int
	// MinExp is the exponent of the lowest bit of a float that matters. One
	// below that of the least double selects the reversible transform.
	MinExp int

	// If hasTolerance, the encoder holds every error to tolerance.
	hasTolerance bool
	tolerance    float64
}

// The parameters that set no limit.
const (
	anyBits = 16658
	anyPrec = 64
	anyExp  = -1074
)

// Reversible returns the mode that keeps every bit of every value.
func Reversible() Mode {
	return Mode{MinBits: 1, MaxBits: anyBits, MaxPrec: anyPrec, MinExp: anyExp - 1}
}

// FixedRate returns the mode that spends rate bits on each value of a field with rank axes.
func FixedRate(rate float64, t Type, rank int) Mode {
	m := Mode{MaxPrec: anyPrec, MinExp: anyExp}
	bits := min(math.Floor(math.Ldexp(rate, 2*rank)+0.5), math.MaxInt32)
	m.MaxBits = max(int(bits), m.preambleBits(t))
	m.MinBits = m.MaxBits
	return m
}

// FixedPrecision returns the mode that stores a number of bit planes. 0 means all.
func FixedPrecision(planes int) Mode {
	if planes == 0 || planes > anyPrec {
		planes = anyPrec
	}
	return Mode{MinBits: 1, MaxBits: anyBits, MaxPrec: planes, MinExp: anyExp}
}

// FixedAccuracy returns the mode in which no value changes by more than tolerance.
func FixedAccuracy(tolerance float64) Mode {
	m := Mode{MinBits: 1, MaxBits: anyBits, MaxPrec: anyPrec, MinExp: anyExp, hasTolerance: true, tolerance: tolerance}
	if tolerance > 0 {
		m.MinExp = math.Ilogb(min(tolerance, math.MaxFloat64))
	}
	return m
}

// Check refuses parameters that are no mode.
func (m Mode) Check() error {
	if m.MinBits < 0 || m.MinBits > m.MaxBits || m.MaxPrec < 1 || m.MaxPrec > anyPrec {
		return fmt.Errorf("no mode of zfp has minbits %d, maxbits %d and maxprec %d", m.MinBits, m.MaxBits, m.MaxPrec)
	}
	return nil
}

// IsLossless reports whether the mode keeps every value of every field.
func (m Mode) IsLossless() bool {
	return m.isReversible() && m.MaxPrec == anyPrec && m.MaxBits >= anyBits
}

func (m Mode) isReversible() bool { return m.MinExp < anyExp }

// preambleBits returns the most bits that stand before the planes of a block.
func (m Mode) preambleBits(t Type) int {
	if m.isReversible() {
		return [...]int{5, 6, 2 + 8 + 5, 2 + 11 + 6}[t&3]
	}
	return [...]int{0, 0, 1 + 8, 1 + 11}[t&3]
}

// longestBlock bounds the bits of any block before it is padded, even a damaged one. Each plane
// has at most a bit for each coefficient and one that ends it, and each coefficient is announced once.
func longestBlock(t Type, rank int) int {
	count := 1 << (2 * min(rank, MaxRank))
	return Reversible().preambleBits(t) + 8*t.Size()*(count+1) + count
}

// blockRoom returns the bytes that writing a block may touch.
func blockRoom(f Field, m Mode) int {
	return max(longestBlock(f.Type, len(f.Shape)), m.MinBits)/8 + 4*wordSize
}
