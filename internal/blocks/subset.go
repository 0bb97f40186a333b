package blocks

import (
	"context"
	"iter"
	"slices"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
)

// Subset is a region of a Zarr array as a [Source] that, unlike [Array], lacks the axes that an integer has picked.
type Subset struct {
	region *Array
	// kept has the array's number of each axis of the subset.
	kept     []int
	geometry Geometry
}

// NewSubset returns some positions on each axis of an array. They must lie inside it.
func NewSubset(n *handle.Node, axes []nd.Axis) *Subset {
	s := &Subset{region: newArray(n, axes)}
	whole := s.region.Geometry()
	s.geometry = whole
	s.geometry.Shape, s.geometry.Chunks, s.geometry.Objects = []int{}, grid.Grid{}, grid.Grid{}
	for i, axis := range axes {
		if axis.Dropped {
			continue
		}
		s.kept = append(s.kept, i)
		s.geometry.Shape = append(s.geometry.Shape, axis.Count)
		s.geometry.Chunks = append(s.geometry.Chunks, whole.Chunks[i])
		s.geometry.Objects = append(s.geometry.Objects, whole.Objects[i])
	}
	return s
}

// Geometry implements [Source].
func (s *Subset) Geometry() Geometry { return s.geometry }

// Whole returns the box of all the subset's values.
func (s *Subset) Whole() Box { return Box{make([]int, len(s.kept)), s.geometry.Shape} }

// Read implements [Source].
func (s *Subset) Read(ctx context.Context, box Box, dst nd.View, scratch int) error {
	n := s.region.node
	if n.Unreadable != nil {
		return n.Unreadable
	}
	return n.WithScratch(scratch).Read(ctx, s.inArray(box), dst)
}

// inArray returns the positions of the array that a box of the subset holds.
func (s *Subset) inArray(box Box) nd.Region {
	rank := len(s.region.axes)
	full := Box{make([]int, rank), ones(rank)}
	for i, axis := range s.kept {
		full.Start[axis] = box.Start[i]
		full.Shape[axis] = box.Shape[i]
	}
	region := s.region.region(full)
	for i, axis := range s.region.axes {
		region.Axes[i].Dropped = axis.Dropped
	}
	return region
}

// objectsAlong yields, once each, the coordinates of the objects that hold the positions of one axis.
// A span is never laid out in memory, since a sparse array may have any number of objects.
func objectsAlong(axis nd.Axis, objects grid.Axis) iter.Seq[int] {
	if axis.List != nil {
		found := make([]int, len(axis.List))
		for i, position := range axis.List {
			found[i], _, _ = objects.Locate(position)
		}
		slices.Sort(found)
		return slices.Values(slices.Compact(found))
	}
	return func(yield func(int) bool) {
		for done := 0; done < axis.Count; {
			position := Position(axis, done)
			object, start, size := objects.Locate(position)
			if !yield(object) {
				return
			}
			ahead := size - 1 - (position - start)
			if axis.Step < 0 {
				ahead = position - start
			}
			done += min(ahead/max(axis.Step, -axis.Step)+1, axis.Count-done)
		}
	}
}

// Cells yields, once each, the places in the array's grid of the objects that a box of the subset needs.
func (s *Subset) Cells(box Box) iter.Seq[int] {
	a := s.region.node.Array
	counts := a.Grid.Counts(a.Shape)
	cells := slices.Values([]int{0})
	for i, axis := range s.inArray(box).Axes {
		outer, along := cells, objectsAlong(axis, a.Grid[i])
		cells = func(yield func(int) bool) {
			for cell := range outer {
				for object := range along {
					if !yield(cell*counts[i] + object) {
						return
					}
				}
			}
		}
	}
	return cells
}

// Occupied returns the boxes of the subset that the objects of an inventory hold.
// It is nil if an axis is picked by a list, or backwards.
func (s *Subset) Occupied(stored *Inventory) iter.Seq[Box] {
	if !s.region.runsForwards() {
		return nil
	}
	return func(yield func(Box) bool) {
		for full := range s.region.boxesOf(stored) {
			var box Box
			for _, axis := range s.kept {
				box.Start = append(box.Start, full.Start[axis])
				box.Shape = append(box.Shape, full.Shape[axis])
			}
			if !yield(box) {
				return
			}
		}
	}
}

// Sparse returns boxes outside which the subset holds only the fill value. It is nil
// unless the subset is large, and a listing shows that the array stores few objects for that size.
func (s *Subset) Sparse(ctx context.Context) iter.Seq[Box] {
	const manyObjects, manyBytes, sparseness, onePage = 4096, 1 << 30, 16, 1000
	g := s.geometry
	objects := Product(g.Objects.Counts(g.Shape))
	if objects < manyObjects && bytesOf(g.DType.Size(), g.Shape) < manyBytes {
		return nil
	}
	// Whatever is wrong with a listing, reading every value is right.
	stored, err := TakeInventory(ctx, s.region.node, max(objects/sparseness, onePage))
	if err != nil {
		return nil
	}
	return func(yield func(Box) bool) {
		for object := range stored.Boxes() {
			if box, overlaps := s.within(object); overlaps && !yield(box) {
				return
			}
		}
	}
}

// within returns a box of the subset that holds all its positions inside a box of the array.
func (s *Subset) within(inArray Box) (box Box, overlaps bool) {
	for i, axis := range s.region.axes {
		start, end := reachInto(axis, inArray.Start[i], inArray.Start[i]+inArray.Shape[i])
		if start == end {
			return box, false
		}
		if !axis.Dropped {
			box.Start = append(box.Start, start)
			box.Shape = append(box.Shape, end-start)
		}
	}
	return box, true
}

// reachInto returns the shortest run of an axis that has all its positions from lo up to hi.
func reachInto(axis nd.Axis, lo, hi int) (start, end int) {
	if axis.List != nil {
		for i, position := range axis.List {
			if position < lo || position >= hi {
				continue
			}
			if end == 0 {
				start = i
			}
			end = i + 1
		}
		return start, end
	}
	stepsTo := func(distance int) int {
		return min(divideUp(max(distance, 0), max(axis.Step, -axis.Step, 1)), axis.Count)
	}
	if axis.Step < 0 {
		return stepsTo(axis.Start - (hi - 1)), stepsTo(axis.Start - (lo - 1))
	}
	return stepsTo(lo - axis.Start), stepsTo(hi - axis.Start)
}

// CheckValues returns a transfer that decodes all of a source, and keeps nothing.
func CheckValues(source Source) *Transfer {
	return Visiting(source, func(context.Context, nd.View) error { return nil })
}
