package numpy_test

import (
	"testing"

	"github.com/gozarr/zarr/internal/format/numpy"
)

func TestLettersAndNestedArrays(t *testing.T) {
	for want, descr := range map[string]any{
		"float64":             "<d",
		"bool":                "?",
		"{m:int16[3,2]}":      []any{[]any{"m", []any{"<i2", []any{2}}, []any{3}}},
		"{m:{a:uint8}[2]}":    []any{[]any{"m", []any{[]any{[]any{"a", "B"}}, 2}}},
		"{m:{a:int8,b:int8}}": []any{[]any{"m", []any{[]any{"a", "b"}, []any{"b", "b"}}}},
	} {
		if got, err := numpy.Parse(descr, true); err != nil || got.DType.String() != want {
			t.Errorf("%v: got %v, %v", descr, got.DType, err)
		}
	}
	for _, ambiguous := range []string{"<l", "<g", "d"} {
		if _, err := numpy.Parse(ambiguous, true); err == nil {
			t.Errorf("%q is accepted, though its meaning depends on the machine", ambiguous)
		}
	}
}
