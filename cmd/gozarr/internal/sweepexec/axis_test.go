package sweepexec

import (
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
	for _, bad := range []string{"x", "=1", "{x}=1", "x=", "x=1,,2", "x=3:3", "x=0:1:0", "x=0:99999999999", "x=[1]", "x=[]"} {
		if axis, err := ParseAxis(bad); err == nil {
			t.Errorf("%s gave %v", bad, axis)
		}
	}
}
