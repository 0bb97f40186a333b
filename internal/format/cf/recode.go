package cf

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// This file plans how a variable is stored under a [Change]. recode_attrs.go
// restates its attributes, and recode_values.go converts its values.

// Change says how the values of a variable are to be stored. The zero Change keeps them as they are.
type Change struct {
	// Decode stores what the numbers stand for, with NaN for those that are missing.
	Decode bool
	// DType, unless it is zero, is the new type.
	DType nd.DType
	// Round keeps only KeepBits bits of the mantissa of each float.
	Round    bool
	KeepBits int
	// ValuesOnly says that the target keeps no attributes, so that no number can be chosen to stand for a missing value.
	ValuesOnly bool
}

// IsZero reports whether nothing is asked for.
func (c Change) IsZero() bool { return !c.Decode && !c.hasType() && !c.Round }

func (c Change) hasType() bool { return c.DType != nd.DType{} }

// Check returns why no variable could be changed in this way, or nil.
func (c Change) Check() error {
	const mostBits = 52
	if t, isNumber := realType(c.DType); c.hasType() && (!isNumber || t.Bits < 8 || t.Float && t.Bits < 16) {
		return fmt.Errorf("values are converted to integers of 8 bits or more, or floats of 16 or more, and not to %v", c.DType)
	}
	switch {
	case c.Round && (c.KeepBits < 0 || c.KeepBits > mostBits):
		return fmt.Errorf("a mantissa can keep from 0 to %d bits, and not %d", mostBits, c.KeepBits)
	case c.Round && c.hasType() && c.DType.Kind() != nd.KindFloat:
		return fmt.Errorf("only floats have a mantissa to round, and %v has none", c.DType)
	}
	return nil
}

// realType is [number.Of] without booleans and times.
func realType(t nd.DType) (number.Type, bool) {
	if !slices.Contains([]nd.Kind{nd.KindInt, nd.KindUint, nd.KindFloat}, t.Kind()) {
		return number.Type{}, false
	}
	return number.Of(t)
}

// Stored is what a Zarr array says of its values.
type Stored struct {
	Format int
	DType  nd.DType
	Fill   nd.Fill
	Attrs  map[string]any
}

// Recode returns how a variable, whose encoding is e, is stored after a change, and what converts its
// values. The recoder is nil if nothing changes. note is told what is left undone, and why.
func Recode(source Stored, e Encoding, c Change, note func(text string)) (Stored, *Recoder, error) {
	if reason := e.whyLeft(source.Attrs); reason != "" {
		if c.hasType() && c.DType != e.dtype || c.Round && e.mayBeFloat() || c.Decode && (e.packed() || e.signInDoubt) {
			note("its values are left as they are stored, since " + reason)
		}
		return source, nil, nil
	}
	if e.badPacking != "" {
		return source, nil, fmt.Errorf("the %s cannot be used", e.badPacking)
	}
	if e.valid.least > e.valid.greatest {
		e = e.WithoutRange() // as a Decoder has it
	}
	e.missing = slices.Clone(e.missing)
	e.addMissing(e.readMissing(source.Attrs[nodataAttribute]))
	r := &Recoder{from: e, unpacks: c.Decode && e.packed()}
	if r.unpacks {
		r.from.zeroInDoubt = false // whoever unpacks an array also masks its fill value
	}
	r.in, _ = realType(e.meant)
	r.out, _ = realType(r.chooseType(source.Attrs, c, note))
	r.chooseEncoding(c)
	hasFlags := source.Attrs["flag_values"] != nil
	isMeasured := r.in.Float || r.unpacks || c.hasType() && c.Round
	r.exact = !r.out.Float || hasFlags || !isMeasured
	rounds := c.Round && !r.exact && c.KeepBits < r.out.Mantissa
	switch {
	case c.Round && r.out.Float && hasFlags:
		note("its values are not rounded, since they are flags")
	case c.Round && !r.out.Float && e.packed():
		note("its values are not rounded, since they are packed integers; decode them too")
	}
	if c.Decode && r.from.zeroInDoubt {
		note("its zeros stay, since a fill value of zero may or may not stand for a missing value; if it does, set missing_value to 0")
	}
	isRestated := r.changesNumbers() || c.Decode && (source.Attrs["scale_factor"] != nil || source.Attrs["add_offset"] != nil)
	if !isRestated && !rounds {
		return source, nil, nil
	}
	if err := r.bind(); err != nil {
		return source, nil, err
	}
	target := Stored{Format: source.Format, DType: r.out.DType, Fill: r.chooseFill(source.Fill), Attrs: maps.Clone(source.Attrs)}
	if rounds {
		if err := r.bindRounding(c.KeepBits, target.Fill); err != nil {
			return source, nil, err
		}
	}
	return target, r, r.restate(target, c, note)
}

// whyLeft returns why a variable's values are never converted, or "".
func (e Encoding) whyLeft(attrs map[string]any) string {
	// These are the units that xarray takes for a duration. A period in "s" is a measurement like any other.
	durations := []string{"days", "hours", "minutes", "seconds", "milliseconds", "microseconds", "nanoseconds"}
	_, isNumber := realType(e.meant)
	switch kind := e.dtype.Kind(); {
	case kind == nd.KindDatetime, strings.Contains(e.units, " since "):
		return "they are dates"
	case kind == nd.KindTimedelta, slices.Contains(durations, e.units), strings.HasPrefix(text(attrs["dtype"]), "timedelta64"):
		return "they are durations"
	case !isNumber, e.boolean:
		return "they are not real numbers"
	case e.signInDoubt:
		return `readers disagree on their sign: the attribute _Unsigned is not spelled "true" or "false"`
	case e.packed() && (attrs["flag_values"] != nil || attrs["flag_masks"] != nil):
		return "they are both packed and flags"
	}
	return ""
}

func (e Encoding) mayBeFloat() bool {
	return e.dtype.Kind() == nd.KindFloat || e.dtype.Kind() == nd.KindComplex || e.packed()
}

// integerAttributes are those of variables that CF requires to be integers: bit fields, counts and indexes.
var integerAttributes = []string{"flag_masks", "sample_dimension", "instance_dimension", "compress"}

// chooseType returns the type that was asked for, or else the smallest float that holds each decoded value.
func (r *Recoder) chooseType(attrs map[string]any, c Change, note func(string)) nd.DType {
	e := r.from
	var t nd.DType
	switch {
	case c.hasType():
		t = c.DType
	case !c.Decode:
		return e.dtype
	case r.unpacks:
		t = nd.Float64
	case r.in.Float || len(e.declaredMissing()) == 0:
		t = e.meant
	case e.FitsFloat32():
		t = nd.Float32
	default:
		t = nd.Float64
	}
	for _, name := range integerAttributes {
		if attrs[name] != nil && t.Kind() == nd.KindFloat && !r.in.Float && !r.unpacks {
			note("its values stay integers, as the attribute " + name + " demands")
			return e.meant
		}
	}
	return t
}

// declaredMissing returns the missing values without a zero that is in doubt.
func (e Encoding) declaredMissing() []nd.Fill {
	if e.zeroInDoubt {
		return e.missing[1:]
	}
	return e.missing
}

// chooseEncoding sets the target's encoding, and what each missing value becomes.
func (r *Recoder) chooseEncoding(c Change) {
	r.to = r.from
	if !c.Decode && !c.hasType() {
		r.becomes = r.from.missing // only rounding is asked for, so an integer keeps even its _Unsigned
		return
	}
	r.to.dtype, r.to.meant = r.out.DType, r.out.DType
	if c.Decode {
		r.to.scale, r.to.offset = 1, 0
	}
	r.to.valid = r.chooseRange()
	r.becomes = make([]nd.Fill, len(r.from.missing))
	for i, value := range r.from.missing {
		isDoubted := i == 0 && r.from.zeroInDoubt
		if isDoubted || !r.unpacks && (!c.Decode || !r.out.Float) || IsNaN(value) {
			r.becomes[i] = r.exactly(value)
		}
	}
	// What is not kept becomes NaN, or else a missing value that is kept, or else the type's extreme.
	var substitute nd.Fill
	kept := slices.IndexFunc(r.becomes, func(value nd.Fill) bool {
		return !value.IsNull() && (!r.from.zeroInDoubt || value != r.becomes[0])
	})
	switch {
	case r.out.Float:
		substitute = nanOf(r.out.DType)
	case kept >= 0:
		substitute = r.becomes[kept]
	case !c.ValuesOnly:
		substitute = extremeOf(r.out)
	}
	r.to.missing = nil
	for i := range r.becomes {
		if r.becomes[i].IsNull() {
			r.becomes[i] = substitute
		}
		if !r.becomes[i].IsNull() {
			r.to.addMissing(r.becomes[i : i+1])
		}
	}
}

// changesNumbers reports whether any stored element changes before it is rounded.
func (r *Recoder) changesNumbers() bool {
	return r.unpacks || r.from.dtype != r.to.dtype || r.from.meant != r.to.meant || !slices.Equal(r.from.missing, r.becomes)
}

// chooseRange returns the source's valid range in the target's numbers.
func (r *Recoder) chooseRange() validRange {
	least, greatest := r.from.valid.least, r.from.valid.greatest
	if r.unpacks && r.from.valid != anyNumber {
		x, y := float64(least*r.from.scale)+r.from.offset, float64(greatest*r.from.scale)+r.from.offset // as a Decoder rounds
		least, greatest = min(x, y), max(x, y)
	}
	if r.out.Float {
		nearest := func(x float64) float64 {
			if y := r.out.Nearest(x); number.Finite(y) {
				return y
			}
			return x
		}
		return validRange{nearest(least), nearest(greatest)}
	}
	low, high := r.out.Limits()
	if number.Finite(least) {
		least = max(math.Ceil(least), float64(low))
	}
	if number.Finite(greatest) {
		greatest = min(math.Floor(greatest), float64(high))
	}
	return validRange{least, greatest}
}

// chooseFill returns the target's fill value. Unless that is what the source's converts to, absent chunks must be stored.
func (r *Recoder) chooseFill(fill nd.Fill) nd.Fill {
	if fill.IsNull() {
		return fill
	}
	if r.unpacks && r.out.Float {
		return nanOf(r.out.DType) // v2 would take an unpacked zero, which is a usual value, for missing
	}
	if i := slices.Index(r.from.missing, fill); i >= 0 && !r.becomes[i].IsNull() {
		return r.becomes[i]
	}
	if converted, err := r.Element(fill); err == nil {
		return converted
	}
	if len(r.to.missing) > 0 {
		return r.to.missing[0]
	}
	zero, _ := nd.NewFill(r.out.DType, nil) // every type has a zero
	return zero
}

// exactly returns a stored number in the target's type, or null if that does not hold it.
func (r *Recoder) exactly(value nd.Fill) nd.Fill {
	if r.from.dtype == r.out.DType && r.from.meant == r.out.DType {
		return value
	}
	meant, _ := nd.FillFromBits(r.from.meant, value.Bits()) // the types have one size
	converted, err := nd.NewFill(r.out.DType, meant.Value())
	if want := rationalOf(meant); err != nil || want == nil || rationalOf(converted) == nil || want.Cmp(rationalOf(converted)) != 0 {
		return nd.Fill{}
	}
	return converted
}

// nanOf returns NumPy's NaN in a float type of 16 bits or more.
func nanOf(t nd.DType) nd.Fill {
	nan, _ := nd.NewFill(t, math.Float64frombits(0x7ff8<<48))
	return nan
}

// extremeOf returns the least value of a signed integer type, and the largest of an unsigned one.
func extremeOf(t number.Type) nd.Fill {
	least, largest := t.Limits()
	var value any = largest
	if t.Signed {
		value = least
	}
	extreme, _ := nd.NewFill(t.DType, value) // it is the type's own
	return extreme
}
