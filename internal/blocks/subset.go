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

// objectsAlong returns, for each axis of the array, the coordinates of the stored objects that a box needs, in order.
func (s *Subset) objectsAlong(box Box) [][]int {
	objects := s.region.node.Array.Grid
	along := make([][]int, len(objects))
	for i, axis := range s.inArray(box).Axes {
		for done := 0; done < axis.Count; done++ {
			position := Position(axis, done)
			object, start, size := objects[i].Locate(position)
			along[i] = append(along[i], object)
			switch {
			case axis.List != nil:
			case axis.Step > 0:
				done += (start + size - 1 - position) / axis.Step
			default:
				done += (position - start) / -axis.Step
			}
		}
		slices.Sort(along[i])
		along[i] = slices.Compact(along[i])
	}
	return along
}

// Cells yields, in order, the places in the array's grid of the objects that a box of the subset needs, and no others.
func (s *Subset) Cells(box Box) iter.Seq[int] {
	a := s.region.node.Array
	return func(yield func(int) bool) {
		along, counts := s.objectsAlong(box), a.Grid.Counts(a.Shape)
		lengths, coords := make([]int, len(along)), make([]int, len(along))
		for i := range along {
			lengths[i] = len(along[i])
		}
		for at := range grid.Each(make([]int, len(along)), lengths) {
			for i := range at {
				coords[i] = along[i][at[i]]
			}
			if !yield(Ravel(coords, counts)) {
				return
			}
		}
	}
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
