package nd

import (
	"fmt"
	"slices"
)

// Slice returns the view that a selection of integers and spans picks out.
// Lists, masks and points cannot be aliased, so they are an error.
func (v View) Slice(sel Selection) (View, error) {
	region, err := sel.Resolve(v.shape, nil)
	if err != nil {
		return View{}, err
	}
	out := v
	out.shape, out.strides = nil, nil
	for i, axis := range region.Axes {
		if axis.List != nil {
			return View{}, fmt.Errorf("%w: axis %d is picked by a list, which a view cannot alias", ErrSelection, i)
		}
		out.offset += axis.Start * v.strides[i]
		if !axis.Dropped {
			out.shape = append(out.shape, axis.Count)
			out.strides = append(out.strides, axis.Step*v.strides[i])
		}
	}
	return out, nil
}

// Transpose returns the view whose axis i is axis order[i] of v.
// With no arguments it reverses the axes.
func (v View) Transpose(order ...int) (View, error) {
	rank := len(v.shape)
	if len(order) == 0 {
		order = make([]int, rank)
		for i := range order {
			order[i] = rank - 1 - i
		}
	}
	out := v
	out.shape, out.strides = make([]int, rank), make([]int, rank)
	for i, from := range order {
		if len(order) != rank || from < 0 || from >= rank || slices.Contains(order[:i], from) {
			return View{}, fmt.Errorf("%w: %v is no permutation of %d axes", ErrShape, order, rank)
		}
		out.shape[i], out.strides[i] = v.shape[from], v.strides[from]
	}
	return out, nil
}

// Reshape returns a view of the same elements in C order under another shape,
// in which one extent may be -1. It fails with [ErrNotContiguous] where that
// would need a copy.
func (v View) Reshape(shape ...int) (View, error) {
	shape = slices.Clone(shape)
	if free := slices.Index(shape, -1); free >= 0 {
		shape[free] = 1
		if _, n, err := dense(v.dtype, shape); err == nil && n > 0 {
			shape[free] = v.Len() / n
		}
	}
	layout, n, err := dense(v.dtype, shape)
	if err != nil {
		return View{}, err
	}
	if n != v.Len() {
		return View{}, fmt.Errorf("%w: cannot reshape %v to %v", ErrShape, v.shape, shape)
	}
	if !v.Contiguous() && !v.restride(layout.strides, shape) {
		return View{}, ErrNotContiguous
	}
	v.shape, v.strides = layout.shape, layout.strides
	return v, nil
}

// restride finds strides for shape by cutting it, from the last axis on, out
// of the evenly spaced runs of v. It reports false if an axis straddles two runs.
func (v View) restride(strides, shape []int) bool {
	next := len(v.shape) - 1
	left, stride := 1, 0 // of the run that is being cut
	for i, extent := range slices.Backward(shape) {
		for ; left%extent != 0 && next >= 0; next-- {
			switch {
			case v.shape[next] == 1:
			case left == 1:
				left, stride = v.shape[next], v.strides[next]
			case v.strides[next] == stride*left:
				left *= v.shape[next]
			default:
				return false
			}
		}
		strides[i] = stride
		left, stride = left/extent, stride*extent
	}
	return true
}

// Broadcast returns a read-only view that repeats v to a larger shape, by NumPy's rules.
func (v View) Broadcast(shape ...int) (View, error) {
	layout, _, err := dense(v.dtype, shape)
	if err != nil {
		return View{}, err
	}
	clear(layout.strides)
	added := len(shape) - len(v.shape)
	for i, extent := range v.shape {
		if added < 0 || extent != 1 && extent != shape[added+i] {
			return View{}, fmt.Errorf("%w: cannot broadcast %v to %v", ErrShape, v.shape, layout.shape)
		}
		if extent != 1 {
			layout.strides[added+i] = v.strides[i]
		}
	}
	v.shape, v.strides = layout.shape, layout.strides
	return v.ReadOnly(), nil
}

// Field returns the view of one field of a struct. A subarray field adds its axes.
func (v View) Field(name string) (View, error) {
	for _, f := range v.dtype.Fields() {
		if f.Name != name {
			continue
		}
		v.dtype, v.offset = f.Type, v.offset+f.Offset
		for i := v.dtype.info(); i.kind == KindSubarray; i = v.dtype.info() {
			v.dtype = i.elem
			v.shape = append(slices.Clip(v.shape), i.count)
			v.strides = append(slices.Clip(v.strides), i.elem.Size())
		}
		return v, nil
	}
	return View{}, fmt.Errorf("%w: %v has no field %q", ErrType, v.dtype, name)
}
