// Package cf knows what stored numbers mean under the Climate and Forecast
// conventions, as xarray applies them: missing values, packing and time.
package cf

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/nd"
)

// FillAttribute holds the missing value of a v3 array. In v2 it is the fill value.
const FillAttribute = "_FillValue"

// EncodeFill returns a missing value as xarray spells it in a v3 attribute. It
// reports false for a null, and for the types whose attribute xarray cannot read.
func EncodeFill(fill nd.Fill, t nd.DType) (any, bool) {
	float := func(x float64) any {
		return base64.StdEncoding.EncodeToString(binary.LittleEndian.AppendUint64(nil, math.Float64bits(x)))
	}
	if t.Kind() == nd.KindDatetime || t.Kind() == nd.KindTimedelta {
		return nil, false
	}
	switch v := fill.Value().(type) {
	case bool:
		return v, true
	case int64, uint64:
		return json.Number(fmt.Sprint(v)), true
	case float32:
		return float(float64(v)), true
	case float64:
		return float(v), true
	case complex64:
		return []any{float(float64(real(v))), float(float64(imag(v)))}, true
	case complex128:
		return []any{float(real(v)), float(imag(v))}, true
	}
	return nil, false
}

// DecodeFill is the inverse of EncodeFill, and also takes a plain number or text.
func DecodeFill(attribute any, t nd.DType) (nd.Fill, bool) {
	value := attribute
	switch t.Kind() {
	case nd.KindFloat:
		value = decodeFloat(attribute)
	case nd.KindComplex:
		if parts, ok := attribute.([]any); ok && len(parts) == 2 {
			re, reOK := decodeFloat(parts[0]).(float64)
			im, imOK := decodeFloat(parts[1]).(float64)
			if reOK && imOK {
				value = complex(re, im)
			}
		}
	case nd.KindInt, nd.KindUint, nd.KindDatetime, nd.KindTimedelta:
		if n, ok := jsondoc.Integer(attribute); ok && n.IsInt64() {
			value = n.Int64()
		} else if ok && n.IsUint64() {
			value = n.Uint64()
		}
	case nd.KindFixedBytes, nd.KindBytes:
		if text, ok := attribute.(string); ok {
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
				value = decoded
			}
		}
	}
	if fill, err := nd.NewFill(t, value); err == nil && value != nil {
		return fill, true
	}
	return nd.Fill{}, false
}

// decodeFloat returns a float64, or nil.
func decodeFloat(attribute any) any {
	text := fmt.Sprint(attribute)
	if bits, err := base64.StdEncoding.DecodeString(text); err == nil && len(bits) == 8 {
		return math.Float64frombits(binary.LittleEndian.Uint64(bits))
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return x
	}
	return nil
}

// Encoding is how a variable's values are stored.
type Encoding struct {
	dtype nd.DType
	// missing lists the values that stand for none, the preferred one first.
	missing         []nd.Fill
	scale, offset   float64
	units, calendar string
	// unsigned is the attribute that changes the meaning of the sign bit.
	unsigned string
	// zeroInDoubt says that only a fill value of zero makes zero a missing value.
	// Most writers store that by default, and mean no such thing.
	zeroInDoubt bool
}

// Of reads an array's encoding. fill counts as the missing value unless it is null.
func Of(t nd.DType, fill nd.Fill, attrs map[string]any) (Encoding, error) {
	zero, _ := nd.NewFill(t, nil)
	e := Encoding{dtype: t, scale: 1, zeroInDoubt: !fill.IsNull() && fill == zero}
	if fill.IsNull() {
		if decoded, ok := DecodeFill(attrs[FillAttribute], t); ok {
			fill = decoded
		}
	}
	if !fill.IsNull() {
		e.missing = append(e.missing, fill)
	}
	for _, item := range asList(attrs["missing_value"]) {
		value, ok := DecodeFill(item, t)
		if ok && !slices.Contains(e.missing, value) {
			e.missing = append(e.missing, value)
		}
		e.zeroInDoubt = e.zeroInDoubt && value != zero
	}
	for name, factor := range map[string]*float64{"scale_factor": &e.scale, "add_offset": &e.offset} {
		if attrs[name] == nil {
			continue
		}
		list, x := asList(attrs[name]), math.NaN()
		if len(list) == 1 {
			if number, ok := decodeFloat(list[0]).(float64); ok {
				x = number
			}
		}
		if math.IsNaN(x) || math.IsInf(x, 0) || x == 0 && factor == &e.scale {
			return e, fmt.Errorf("the %s %s cannot be used", name, jsondoc.Brief(attrs[name]))
		}
		*factor = x
	}
	for name, text := range map[string]*string{"units": &e.units, "calendar": &e.calendar, "_Unsigned": &e.unsigned} {
		if attrs[name] != nil {
			*text = fmt.Sprint(attrs[name])
		}
	}
	return e, nil
}

func asList(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

func (e Encoding) equal(other Encoding) bool {
	return e.dtype == other.dtype && slices.Equal(e.missing, other.missing) && e.scale == other.scale &&
		e.offset == other.offset && e.units == other.units && e.calendar == other.calendar && e.unsigned == other.unsigned
}

func (e Encoding) packed() bool { return e.scale != 1 || e.offset != 0 }

// clock returns what a stored number means as a time, packing included.
func (e Encoding) clock() (clock, error) {
	unit, times := e.dtype.TimeUnit()
	if unit == "" {
		c, err := parseClock(e.units, e.calendar)
		if err != nil {
			return c, err
		}
		c.origin.Add(c.origin, new(big.Rat).Mul(decimal(e.offset), c.step))
		c.step = new(big.Rat).Mul(decimal(e.scale), c.step)
		return c, nil
	}
	if spelled, ok := map[string]string{"W": "weeks", "D": "days", "m": "minutes"}[unit]; ok {
		unit = spelled
	}
	c, err := parseClock(unit, "")
	if err != nil {
		return c, err
	}
	if c.step = new(big.Rat).Mul(big.NewRat(int64(times), 1), c.step); e.dtype.Kind() == nd.KindDatetime {
		c.calendar = gregorian
	}
	return c, nil
}

// decimal returns the number that a finite float was written as.
func decimal(x float64) *big.Rat {
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
	return r
}
