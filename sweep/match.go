package sweep

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/gozarr/zarr/internal/format/numeral"
)

// matchAxes finds the wanted values on the stored axes, which have the same names.
// It returns those axes with any new values at their ends, and for each axis the
// position there of each wanted value.
func matchAxes(stored, want Spec) (axes []Axis, positions [][]int, err error) {
	axes, positions = slices.Clone(stored.Axes), make([][]int, len(stored.Axes))
	for i, axis := range want.Axes {
		switch {
		case axis.Values == nil && want.Shape[i] != stored.Shape[i]:
			err = fmt.Errorf("its axis %q has length %d, not %d, and can grow only by its values", axis.Name, stored.Shape[i], want.Shape[i])
		case axis.Values == nil || isSameList(axis.Values, axes[i].Values):
			positions[i] = countTo(stored.Shape[i])
		case axes[i].Values == nil:
			err = fmt.Errorf("it records no values for axis %q", axis.Name)
		default:
			axes[i], positions[i], err = matchAxis(axes[i], axis)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%w: %w", ErrMismatch, err)
		}
	}
	return axes, positions, nil
}

// matchAxis pairs repeated values in their order. The axis keeps its type if the new values fit that.
func matchAxis(stored, want Axis) (Axis, []int, error) {
	old, wanted := reflect.ValueOf(stored.Values), reflect.ValueOf(want.Values)
	kind := old.Type().Elem().Kind()
	if old.Type() != wanted.Type() && (kind == reflect.String || kind == reflect.Bool) {
		return Axis{}, nil, fmt.Errorf("its axis %q has values of type %v, not %v", want.Name, old.Type().Elem(), wanted.Type().Elem())
	}
	unpaired := map[any][]int{}
	for n := range old.Len() {
		key := keyOf(old.Index(n).Interface())
		unpaired[key] = append(unpaired[key], n)
	}
	positions, spelling := make([]int, wanted.Len()), map[any]any{}
	var added []any
	for n := range positions {
		given := wanted.Index(n).Interface()
		value := convertValue(given, kind)
		key := keyOf(value)
		if other, seen := spelling[key]; seen && value != nil && other != given {
			return Axis{}, nil, fmt.Errorf("its axis %q has numbers, among which %#v and %#v are the same", want.Name, other, given)
		}
		spelling[key] = given
		if places := unpaired[key]; len(places) > 0 {
			positions[n], unpaired[key] = places[0], places[1:]
		} else {
			positions[n] = old.Len() + len(added)
			added = append(added, given)
		}
	}
	if len(added) == 0 {
		return stored, positions, nil
	}
	// A mistyped value would otherwise stay in the sweep for good.
	for n := range old.Len() {
		if value := old.Index(n).Interface(); len(unpaired[keyOf(value)]) > 0 {
			return Axis{}, nil, fmt.Errorf("its axis %q can gain %#v only if it keeps %#v", want.Name, added[0], value)
		}
	}
	return Axis{want.Name, extendValues(old, wanted, positions, added)}, positions, nil
}

func extendValues(old, wanted reflect.Value, positions []int, added []any) any {
	extended := old.Slice3(0, old.Len(), old.Len())
	for _, given := range added {
		if value := convertValue(given, old.Type().Elem().Kind()); value != nil {
			extended = reflect.Append(extended, reflect.ValueOf(value))
		}
	}
	if extended.Len() < len(positions) {
		extended = reflect.MakeSlice(wanted.Type(), len(positions), len(positions))
		for n, position := range positions {
			extended.Index(position).Set(wanted.Index(n))
		}
	}
	return extended.Interface()
}

func isSameList(a, b any) bool {
	x, areFloats := a.([]float64)
	if y, ok := b.([]float64); ok && areFloats {
		return slices.EqualFunc(x, y, func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) })
	}
	return reflect.DeepEqual(a, b)
}

// keyOf returns a map key that tells -0 from 0.
func keyOf(value any) any {
	if x, ok := value.(float64); ok {
		return math.Float64bits(x)
	}
	return value
}

// convertValue returns the value of another kind that is exactly the same, or nil.
func convertValue(value any, kind reflect.Kind) any {
	if reflect.TypeOf(value).Kind() == kind {
		return value
	}
	switch v := value.(type) {
	case int64:
		if x := float64(v); kind == reflect.Float64 && x < 1<<63 && int64(x) == v {
			return x
		}
	case float64:
		if kind == reflect.Int64 && math.Abs(v) < 1<<63 && keyOf(float64(int64(v))) == keyOf(v) {
			return int64(v)
		}
	case string:
		if n, ok := numeral.Int(v); ok && kind == reflect.Int64 {
			return n
		}
		if x, ok := numeral.Float(v); ok && kind == reflect.Float64 {
			return x
		}
	}
	return nil
}

// countTo returns the numbers from 0 up to but without n.
func countTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
