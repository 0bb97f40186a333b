// Package cf knows what stored numbers mean under the Climate and Forecast
// conventions, as xarray applies them: missing values, packing, time and flags.
//
// [Of] reads an [Encoding] from attributes. A [Decoder] gives the numbers that are meant, and
// a [Converter] stores them under another encoding. [CompareAttrs] and [CompareCRS] weigh
// the differences that no conversion can make up for. The package does no I/O, and
// imports only nd, codec and the helpers for numbers and JSON.
package cf

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/numeric/number"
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
	// meant is dtype with the sign that the attribute _Unsigned gives it.
	dtype, meant nd.DType
	// signInDoubt says that _Unsigned has a spelling such as "True", which only some readers heed.
	signInDoubt bool
	// missing lists the values that stand for none, the preferred one first.
	missing       []nd.Fill
	scale, offset float64
	// inFloat32 says that a decoder unpacks in that type.
	inFloat32 bool
	// badPacking spells out a scale and an offset that cannot be used.
	badPacking      string
	units, calendar string
	// charset is the attribute _Encoding of an array of bytes, in one spelling.
	charset string
	// boolean is also true for the integers in which xarray stores booleans.
	boolean bool
	valid   validRange
	flags   flagTable
	// zeroInDoubt says that only a fill value of zero makes zero a missing value.
	// Most writers store that by default, and mean no such thing.
	zeroInDoubt bool
}

// Of reads an array's encoding. Unless fill is null, it is the missing value and overrides
// [FillAttribute]. Pass the fill value of a v2 array, and null for a v3 array.
//
// An encoding that comes with an error can still be given to [NewConverter].
func Of(t nd.DType, fill nd.Fill, attrs map[string]any) (Encoding, error) {
	e := Encoding{
		dtype:    t,
		meant:    withSign(t, attrs["_Unsigned"]),
		units:    readUnits(attrs),
		calendar: readCalendar(attrs),
		boolean:  t.Kind() == nd.KindBool || attrs["dtype"] == "bool",
	}
	e.signInDoubt = e.meant != withSign(t, lowerCase(attrs["_Unsigned"]))
	if family(t) == "bytes" {
		e.charset = readCharset(attrs["_Encoding"])
	}
	zero, _ := nd.NewFill(t, nil)
	if e.boolean && fill == zero {
		fill = nd.Fill{} // nobody means false to be missing
	}
	if fill.IsNull() {
		e.addMissing(e.readMissing(attrs[FillAttribute]))
	} else {
		e.missing = []nd.Fill{fill}
	}
	declared := e.readMissing(attrs["missing_value"])
	e.addMissing(declared)
	e.zeroInDoubt = !fill.IsNull() && fill == zero && !slices.Contains(declared, zero)

	var scaleErr, offsetErr error
	e.scale, scaleErr = readFactor(attrs, "scale_factor", 1)
	e.offset, offsetErr = readFactor(attrs, "add_offset", 0)
	err := cmp.Or(scaleErr, offsetErr)
	if err != nil {
		e.badPacking = fmt.Sprintf("scale_factor %v and add_offset %v", attrs["scale_factor"], attrs["add_offset"])
	}
	e.valid = e.readValidRange(attrs)
	e.flags = e.readFlags(attrs)
	return e, err
}

// FillIsMissing reports whether the readers of an array take its fill value for the missing
// value. xarray does so in v2, and GDAL in both formats. VCF Zarr has missing values of its own.
func FillIsMissing(format int, attrs, groupAttrs map[string]any) bool {
	if groupAttrs[vcfVersion] != nil {
		return false
	}
	return format == 2 || FillIsNodata(attrs) && attrs[FillAttribute] == nil
}

// HasNodataAttribute is false on a raster that has no nodata, which GDAL has no way to say in Zarr v3.
const HasNodataAttribute = "has_nodata"

// FillIsNodata reports whether an array is a raster of GDAL's whose fill value is its nodata.
func FillIsNodata(attrs map[string]any) bool {
	return attrs[gdalCRS] != nil && attrs[HasNodataAttribute] != false
}

// withSign applies the attribute _Unsigned to an integer type.
func withSign(t nd.DType, unsigned any) nd.DType {
	name := t.String()
	switch {
	case t.Kind() == nd.KindInt && unsigned == "true":
		name = "u" + name
	case t.Kind() == nd.KindUint && unsigned == "false":
		name = strings.TrimPrefix(name, "u")
	default:
		return t
	}
	if other, err := nd.ParseDType(name); err == nil && t.Bits() >= 8 {
		return other
	}
	return t
}

// readMissing returns the values of an attribute that the type holds, with either sign.
func (e Encoding) readMissing(attribute any) (values []nd.Fill) {
	// A pair is one complex number, and a list may be one struct.
	if value, ok := DecodeFill(attribute, e.dtype); ok {
		return []nd.Fill{value}
	}
	for _, item := range asList(attribute) {
		if value, ok := DecodeFill(item, e.dtype); ok {
			values = append(values, value)
		} else if value, ok := DecodeFill(item, e.meant); ok {
			value, _ = nd.FillFromBits(e.dtype, value.Bits()) // the types have one size
			values = append(values, value)
		}
	}
	return values
}

func (e *Encoding) addMissing(values []nd.Fill) {
	for _, value := range values {
		if !slices.Contains(e.missing, value) {
			e.missing = append(e.missing, value)
		}
	}
}

// StoredMissing returns the stored form of each missing number, the preferred one first. Beside those
// that were declared it has NumPy's "not a time", which xarray also stores in an int64 that counts time.
func (e Encoding) StoredMissing() (values [][]byte) {
	for _, fill := range e.missing {
		values = append(values, fill.Bits())
	}
	isTime := e.dtype.Kind() == nd.KindDatetime || e.dtype.Kind() == nd.KindTimedelta
	if _, err := e.clock(); isTime || e.dtype == nd.Int64 && err == nil {
		const notATime = 1 << 63
		values = append(values, binary.LittleEndian.AppendUint64(nil, notATime))
	}
	return values
}

// readFactor returns an attribute that is one finite number, alone or in a list.
func readFactor(attrs map[string]any, name string, fallback float64) (float64, error) {
	if attrs[name] == nil {
		return fallback, nil
	}
	if list := asList(attrs[name]); len(list) == 1 {
		if x, ok := decodeFloat(list[0]).(float64); ok && number.Finite(x) {
			return x, nil
		}
	}
	return fallback, fmt.Errorf("the %s %s cannot be used", name, jsondoc.Brief(attrs[name]))
}

func (e Encoding) equal(other Encoding) bool {
	return e.dtype == other.dtype && e.meant == other.meant && e.signInDoubt == other.signInDoubt &&
		slices.Equal(e.missing, other.missing) &&
		e.sameScale(other) && e.badPacking == other.badPacking && e.charset == other.charset &&
		e.boolean == other.boolean && e.valid == other.valid && e.flags.spelling == other.flags.spelling
}

// sameScale reports whether a stored number stands for the same quantity under both encodings.
func (e Encoding) sameScale(other Encoding) bool {
	return e.scale == other.scale && e.offset == other.offset && e.sameUnits(other)
}

func (e Encoding) sameUnits(other Encoding) bool {
	unit, _ := e.dtype.TimeUnit()
	otherUnit, _ := other.dtype.TimeUnit()
	return e.units == other.units && e.calendar == other.calendar && (e.dtype == other.dtype || unit+otherUnit == "")
}

// Forwards returns the sign of a step forwards in the stored values of the
// coordinate of a time axis. It returns 0 for the coordinate of another axis.
func (e Encoding) Forwards(name string, attrs map[string]any) int {
	isDate := e.dtype.Kind() == nd.KindDatetime || strings.Contains(e.units, " since ")
	isCalledTime := name == "time" || attrs["axis"] == "T" || attrs["standard_name"] == "time"
	// Units such as "years before present" run the other way.
	if _, err := e.clock(); isDate || isCalledTime && (e.units == "" || err == nil) {
		return cmp.Compare(e.scale, 0)
	}
	return 0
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
	c.step = new(big.Rat).Mul(big.NewRat(int64(times), 1), c.step)
	if e.dtype.Kind() == nd.KindDatetime {
		c.calendar = gregorian
	}
	return c, nil
}

// decimal returns the number that a finite float was written as.
func decimal(x float64) *big.Rat {
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
	return r
}
