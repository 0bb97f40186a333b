package cf

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/nd"
)

// encoding reads a type's name followed by its attributes.
func encoding(t *testing.T, text string) Encoding {
	t.Helper()
	name, attrs, _ := strings.Cut(text, " ")
	dtype, err := nd.ParseDType(name)
	if err != nil {
		t.Fatal(err)
	}
	doc, err := jsondoc.Parse([]byte("{" + attrs + "}"))
	if err != nil {
		t.Fatal(err)
	}
	e, err := Of(dtype, nd.Fill{}, doc.(map[string]any))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func convertOne(from, to Encoding, value any) (any, error) {
	c, err := NewConverter(from, to)
	if err != nil || c == nil {
		return value, err
	}
	src, _ := nd.New(from.dtype, 1)
	dst, _ := nd.New(to.dtype, 1)
	if err := src.Set(value, 0); err != nil {
		return nil, fmt.Errorf("bad case: %w", err)
	}
	if err := c.Convert(dst, src); err != nil {
		return nil, err
	}
	return dst.At(0)
}

func TestConvert(t *testing.T) {
	const inexact = "cannot be stored exactly"
	since := func(dtype, units, calendar string) string {
		return fmt.Sprintf(`%s "units":%q,"calendar":%q`, dtype, units, calendar)
	}
	days2000 := func(calendar string) string { return since("int64", "days since 2000-01-01", calendar) }
	for _, c := range []struct {
		from, to string
		value    any
		want     string
	}{
		{since("int64", "hours since 2021-01-02 06:00:00", ""), since("int32", "minutes since 2021-1-1T0:0Z", "proleptic_gregorian"), 1, "1860"},
		{since("int64", "hours since 2000-01-01", ""), days2000(""), 25, inexact},
		{since("int64", "hours since 2000-01-01", ""), since("float64", "days since 2000-01-01", ""), 30, "1.25"},
		{since("int64", "hours since 2000-01-01", ""), since("float64", "days since 2000-01-01", ""), 1, "0.041666666666666664"},
		{since("int64", "hours since 2000-01-01", ""), since("float32", "days since 2000-01-01", ""), 1, inexact},
		{since("float64", "days since 2000-01-01", ""), since("int32", "minutes since 2000-01-01", ""), 0.1, "144"},
		{since("float64", "days since 2000-01-01", "noleap"), since("int32", "hours since 2000-01-01", "noleap"), 1000 + 1.0/24, "24001"},
		{since("float64", "days since 2000-01-01", ""), since("int32", "minutes since 2000-01-01", ""), 0.10001, inexact},
		{`float64 "units":"s"`, `float64 "units":"hours"`, 1e-10, inexact},
		{since("float64", "months since 2000-01-01", "Gregorian"), since("int8", "months  since 2000-01-01", ""), 3, "3"},
		{since("int64", "hours since 2000-01-02 00:00:00.0 0:00", ""), since("int64", "hours since 2000-01-01 00:00 GMT", ""), 1, "25"},
		{since("int64", "hours since 2000-01-02 00:00:00 6:00", ""), days2000(""), 0, "not a date"},
		{since("int64", "hours since 2000-01-02 24:00:00", ""), days2000(""), 0, "no such time"},
		{since("int64", "hours since 2000-01-02 00:00 +25", ""), days2000(""), 0, "no such time"},
		{since("int64", "days since 2100-02-29", ""), days2000(""), 0, "no day 29"},
		{since("int64", "days since 2100-02-29", "julian"), days2000("julian"), 0, "36584"},
		{since("int64", "days since 2000-02-29", "noleap"), days2000("noleap"), 0, "no day 29"},
		{since("int64", "days since 2000-01-31", "360_day"), days2000("360_day"), 0, "no day 31"},
		{since("int64", "days since 2000-04-31", ""), days2000(""), 0, "no day 31"},
		{since("int64", "days since 1582-10-10", ""), days2000(""), 0, "no day 10"},
		{days2000("") + `,"month_lengths":[30,31]`, days2000("") + `,"month_lengths":[31,30]`, 0, "is not known"},
		{days2000("") + `,"month_lengths":[30,31]`, days2000("") + `,"month_lengths":[30.0,31.0]`, 4, "4"},
		{since("int64", "seconds since 2000-01-01 00:00:00.25 -06:00", ""), since("int64", "ms since 2000-01-01", ""), 0, "21600250"},
		{since("int64", "seconds since 1970-01-01", ""), since("float32", "seconds since 1970-01-02", ""), 1600000001, inexact},
		{days2000(""), since("int64", "nanoseconds since 1970-01-01", ""), 1e6, inexact},
		{days2000(""), since("int64", "hours since 1970-01-01", ""), math.MinInt64, "-9223372036854775808"},
		{days2000(""), since("int32", "hours since 1970-01-01", ""), math.MinInt64, "no missing value"},
		// The day after 4 October 1582 was the 15th, and NCEP's 1948 begins at hour 17067072.
		{since("int64", "days since 1582-10-15", "standard"), since("int64", "days since 1582-10-04", "gregorian"), 0, "1"},
		{since("int64", "days since 1948-01-01", ""), since("float64", "hours since 1-1-1 00:00:0.0", ""), 0, "1.7067072e+07"},
		{since("int64", "days since 2001-03-01", "noleap"), days2000("365_day"), 0, "424"},
		{since("int64", "days since 2001-03-01", "all_leap"), days2000("366_day"), 0, "426"},
		{since("int64", "days since 2001-03-01", "360_day"), days2000("360_day"), 0, "420"},
		{since("int64", "days since 1900-03-01", "julian"), since("int64", "days since 1900-02-28", "julian"), 0, "2"},
		{days2000("noleap"), days2000(""), 0, "the calendars differ"},
		{since("int64", "months since 2000-01-01", ""), days2000(""), 0, "fixed length"},
		{since("int64", "days since yesterday", ""), days2000(""), 0, "not a date"},
		{`int64 "units":"days"`, `int64 "units":"hours"`, 2, "48"},
		{`int64 "units":"days"`, days2000(""), 2, "differ"},
		{"datetime64[D]", "datetime64[10s]", 1, "8640"},
		{"datetime64[D]", days2000(""), 10958, "1"},
		{`float32 "units":"K"`, `float32 "units":"degC"`, 1, "the units differ"},

		{`int16 "scale_factor":0.1`, `int16 "scale_factor":0.01,"add_offset":-1`, 3, "130"},
		{`int16 "scale_factor":0.01`, `int16 "scale_factor":0.1`, 31, inexact},
		{`int16 "scale_factor":0.1`, `int16 "scale_factor":0.01`, 4000, inexact},
		{"float32", `int16 "scale_factor":0.01,"add_offset":273.15`, 280.01, "686"},
		{"float64", `int16 "scale_factor":0.01`, 0.015, inexact},
		{"float64", `int16 "scale_factor":0.01`, math.Inf(1), inexact},
		{"float64", `int16 "scale_factor":0.01,"_FillValue":-1`, math.NaN(), "-1"},
		{"float64", `int16 "scale_factor":0.01,"_FillValue":-1`, -0.01, "would become the target's missing value"},
		{`int16 "missing_value":[7,8]`, "float32", 8, "NaN"},
		{`float64 "_FillValue":"AAAAAAAA8D8="`, `float64 "_FillValue":2`, 1, "2"},
		{"float64", "float32", 0.1, inexact},
		{"float64", "float32", 1e300, inexact},
		{"float64", "uint8", 255, "255"},
		{"int64", "float64", 1<<53 + 1, inexact},
		{"int8", "uint64", -1, inexact},
		{"uint64", "int64", uint64(1 << 63), inexact},
		{"int64", "int8", -128, "-128"},
		{`int8 "_Unsigned":"true"`, "int16", -1, "255"},
		{`int8 "_Unsigned":"true"`, "int8", -1, inexact},
		{`int8 "_Unsigned":"True"`, "int16", -1, "_Unsigned"},
		{"uint8", `int8 "_Unsigned":"true"`, 200, "-56"},
		{`int8 "missing_value":[-1,-2]`, `int16 "missing_value":[-1,-2]`, -2, "-2"},

		{"bool", `int8 "dtype":"bool"`, true, "1"},
		{`int8 "dtype":"bool"`, "bool", 2, "true"},
		{"int8", `int8 "dtype":"bool"`, 2, inexact},
		{`int8 "_FillValue":-1`, "bool", -1, "no missing value"},

		{`float64 "valid_range":[0,10]`, `float64 "valid_range":[0,5]`, 5, "5"},
		{`float64 "valid_range":[0,10]`, `float64 "valid_max":5`, 9, "outside the target's valid range"},
		{`float64 "valid_min":0`, "float64", -1, "outside the source's valid range"},
		{`float64 "valid_min":0`, `float32 "valid_min":1`, -1, "-1"},
		{"float32", `float32 "valid_max":0.1`, 0.1, "0.1"},
		{"float64", `int16 "scale_factor":0.5,"valid_range":[0,10]`, 6, "outside the target's"},
		{"float64", `int16 "scale_factor":0.5,"valid_range":[0.0,10.0]`, 6, "12"},
		{"float64", `int16 "scale_factor":-0.5,"valid_min":0.0`, -6, "outside the target's"},
		{"uint8", `int8 "_Unsigned":"true","valid_range":[0,-6]`, 250, "-6"},
		{"uint8", `int8 "_Unsigned":"true","valid_range":[0,-6]`, 251, "outside the target's"},

		{`int8 "flag_values":[0,1],"flag_meanings":"cloud clear"`, `int16 "flag_values":"5, 7","flag_meanings":"clear cloud"`, 0, "7"},
		{`int8 "flag_values":[0,1],"flag_meanings":"clear cloud"`, `int8 "flag_values":0,"flag_meanings":"clear"`, 0, "0"},
		{`int8 "flag_values":[0,1],"flag_meanings":"clear cloud"`, `int8 "flag_values":0,"flag_meanings":"clear"`, 1, "flag_meanings"},
		{`int8 "flag_values":0,"flag_meanings":"clear"`, `int8 "flag_values":[0,1],"flag_meanings":"clear cloud"`, 1, "flag_meanings"},
		{`int8 "flag_masks":[1,2],"flag_meanings":"a b"`, `int8 "flag_masks":[2,1],"flag_meanings":"b a"`, 1, "1"},
		{`int8 "flag_masks":[1,2],"flag_meanings":"a b"`, `int8 "flag_masks":[1,2],"flag_meanings":"b a"`, 1, "flag_meanings"},
		{`int8 "flag_masks":[3,3],"flag_values":[1,2],"flag_meanings":"a b"`, `int8 "flag_masks":[1,2],"flag_meanings":"a b"`, 3, "flag_meanings"},
		{`int8 "flag_values":[1],"flag_meanings":"a b"`, `int8 "flag_values":[1],"flag_meanings":"b a"`, 1, "the flags differ"},

		{`S4 "_Encoding":"latin-1"`, `S4 "_Encoding":"utf-8"`, []byte("a"), "[97]"},
		{`S4 "_Encoding":"latin-1"`, `S5 "_Encoding":"utf-8"`, []byte{0xe8}, "_Encoding"},
		{`S4 "_Encoding":"latin-1"`, `S5 "_Encoding":"ISO-8859-1"`, []byte{0xe8}, "[232]"},
		{"S4", `S4 "_Encoding":"UTF8"`, []byte{0xe8}, "_Encoding"},
		{"S4", `S4 "_Encoding":"UTF8"`, []byte("è"), "[195 168]"},
		{`S4 "_Encoding":"utf-16"`, `S4 "_Encoding":"utf-8"`, []byte("a"), "_Encoding"},

		{"U8", "U3", "abc", "abc"},
		{"U8", "U3", "abcd", inexact},
		{"string", "U3", "a\x00", inexact},
		{"U3", "string", "é", "é"},
		{"U3", "int8", "1", "cannot be converted"},
	} {
		got, err := convertOne(encoding(t, c.from), encoding(t, c.to), c.value)
		if err != nil && (len(c.want) < 6 || !strings.Contains(err.Error(), c.want)) || err == nil && fmt.Sprint(got) != c.want {
			t.Errorf("%v from %s to %s: got %v and error %v, want %s", c.value, c.from, c.to, got, err, c.want)
		}
	}
}

func TestBadScaleIsRefused(t *testing.T) {
	if _, err := NewConverter(encoding(t, "int8"), encoding(t, `int8 "scale_factor":0`)); err == nil {
		t.Error("values can be converted to the scale 0")
	}
	for _, scale := range []any{[]any{1, 2}, "text", math.NaN(), []any{}} {
		if _, err := Of(nd.Int8, nd.Fill{}, map[string]any{"scale_factor": scale}); err == nil {
			t.Errorf("the scale %v was accepted", scale)
		}
	}
}

func TestAFillValueOfZeroIsNotTakenForMissingOnItsOwn(t *testing.T) {
	for _, c := range []struct {
		attrs    map[string]any
		from     nd.DType
		to, want string
	}{
		{nil, nd.Float32, "float32", ""},
		{nil, nd.Int8, `int16 "_FillValue":-1`, ""},
		{nil, nd.Int8, `int16 "_FillValue":0,"add_offset":5`, ""},
		{nil, nd.String, `string "_FillValue":"none"`, ""},
		{nil, nd.Int8, `int16 "_FillValue":0`, "0"},
		{map[string]any{"missing_value": json.Number("0")}, nd.Float32, "float32", "NaN"},
	} {
		zero, _ := nd.NewFill(c.from, nil)
		from, _ := Of(c.from, zero, c.attrs)
		got, err := convertOne(from, encoding(t, c.to), zero)
		if c.want == "" && !errors.Is(err, errZeroInDoubt) || c.want != "" && fmt.Sprint(got) != c.want {
			t.Errorf("%v to %s: got %v and error %v", c.from, c.to, got, err)
		}
	}
}

func TestMissingBecomesATargetsZeroOnlyIfThatIsSure(t *testing.T) {
	for _, c := range []struct {
		to    nd.DType
		attrs map[string]any
		want  string
	}{
		{nd.Float32, nil, "NaN"},
		{nd.Int16, nil, ""},
		{nd.Int16, map[string]any{"missing_value": json.Number("0")}, "0"},
		{nd.Int16, map[string]any{"missing_value": json.Number("-7")}, "-7"},
		{nd.Int16, map[string]any{"scale_factor": json.Number("0.5")}, "0"},
	} {
		zero, _ := nd.NewFill(c.to, nil)
		to, _ := Of(c.to, zero, c.attrs)
		got, err := convertOne(encoding(t, `int8 "_FillValue":-1`), to, -1)
		if c.want == "" && !errors.Is(err, errTargetZeroInDoubt) || c.want != "" && fmt.Sprint(got) != c.want {
			t.Errorf("%v with %v: got %v and error %v", c.to, c.attrs, got, err)
		}
	}
}

func TestNaNsKeepTheirBits(t *testing.T) {
	const signalling, negative = 0x7f800001, 0xffc00000
	for _, c := range []struct {
		to         string
		bits, want uint64
	}{
		{"float32", signalling, signalling},
		{"float32", negative, negative},
		{`float32 "_FillValue":2`, signalling, signalling},
		{`float32 "_FillValue":2`, negative, 0x40000000},
		{"float64", negative, 0x7ff8 << 48},
		{"float64", signalling, 0},
		{`int8 "_FillValue":2`, signalling, 0},
	} {
		converter, err := NewConverter(encoding(t, `float32 "_FillValue":"NaN"`), encoding(t, c.to))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := converter.convertNumber(c.bits); got != c.want || (err != nil) != (c.want == 0) {
			t.Errorf("%#x to %s: got %#x and error %v", c.bits, c.to, got, err)
		}
	}
}
