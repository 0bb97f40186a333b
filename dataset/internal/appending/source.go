package appending

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/copying"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// source is the part of a dataset that an append takes.
type source struct {
	// whole is the dataset as it is stored.
	whole nodetree.Tree
	// tree describes the part as if it were stored so. Its values are read only through origins.
	tree nodetree.Tree
	// part is zero if that is all of it.
	part     convention.Part
	warnings []string
	// origins has those of the tree's arrays, by their paths in the store.
	origins map[string]origin
	// fingerprint changes with the metadata, the stored objects and the part.
	fingerprint string
}

// origin is where the values of an array come from.
type origin struct {
	stored *handle.Node
	// cuts has the positions on each axis of stored, or is nil for all of them.
	cuts  []nd.Axis
	shift convention.Shift
	// survey is nil for an array outside the appended node.
	survey *job.Survey
}

// loadSource reads the metadata of a source, picks its part, and looks at that part's objects.
func loadSource(ctx context.Context, st store.Store, path, dim string, settings job.Settings) (*source, error) {
	var s *source
	err := nodetree.LoadSource(ctx, st, path, func(whole nodetree.Tree) (err error) {
		s = &source{whole: whole, origins: map[string]origin{}}
		if s.part, s.tree, s.warnings, err = copying.Pick(ctx, whole, settings); err != nil {
			return err
		}
		return s.survey(ctx)
	})
	if err != nil {
		return nil, err
	}
	for _, m := range s.whole {
		for axis, cut := range s.part.Cuts[m.Rel] {
			if cut.Dropped && m.Array.Dims != nil && m.Array.Dims[axis] == dim {
				return nil, fmt.Errorf("%w: one value of %q is picked, which drops the axis; pick a range that holds only that value", nd.ErrSelection, dim)
			}
		}
	}
	return s, nil
}

func (s *source) survey(ctx context.Context) error {
	arrays := s.taken().Arrays()
	paths := slices.Sorted(maps.Keys(arrays))
	surveys := make([]*job.Survey, len(paths))
	err := sched.Each(ctx, store.TraitsOf(s.whole[0].Store).Reads, len(paths), func(i int) (err error) {
		if cuts := s.part.Cuts[paths[i]]; cuts != nil {
			surveys[i], err = job.SurveyPart(ctx, arrays[paths[i]], cuts)
		} else {
			surveys[i], err = job.TakeSurvey(ctx, arrays[paths[i]])
		}
		return errs.In(paths[i], err)
	})
	if err != nil {
		return err
	}
	var facts []any
	for i, path := range paths {
		s.origins[arrays[path].Path] = origin{surveys[i].Source, s.part.Cuts[path], s.part.Shifts[path], surveys[i]}
		facts = append(facts, surveys[i].Digest)
	}
	if s.part.Kept != nil {
		part, err := job.FingerprintPart(s.part)
		if err != nil {
			return err
		}
		facts = append(facts, part)
	}
	s.fingerprint, err = job.Fingerprint(s.whole.Metadata(), facts...)
	return err
}

// taken returns the stored nodes of which the append takes anything.
func (s *source) taken() nodetree.Tree {
	return slices.DeleteFunc(slices.Clone(s.whole), func(m nodetree.Member) bool { return s.leavesOut(m.Rel) })
}

// leavesOut reports whether a node of the dataset is not in the part.
func (s *source) leavesOut(path string) bool { return s.part.Kept != nil && !s.part.Kept[path] }

// sideFiles returns the files of the part that are no documents or chunks. listed is as for [nodetree.Tree.SideFiles].
func (s *source) sideFiles(ctx context.Context, listed map[string]*blocks.Inventory) ([]store.Entry, error) {
	files, err := s.taken().SideFiles(ctx, convention.New(s.whole.Metadata()), listed)
	isNode := s.whole.Folders()
	isLeftOut := func(dir string) bool { return isNode[dir] && s.leavesOut(dir) }
	return slices.DeleteFunc(files, func(file store.Entry) bool {
		return slices.ContainsFunc(keypath.Ancestors(keypath.Relative(s.whole[0].Path, file.Key)), isLeftOut)
	}), err
}

// originOf returns that of an array in the source's store, which is taken whole if it lies outside the tree.
func (s *source) originOf(n *handle.Node) origin {
	if o, found := s.origins[n.Path]; found {
		return o
	}
	return origin{stored: n}
}

// values returns all that the append takes of the array.
func (o origin) values() blocks.Source {
	if o.cuts == nil {
		return blocks.Whole(o.stored)
	}
	return nodetree.CutValues(o.stored, o.cuts, o.shift)
}

// inStored returns the number that an axis of the values has in the stored array.
func (o origin) inStored(axis int) int {
	for i, cut := range o.cuts {
		if cut.Dropped && i <= axis {
			axis++
		}
	}
	return axis
}

// narrowed returns the origin of only some positions along one axis of the values.
func (o origin) narrowed(axis int, positions nd.Axis) origin {
	axis = o.inStored(axis)
	cuts := slices.Clone(o.cuts)
	if cuts == nil {
		for _, length := range o.stored.Array.Shape {
			cuts = append(cuts, span(0, length))
		}
	}
	old := cuts[axis]
	if convention.IsWhole(positions, old.Count) && positions.Start == 0 {
		return o
	}
	if old.List == nil && positions.List == nil {
		cuts[axis] = nd.Axis{Start: blocks.Position(old, positions.Start), Step: old.Step, Count: positions.Count}
	} else {
		cuts[axis] = axisOf(pickEach(positions, func(i int) int { return blocks.Position(old, i) }))
	}
	if degrees := o.shift.Degrees; degrees != nil && o.shift.Axis == axis {
		o.shift.Degrees = pickEach(positions, func(i int) float64 { return degrees[i] })
	}
	o.cuts = cuts
	return o
}

// span returns some positions in a row.
func span(start, count int) nd.Axis { return nd.Axis{Start: start, Step: 1, Count: count} }

// axisOf returns some positions, as a span if they are one.
func axisOf(positions []int) nd.Axis {
	if len(positions) == 0 {
		return span(0, 0)
	}
	for i, position := range positions {
		if position != positions[0]+i {
			return nd.Axis{List: positions, Step: 1, Count: len(positions)}
		}
	}
	return span(positions[0], len(positions))
}

// followedBy returns the positions of a list, and then some more.
func followedBy(first []int, more nd.Axis) nd.Axis {
	if len(first) == 0 {
		return more
	}
	return axisOf(slices.Concat(first, pickEach(more, func(position int) int { return position })))
}

// pickEach returns what pick gives for each of some positions.
func pickEach[T any](positions nd.Axis, pick func(position int) T) []T {
	picked := make([]T, positions.Count)
	for i := range picked {
		picked[i] = pick(blocks.Position(positions, i))
	}
	return picked
}

// along returns the region of an array that has some positions on one axis, and is whole on the others. The positions ascend.
func along(n *handle.Node, axis int, positions nd.Axis) (*blocks.Array, error) {
	return within(n, blocks.Box{Start: make([]int, len(n.Array.Shape)), Shape: n.Array.Shape}, axis, positions)
}

// within is along for the part of the other axes that lies in a box.
func within(n *handle.Node, box blocks.Box, axis int, positions nd.Axis) (*blocks.Array, error) {
	indices := make([]nd.Index, len(box.Shape))
	for i := range indices {
		indices[i] = nd.Span(box.Start[i], box.Start[i]+box.Shape[i])
	}
	indices[axis] = nd.Span(positions.Start, positions.Start+positions.Count)
	if positions.List != nil {
		indices[axis] = nd.Take(positions.List...)
	}
	return blocks.Select(n, nd.Select(indices...))
}
