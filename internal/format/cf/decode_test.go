package cf

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/zarr/nd"
)

func decoded(t *testing.T, e Encoding, stored ...any) string {
	t.Helper()
	d, err := NewDecoder(e)
	if err != nil {
		t.Fatal(err)
	}
	var data []byte
	for _, value := range stored {
		element, err := nd.NewFill(e.dtype, value)
		if err != nil {
			t.Fatal(err)
		}
		data = append(data, element.Bits()...)
	}
	return fmt.Sprint(d.Append(nil, data))
}

// The wanted values are those of xarray.decode_cf, except where a comment says otherwise.
func TestDecoder(t *testing.T) {
	for _, c := range []struct {
		encoding string
		stored   []any
		want     string
	}{
		{`int16 "scale_factor":0.5,"add_offset":[10],"_FillValue":-3,"missing_value":[1,2]`, []any{-3, 1, 2, 4}, "[NaN NaN NaN 12]"},
		{`int16 "scale_factor":0,"add_offset":7`, []any{3}, "[7]"},
		{`int16 "_FillValue":[-3]`, []any{-3, 3}, "[NaN 3]"},
		{`int8 "_Unsigned":"true","_FillValue":-1,"missing_value":254`, []any{-1, -2, -3}, "[NaN NaN 253]"},
		// xarray leaves this one unmasked, although CF gives missing_value the stored type.
		{`int8 "_Unsigned":"true","missing_value":-2`, []any{-2}, "[NaN]"},
		{`uint8 "_Unsigned":"false"`, []any{255}, "[-1]"},
		{`int8 "_Unsigned":true`, []any{-1}, "[-1]"},
		{`float32 "missing_value":0`, []any{math.Copysign(0, -1), 1}, "[NaN 1]"},
		{`float16 "missing_value":2`, []any{2, 1}, "[NaN 1]"},
		{`int64 "_FillValue":9007199254740993`, []any{1<<53 + 1, 1 << 53}, "[NaN 9.007199254740992e+15]"},
		{`int64 "units":"days since 2000-01-01"`, []any{math.MinInt64, 1}, "[NaN 1]"},
		{`int64 "units":"m"`, []any{math.MinInt64}, "[-9.223372036854776e+18]"},
		{`datetime64[s]`, []any{math.MinInt64, 1}, "[NaN 1]"},
		{`float32 "units":"m"`, []any{math.Copysign(0, -1)}, "[-0]"},
		// These are netCDF4's values, since xarray heeds no valid range.
		{`int16 "valid_range":[1,3],"scale_factor":2`, []any{0, 1, 3, 4}, "[NaN 2 6 NaN]"},
		{`float32 "valid_max":0.1`, []any{float32(0.1), 1, math.Inf(-1)}, "[0.10000000149011612 NaN -Inf]"},
		{`int8 "_Unsigned":"true","valid_range":[1,-6]`, []any{0, -6, -5}, "[NaN 250 NaN]"},
		// NCEP states the range of packed integers in unpacked floats, and nobody means an empty range.
		{`int16 "valid_range":[100.5,101.5],"scale_factor":0.5,"add_offset":100`, []any{0, 1, 3, 4}, "[NaN 100.5 101.5 NaN]"},
		{`int16 "valid_range":[3,1]`, []any{0, 2}, "[0 2]"},
	} {
		if got := decoded(t, encoding(t, c.encoding), c.stored...); got != c.want {
			t.Errorf("%s: got %s, want %s", c.encoding, got, c.want)
		}
	}
	if _, err := NewDecoder(encoding(t, "complex64")); !errors.Is(err, nd.ErrType) {
		t.Errorf("complex numbers: %v", err)
	}
}

func TestFillValueOverridesTheAttribute(t *testing.T) {
	fill, _ := nd.NewFill(nd.Int8, 1)
	e, err := Of(nd.Int8, fill, map[string]any{FillAttribute: 2})
	if err != nil {
		t.Fatal(err)
	}
	if got := decoded(t, e, 1, 2) + decoded(t, e.Unmasked(), 1, 2); got != "[NaN 2][1 2]" {
		t.Errorf("got %s", got)
	}
}

func TestLabelsKeepADefaultFillAndHaveNoRange(t *testing.T) {
	zero, _ := nd.NewFill(nd.Int8, 0)
	e, _ := Of(nd.Int8, zero, map[string]any{"missing_value": 2, "valid_max": 2})
	if got := decoded(t, e, 0, 1, 2, 3) + decoded(t, e.AsLabels(), 0, 1, 2, 3); got != "[NaN 1 NaN NaN][0 1 NaN 3]" {
		t.Errorf("got %s", got)
	}
}

func BenchmarkDecoder(b *testing.B) {
	const count = 1 << 14
	for name, t := range map[string]nd.DType{"packed": nd.Int16, "float": nd.Float32} {
		attrs := map[string]any{FillAttribute: 0}
		if t == nd.Int16 {
			attrs["scale_factor"] = 0.01
		}
		e, _ := Of(t, nd.Fill{}, attrs)
		d, _ := NewDecoder(e)
		random := rand.New(rand.NewPCG(1, 2))
		var data []byte
		for range count {
			element, _ := nd.NewFill(t, random.IntN(10))
			data = append(data, element.Bits()...)
		}
		values := make([]float64, 0, count)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				d.Append(values, data)
			}
		})
	}
}
