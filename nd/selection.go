package nd

import (
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/sys/mem"
)

type indexKind uint8

const (
	indexSpan indexKind = iota
	indexAt
	indexList
	indexMask
	indexEllipsis
)

// Index picks positions along one axis. Negative positions count from the end.
// The zero Index is the whole axis.
type Index struct {
	kind                       indexKind
	hasStart, hasStop, hasStep bool
	start, stop, step          int
	list                       []int
	mask                       []bool
	name                       string
}

// All picks the whole axis, like ":".
func All() Index { return Index{} }

// At picks one position and drops the axis from the result.
func At(i int) Index { return Index{kind: indexAt, start: i} }

// Span picks from start up to stop, like "start:stop". It is clipped to the axis.
func Span(start, stop int) Index {
	return Index{start: start, stop: stop, hasStart: true, hasStop: true}
}

// From picks from start to the end, like "start:".
func From(start int) Index { return Index{start: start, hasStart: true} }

// Take picks the listed positions, in that order. They may repeat; in a write
// the last value wins. Lists on several axes make an outer product.
func Take(positions ...int) Index { return Index{kind: indexList, list: slices.Clone(positions)} }

// Mask picks the positions at which keep, which is as long as the axis, is true.
func Mask(keep []bool) Index { return Index{kind: indexMask, mask: slices.Clone(keep)} }

// Ellipsis stands for as many whole axes as the other indices leave, like "...".
func Ellipsis() Index { return Index{kind: indexEllipsis} }

// Step picks every n-th position of [All], [Span] or [From]; backwards if n is negative.
func (x Index) Step(n int) Index {
	x.step, x.hasStep = n, true
	return x
}

// On applies the index to the axis with that name, wherever it stands in a selection.
func (x Index) On(name string) Index {
	x.name = name
	return x
}

// Selection picks elements of an array, as indexing does in NumPy.
// The zero Selection is the whole array.
type Selection struct {
	indices []Index
	// coordinates has one list per axis in a selection of points.
	coordinates [][]int
	points      bool
	maskShape   []int
	err         error
}

// Select combines one index per axis. Axes without one are taken whole.
func Select(indices ...Index) Selection { return Selection{indices: indices} }

// Box picks the block of the given shape whose first element is at start. Like a [Span], it is clipped to the array.
func Box(start, shape []int) Selection {
	if len(start) != len(shape) {
		return Selection{err: fmt.Errorf("%w: a box with %d starts and %d extents", ErrSelection, len(start), len(shape))}
	}
	indices := make([]Index, len(start))
	for i, at := range start {
		if at < 0 || shape[i] < 0 {
			return Selection{err: fmt.Errorf("%w: the box has a negative start or extent on axis %d", ErrSelection, i)}
		}
		indices[i] = Span(at, at+min(shape[i], math.MaxInt-at))
	}
	return Selection{indices: indices}
}

// Points picks single elements, each given by all its coordinates. The result has one axis.
func Points(points ...[]int) Selection {
	if len(points) == 0 {
		return Selection{points: true}
	}
	rank := len(points[0])
	if n := slices.IndexFunc(points, func(point []int) bool { return len(point) != rank }); n >= 0 {
		return Selection{err: fmt.Errorf("%w: point %d has %d coordinates, and the first has %d", ErrSelection, n, len(points[n]), rank)}
	}
	coordinates := mem.Make[int](rank * len(points))
	for n, point := range points {
		for axis, i := range point {
			coordinates[axis*len(points)+n] = i
		}
	}
	lists := slices.AppendSeq(make([][]int, 0, rank), slices.Chunk(coordinates, len(points)))
	return Selection{points: true, coordinates: lists}
}

// Where picks, in C order, the points at which a [Bool] view of the array's shape is true.
func Where(mask View) Selection {
	var err error
	if !mask.Contiguous() {
		if mask, err = mask.Clone(); err != nil {
			return Selection{err: err}
		}
	}
	keep, err := Data[bool](mask)
	s := Selection{points: true, coordinates: make([][]int, mask.Rank()), maskShape: append([]int{}, mask.shape...), err: err}
	for n, kept := range keep {
		for axis := mask.Rank() - 1; kept && axis >= 0; axis-- {
			s.coordinates[axis] = append(s.coordinates[axis], n%mask.shape[axis])
			n /= mask.shape[axis]
		}
	}
	return s
}

// ByName returns the indices of s by the names of their axes. It reports false
// unless each index has a name of its own, which holds for the zero Selection too.
func (s Selection) ByName() (map[string]Index, bool) {
	indices := map[string]Index{}
	for _, x := range s.indices {
		if x.name != "" {
			indices[x.name] = x
		}
	}
	return indices, len(indices) == len(s.indices) && !s.points && s.err == nil
}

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
