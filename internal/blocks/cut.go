// Package blocks moves a selection of any size through bounded memory, in blocks
// that follow the array's chunks.
package blocks

import (
	"iter"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/engine/grid"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// A box is part of a region. On each axis it runs from the region's lo-th
// position up to its hi-th. An axis that an integer picked has one position.
type box struct{ lo, hi []int }

func (b box) shape() []int {
	shape := make([]int, len(b.lo))
	for i := range shape {
		shape[i] = b.hi[i] - b.lo[i]
	}
	return shape
}

func (b box) len() int { return Product(b.shape()) }

func (b box) with(axis, lo, hi int) box {
	b = box{slices.Clone(b.lo), slices.Clone(b.hi)}
	b.lo[axis], b.hi[axis] = lo, hi
	return b
}

// overlap returns what two boxes share, and whether that is anything.
func (b box) overlap(other box) (box, bool) {
	for i := range b.lo {
		if b.lo[i] >= other.hi[i] || other.lo[i] >= b.hi[i] {
			return box{}, false
		}
	}
	shared := box{make([]int, len(b.lo)), make([]int, len(b.lo))}
	for i := range b.lo {
		shared.lo[i], shared.hi[i] = max(b.lo[i], other.lo[i]), min(b.hi[i], other.hi[i])
	}
	return shared, true
}

// Product multiplies extents, and gives the largest int if that overflows.
func Product(extents []int) int {
	if slices.Contains(extents, 0) {
		return 0
	}
	if n, ok := mem.Product(1, extents...); ok {
		return n
	}
	return math.MaxInt
}

// Unravel returns the coordinates of the n-th element of a shape in C order.
func Unravel(n int, shape []int) []int {
	coords := make([]int, len(shape))
	for i, extent := range slices.Backward(shape) {
		n, coords[i] = n/extent, n%extent
	}
	return coords
}

// An axis knows where a region may be cut cleanly: with no chunk on both sides.
type axis struct {
	nd.Axis
	chunks grid.Axis
	// cuts are the clean cuts of a list, from 0 to its length.
	cuts []int
	// longest bounds the distance between clean cuts.
	longest int
}

func newAxis(positions nd.Axis, chunks grid.Axis) axis {
	a := axis{Axis: positions, chunks: chunks}
	if a.List == nil {
		a.longest = min(a.Count, (grid.Grid{chunks}.Largest()[0]-1)/max(a.Step, -a.Step)+1)
		return a
	}
	lastVisit := map[int]int{}
	for i, position := range a.List {
		chunk, _, _ := chunks.Locate(position)
		lastVisit[chunk] = i
	}
	a.cuts = []int{0}
	reach := 0
	for i, position := range a.List {
		chunk, _, _ := chunks.Locate(position)
		if reach = max(reach, lastVisit[chunk]); reach == i {
			a.longest = max(a.longest, i+1-a.cuts[len(a.cuts)-1])
			a.cuts = append(a.cuts, i+1)
		}
	}
	return a
}

// around returns the clean cuts on either side of the i-th position.
func (a *axis) around(i int) (lo, hi int) {
	if a.List != nil {
		n, _ := slices.BinarySearch(a.cuts, i+1)
		return a.cuts[n-1], a.cuts[n]
	}
	position := a.Start + i*a.Step
	_, start, size := a.chunks.Locate(position)
	behind, ahead, step := position-start, size-1-(position-start), a.Step
	if step < 0 {
		behind, ahead, step = ahead, behind, -step
	}
	return i - min(i, behind/step), i + min(a.Count-i, ahead/step+1)
}

// advance returns the last clean cut within n positions after lo, up to end. If
// there is none it returns lo+n.
func (a *axis) advance(lo, n, end int) int {
	if n >= end-lo {
		return end
	}
	if cut, _ := a.around(lo + n); cut > lo {
		return cut
	}
	return lo + n
}

// Index returns the index that picks the lo-th to the hi-th position of a region's axis, and keeps the axis.
func Index(a nd.Axis, lo, hi int) nd.Index {
	if a.List != nil {
		return nd.Take(a.List[lo:hi]...)
	}
	first, last := a.Start+lo*a.Step, a.Start+(hi-1)*a.Step
	switch {
	case lo == hi:
		return nd.Span(0, 0)
	case a.Step > 0:
		return nd.Span(first, last+1).Step(a.Step)
	case last > 0:
		return nd.Span(first, last-1).Step(a.Step)
	}
	return nd.From(first).Step(a.Step)
}

// A cutter cuts a region, which is not one of points, into boxes.
type cutter []axis

func newCutter(region nd.Region, chunks grid.Grid) cutter {
	c := make(cutter, len(region.Axes))
	for i := range c {
		c[i] = newAxis(region.Axes[i], chunks[i])
	}
	return c
}

func (c cutter) whole() box {
	b := box{make([]int, len(c)), make([]int, len(c))}
	for i := range c {
		b.hi[i] = c[i].Count
	}
	return b
}

// unit returns the extents of the largest box that has no clean cut.
func (c cutter) unit() []int {
	extents := make([]int, len(c))
	for i := range c {
		extents[i] = c[i].longest
	}
	return extents
}

func (c cutter) indices(b box) []nd.Index {
	indices := make([]nd.Index, len(c))
	for i := range c {
		indices[i] = Index(c[i].Axis, b.lo[i], b.hi[i])
	}
	return indices
}

// slabs cuts a box into ones whose elements follow each other in its C order.
// Each has up to want elements, or up to most where that spares cutting a chunk.
func (c cutter) slabs(b box, want, most int) iter.Seq[box] {
	var cut func(b box, i int, yield func(box) bool) bool
	cut = func(b box, i int, yield func(box) bool) bool {
		if i == len(c) {
			return yield(b)
		}
		row, end := Product(b.shape()[i+1:]), b.hi[i]
		for lo, hi := b.lo[i], 0; lo < end; lo = hi {
			_, hi = c[i].around(lo)
			rows, fit := min(hi, end)-lo, max(1, most/row)
			switch {
			case rows <= want/row:
				hi = c[i].advance(lo, want/row, end)
			case rows <= fit:
				hi = lo + rows
			default:
				parts := (rows-1)/fit + 1
				hi = lo + (rows-1)/parts + 1
			}
			if part := b.with(i, lo, hi); hi == lo+1 && row > want {
				if !cut(part, i+1, yield) {
					return false
				}
			} else if !yield(part) {
				return false
			}
		}
		return true
	}
	return func(yield func(box) bool) {
		if b.len() > 0 {
			cut(b, 0, yield)
		}
	}
}

// tiles cuts a box into ones of up to most elements, cleanly if a unit fits.
func (c cutter) tiles(b box, most int) iter.Seq[box] {
	shape, extents := b.shape(), c.unit()
	for i := range extents {
		extents[i] = min(extents[i], shape[i])
	}
	var cut func(b box, i int, yield func(box) bool) bool
	cut = func(b box, i int, yield func(box) bool) bool {
		if i == len(c) {
			return yield(b)
		}
		for lo, hi := b.lo[i], 0; lo < b.hi[i]; lo = hi {
			if hi = c[i].advance(lo, extents[i], b.hi[i]); !cut(b.with(i, lo, hi), i+1, yield) {
				return false
			}
		}
		return true
	}
	if b.len() == 0 {
		return func(func(box) bool) {}
	}
	// fit gives an axis as much as the others leave.
	fit := func(i int) {
		extents[i] = 1
		extents[i] = min(shape[i], max(1, most/Product(extents)))
	}
	for i := 0; Product(extents) > most; i++ {
		fit(i)
	}
	for i := len(c) - 1; i >= 0; i-- {
		if fit(i); extents[i] < shape[i] {
			break
		}
	}
	return func(yield func(box) bool) { cut(b, 0, yield) }
}
