package display

import (
	"math"
	"testing"

	"github.com/gozarr/zarr/nd"
)

func TestFormatters(t *testing.T) {
	for _, c := range []struct {
		dtype        string
		value        any
		people, json string
	}{
		{"int4", -8, "-8", "-8"},
		{"uint64", uint64(math.MaxUint64), "18446744073709551615", "18446744073709551615"},
		{"float32", 0.1, "0.1", "0.1"},
		{"float64", math.Copysign(0, -1), "-0.0", "-0.0"},
		{"float64", 1e16, "1e+16", "1e+16"},
		{"bfloat16", math.Inf(-1), "-inf", `"-Infinity"`},
		{"complex64", complex(-1, -2), "(-1.0-2.0j)", "[-1.0,-2.0]"},
		{"datetime64[ms]", -1, "1969-12-31T23:59:59.999", `"1969-12-31T23:59:59.999"`},
		{"datetime64[D]", math.MaxInt64, "9223372036854775807D", "9223372036854775807"},
		{"timedelta64[10s]", 3, "3*10s", "3"},
		{"U4", "é\x1b\u009b", `"é\x1b\u009b"`, `"\u00e9\u001b\u009b"`},
		{"S4", "a\xff", `b"a\xff"`, `"Yf8="`},
		{"r16", []byte{1, 0}, "0x0100", `"AQA="`},
		{"{a:bool,b:int8[2,1]}", []any{true, [][]int{{1}, {2}}}, "(true, [[1], [2]])", `{"a":true,"b":[[1],[2]]}`},
	} {
		dtype, err := nd.ParseDType(c.dtype)
		if err != nil {
			t.Fatal(err)
		}
		fill, err := nd.NewFill(dtype, c.value)
		if err != nil {
			t.Fatal(err)
		}
		if people, json := Value(dtype, fill.Bits()), string(FormatterOf(dtype, InJSON)(nil, fill.Bits())); people != c.people || json != c.json {
			t.Errorf("%s: got %s and %s, want %s and %s", c.dtype, people, json, c.people, c.json)
		}
	}
}
