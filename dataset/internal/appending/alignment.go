package appending

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
)

// xarray opens a hierarchy as a DataTree only if each group agrees with those above it on the
// length and the coordinate of every axis that they share. netCDF also lets a group have an
// axis of its own under the same name, so only an agreement that holds now has to be kept.

// checkAlignment finds the arrays that would grow away from others with the same axis.
func (c *checker) checkAlignment(ctx context.Context) error {
	if len(c.record.Lengths) == 0 {
		return nil
	}
	if c.source.tree[0].Array != nil {
		return c.noteLeftBehind(ctx, c.firstGrowing)
	}
	outside, err := c.axisAbove(ctx)
	if err != nil {
		return err
	}
	for _, group := range slices.Sorted(maps.Keys(c.axes)) {
		above := outside
		for _, dir := range keypath.Ancestors(group) {
			if p := c.axes[dir]; p != nil {
				above = &groupAxis{dir, p.lengths()}
			}
		}
		if above == nil {
			continue
		}
		if c.hasSlipped(group, above.group) {
			c.Add(keypath.Relative(c.root, group), cf.Difference{Weight: cf.Mislabelled, Text: fmt.Sprintf(
				"the axis %q has the length %d here and %d in %q, so steps that the source has together would part; resize the group above, or finish a resize that was stopped",
				c.axis.Name, c.axes[group].start, above.lengths[0], "/"+above.group)})
		}
		parts, err := c.wouldPart(ctx, groupAxis{group, c.axes[group].lengths()}, *above)
		if err != nil {
			return err
		}
		if parts {
			c.Add(keypath.Relative(c.root, group), cf.Difference{Weight: cf.Mislabelled, Text: fmt.Sprintf(
				"the group shares the axis %q with %q, and would no longer be aligned with it; append to both alike", c.axis.Name, "/"+above.group)})
		}
	}
	return nil
}

// hasSlipped reports whether a group that has no coordinate to label its steps is as long as one above it in the source, but not in the target.
func (c *checker) hasSlipped(group, above string) bool {
	own, other := c.axes[group], c.axes[above]
	if other == nil || own.start == other.start || matching.IsCoordinate(c.to.Nodes[keypath.Join(group, c.axis.Name)], c.axis.Name) {
		return false
	}
	return !c.axis.Numbered && own.source.Array.Shape[own.axis] == other.source.Array.Shape[other.axis]
}

// groupAxis is the appended axis in one group of the target, with its length before and after.
type groupAxis struct {
	group   string
	lengths [2]int
}

// axisAbove returns the axis in the nearest group above the target that has it, or nil.
func (c *checker) axisAbove(ctx context.Context) (*groupAxis, error) {
	groups, err := c.to.GroupsAbove(ctx, c.root)
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		_, length, err := c.findAxis(ctx, group, false, -1)
		if err != nil || length >= 0 {
			return &groupAxis{group, [2]int{length, length}}, err
		}
	}
	return nil, nil
}

// findAxis returns an array in a group, other than the target, that has the axis at any length but
// the one excepted, and that length. It returns -1 if there is none. The coordinate spares it a listing.
func (c *checker) findAxis(ctx context.Context, group string, deep bool, except int) (path string, length int, err error) {
	lengthOf := func(path string, n *metadata.Node) int {
		if n.Array == nil || path == c.root {
			return -1
		}
		if axis := slices.Index(n.Array.Dims, c.axis.Name); axis >= 0 && n.Array.Shape[axis] != except {
			return n.Array.Shape[axis]
		}
		return -1
	}
	coordinate, err := c.to.At(ctx, keypath.Join(group, c.axis.Name))
	if err != nil {
		return "", -1, err
	}
	if coordinate != nil && lengthOf(coordinate.Path, coordinate.Node) >= 0 {
		return coordinate.Path, lengthOf(coordinate.Path, coordinate.Node), nil
	}
	members, err := hierarchy.Walk(ctx, c.store, group, c.firstGrowing.target.Format, deep)
	if err != nil && !errors.Is(err, errs.ErrCannotList) {
		c.Add("", cf.Difference{Text: fmt.Sprintf("whether other arrays of %q have the axis %q is not known: %v", "/"+group, c.axis.Name, err)})
	}
	for _, m := range members {
		path := keypath.Join(group, m.Path)
		if length := lengthOf(path, m.Node); length >= 0 {
			return path, length, nil
		}
	}
	return "", -1, ctx.Err()
}

// wouldPart reports whether a group is aligned with one above it, and would not be after the append.
func (c *checker) wouldPart(ctx context.Context, own, above groupAxis) (bool, error) {
	if own.lengths[0] != above.lengths[0] {
		return false, nil
	}
	coordinate := c.to.Nodes[keypath.Join(own.group, c.axis.Name)]
	// An empty axis with a coordinate of its own shows no tie to another.
	if coordinate != nil && own.lengths[0] == 0 {
		return false, nil
	}
	aligned, err := c.sameCoordinate(ctx, c.to, own.group, above.group)
	if err != nil || !aligned {
		return false, err
	}
	if own.lengths != above.lengths {
		return true, nil
	}
	if !keypath.IsWithin(above.group, c.root) {
		return false, nil
	}
	inSource := func(group string) string { return keypath.Join(c.from.Root, keypath.Relative(c.root, group)) }
	aligned, err = c.sameCoordinate(ctx, c.from, inSource(own.group), inSource(above.group))
	return !aligned, err
}

// sameCoordinate reports false if two groups of one side each have a coordinate for the axis, and those differ.
func (c *checker) sameCoordinate(ctx context.Context, s *matching.Surroundings, group, other string) (bool, error) {
	a, errA := s.At(ctx, keypath.Join(group, c.axis.Name))
	b, errB := s.At(ctx, keypath.Join(other, c.axis.Name))
	if err := errors.Join(errA, errB); err != nil || !matching.IsCoordinate(a, c.axis.Name) || !matching.IsCoordinate(b, c.axis.Name) {
		return true, err
	}
	first, second := origin{stored: a}, origin{stored: b}
	if s == c.from {
		first, second = c.source.originOf(a), c.source.originOf(b)
	}
	p, err := newPairing(a.Path, s.Variable(a), s.Variable(b), second, matching.Axis{})
	switch {
	case err != nil:
	case first.cuts == nil:
		err = checkValues(ctx, job.Settings{Memory: c.Memory}, []*pairing{p})
	default:
		comparison := blocks.New(second.values(), p.convert, blocks.Comparing(first.values(), p.kept().Differ))
		err = blocks.Run(ctx, blocks.Streaming(c.Memory, false), comparison)
	}
	if errors.Is(err, job.ErrMismatch) {
		return false, nil
	}
	return true, err
}

// noteLeftBehind names an array that a lone one grows away from. That is no fault, since each may be appended in turn.
func (c *checker) noteLeftBehind(ctx context.Context, p *pairing) error {
	groups, err := c.to.GroupsAbove(ctx, c.root)
	if err != nil {
		return err
	}
	for i, group := range groups {
		// The groups below the array's own inherit its axis.
		path, length, err := c.findAxis(ctx, group, i == 0, p.lengths()[1])
		if err != nil {
			return err
		}
		if length >= 0 {
			c.Add("", cf.Difference{Text: fmt.Sprintf("the array grows to %d along %q, where %q has %d; they are not aligned until their lengths agree",
				p.lengths()[1], c.axis.Name, "/"+path, length)})
			break
		}
	}
	return nil
}

// pairInherited pairs the coordinates of the other axes, where both sides have them outside the appended node.
func (c *checker) pairInherited(ctx context.Context) (pairs []*pairing, err error) {
	seen := map[[2]string]bool{}
	for _, p := range c.pairs {
		for axis, dim := range p.target.Array.Dims {
			if p.axis < 0 || axis == p.axis || dim == "" {
				continue
			}
			inherited, err := c.pairOutside(ctx, p, axis, dim)
			if err != nil {
				return nil, err
			}
			if inherited == nil {
				continue
			}
			if both := [2]string{inherited.source.Path, inherited.target.Path}; !seen[both] {
				seen[both] = true
				pairs = append(pairs, inherited)
			}
		}
	}
	return pairs, nil
}

// pairOutside pairs the coordinates of one axis of p, which is named dim. It returns nil
// unless each side has one of the axis's length, and the source's lies outside the appended node.
func (c *checker) pairOutside(ctx context.Context, p *pairing, axis int, dim string) (*pairing, error) {
	source, sourceErr := c.from.Resolve(ctx, p.source, dim)
	target, targetErr := c.to.Resolve(ctx, p.target, dim)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return nil, err
	}
	stored := p.origin.inStored(axis)
	fits := func(n *handle.Node, length int) bool {
		return matching.IsCoordinate(n, dim) && n.Array.Shape[0] == length
	}
	if !fits(source, p.origin.stored.Array.Shape[stored]) || !fits(target, p.target.Array.Shape[axis]) || keypath.IsWithin(source.Path, c.from.Root) {
		return nil, nil
	}
	name, from, described := "/"+target.Path, origin{stored: source}, c.from.Variable(source)
	var err error
	if p.origin.cuts != nil {
		from.cuts = []nd.Axis{p.origin.cuts[stored]}
		from.shift = c.source.part.Shifts[convention.Above+dim]
		if described.Node, err = resized(source, 0, from.cuts[0].Count); err != nil {
			return nil, errs.In(name, err)
		}
	}
	paired, err := newPairing(name, c.to.Variable(target), described, from, matching.Axis{Name: c.axis.Name})
	return paired, errs.In(name, err)
}
