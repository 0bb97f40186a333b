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

// CheckValues returns a transfer that decodes all of a source, and keeps nothing.
func CheckValues(source Source) *Transfer {
	like := source.Geometry()
	like.Objects = like.Chunks
	like.Encoding = 0
	return New(source, nil, Visitor{Like: like, Visit: func(context.Context, Box, nd.View, int) error { return nil }})
}
