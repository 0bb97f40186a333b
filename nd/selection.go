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
