package number

import (
	"math"
	"math/bits"
)

// Rounding says which neighbour stands for a value that a type lacks.
type Rounding int

// The rounding directions of IEEE 754.
const (
	NearestEven Rounding = iota
	TowardsZero
	TowardsPositive
	TowardsNegative
	NearestAway
)

func (r Rounding) toInteger(x float64) float64 {
	switch r {
	case NearestEven:
		return math.RoundToEven(x)
	case TowardsZero:
		return math.Trunc(x)
	case TowardsPositive:
		return math.Ceil(x)
	case TowardsNegative:
		return math.Floor(x)
	}
	return math.Round(x)
}

// Overflow says what becomes of a finite value beyond the range of a type.
type Overflow int

// Clamp gives an infinity where the type has one. Wrap is for integers, and fails for floats.
const (
	Fail Overflow = iota
	Clamp
	Wrap
)

// Cast converts numbers by value. A NaN or an infinity that To lacks is an error.
type Cast struct {
	From, To Type
	Rounding Rounding
	Overflow Overflow
	// special holds the bits of the result for some values, by their keys.
	special map[int64]int64
}

// NumPyCast returns the cast that rounds as NumPy's astype does. If strict,
// it fails on overflow; if not, integers wrap and floats become infinite.
func NumPyCast(from, to Type, strict bool) *Cast {
	c := &Cast{From: from, To: to}
	if !to.Float {
		c.Rounding = TowardsZero
	}
	switch {
	case strict:
	case to.Float:
		c.Overflow = Clamp
	case !from.Float && to.Bits > 1:
		c.Overflow = Wrap
	}
	return c
}

// Map makes the packed number from give the packed number to, unless an equal
// one is mapped already. All NaNs are equal here.
func (c *Cast) Map(from, to []byte) {
	var ints [Block]int64
	var floats [Block]float64
	key := c.From.Ints(&ints, from)[0]
	if c.From.Float {
		key = floatKey(c.From.Floats(&floats, from)[0])
	}
	if c.special == nil {
		c.special = map[int64]int64{}
	}
	if _, taken := c.special[key]; !taken {
		c.special[key] = c.To.Ints(&ints, to)[0]
	}
}

func floatKey(x float64) int64 {
	switch {
	case x == 0:
		return 0
	case math.IsNaN(x):
		return -1
	}
	return int64(math.Float64bits(x))
}

func intKey(v int64) int64 { return v }

// Run converts all the numbers of src.
func (c *Cast) Run(dst, src []byte) error {
	var ints [Block]int64
	var floats [Block]float64
	var patchBlock [Block]patch
	for i := 0; i*c.From.Size < len(src); i += Block {
		in, out := c.From.Part(src, i), c.To.Part(dst, i)
		var patches []patch
		var err error
		if c.From.Float {
			values := c.From.Floats(&floats, in)
			patches = setAside(patchBlock[:0], values, c.special, floatKey)
			err = c.PutFloats(out, values)
		} else {
			values := c.From.Ints(&ints, in)
			patches = setAside(patchBlock[:0], values, c.special, intKey)
			err = c.putInts(out, values, floats[:len(values)])
		}
		if err != nil {
			return err
		}
		for _, p := range patches {
			c.To.PutInts(out[p.at*c.To.Size:], []int64{p.bits})
		}
	}
	return nil
}

type patch struct {
	at   int
	bits int64
}

// setAside notes the results of the special values, and puts in their place a 1, which every type holds.
func setAside[T int64 | float64](patches []patch, values []T, special map[int64]int64, key func(T) int64) []patch {
	if len(special) == 0 {
		return patches
	}
	for i, v := range values {
		if result, ok := special[key(v)]; ok {
			patches, values[i] = append(patches, patch{i, result}), 1
		}
	}
	return patches
}

func (c *Cast) putInts(dst []byte, values []int64, floats []float64) error {
	if c.To.Float {
		for i, v := range values {
			floats[i] = c.intToFloat(v)
		}
		return c.PutFloats(dst, floats)
	}
	if c.Overflow != Wrap {
		least, largest := c.To.Limits()
		for i, v := range values {
			negative := v < 0 && c.From.Signed
			switch {
			case negative && v >= least, !negative && uint64(v) <= largest:
			case c.Overflow == Fail:
				return c.To.Unfit(c.From.Int(v))
			case negative:
				values[i] = least
			default:
				values[i] = int64(largest)
			}
		}
	}
	c.To.PutInts(dst, values)
	return nil
}

// intToFloat returns a float64 that rounds to the same value of c.To as v does.
func (c *Cast) intToFloat(v int64) float64 {
	magnitude, sign := uint64(v), 1.0
	if v < 0 && c.From.Signed {
		magnitude, sign = -magnitude, -1
	}
	if magnitude <= 1<<53 {
		return sign * float64(magnitude)
	}
	shift := bits.Len64(magnitude) - 53
	kept, rest := magnitude>>shift, magnitude&(1<<shift-1)
	if c.To.Size == 8 {
		// The last kept bit and the rest decide, and together they fit a float64.
		tail := float64(kept&1) + math.Ldexp(float64(rest), -shift)
		kept = kept&^1 + uint64(math.Abs(c.Rounding.toInteger(sign*tail)))
	} else if rest != 0 {
		kept |= 1 // so that the second rounding sees no tie and no exact value
	}
	return sign * math.Ldexp(float64(kept), shift)
}

// PutFloats stores at most a block of values as c.To, and overwrites them.
func (c *Cast) PutFloats(dst []byte, values []float64) error {
	t := &c.To
	if !t.Float {
		return c.putFloatsAsInts(dst, values)
	}
	if t.Size == 8 {
		t.putFloats(dst, values)
		return nil
	}
	for i, x := range values {
		y := float64(float32(x))
		if t.Size != 4 || c.Rounding != NearestEven {
			y = t.round(x, c.Rounding)
		}
		switch {
		case y >= t.least && y <= t.largest:
		case math.IsNaN(x) && t.hasNaN, math.IsInf(x, 0) && t.hasInf:
		case !Finite(x) || c.Overflow != Clamp:
			return t.Unfit(x)
		case t.hasInf:
			y = math.Copysign(math.Inf(1), x)
		default:
			y = min(max(y, t.least), t.largest)
		}
		values[i] = y
	}
	t.putFloats(dst, values)
	return nil
}

func (c *Cast) putFloatsAsInts(dst []byte, values []float64) error {
	var ints [Block]int64
	least, largest := c.To.Limits()
	low, beyond := float64(least), 2*float64(largest/2+1)
	for i, x := range values {
		switch y := c.Rounding.toInteger(x); {
		case y >= low && y < beyond && y < 1<<63:
			ints[i] = int64(y)
		case y >= low && y < beyond:
			ints[i] = int64(uint64(y))
		case !Finite(x) || c.Overflow == Fail:
			return c.To.Unfit(x)
		case c.Overflow == Wrap:
			ints[i] = int64(uint64(math.Mod(math.Abs(y), 1<<64)))
			if y < 0 {
				ints[i] = -ints[i]
			}
		case y < low:
			ints[i] = least
		default:
			ints[i] = int64(largest)
		}
	}
	c.To.PutInts(dst, ints[:len(values)])
	return nil
}
