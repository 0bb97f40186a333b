package cf

import (
	"errors"
	"fmt"
	"math"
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

func TestUnixTime(t *testing.T) {
	for text, want := range map[string]string{
		`int16 "units":"hours since 1970-01-02","scale_factor":2`: "86400 3600 true",
		`datetime64[10ms]`:     "0 0.01 true",
		`timedelta64[s]`:       "0 0 false",
		`int16 "units":"days"`: "0 0 false",
		`int16 "units":"days since 1970-01-01","calendar":"noleap"`: "0 0 false",
	} {
		if got := fmt.Sprint(encoding(t, text).UnixTime()); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
