package pickle

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/nd"
)

// maxRank is NumPy's limit on the number of axes.
const maxRank = 64

var dtypeClass = Global{"numpy", "dtype"}

// dtypeArgument returns the first argument of a numpy.dtype, or nil for another value.
func dtypeArgument(value any) any {
	if o, _ := value.(Object); o.Class == dtypeClass && len(o.Args) > 0 {
		return o.Args[0]
	}
	return nil
}

func isObjectType(value any) bool {
	code, _ := dtypeArgument(value).(string)
	return slices.Contains([]string{"O", "O4", "O8"}, code)
}

// descrOf translates a numpy.dtype for [numpy.Parse], or returns nil. For a
// subarray it returns the items' type and their shape.
func descrOf(value any) (descr any, shape []any) {
	o, _ := value.(Object)
	if o.State == nil {
		return retuple[[]any](dtypeArgument(value)), nil
	}
	// The state is (version, byte order, subarray, names, fields, size, alignment, flags[, extra]).
	state, _ := o.State.(Tuple)
	code, hasCode := dtypeArgument(value).(string)
	order, hasOrder := arg[string](state, 1)
	if !hasCode || !hasOrder || len(state) < 8 {
		return nil, nil
	}
	if subarray, ok := state[2].(Tuple); ok && len(subarray) == 2 {
		extents, _ := subarray[1].(Tuple)
		descr, shape = descrOf(subarray[0])
		return descr, slices.Concat(extents, shape)
	}
	if names, ok := state[3].(Tuple); ok {
		return fieldsDescr(names, state[4], state[5]), nil
	}
	if code == "M8" || code == "m8" {
		extra, _ := arg[Tuple](state, 8)
		step, _ := arg[Tuple](extra, 1)
		unit, _ := arg[[]byte](step, 0)
		scale, _ := arg[int64](step, 1)
		code = fmt.Sprintf("%s[%d%s]", code, scale, unit)
	}
	return order + code, nil
}

// fieldsDescr lists the fields of {name: (type, offset)} with the padding
// between them. It returns nil if they overlap or are out of order.
func fieldsDescr(names Tuple, fields, size any) any {
	dict, _ := fields.(Dict)
	byName := make(map[string]Tuple, len(dict))
	for _, item := range dict {
		if name, ok := item.Key.(string); ok {
			byName[name], _ = item.Value.(Tuple)
		}
	}
	var descr []any
	var end int64
	padTo := func(at any) bool {
		offset, ok := at.(int64)
		if offset > end {
			descr = append(descr, []any{"", fmt.Sprint("|V", offset-end)})
		}
		ok, end = ok && offset >= end, offset
		return ok
	}
	for i := range names {
		name, _ := names[i].(string)
		field := byName[name]
		delete(byName, name)
		if len(field) < 2 || !padTo(field[1]) {
			return nil
		}
		item, shape := descrOf(field[0])
		entry := []any{name, item}
		if shape != nil {
			entry = append(entry, shape)
		}
		t, err := numpy.Parse([]any{entry}, true)
		if err != nil {
			return nil
		}
		descr, end = append(descr, entry), end+int64(t.Size)
	}
	if !padTo(size) {
		return nil
	}
	return descr
}

// retuple returns a description whose fields and shapes are of type T. NumPy
// wants them as tuples, and package numpy as lists.
func retuple[T ~[]any](descr any) any {
	fields, ok := descr.([]any)
	if !ok {
		return descr
	}
	out := make([]any, len(fields))
	for i, field := range fields {
		parts := sequenceOf(field)
		if len(parts) > 1 {
			parts[1] = retuple[T](parts[1])
		}
		if len(parts) > 2 {
			parts[2] = T(sequenceOf(parts[2]))
		}
		out[i] = T(parts)
	}
	return out
}

// sequenceOf returns a copy of the items of a list, a tuple or a shape.
func sequenceOf(value any) []any {
	switch v := value.(type) {
	case []any:
		return slices.Clone(v)
	case Tuple:
		return slices.Clone(v)
	case []int:
		return shapeTuple(v)
	}
	return []any{value}
}

// dtypeRecipe returns the object from which Python makes the packed type t.
func dtypeRecipe(t nd.DType) (Object, error) {
	if !numpy.IsNative(t) || t.Kind() == nd.KindSubarray {
		return Object{}, fmt.Errorf("%w: NumPy has no type %v", ErrType, t)
	}
	return call(dtypeClass, retuple[Tuple](numpy.Describe(t, nil))), nil
}

func parseShape(value any) ([]int, bool) {
	extents, ok := value.(Tuple)
	if !ok || len(extents) > maxRank {
		return nil, false
	}
	shape := make([]int, len(extents))
	for i, extent := range extents {
		n, ok := extent.(int64)
		shape[i] = int(n)
		if !ok || n < 0 {
			return nil, false
		}
	}
	return shape, true
}

func shapeTuple(shape []int) Tuple {
	extents := make(Tuple, len(shape))
	for i, n := range shape {
		extents[i] = n
	}
	return extents
}
