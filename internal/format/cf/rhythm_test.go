package cf

import (
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/gozarr/zarr/nd"
)

// checkRhythm returns the first complaint about the values that follow the first few.
func checkRhythm(e Encoding, values []*big.Rat, known int) error {
	rhythm := e.Rhythm(values[:known])
	for i := max(known, 1); i < len(values); i++ {
		if err := rhythm.Check(values[i-1], values[i]); err != nil {
			return err
		}
	}
	return nil
}

func TestRhythmOfDates(t *testing.T) {
	for _, c := range []struct{ calendar, dates, apart string }{
		{"standard", "2020-02-28T12 2020-02-28T18 2020-02-29T00 2020-02-29T06 2020-02-29T12", "6 hours"},
		{"noleap", "2020-02-26 2020-02-27 2020-02-28 2020-03-01 2020-03-02", "1 day"},
		{"standard", "2020-07-01 2020-08-01 2020-09-01 2020-10-01 2020-11-01", "1 month"},
		{"standard", "2020-05-01 2020-04-01 2020-03-01 2020-02-01 2020-01-01", "1 month"},
		{"standard", "2019-12-31 2020-01-31 2020-02-29 2020-03-31 2020-04-30", "1 month"},
		{"julian", "1899-12-30 1900-01-30 1900-02-29 1900-03-30 1900-04-30", "1 month"},
		{"noleap", "2020-01-16T12 2020-02-15T00 2020-03-16T12 2020-04-16T00 2020-05-16T12", "1 month"},
		{"360_day", "2020-01-30 2020-02-30 2020-03-30 2020-04-30 2020-05-30", "1 month"},
		{"all_leap", "2020-01-15T12 2020-04-16T00 2020-07-17T00 2020-10-16T12 2021-01-15T12", "3 months"},
		{"standard", "2017-01-01 2018-01-01 2019-01-01 2020-01-01 2021-01-01", "12 months"},
		{"standard", "2018-07-02T12 2019-07-02T12 2020-07-02T00 2021-07-02T12 2022-07-02T12", "12 months"},
		{"standard", "2020-01-01 2020-01-31 2020-03-01 2020-03-31 2020-04-30", "30 days"},
	} {
		e, _ := Of(nd.Int32, nd.Fill{}, map[string]any{"units": "hours since 1850-01-01", "calendar": c.calendar})
		dates, err := e.Dates()
		if err != nil {
			t.Fatal(err)
		}
		var values []*big.Rat
		for date := range strings.FieldsSeq(c.dates) {
			period, err := dates.Period(date)
			if err != nil {
				t.Fatal(err)
			}
			values = append(values, period.Start)
		}
		for known := range len(values) {
			if err := checkRhythm(e, values, known); err != nil {
				t.Errorf("%s, after %d: %v", c.dates, known, err)
			}
			err := checkRhythm(e, append(values[:3:3], values[4]), min(known, 3))
			if err == nil || !strings.HasSuffix(err.Error(), " are "+c.apart+" apart") {
				t.Errorf("%s with a gap, after %d: got %v", c.dates, known, err)
			}
		}
	}
}

func TestRhythmOfNumbers(t *testing.T) {
	single := func(x float64) float64 { return float64(float32(x)) }
	for _, c := range []struct {
		dtype  nd.DType
		values []float64
		ok     bool
	}{
		{nd.Int32, []float64{0, 1, 2, 4, 5}, true}, // an old gap sets no rhythm
		{nd.Int32, []float64{0, 1, 2, 4, 6}, false},
		{nd.Int32, []float64{0, 2, 4, 5}, false},
		{nd.Int64, []float64{0, 1e9, 2e9 + 1}, false},
		{nd.Float64, []float64{0.1, 0.2, 0.1 + 0.2, 0.4}, true},
		{nd.Float32, []float64{single(1000.1), single(1000.2), single(1000.3), single(1000.4)}, true},
		{nd.Float32, []float64{1 << 23, 1<<23 + 1, 1<<23 + 3}, false},
	} {
		e, _ := Of(c.dtype, nd.Fill{}, nil)
		var values []*big.Rat
		for _, x := range c.values {
			values = append(values, new(big.Rat).SetFloat64(x))
		}
		if err := checkRhythm(e, values, len(values)-1); (err == nil) != c.ok {
			t.Errorf("%v: got %v", c.values, err)
		}
	}
}

func TestAllowedRounding(t *testing.T) {
	type attrs = map[string]any
	hours := attrs{"units": "hours since 2020-01-01"}
	flags := attrs{"flag_values": []any{1, 2}, "flag_meanings": "a b"}
	for _, c := range []struct {
		from, to attrs
		value    float64
		// miss is NaN if the value must be refused.
		stored int8
		miss   float64
	}{
		{nil, nil, 2.5, 2, 0.5},
		{nil, attrs{"scale_factor": 0.5, "add_offset": 100}, 99.125, -2, 0.125},
		{nil, nil, 127.25, 127, 0.25},
		{nil, attrs{"_FillValue": -1}, math.NaN(), -1, 0},
		{nil, nil, 127.5, 0, math.NaN()},
		{nil, nil, math.Inf(1), 0, math.NaN()},
		{nil, attrs{"_FillValue": -1}, -1.25, 0, math.NaN()},
		{nil, attrs{"valid_max": 9}, 9.75, 0, math.NaN()},
		{nil, attrs{"dtype": "bool"}, 0.75, 0, math.NaN()},
		{hours, hours, 1.5, 0, math.NaN()},
		{flags, flags, 1.25, 0, math.NaN()},
	} {
		from, _ := Of(nd.Float64, nd.Fill{}, c.from)
		to, _ := Of(nd.Int8, nd.Fill{}, c.to)
		converter, err := NewConverter(from, to)
		if err != nil {
			t.Fatal(err)
		}
		converter.AllowRounding()
		value, _ := nd.NewFill(nd.Float64, c.value)
		src, _ := value.View(nd.Float64)
		dst, _ := nd.New(nd.Int8)
		err = converter.Convert(dst, src)
		stored, _ := dst.Bytes()
		if (err != nil) != math.IsNaN(c.miss) || err == nil && (int8(stored[0]) != c.stored || converter.LargestError() != c.miss) {
			t.Errorf("%+v: got %d with the error %v, and %v", c, int8(stored[0]), converter.LargestError(), err)
		}
	}
}
