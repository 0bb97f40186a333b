package cf

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/gozarr/zarr/nd"
)

// Converter stores values under another encoding without changing what they mean.
type Converter struct {
	from, to side
	// number converts a number that is not missing, and reports whether that is exact. It is nil for text.
	number func(bits uint64) (uint64, bool)
}

type side struct {
	Encoding
	scalar
	missingBits []uint64
}

func newSide(e Encoding) (s side, numeric bool) {
	s.Encoding = e
	s.scalar, numeric = scalarOf(e.dtype)
	if !numeric {
		return s, false
	}
	for _, bits := range e.storedMissing() {
		s.missingBits = append(s.missingBits, s.load(bits))
	}
	if s.float {
		nan, _ := s.fromFloat(math.Float64frombits(0x7ff8 << 48))
		s.missingBits = append(s.missingBits, nan)
	}
	return s, true
}

func (s *side) isMissing(bits uint64) bool {
	if !s.float {
		return slices.Contains(s.missingBits, bits)
	}
	x := s.toFloat(bits)
	return math.IsNaN(x) || slices.ContainsFunc(s.missingBits, func(missing uint64) bool { return s.toFloat(missing) == x })
}

// NewConverter returns nil if the encodings are the same, and an error if no value could be converted.
func NewConverter(from, to Encoding) (*Converter, error) {
	if from.equal(to) {
		return nil, nil
	}
	var c Converter
	var fromNumeric, toNumeric bool
	c.from, fromNumeric = newSide(from)
	c.to, toNumeric = newSide(to)
	fromUnit, _ := from.dtype.TimeUnit()
	toUnit, _ := to.dtype.TimeUnit()
	sameUnits := from.units == to.units && from.calendar == to.calendar && fromUnit+toUnit == ""
	switch {
	case from.unsigned != "" || to.unsigned != "":
		return nil, errors.New("the encodings differ, and one has the attribute _Unsigned")
	case from.scale == 0 || to.scale == 0:
		return nil, errors.New("the encodings differ, and one has the scale_factor 0")
	case !fromNumeric || !toNumeric:
		if !sameUnits || from.packed() || to.packed() || from.dtype != to.dtype && (family(from.dtype) == "" || family(from.dtype) != family(to.dtype)) {
			return nil, fmt.Errorf("%s cannot be converted to %s", from.describe(), to.describe())
		}
	case !sameUnits || strings.Contains(from.units, " since ") && (from.packed() || to.packed()):
		if err := c.convertTime(); err != nil {
			return nil, fmt.Errorf("%s cannot be converted to %s: %w", from.describe(), to.describe(), err)
		}
	case from.packed() || to.packed():
		c.number = c.repack
	default:
		c.number = c.cast
	}
	return &c, nil
}

// family is the same for types that differ only in the length that they hold.
func family(t nd.DType) string {
	switch t.Kind() {
	case nd.KindString, nd.KindFixedString:
		return "text"
	case nd.KindBytes, nd.KindFixedBytes:
		return "bytes"
	}
	return ""
}

func (e Encoding) describe() string {
	text := e.dtype.String()
	if e.packed() {
		text += fmt.Sprintf(" with scale %v and offset %v", e.scale, e.offset)
	}
	if e.units != "" {
		text += fmt.Sprintf(" in %q", e.units)
	}
	if e.calendar != "" {
		text += " (" + e.calendar + ")"
	}
	return text
}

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
	c.number = func(bits uint64) (uint64, bool) {
		r := c.from.toRat(bits)
		if r == nil {
			return 0, false
		}
		return c.to.fromRat(r.Quo(r.Add(r.Mul(r, from.step), shift), to.step))
	}
	return nil
}

func (c *Converter) cast(bits uint64) (uint64, bool) {
	if !c.from.float && !c.to.float {
		return c.to.narrow(c.from.widen(bits))
	}
	x := c.from.toFloat(bits)
	if !c.from.float && math.Abs(x) >= 1<<53 {
		return c.to.fromRat(c.from.toRat(bits))
	}
	converted, ok := c.to.fromFloat(x)
	return converted, ok && c.to.toFloat(converted) == x
}

// repack counts a value as exact if it unpacks to the same number but for the
// rounding of that arithmetic: 3*0.1 and 30*0.01 differ in their last bit.
func (c *Converter) repack(bits uint64) (uint64, bool) {
	stored := c.from.toFloat(bits)
	x := stored*c.from.scale + c.from.offset
	converted, ok := c.to.fromFloat((x - c.to.offset) / c.to.scale)
	back := c.to.toFloat(converted)*c.to.scale + c.to.offset
	switch {
	case !ok || !c.from.float && math.Abs(stored) >= 1<<53:
		return 0, false
	case back == x || c.from.dtype == nd.Float32 && !c.from.packed() && float32(back) == float32(x):
		return converted, true
	}
	return converted, math.Abs(back-x) <= 0x1p-50*max(math.Abs(x), math.Abs(c.from.offset), math.Abs(c.to.offset))
}

// Convert sets the elements of dst from those of src. Both are contiguous, of one shape.
func (c *Converter) Convert(dst, src nd.View) error {
	if c.number == nil {
		return c.convertText(dst, src)
	}
	in, inErr := src.Bytes()
	out, outErr := dst.Bytes()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	for ; len(in) > 0; in, out = in[c.from.size:], out[c.to.size:] {
		bits := c.from.load(in)
		if c.from.isMissing(bits) {
			if c.from.zeroInDoubt && c.from.toFloat(bits) == 0 && !c.keepsZero() {
				return errZeroInDoubt
			}
			if c.to.missingBits == nil {
				return errNoMissing
			}
			c.to.store(out, c.to.missingBits[0])
			continue
		}
		converted, exact := c.number(bits)
		if !exact || c.to.isMissing(converted) {
			value, _ := nd.FillFromBits(c.from.dtype, in[:c.from.size])
			return c.misfit(value, exact)
		}
		c.to.store(out, converted)
	}
	return nil
}

// keepsZero reports whether a zero is stored alike as a number and as a missing value.
func (c *Converter) keepsZero() bool {
	converted, exact := c.number(0)
	return exact && c.to.missingBits != nil && converted == c.to.missingBits[0]
}

var (
	errNoMissing   = errors.New("a value is missing, and the target has no missing value")
	errZeroInDoubt = errors.New("a value equals the source's fill value, which is zero or empty, and it may or may not be missing: " +
		"give the source that value as its attribute missing_value if it is, and another fill value if it is not")
)

func (c *Converter) misfit(value nd.Fill, exact bool) error {
	if exact {
		return fmt.Errorf("the stored value %v would become the target's missing value", value)
	}
	return fmt.Errorf("the value %v, stored as %s, cannot be stored exactly as %s", value, c.from.describe(), c.to.describe())
}

// convertText serves text, and any type that is the same on both sides.
func (c *Converter) convertText(dst, src nd.View) error {
	src, srcErr := src.Reshape(src.Len())
	dst, dstErr := dst.Reshape(dst.Len())
	if err := errors.Join(srcErr, dstErr); err != nil {
		return err
	}
	for i := range src.Len() {
		value, err := src.At(i)
		if err != nil {
			return err
		}
		old, err := nd.NewFill(c.from.dtype, value)
		if err != nil {
			return err
		}
		converted, err := nd.NewFill(c.to.dtype, value)
		switch missing := slices.Contains(c.from.missing, old); {
		case c.from.zeroInDoubt && old == c.from.missing[0] && (c.to.missing == nil || converted != c.to.missing[0]):
			return errZeroInDoubt
		case missing && c.to.missing == nil:
			return errNoMissing
		case missing:
			converted = c.to.missing[0]
		case err != nil || c.from.dtype != c.to.dtype && converted.String() != old.String():
			return c.misfit(old, false)
		case slices.Contains(c.to.missing, converted):
			return c.misfit(old, true)
		}
		if err := dst.Set(converted, i); err != nil {
			return err
		}
	}
	return nil
}

// Ordinals returns the exact numbers in a contiguous view, with nil for each
// that is missing or infinite. It reports false if the type has no order.
func (e Encoding) Ordinals(v nd.View) ([]*big.Rat, bool) {
	s, numeric := newSide(e)
	b, err := v.Bytes()
	if !numeric || err != nil {
		return nil, false
	}
	numbers := make([]*big.Rat, v.Len())
	for i := range numbers {
		// A v2 coordinate often has the fill value 0 by oversight, and starts there.
		if bits := s.load(b[i*s.size:]); bits == 0 || !s.isMissing(bits) {
			numbers[i] = s.toRat(bits)
		}
	}
	return numbers, true
}
