package sweepexec

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseAxis(t *testing.T) {
	for _, c := range []struct {
		list, texts string
		values      any
	}{
		{"0:3,10", "0 1 2 10", []int64{0, 1, 2, 10}},
		{"3:-3:-4", "3 -1", []int64{3, -1}},
		{"0:0.4:0.1", "0 0.1 0.2 0.3", []float64{0, 0.1, 0.2, 0.3}},
		{"1.0,1e-3,200", "1.0 1e-3 200", []float64{1, 0.001, 200}},
		{"1e-4:4e-4:1E-04", "0.0001 0.0002 0.0003", []float64{1e-4, 2e-4, 3e-4}},
		{"+1e3:3.e+3:1e3", "1000 2000", []int64{1000, 2000}},
		{"-.5: .5 :+.5", "-0.5 0", []float64{-0.5, 0}},
		{"10.0.0.1:80,2021-03-04T12:30", "10.0.0.1:80 2021-03-04T12:30", []string{"10.0.0.1:80", "2021-03-04T12:30"}},
		{"3.1,3.10", "3.1 3.10", []string{"3.1", "3.10"}},
		{"007,8", "007 8", []string{"007", "8"}},
		{"nan,1e999", "nan 1e999", []string{"nan", "1e999"}},
		{"18446744073709551617", "18446744073709551617", []string{"18446744073709551617"}},
		{"a=b,host:80", "a=b host:80", []string{"a=b", "host:80"}},
		{`["1,2","12:30"]`, "1,2 12:30", []string{"1,2", "12:30"}},
	} {
		axis, err := ParseAxis("x=" + c.list)
		if err != nil || strings.Join(axis.Texts, " ") != c.texts || !cmp.Equal(axis.Values, c.values) {
			t.Errorf("%s gave %#v, %v", c.list, axis, err)
		}
	}
	for _, bad := range []string{
		"x", "=1", "{x}=1", "x=", "x=1,,2", "x=3:3", "x=0:1:0", "x=0:99999999999", "x=[1]", "x=[]",
		"x=01:10", "x=:10", "x=0:", "x=0:10:", "x=0:1:2:3", "x=0:1_000", "x=0:0x10", "x=0:inf", "x=0:1:1/3", "x=0:1d-3", "x=−1:1", "x=0:1e999999999",
	} {
		if axis, err := ParseAxis(bad); err == nil {
			t.Errorf("%s gave %v", bad, axis)
		}
	}
}

func FuzzParseAxis(f *testing.F) {
	f.Add("x=1e-4:5e-4:1e-4,a")
	f.Add(`x=["12:30"]`)
	f.Fuzz(func(t *testing.T, text string) {
		axis, err := ParseAxis(text)
		if err == nil && reflect.ValueOf(axis.Values).Len() != len(axis.Texts) {
			t.Errorf("%q has the texts %q, but the values %v", text, axis.Texts, axis.Values)
		}
	})
}
