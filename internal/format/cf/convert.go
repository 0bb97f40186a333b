package cf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/zarr/nd"
)

// Converter stores values under another encoding without changing what they mean. It is safe for concurrent use.
type Converter struct {
	from, to side
	// number converts a number that is not missing, and reports whether that is exact. It is nil for text.
	number func(bits uint64) (uint64, bool)
	// reflags is true if both sides have flags, and checksRange if either has a valid range.
	reflags, checksRange bool
	// unpack, unless nil, is a shortcut that converts the bytes of many numbers.
	unpack func(out, in []byte)
	// rounding is nil if every value must be exact.
	rounding *rounding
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
	c.reflags = from.flags.flags != nil && to.flags.flags != nil
	c.checksRange = from.valid != anyNumber || to.valid != anyNumber
	flagsDiffer := from.flags.spelling != "" && to.flags.spelling != "" && from.flags.spelling != to.flags.spelling
	switch {
	case from.badPacking != "" || to.badPacking != "":
		return nil, fmt.Errorf("the encodings differ, and the %s cannot be used", cmp.Or(from.badPacking, to.badPacking))
	case from.signInDoubt || to.signInDoubt:
		return nil, errors.New(`the encodings differ, and one has an attribute _Unsigned that is neither "true" nor "false"`)
	case from.scale == 0 || to.scale == 0:
		return nil, errors.New("the encodings differ, and one has the scale_factor 0")
	case flagsDiffer && !c.reflags:
		return nil, errors.New("the flags differ, and their flag_meanings do not fit their flag_values or flag_masks")
	case from.charset != to.charset && (!extendsASCII().MatchString(from.charset) || !extendsASCII().MatchString(to.charset)):
		return nil, fmt.Errorf("the _Encoding is %q in the source, and %q in the target", from.charset, to.charset)
	case !fromNumeric || !toNumeric:
		if !from.sameScale(to) || from.valid != to.valid || from.dtype != to.dtype && (family(from.dtype) == "" || family(from.dtype) != family(to.dtype)) {
			return nil, fmt.Errorf("%s cannot be converted to %s", from.describe(), to.describe())
		}
	case from.sameScale(to):
		c.number = c.cast
	case !from.sameUnits(to) || strings.Contains(from.units, " since "):
		if err := c.convertTime(); err != nil {
			return nil, fmt.Errorf("%s cannot be converted to %s: %w", from.describe(), to.describe(), err)
		}
	default:
		c.number = c.repack
	}
	c.unpack = c.findUnpacking()
	return &c, nil
}

func (e Encoding) describe() string {
	text := e.meant.String()
	if e.boolean {
		text = "bool"
	}
	if e.valid != anyNumber {
		text += fmt.Sprintf(" valid from %v", e.valid)
	}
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

func (c *Converter) cast(bits uint64) (uint64, bool) {
	if c.from.scalar == c.to.scalar {
		return bits, true
	}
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
	if c.unpack != nil {
		c.unpack(out, in)
		return nil
	}
	convert := c.convertNumber
	if c.reflags {
		convert = remembering(convert)
	}
	for ; len(in) > 0; in, out = in[c.from.size:], out[c.to.size:] {
		converted, err := convert(c.from.load(in))
		if err != nil {
			return err
		}
		c.to.store(out, converted)
	}
	return nil
}

// remembering spares a slow conversion the numbers that it has seen.
func remembering(convert func(uint64) (uint64, error)) func(uint64) (uint64, error) {
	const most = 1 << 16
	seen := map[uint64]uint64{}
	return func(bits uint64) (uint64, error) {
		if converted, found := seen[bits]; found {
			return converted, nil
		}
		converted, err := convert(bits)
		if err == nil && len(seen) < most {
			seen[bits] = converted
		}
		return converted, err
	}
}

func (c *Converter) convertNumber(bits uint64) (converted uint64, err error) {
	switch {
	case c.from.isMissing(bits):
		return c.convertMissing(bits)
	case c.reflags:
		converted, err = c.reflag(bits)
	default:
		converted, err = c.exactly(bits)
	}
	switch {
	case err != nil:
		return 0, err
	case c.to.isMissing(converted) && c.to.zeroInDoubt && c.to.toFloat(converted) == 0:
		return 0, fmt.Errorf("%w, since its fill value is zero: if the target's zeros mean the same as the source's, "+
			"create the source with the fill value 0 too", errBecomesMissing(c.from.show(bits)))
	case c.to.isMissing(converted):
		return 0, errBecomesMissing(c.from.show(bits))
	case !c.checksRange || c.from.isValid(bits) == c.to.isValid(converted):
		return converted, nil
	case c.from.isValid(bits):
		return 0, fmt.Errorf("the value %s would be stored as %s, outside the target's valid range of %v", c.from.show(bits), c.to.show(converted), c.to.valid)
	}
	return 0, fmt.Errorf("the value %s lies outside the source's valid range of %v, and would be valid in the target", c.from.show(bits), c.from.valid)
}

// exactly converts a number that is not missing. It rounds only where that has been allowed.
func (c *Converter) exactly(bits uint64) (uint64, error) {
	if c.from.boolean && c.from.toFloat(bits) != 0 {
		bits, _ = c.from.fromFloat(1)
	}
	converted, exact := c.number(bits)
	if !exact && c.rounding != nil {
		rounded, fits := c.round(bits)
		if !fits {
			return 0, c.errMisfit(c.from.show(bits), "lies beyond the range of")
		}
		return rounded, nil
	}
	if !exact || c.to.boolean && c.to.toFloat(converted) != 0 && c.to.toFloat(converted) != 1 {
		return 0, c.errInexact(c.from.show(bits))
	}
	return converted, nil
}

// convertMissing keeps a missing value if it is one in the target too, since several of them may tell reasons apart.
func (c *Converter) convertMissing(bits uint64) (uint64, error) {
	sure := c.to.sureMissing()
	if c.from.isNaN(bits) {
		hasMeaning := c.from.hasPayload(bits) && !slices.Contains(c.from.missingBits, bits)
		switch {
		case c.from.scalar == c.to.scalar && (hasMeaning || c.to.isNaN(sure[0])):
			return bits, nil
		case hasMeaning:
			return 0, c.errInexact(c.from.show(bits))
		}
	} else {
		// A zero in doubt must come out right both as a number and as a missing value.
		convert, inDoubt := c.cast, c.from.zeroInDoubt && c.from.toFloat(bits) == 0
		if inDoubt {
			convert = c.number
		}
		kept, exact := convert(bits)
		switch {
		case exact && c.to.isMissing(kept):
			return kept, nil
		case inDoubt:
			return 0, errZeroInDoubt
		}
	}
	switch {
	case len(sure) > 0:
		return sure[0], nil
	case c.to.zeroInDoubt:
		return 0, errTargetZeroInDoubt
	}
	return 0, errNoMissing
}

var (
	errNoMissing   = errors.New("a value is missing, and the target has no missing value")
	errZeroInDoubt = errors.New("a value equals the source's fill value, which is zero or empty, and it may or may not be missing: " +
		"give the source that value as its attribute missing_value if it is, and another fill value if it is not")
	errTargetZeroInDoubt = errors.New("a value is missing, and the target's fill value, which is zero or empty, may or may not stand for that: " +
		"give the target that value as its attribute missing_value if it does")
)

func errBecomesMissing(value string) error {
	return fmt.Errorf("the stored value %s would become the target's missing value", value)
}

func (c *Converter) errInexact(value string) error {
	return c.errMisfit(value, "cannot be stored exactly as")
}

// PackingError is about a value that the target's scale and offset cannot hold.
type PackingError struct{ error }

func (c *Converter) errMisfit(value, problem string) error {
	err := fmt.Errorf("the value %s, stored as %s, %s %s", value, c.from.describe(), problem, c.to.describe())
	if c.to.packed() && !c.to.IsDate() {
		return &PackingError{err}
	}
	return err
}
