package appending

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/nd"
)

// checkAxis places the steps of each array that grows, and finds those that it replaces.
func (c *checker) checkAxis(ctx context.Context) error {
	placed, err := c.placeGroups(ctx)
	if err != nil {
		return err
	}
	for _, p := range c.pairs {
		if p.axis < 0 {
			continue
		}
		if err := p.place(placed[matching.ParentOf(p.target.Path)], c.Feed.Overlap == job.OverlapReplace); err != nil {
			return errs.In(p.path, err)
		}
	}
	return c.findChanged(ctx, c.pairs)
}

// placeGroups makes sure that the arrays of each group grow alike, and that their coordinate goes on.
// It returns where the steps go, by the group's path in the target's store.
func (c *checker) placeGroups(ctx context.Context) (map[string]placement, error) {
	growing := map[string]*pairing{}
	for _, p := range c.pairs {
		if p.axis < 0 {
			continue
		}
		growing[p.target.Path] = p
		c.firstGrowing = cmp.Or(c.firstGrowing, p)
		group := matching.ParentOf(p.target.Path)
		c.axes[group] = cmp.Or(c.axes[group], p)
		if err := c.checkSameLengths(c.axes[group], p); err != nil {
			return nil, err
		}
	}
	if len(growing) == 0 {
		return nil, c.axis.Absent(c.source.tree)
	}
	placed, byCoordinate := map[string]placement{}, map[*pairing]placement{}
	for _, group := range slices.Sorted(maps.Keys(c.axes)) {
		p := c.axes[group]
		coordinate, err := c.coordinateOf(ctx, p, growing)
		if err != nil {
			return nil, err
		}
		steps, isKnown := byCoordinate[coordinate]
		if !isKnown || coordinate == nil {
			if steps, err = c.placeBy(ctx, coordinate, p); err != nil {
				return nil, err
			}
		}
		placed[group], byCoordinate[coordinate] = steps, steps
	}
	return placed, nil
}

func (c *checker) checkSameLengths(first, p *pairing) error {
	firstCount, count := first.source.Array.Shape[first.axis], p.source.Array.Shape[p.axis]
	if first.start == p.start && firstCount == count {
		return nil
	}
	err := job.Mismatchf("%q and %q differ in length along %q: %d and %d in the target, %d and %d in the source",
		first.path, p.path, c.axis.Name, first.start, p.start, firstCount, count)
	if c.axis.Numbered {
		return fmt.Errorf("%w; drop the arrays that are not to grow, or append each on its own", err)
	}
	return err
}

// placeBy places the steps of p by its coordinate, which may be nil.
func (c *checker) placeBy(ctx context.Context, coordinate, p *pairing) (placement, error) {
	if coordinate == nil && c.needsCoordinate() {
		return placement{}, errs.In(p.path, job.Mismatchf(
			"the axis %q has no coordinate of its length on both sides, so neither an overlap nor a gap can be told", c.axis.Name))
	}
	if coordinate == nil {
		return placement{added: span(0, p.source.Array.Shape[p.axis])}, nil
	}
	c.hasCoordinate = true
	forwards := coordinate.encoding.Forwards(c.axis.Name, coordinate.target.Attrs)
	if c.isRerun() {
		forwards = 0
	}
	steps, err := coordinate.placeSteps(ctx, c.Settings, forwards)
	if c.Feed.NoGaps && steps.added.Count > 0 && coordinate.start+steps.added.Count == 2 {
		err = c.checkFirstCells(ctx, coordinate, steps.added)
	}
	return steps, errs.In(coordinate.path, err)
}

// checkFirstCells looks for a gap where the axis will have only two steps, which show no rhythm. Only their bounds can tell.
func (c *checker) checkFirstCells(ctx context.Context, coordinate *pairing, added nd.Axis) error {
	paths := matching.BoundsOf(coordinate.target)
	i := slices.IndexFunc(c.pairs, func(p *pairing) bool {
		shape := p.target.Array.Shape
		return slices.Contains(paths, p.target.Path) && p.axis == 0 && len(shape) == 2 && shape[1] == 2 && c.checkSameLengths(coordinate, p) == nil
	})
	var edges []*big.Rat
	if i >= 0 {
		bounds, o := c.pairs[i], blocks.Streaming(c.Memory, false)
		gather := func(values nd.View) error {
			numbers, _ := bounds.encoding.Ordinals(values) // none, if they are no numbers
			edges = append(edges, numbers...)
			return nil
		}
		err := errors.Join(blocks.Stream(ctx, blocks.Whole(bounds.target), o, gather), bounds.stream(ctx, o, bounds.origin.narrowed(0, added), gather))
		if err != nil {
			return errs.In(bounds.path, err)
		}
	}
	if len(edges) != 4 || slices.Contains(edges, nil) || edges[0].Cmp(edges[1]) == 0 {
		c.Add(coordinate.path, cf.Difference{Text: "no gap can show between the first two steps; their distance sets the rhythm"})
		return nil
	}
	if end, start, isGap := cf.GapBetween([2]*big.Rat(edges[:2]), [2]*big.Rat(edges[2:])); isGap {
		label := c.pairs[i].encoding.Label
		return job.Mismatchf("the bounds of the first two steps leave a gap from %s to %s; if that is the rhythm, allow gaps this once", label(end), label(start))
	}
	return nil
}

func (j *appendJob) needsCoordinate() bool { return j.Feed.AllowsOverlap() || j.Feed.NoGaps }

// coordinateOf returns the coordinate of the growing axis of p, or nil. One that does not grow in p's
// group counts only where it is needed. growing has the arrays that grow, by their paths in the target's store.
func (c *checker) coordinateOf(ctx context.Context, p *pairing, growing map[string]*pairing) (*pairing, error) {
	own := growing[keypath.Join(matching.ParentOf(p.target.Path), c.axis.Name)]
	if own != nil && matching.IsCoordinate(own.target, c.axis.Name) {
		return own, nil
	}
	if !c.needsCoordinate() {
		return nil, nil
	}
	target, err := c.to.Resolve(ctx, p.target, c.axis.Name)
	if err != nil || !matching.IsCoordinate(target, c.axis.Name) {
		return nil, err
	}
	switch above := growing[target.Path]; {
	case above == nil:
		return c.pairOutside(ctx, p, p.axis, c.axis.Name)
	case c.checkSameLengths(above, p) == nil:
		return above, nil
	}
	return nil, nil
}
