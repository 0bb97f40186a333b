package sweep

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gozarr/zarr/store"
)

// Axis is a parameter of a sweep.
type Axis struct {
	Name string
	// Values is a slice of integers, finite floats, strings or bools, or nil for
	// an axis that has only a name. [Array.Spec] gives it as an []int64, a
	// []float64, a []string or a []bool.
	Values any
}

func (a Axis) len() int { return reflect.ValueOf(a.Values).Len() }

// axesAndShape normalizes axes, and returns the shape that they and the given one agree on.
func axesAndShape(axes []Axis, shape []int) ([]Axis, []int, error) {
	axes, err := normalizeAxes(axes)
	if err != nil || axes == nil {
		return nil, slices.Clone(shape), err
	}
	if shape != nil && len(shape) != len(axes) {
		return nil, nil, fmt.Errorf("%w: %d axes for the shape %v", ErrSpec, len(axes), shape)
	}
	extents := make([]int, len(axes))
	copy(extents, shape)
	for i, axis := range axes {
		switch {
		case axis.Values == nil && shape == nil:
			return nil, nil, fmt.Errorf("%w: axis %q has no values, so the shape must be given", ErrSpec, axis.Name)
		case axis.Values == nil:
		case shape != nil && axis.len() != shape[i]:
			return nil, nil, fmt.Errorf("%w: axis %q has %d values, but the shape is %v", ErrSpec, axis.Name, axis.len(), shape)
		default:
			extents[i] = axis.len()
		}
	}
	return axes, extents, nil
}

func normalizeAxes(axes []Axis) (normal []Axis, _ error) {
	for _, axis := range axes {
		if axis.Values != nil {
			values, ok := normalizeValues(reflect.ValueOf(axis.Values))
			if !ok {
				return nil, fmt.Errorf("%w: the values of axis %q must be a slice of 64-bit integers, finite floats, UTF-8 strings or bools",
					ErrSpec, axis.Name)
			}
			axis.Values = values
		}
		normal = append(normal, axis)
	}
	return normal, nil
}

func normalizeValues(list reflect.Value) (any, bool) {
	if list.Kind() != reflect.Slice {
		return nil, false
	}
	switch zero := reflect.Zero(list.Type().Elem()); {
	case zero.CanInt():
		return mapValues(list, func(v reflect.Value) (int64, bool) { return v.Int(), true })
	case zero.CanUint():
		return mapValues(list, func(v reflect.Value) (int64, bool) { return int64(v.Uint()), v.Uint() <= math.MaxInt64 })
	case zero.CanFloat():
		return mapValues(list, func(v reflect.Value) (float64, bool) { return v.Float(), math.Abs(v.Float()) <= math.MaxFloat64 })
	case zero.Kind() == reflect.String:
		return mapValues(list, func(v reflect.Value) (string, bool) { return v.String(), utf8.ValidString(v.String()) })
	case zero.Kind() == reflect.Bool:
		return mapValues(list, func(v reflect.Value) (bool, bool) { return v.Bool(), true })
	}
	return nil, false
}

func mapValues[T any](list reflect.Value, convert func(reflect.Value) (T, bool)) (any, bool) {
	values := make([]T, list.Len())
	for i := range values {
		var ok bool
		values[i], ok = convert(list.Index(i))
		if !ok {
			return nil, false
		}
	}
	return values, true
}

// checkNames requires distinct names, which for coordinates must also suit arrays.
func checkNames(axes []Axis, coordinates bool) error {
	names := axisNames(axes)
	for i, name := range names {
		if name == "" || !utf8.ValidString(name) || slices.Contains(names[:i], name) {
			return fmt.Errorf("%w: the axis name %q is empty, repeated or not UTF-8", ErrSpec, name)
		}
		taken := slices.Contains([]string{valuesName, maskName, "zarr.json"}, strings.ToLower(name))
		if coordinates && (taken || strings.Contains(name, "/") || strings.HasPrefix(name, "__") || store.CheckKey(name) != nil) {
			return fmt.Errorf("%w: the axis name %q cannot name an array of coordinates", ErrSpec, name)
		}
	}
	return nil
}

// axesDifference names the first way in which stored axes are not the wanted ones, if any are wanted.
func axesDifference(stored, want []Axis) string {
	switch {
	case want == nil:
		return ""
	case stored == nil:
		return fmt.Sprintf("it records no axes to compare with %q", axisNames(want))
	case !slices.Equal(axisNames(stored), axisNames(want)):
		return fmt.Sprintf("it has the axes %q, not %q", axisNames(stored), axisNames(want))
	}
	for i, axis := range want {
		if axis.Values == nil {
			continue
		}
		if stored[i].Values == nil {
			return fmt.Sprintf("it records no values for axis %q", axis.Name)
		}
		old, now := reflect.ValueOf(stored[i].Values), reflect.ValueOf(axis.Values)
		for n := range max(old.Len(), now.Len()) {
			switch {
			case n == old.Len():
				return fmt.Sprintf("its axis %q has %d values, not %d: %#v is new", axis.Name, old.Len(), now.Len(), now.Index(n))
			case n == now.Len():
				return fmt.Sprintf("its axis %q has %d values, not %d: %#v is left out", axis.Name, old.Len(), now.Len(), old.Index(n))
			case old.Type() != now.Type():
				return fmt.Sprintf("its axis %q has values of type %v, not %v", axis.Name, old.Type().Elem(), now.Type().Elem())
			case keyOf(old.Index(n).Interface()) != keyOf(now.Index(n).Interface()):
				return fmt.Sprintf("its axis %q has %#v at position %d, not %#v", axis.Name, old.Index(n), n, now.Index(n))
			}
		}
	}
	return ""
}
