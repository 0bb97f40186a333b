package cf

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// Recoder converts the values of a variable as [Recode] has planned. It is safe for concurrent use.
//
// What is missing stays missing, and no other value becomes so. Nor does a value
// cross the edge of a valid range. Only floats are rounded: an integer holds a value exactly, or refuses it.
type Recoder struct {
	from, to Encoding
	in, out  number.Type
	// becomes has the target's value for each of from.missing, or null if it has none.
	becomes []nd.Fill
	// exact is true unless values may be rounded to the target's type.
	unpacks, exact bool

	// convert is nil if the stored elements stay.
	convert func(out, in []byte) error
	// bitRound is nil unless mantissas are rounded.
	bitRound codec.ArrayToArray
	// gaps has the target's missing values but NaN.
	gaps []float64
}

// bind chooses how the values are converted.
func (r *Recoder) bind() error {
	for _, value := range r.to.missing {
		if !IsNaN(value) {
			r.gaps = append(r.gaps, floatOf(&r.out, value.Bits()))
		}
	}
	// A Converter keeps every bit of an integer and of a NaN, and sees through the rounding of unpacking. A caster is faster.
	isSameFloat := r.in.Float && r.in.DType == r.out.DType && !r.unpacks
	needsAllBits := r.exact && (r.unpacks || !r.in.Float && r.in.Size == 8)
	switch {
	case !r.changesNumbers():
		return nil
	case (isSameFloat || needsAllBits) && r.from.IsNumeric() && r.to.IsNumeric():
		return r.bindConverter()
	}
	return r.bindCast()
}

// bindRounding spares the fill value, which some readers take for missing though no attribute says so.
func (r *Recoder) bindRounding(keepBits int, fill nd.Fill) error {
	spec := codec.Spec{Name: "bitround", Config: codec.Config{"keepbits": keepBits}}
	if keepBits == 0 {
		spec.Name = "numcodecs.bitround" // it rounds alike, and also to powers of two, but not bfloat16
	}
	if slices.Contains(r.to.missing, fill) {
		fill = nd.Fill{} // round spares it sooner
	}
	bound, err := codec.Bind(spec, codec.Input{Format: 3, Shape: []int{1}, DType: r.out.DType, Fill: fill})
	if err != nil {
		return err
	}
	r.bitRound = bound.(codec.ArrayToArray)
	if checker, ok := bound.(interface{ CheckEncode() error }); ok {
		return checker.CheckEncode()
	}
	return nil
}

func (r *Recoder) bindConverter() error {
	// The target's range and flags are the source's, so exact values need no check against them.
	from, to := r.from.WithoutRange(), r.to.WithoutRange()
	from.flags, to.flags = flagTable{}, flagTable{}
	converter, err := NewConverter(from, to)
	if converter == nil {
		return err
	}
	r.convert = func(out, in []byte) error {
		count := len(in) / r.in.Size
		src, srcErr := nd.HostBuffer(in).View(from.dtype, count)
		dst, dstErr := nd.HostBuffer(out).View(to.dtype, count)
		if err := errors.Join(srcErr, dstErr); err != nil {
			return err
		}
		if err := converter.Convert(dst, src); err != nil {
			return fmt.Errorf("%w: %w", nd.ErrType, err)
		}
		return nil
	}
	return nil
}

// caster takes blocks of values through float64.
type caster struct {
	*Recoder
	decoder *Decoder
	cast    number.Cast
	// missing has pairs of elements, of the source and of the target. nan is the target's element for any other NaN, or nil.
	missing [][2][]byte
	nan     []byte
}

func (r *Recoder) bindCast() (err error) {
	c := &caster{Recoder: r, cast: number.Cast{To: r.out}}
	decoded := r.from.WithoutRange()
	decoded.missing = decoded.declaredMissing()
	decoded.zeroInDoubt = false
	if !r.unpacks {
		decoded.scale, decoded.offset = 1, 0
	}
	if c.decoder, err = NewDecoder(decoded); err != nil {
		return err
	}
	for i, value := range r.from.missing {
		if !r.becomes[i].IsNull() {
			c.missing = append(c.missing, [2][]byte{value.Bits(), r.becomes[i].Bits()})
		}
	}
	if r.out.Float {
		c.nan = nanOf(r.out.DType).Bits()
	} else if declared := r.to.declaredMissing(); len(declared) > 0 {
		c.nan = declared[0].Bits()
	}
	r.convert = c.run
	return nil
}

func (c *caster) run(out, in []byte) error {
	var rounded, stored [number.Block]float64
	values := make([]float64, 0, number.Block)
	isChecked := c.exact || c.gaps != nil || c.to.valid != anyNumber
	for at := 0; at*c.in.Size < len(in); at += number.Block {
		src, dst := c.in.Part(in, at), c.out.Part(out, at)
		values = c.decoder.Append(values[:0], src)
		hasGaps := false
		for i, x := range values {
			if math.IsNaN(x) {
				x, hasGaps = 0, true
			}
			rounded[i] = x
		}
		if err := c.cast.PutFloats(dst, rounded[:len(values)]); err != nil {
			return err
		}
		if isChecked {
			if err := c.check(dst, c.in.Floats(&stored, src), values, c.out.Floats(&rounded, dst)); err != nil {
				return err
			}
		}
		if hasGaps {
			if err := c.putMissing(dst, src, values); err != nil {
				return err
			}
		}
	}
	return nil
}

// check looks at what each value has become in dst. Where rounding has made it
// missing, or taken it across the edge of the valid range, it takes the next float instead.
func (c *caster) check(dst []byte, stored, values, rounded []float64) error {
	valid := c.to.valid
	hasRange := valid != anyNumber
	for i, x := range values {
		y := rounded[i]
		if !hasRange && (x == y && math.Abs(x) < 1<<53 || !c.exact) && !slices.Contains(c.gaps, y) {
			continue
		}
		isGap := slices.Contains(c.gaps, y) && (x != 0 || !c.to.zeroInDoubt)
		wasValid := c.from.valid.holds(stored[i])
		isInexact := c.exact && (x != y || !c.in.Float && math.Abs(x) >= 1<<53)
		if math.IsNaN(x) || !isGap && !isInexact && wasValid == valid.holds(y) {
			continue
		}
		up := x > y
		switch {
		case isInexact || c.exact && !isGap:
			return fmt.Errorf("%w: the value %v cannot be stored exactly as %v", nd.ErrType, x, c.out.DType)
		case c.exact:
			return fmt.Errorf("%w: %w", nd.ErrType, errBecomesMissing(fmt.Sprint(x)))
		case isGap:
		case wasValid:
			up = y < valid.least
		default:
			up = valid.greatest-y < y-valid.least || valid.least == valid.greatest && up
		}
		if err := c.putNext(dst[i*c.out.Size:][:c.out.Size], y, up); err != nil {
			return err
		}
	}
	return nil
}

// putNext stores the float of the target's type that lies just above or below y.
func (c *caster) putNext(element []byte, y float64, up bool) error {
	cast, toward := number.Cast{To: c.out, Rounding: number.TowardsNegative}, math.Inf(-1)
	if up {
		cast.Rounding, toward = number.TowardsPositive, math.Inf(1)
	}
	return cast.PutFloats(element, []float64{math.Nextafter(y, toward)})
}

// putMissing stores the target's element for each value that is NaN.
func (c *caster) putMissing(dst, src []byte, values []float64) error {
	for i, x := range values {
		if !math.IsNaN(x) {
			continue
		}
		given, element := src[i*c.in.Size:][:c.in.Size], c.nan
		declared := slices.IndexFunc(c.missing, func(pair [2][]byte) bool { return bytes.Equal(pair[0], given) })
		switch {
		case declared >= 0:
			element = c.missing[declared][1]
		case c.in.Float && c.in.DType == c.out.DType && math.IsNaN(floatOf(&c.in, given)):
			element = given
		case c.in.Float && HasPayload(c.in.DType, given):
			return fmt.Errorf("%w: a NaN has a payload, which may have a meaning and would be lost in %v", nd.ErrType, c.out.DType)
		case element == nil:
			return fmt.Errorf("%w: %w", nd.ErrType, errNoMissing)
		}
		copy(dst[i*c.out.Size:], element)
	}
	return nil
}

// round rounds mantissas. It leaves as they are the missing values, and the few
// others that would become missing or cross the edge of the valid range.
func (r *Recoder) round(out, in []byte) error {
	err := r.bitRound.EncodeArray(nd.Elements{Bytes: out}, nd.Elements{Bytes: in})
	if err != nil || r.gaps == nil && r.to.valid == anyNumber {
		return err
	}
	var before, after [number.Block]float64
	size, valid := r.out.Size, r.to.valid
	hasRange := valid != anyNumber
	for at := 0; at*size < len(in); at += number.Block {
		src, dst := r.out.Part(in, at), r.out.Part(out, at)
		rounded := r.out.Floats(&after, dst)
		for i, x := range r.out.Floats(&before, src) {
			y := rounded[i]
			if slices.Contains(r.gaps, x) || slices.Contains(r.gaps, y) || hasRange && valid.holds(x) != valid.holds(y) {
				copy(dst[i*size:][:size], src[i*size:])
			}
		}
	}
	return nil
}

// Convert sets the packed elements of out from those of in. It fails with [nd.ErrType] if the target cannot hold one.
func (r *Recoder) Convert(out, in []byte) error {
	return number.Native(r.convertAligned, out, number.Order{Size: r.out.Size}, in, number.Order{Size: r.in.Size})
}

func (r *Recoder) convertAligned(out, in []byte) error {
	switch {
	case r.convert == nil && r.bitRound == nil:
		copy(out, in)
		return nil
	case r.bitRound == nil:
		return r.convert(out, in)
	case r.convert == nil:
		return r.round(out, in)
	}
	converted := mem.Borrow(len(out))
	defer converted.Release()
	if err := r.convert(converted.B, in); err != nil {
		return err
	}
	return r.round(out, converted.B)
}

// Element converts one element. A null stands for zero, as which an absent chunk then reads.
func (r *Recoder) Element(value nd.Fill) (nd.Fill, error) {
	in, out := make([]byte, r.in.Size), make([]byte, r.out.Size)
	copy(in, value.Bits())
	if err := r.Convert(out, in); err != nil {
		return nd.Fill{}, err
	}
	return nd.FillFromBits(r.out.DType, out)
}

// losesPrecision reports whether the target may hold a value less precisely than it is decoded.
func (r *Recoder) losesPrecision() bool {
	widens := r.out.Size == 8 || r.in.Float && !r.unpacks && (r.in.DType == r.out.DType || r.in.Size < r.out.Size)
	return r.bitRound != nil || !r.exact && !widens
}

// rounded returns what the target holds for an unpacked value, as far as its precision goes.
func (r *Recoder) rounded(x float64) float64 {
	if !r.losesPrecision() {
		return x
	}
	in, out := mem.Aligned(r.out.Size), mem.Aligned(r.out.Size)
	cast := number.Cast{To: r.out}
	if cast.PutFloats(in, []float64{(x - r.to.offset) / r.to.scale}) != nil {
		return x
	}
	if r.bitRound == nil || r.round(out, in) != nil {
		out = in
	}
	return floatOf(&r.out, out)*r.to.scale + r.to.offset
}

// floatOf returns the number in one element.
func floatOf(t *number.Type, element []byte) float64 {
	var block [number.Block]float64
	aligned := mem.Aligned(t.Size)
	copy(aligned, element)
	return t.Floats(&block, aligned)[0]
}
