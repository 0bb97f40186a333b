package nd

import (
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// Region is a selection applied to a shape: every position is inside it.
type Region struct {
	// Axes has one entry for each axis of the array.
	Axes []Axis
	// Points is true if the lists are the coordinates of single elements, and
	// false if the region is the outer product of its axes.
	Points bool
}

// Axis is the Count positions that a region has on one axis: those in List, or
// if that is nil, Start, Start+Step and so on.
type Axis struct {
	Start, Step, Count int
	// List may be shared with the selection, so it must not be modified.
	List []int
	// Dropped is true if an integer picked the position.
	Dropped bool
}

// Shape returns the shape of the selected values.
func (r Region) Shape() []int {
	shape := make([]int, 0, len(r.Axes))
	for _, axis := range r.Axes {
		if r.Points {
			return append(shape, axis.Count)
		}
		if !axis.Dropped {
			shape = append(shape, axis.Count)
		}
	}
	return shape
}

// Resolve applies s to an array with the given shape and axis names, which may be nil.
func (s Selection) Resolve(shape []int, names []string) (Region, error) {
	if s.err != nil {
		return Region{}, s.err
	}
	r := Region{Axes: make([]Axis, len(shape)), Points: s.points}
	if s.points {
		return r, s.resolvePoints(r.Axes, shape)
	}
	positional, ellipses := 0, 0
	for i := range s.indices {
		if x := &s.indices[i]; x.kind == indexEllipsis {
			ellipses++
		} else if x.name == "" {
			positional++
		}
	}
	if positional > len(shape) {
		return Region{}, fmt.Errorf("%w: %d indices for an array of %d axes", ErrSelection, positional, len(shape))
	}
	if ellipses > 1 {
		return Region{}, fmt.Errorf("%w: more than one ellipsis", ErrSelection)
	}
	next := 0
	for i := range s.indices {
		x, axis := &s.indices[i], next
		switch {
		case x.kind == indexEllipsis:
			next += len(shape) - positional
			continue
		case x.name == "":
			next++
		default:
			axis = slices.Index(names, x.name)
			if axis < 0 || axis >= len(shape) || slices.Contains(names[axis+1:], x.name) {
				return Region{}, fmt.Errorf("%w: no single axis is named %q; the names are %q", ErrSelection, x.name, names)
			}
		}
		if r.Axes[axis].Step != 0 {
			return Region{}, fmt.Errorf("%w: axis %d is indexed twice", ErrSelection, axis)
		}
		var err error
		if r.Axes[axis], err = x.resolve(axis, shape[axis]); err != nil {
			return Region{}, err
		}
	}
	for axis := range r.Axes {
		if r.Axes[axis].Step == 0 {
			r.Axes[axis] = Axis{Step: 1, Count: shape[axis]}
		}
	}
	return r, nil
}

func (s Selection) resolvePoints(axes []Axis, shape []int) (err error) {
	if s.maskShape != nil && !slices.Equal(s.maskShape, shape) {
		return fmt.Errorf("%w: the mask has shape %v, and the array %v", ErrSelection, s.maskShape, shape)
	}
	coordinates := s.coordinates
	if coordinates == nil {
		coordinates = make([][]int, len(shape))
	}
	if len(coordinates) != len(shape) || len(shape) == 0 {
		return fmt.Errorf("%w: points of %d coordinates for an array of %d axes", ErrSelection, len(coordinates), len(shape))
	}
	for axis, list := range coordinates {
		if axes[axis], err = resolveList(list, axis, shape[axis]); err != nil {
			return err
		}
	}
	return nil
}

func (x *Index) resolve(axis, extent int) (Axis, error) {
	if x.hasStep && (x.step == 0 || x.kind != indexSpan) {
		return Axis{}, fmt.Errorf("%w: axis %d cannot have the step %d", ErrSelection, axis, x.step)
	}
	switch x.kind {
	case indexAt:
		i, err := wrapIndex(x.start, axis, extent)
		return Axis{Start: i, Step: 1, Count: 1, Dropped: true}, err
	case indexList:
		return resolveList(x.list, axis, extent)
	case indexMask:
		if len(x.mask) != extent {
			return Axis{}, fmt.Errorf("%w: a mask of %d for axis %d, which has length %d", ErrSelection, len(x.mask), axis, extent)
		}
		list := []int{}
		for i, kept := range x.mask {
			if kept {
				list = append(list, i)
			}
		}
		return Axis{Step: 1, Count: len(list), List: list}, nil
	}
	return x.resolveSpan(extent), nil
}

func (x *Index) resolveSpan(extent int) Axis {
	step := 1
	if x.hasStep {
		step = max(x.step, -math.MaxInt)
	}
	// Going backwards, the bounds run from the last position down to just before the first.
	least, most := 0, extent
	start, stop := least, most
	if step < 0 {
		least, most = -1, extent-1
		start, stop = most, least
	}
	clip := func(i int) int {
		if i < 0 {
			i += extent
		}
		return min(max(i, least), most)
	}
	if x.hasStart {
		start = clip(x.start)
	}
	if x.hasStop {
		stop = clip(x.stop)
	}
	distance, stride := stop-start, step
	if step < 0 {
		distance, stride = -distance, -step
	}
	switch {
	case distance <= 0:
		return Axis{Step: 1}
	case distance <= stride:
		return Axis{Start: start, Step: 1, Count: 1}
	}
	return Axis{Start: start, Step: step, Count: (distance-1)/stride + 1}
}

// resolveList copies the positions only if some count from the end.
func resolveList(positions []int, axis, extent int) (_ Axis, err error) {
	isOutside := func(i int) bool { return uint(i) >= uint(extent) }
	if len(positions) > 0 && !slices.ContainsFunc(positions, isOutside) {
		return Axis{Step: 1, Count: len(positions), List: slices.Clip(positions)}, nil
	}
	list := mem.Make[int](len(positions))
	for n, i := range positions {
		if list[n], err = wrapIndex(i, axis, extent); err != nil {
			return Axis{}, err
		}
	}
	return Axis{Step: 1, Count: len(list), List: list}, nil
}

func wrapIndex(i, axis, extent int) (int, error) {
	switch {
	case i < -extent || i >= extent:
		return 0, &IndexError{Axis: axis, Index: i, Extent: extent}
	case i < 0:
		return i + extent, nil
	}
	return i, nil
}
