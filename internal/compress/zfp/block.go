package zfp

import (
	"math"
	"unsafe"
)

type (
	integer interface{ int32 | int64 }
	float   interface{ float32 | float64 }
)

// maxCount is the number of values in a block of four axes.
const maxCount = 1 << (2 * MaxRank)

// block holds one block at a time of a field whose values have the size of I and of F.
type block[I integer, F float] struct {
	// values holds integers, coefficients or the bits of floats, in C order.
	values  [maxCount]I
	planes  planes
	order   *[maxCount]uint8
	mode    Mode
	rank    int
	count   int
	isFloat bool
}

func (b *block[I, F]) init(f Field, m Mode) {
	b.rank = len(f.Shape)
	b.count = 1 << (2 * b.rank)
	b.order = &orders[b.rank]
	b.isFloat = f.Type.IsFloat()
	b.mode = m
	// No exponent tells these limits from any beyond them.
	b.mode.MinExp = min(max(m.MinExp, 2*anyExp), -2*anyExp)
}

func width[I integer]() int { return 8 * int(unsafe.Sizeof(I(0))) }

// byWidth returns the one of two numbers that is meant for I.
func byWidth[I integer](for32, for64 int) int {
	if unsafe.Sizeof(I(0)) == 4 {
		return for32
	}
	return for64
}

func exponentBits[I integer]() int { return byWidth[I](8, 11) }

func exponentBias[I integer]() int { return byWidth[I](127, 1023) }

// precisionBits is the length of the count of planes in a reversible block.
func precisionBits[I integer]() int { return byWidth[I](5, 6) }

// floats returns the same memory as floats.
func floats[F float, I integer](v *[maxCount]I) *[maxCount]F {
	return (*[maxCount]F)(unsafe.Pointer(v))
}

// pow2 returns 2^e, for e up to 1023.
func pow2(e int) float64 {
	if e < -1022 {
		return math.Float64frombits(1 << 51 >> uint(-1023-e))
	}
	return math.Float64frombits(uint64(e+1023) << 52)
}

// precision returns how many planes a lossy block of floats below 2^exponent has.
func (b *block[I, F]) precision(exponent int) int {
	return min(b.mode.MaxPrec, max(exponent-b.mode.MinExp+2*b.rank+2, 0))
}

// toFloats turns the integers of a block of floats below 2^exponent into those floats.
func (b *block[I, F]) toFloats(exponent int) {
	scale := F(pow2(exponent - width[I]() + 2))
	out := floats[F](&b.values)
	for i, x := range b.values[:b.count] {
		out[i] = scale * F(x)
	}
}

// flipNegatives turns the bits of floats into integers that have the same order, or back.
func (b *block[I, F]) flipNegatives() {
	sign := I(-1) << (width[I]() - 1)
	for i, x := range b.values[:b.count] {
		b.values[i] = x ^ x>>(width[I]()-1)&^sign
	}
}

// oddBits marks the digits of a negabinary number that count against it.
func oddBits[I integer]() I {
	bits := uint64(0xaaaaaaaaaaaaaaaa)
	return I(bits)
}

func toNegabinary[I integer](x I) I { return (x + oddBits[I]()) ^ oddBits[I]() }

func fromNegabinary[I integer](x I) I { return (x ^ oddBits[I]()) - oddBits[I]() }

// halves returns the planes of a group below 32, and those from 32 on.
func (p *planes) halves(g int) (lower, upper *half) {
	return (*half)(p[g&3][:32]), (*half)(p[g&3][32:])
}

// slice cuts the coefficients into planes, of which those below bottom may be left out.
func (b *block[I, F]) slice(bottom int) {
	n := min(b.count, 64)
	for g := 0; 64*g < b.count; g++ {
		lower, upper := b.planes.halves(g)
		order := b.order[64*g:][:n]
		second := order[n/2:]
		for i, at := range second {
			x := uint64(toNegabinary(b.values[order[i]]))
			y := uint64(toNegabinary(b.values[at]))
			lower[i&31] = low(x, 32) | y<<32
			if width[I]() == 64 {
				upper[i&31] = x>>32 | y>>32<<32
			}
		}
		if bottom < 32 {
			toPlanes(lower, n)
		}
		if width[I]() == 64 {
			toPlanes(upper, n)
		}
	}
}

// join is the inverse of slice. It takes the planes below bottom for zero.
func (b *block[I, F]) join(bottom int) {
	n := min(b.count, 64)
	for g := 0; 64*g < b.count; g++ {
		lower, upper := b.planes.halves(g)
		if bottom < 32 {
			toPairs(lower, n, bottom)
		} else {
			clear(lower[:n/2])
		}
		if width[I]() == 64 {
			toPairs(upper, n, max(bottom-32, 0))
		}
		order := b.order[64*g:][:n]
		second := order[n/2:]
		for i, at := range second {
			x, y := lower[i&31], lower[i&31]>>32
			if width[I]() == 64 {
				x = low(x, 32) | upper[i&31]<<32
				y |= upper[i&31] >> 32 << 32
			}
			b.values[order[i]] = fromNegabinary(I(x))
			b.values[at] = fromNegabinary(I(y))
		}
	}
}
