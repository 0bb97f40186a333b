package sweep

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/nd"
)

// grid is the geometry of a sweep.
type grid struct {
	shape, inner          []int
	strides, innerStrides []int
	swept                 []bool
	size, block           int // the number of cells, and of values in each
}

func gridOf(s Spec) grid {
	g := grid{shape: s.Shape, inner: s.InternalShape, swept: s.ShapeMask}
	g.strides, g.size = stridesOf(s.Shape)
	g.innerStrides, g.block = stridesOf(s.InternalShape)
	return g
}

func stridesOf(shape []int) (strides []int, size int) {
	strides, size = make([]int, len(shape)), 1
	strided.Dense(strides, shape, 1)
	for _, extent := range shape {
		size *= extent
	}
	return strides, size
}

// interleave merges what belongs to swept and to internal axes into the full order.
func interleave[T any](mask []bool, swept, internal []T) []T {
	full := make([]T, len(mask))
	for i, isSwept := range mask {
		if isSwept {
			full[i], swept = swept[0], swept[1:]
		} else {
			full[i], internal = internal[0], internal[1:]
		}
	}
	return full
}

// split is the inverse of interleave.
func split[T any](mask []bool, full []T) (swept, internal []T) {
	swept, internal = []T{}, []T{}
	for i, isSwept := range mask {
		if isSwept {
			swept = append(swept, full[i])
		} else {
			internal = append(internal, full[i])
		}
	}
	return swept, internal
}

func (g *grid) fullShape() []int { return interleave(g.swept, g.shape, g.inner) }

func (g *grid) position(cell, axis int) int { return cell / g.strides[axis] % g.shape[axis] }

func (g *grid) cell(linear int) Cell {
	c := Cell{linear, make([]int, len(g.shape))}
	for axis := range c.Index {
		c.Index[axis] = g.position(linear, axis)
	}
	return c
}

func (g *grid) checkLinear(n int) error {
	if n < 0 || n >= g.size {
		return fmt.Errorf("%w: there is no linear index %d among %d cells", nd.ErrSelection, n, g.size)
	}
	return nil
}

// offsets returns, for each element of a region in C order, its index times strides.
func offsets(r nd.Region, strides []int) ([]int, error) {
	count := 1
	for _, extent := range r.Shape() {
		count *= extent
		if count > maxCount {
			return nil, fmt.Errorf("%w: it has more than %d elements", nd.ErrSelection, maxCount)
		}
	}
	sums := make([]int, count)
	if count == 0 {
		return sums, nil
	}
	repeat := count // how many elements in a row share a position on the axis
	for i, axis := range r.Axes {
		repeat /= axis.Count
		if r.Points {
			repeat = 1
		}
		for n := range sums {
			if step := n / repeat % axis.Count; axis.List != nil {
				sums[n] += axis.List[step] * strides[i]
			} else {
				sums[n] += (axis.Start + step*axis.Step) * strides[i]
			}
		}
	}
	return sums, nil
}

func sortedSet(numbers []int) []int {
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// product returns one index and one count for each swept axis, if their outer
// product is exactly the given cells, which are sorted and distinct.
func (g *grid) product(cells []int) (indices []nd.Index, counts []int, ok bool) {
	indices, counts = make([]nd.Index, len(g.shape)), make([]int, len(g.shape))
	positions, total := make([]int, len(cells)), 1
	for axis := range g.shape {
		for i, cell := range cells {
			positions[i] = g.position(cell, axis)
		}
		used := sortedSet(positions)
		total *= len(used)
		if total > len(cells) {
			return nil, nil, false
		}
		counts[axis] = len(used)
		if used[len(used)-1]-used[0] < len(used) {
			indices[axis] = nd.Span(used[0], used[0]+len(used))
		} else {
			indices[axis] = nd.Take(used...)
		}
	}
	return indices, counts, true
}

// points selects the values of cells, block after block.
func (g *grid) points(cells []int) nd.Selection {
	rank := len(g.swept)
	points, flat := make([][]int, 0, len(cells)*g.block), make([]int, 0, len(cells)*g.block*rank)
	for _, cell := range cells {
		for offset := range g.block {
			outer, inner := 0, 0
			for _, isSwept := range g.swept {
				if isSwept {
					flat = append(flat, g.position(cell, outer))
					outer++
				} else {
					flat = append(flat, offset/g.innerStrides[inner]%g.inner[inner])
					inner++
				}
			}
			points = append(points, flat[len(flat)-rank:])
		}
	}
	return nd.Points(points...)
}

// locate returns the selection of sorted, distinct cells, and arranges a flat
// view of their blocks to match it.
func (g *grid) locate(cells []int, flat nd.View) (nd.Selection, nd.View, error) {
	indices, counts, ok := g.product(cells)
	if !ok {
		return g.points(cells), flat, nil
	}
	view, err := flat.Reshape(append(counts, g.inner...)...)
	if err != nil || len(g.inner) == 0 {
		return nd.Select(indices...), view, err
	}
	axes := make([]int, len(g.swept))
	for i := range axes {
		axes[i] = i
	}
	view, err = view.Transpose(interleave(g.swept, axes, axes[len(g.shape):])...)
	return nd.Select(interleave(g.swept, indices, make([]nd.Index, len(g.inner)))...), view, err
}

// tile returns the extents of a box that has from count up to four times as many
// elements of shape, or all of them. It takes the last axes first, so that
// neighbours in linear order share a box.
func tile(shape []int, count int) []int {
	box := make([]int, len(shape))
	for axis, extent := range slices.Backward(shape) {
		extent = max(extent, 1)
		box[axis] = 1
		if count > 1 {
			box[axis] = ceilDiv(extent, max(extent/count, 1))
		}
		count = ceilDiv(count, box[axis])
	}
	return box
}

func ceilDiv(a, b int) int { return (a-1)/b + 1 }
