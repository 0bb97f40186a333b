package zfp

import (
	"math/bits"

	"github.com/gozarr/zarr/internal/sys/mem"
)

type encoder[I integer, F float] struct {
	block[I, F]
	tiling tiling
	// input holds the block as it is in the field.
	input [maxCount]I
}

func encodeField[I integer, F float](out *output, src []byte, f Field, m Mode) error {
	var e encoder[I, F]
	e.init(f, m)
	e.tiling.init(f)
	input, room := mem.Bytes(e.input[:]), blockRoom(f, m)
	for more := true; more; more = e.tiling.next() {
		e.tiling.gather(input, src)
		out.reserve(room)
		start := out.pos
		var err error
		switch {
		case m.isReversible():
			err = e.encodeReversible(out)
		case e.isFloat:
			err = e.encodeFloats(out)
		default:
			err = e.encodeIntegers(out)
		}
		if err != nil {
			return err
		}
		if out.pos-start < m.MinBits {
			out.seek(start + m.MinBits)
		}
	}
	return nil
}

// writePlanes writes the highest planes of the coefficients, in a block that began at start.
func (e *encoder[I, F]) writePlanes(out *output, start, precision int) {
	precision = min(precision, width[I]())
	end := start + min(e.mode.MaxBits, maxStatedBits)
	if e.rank == 1 {
		out.writer = e.writeLine(out.writer, precision, end)
	} else {
		bottom := width[I]() - precision
		e.slice(bottom)
		out.writer = e.planes.write(out.writer, e.count, width[I]()-1, bottom, end)
	}
	if out.pos > end {
		out.seek(end)
	}
}

func (e *encoder[I, F]) encodeIntegers(out *output) error {
	// The transform adds two values, so it needs a spare bit.
	for i, x := range e.input[:e.count] {
		if (x ^ x<<1) < 0 {
			return errTooLarge(x)
		}
		e.values[i] = x
	}
	decorrelate(&e.values, e.count)
	e.writePlanes(out, out.pos, e.mode.MaxPrec)
	if !e.mode.hasTolerance {
		return nil
	}
	e.restore(e.mode.MaxPrec)
	return e.checkIntegers()
}

// exponent returns the least e for which the floats of the block lie below 2^e, but no less than that of the least
// normal float. It is minus the bias if all are zero, and isFinite is false if one is a NaN or an infinity.
func (e *encoder[I, F]) exponent() (exponent int, isFinite bool) {
	var largest I
	sign := I(-1) << (width[I]() - 1)
	for _, x := range e.input[:e.count] {
		largest = max(largest, x&^sign)
	}
	if largest == 0 {
		return -exponentBias[I](), true
	}
	biased := int(largest >> (width[I]() - 1 - exponentBits[I]()))
	return biased + 1 - exponentBias[I](), biased <= 2*exponentBias[I]()
}

// toIntegers scales floats below 2^exponent to integers that have a spare bit. It
// reports false if the scale is too large for a float, and had to be applied in two steps.
func (e *encoder[I, F]) toIntegers(exponent int) bool {
	input := floats[F](&e.input)[:e.count]
	shift := width[I]() - 2 - exponent
	if excess := shift - exponentBias[I](); excess > 0 {
		for i, x := range input {
			e.values[i] = I(x * F(pow2(exponentBias[I]())) * F(pow2(excess)))
		}
		return false
	}
	scale := F(pow2(shift))
	for i, x := range input {
		e.values[i] = I(x * scale)
	}
	return true
}

func (e *encoder[I, F]) encodeFloats(out *output) error {
	exponent, isFinite := e.exponent()
	if !isFinite {
		return e.errNotFinite()
	}
	start, precision := out.pos, e.precision(exponent)
	biased := exponent + exponentBias[I]()
	if precision == 0 || biased == 0 {
		out.writer = out.put(0, 1)
		return nil
	}
	out.writer = out.put(uint64(biased)<<1|1, 1+exponentBits[I]())
	isNormal := e.toIntegers(exponent)
	decorrelate(&e.values, e.count)
	e.writePlanes(out, start, precision)

	switch {
	case exponent >= exponentBias[I]():
		// A decoded integer may be twice as large as any that was encoded.
		e.decode(newReader(out.buf, start))
	case e.mode.hasTolerance && (!isNormal || !e.keepsTolerance(exponent)):
		e.restore(precision)
		e.toFloats(exponent)
	default:
		return nil
	}
	return e.checkFloats()
}

func (e *encoder[I, F]) encodeReversible(out *output) error {
	start := out.pos
	if e.isFloat {
		exponent, isFinite := e.exponent()
		if !isFinite && !e.mode.IsLossless() {
			return e.errNotFinite()
		}
		biased := exponent + exponentBias[I]()
		switch {
		case biased == 0 && e.isAllZeroBits():
			out.writer = out.put(0, 1)
			return nil
		case biased != 0 && isFinite && e.toIntegers(exponent) && e.isExact(exponent):
			out.writer = out.put(uint64(biased)<<2|1, 2+exponentBits[I]())
		default:
			out.writer = out.put(3, 2)
			copy(e.values[:e.count], e.input[:])
			e.flipNegatives()
		}
	} else {
		copy(e.values[:e.count], e.input[:])
	}

	differentiate(&e.values, e.count)
	// A number has as many trailing zeros in negabinary as in binary.
	var all I
	for _, x := range e.values[:e.count] {
		all |= x
	}
	precision := min(max(width[I]()-bits.TrailingZeros64(uint64(all)), 1), e.mode.MaxPrec)
	out.writer = out.put(uint64(precision-1), precisionBits[I]())
	e.writePlanes(out, start, precision)
	if !e.isFloat || e.mode.IsLossless() {
		return nil
	}
	e.decode(newReader(out.buf, start))
	return e.checkFloats()
}

func (e *encoder[I, F]) isAllZeroBits() bool {
	var all I
	for _, x := range e.input[:e.count] {
		all |= x
	}
	return all == 0
}

// isExact reports whether the integers give back the floats, with the signs of their zeros.
func (e *encoder[I, F]) isExact(exponent int) bool {
	scale := F(pow2(exponent - width[I]() + 2))
	for i, want := range floats[F](&e.input)[:e.count] {
		if x := e.values[i]; scale*F(x) != want || (x^e.input[i]) < 0 {
			return false
		}
	}
	return true
}
