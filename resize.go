package zarr

import (
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/grid"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/internal/pipeline"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Resize changes the length of each axis. Growing writes only metadata.
// Shrinking first erases what is cut off, so that it never comes back. If that
// fails the shape stays, and some of what was to be cut off may be erased.
func (a *Array) Resize(ctx context.Context, shape []int) error {
	_, err := a.reshape(ctx, func(stored *meta.Array) ([]int, error) {
		if len(shape) != len(stored.Shape) || slices.ContainsFunc(shape, func(n int) bool { return n < 0 }) {
			return nil, fmt.Errorf("%w: an array of shape %v cannot get the shape %v", nd.ErrShape, stored.Shape, shape)
		}
		return shape, nil
	})
	return err
}

// reshape gives the array the shape that choose returns for it as it is stored now.
func (a *Array) reshape(ctx context.Context, choose func(stored *meta.Array) ([]int, error)) (resized *state, err error) {
	prepare := func(stored *meta.Node, shape []int) error {
		if err := a.checkGrowth(stored.Array.Layout, shape); err != nil {
			return err
		}
		if slices.EqualFunc(stored.Array.Shape, shape, func(from, to int) bool { return from <= to }) {
			return nil
		}
		s, err := a.bind(stored)
		if err != nil {
			return err
		}
		if s.unreadable != nil {
			return s.unreadable
		}
		return s.pipe.Shrink(ctx, shape)
	}
	err = a.update(ctx, func(st store.Writer, old *state) (*state, error) {
		updated, err := meta.UpdateShape(ctx, st, a.path, old.Node, choose, prepare)
		if err != nil {
			return nil, err
		}
		resized, err = a.bind(updated)
		return resized, err
	})
	return resized, err
}

// checkGrowth refuses a shape for which a rectilinear grid would get a chunk
// that makes the array unreadable. Shards only repeat a length that they have.
func (a *Array) checkGrowth(layout pipeline.Layout, shape []int) error {
	if layout.Grid.IsRegular() || a.ShardShape() != nil || a.Check() != nil {
		return nil
	}
	largest := layout.Grid.Largest()
	for axis := range largest {
		largest[axis] = max(largest[axis], shape[axis]-layout.Grid[axis].Reach())
	}
	layout.Grid = grid.Regular(largest)
	if _, err := pipeline.New(a.store, a.path, layout, a.options.Settings); err != nil {
		return fmt.Errorf("growing to %v would add a chunk that cannot be read: %w", shape, err)
	}
	return nil
}

// Append grows the array along an axis and writes src there. On every other axis
// src is as long as the array. It returns the position at which src begins.
//
// The array grows first, so concurrent appends each get a place of their own,
// and one that fails after that leaves fill values in its place.
func (a *Array) Append(ctx context.Context, axis int, src nd.View) (start int, err error) {
	if _, err := a.writable(); err != nil {
		return 0, err
	}
	extents := src.Shape()
	s, err := a.reshape(ctx, func(stored *meta.Array) ([]int, error) {
		shape := slices.Clone(stored.Shape)
		if src.DType().Packed() != stored.DType {
			return nil, fmt.Errorf("%w: the array holds %v, not %v", nd.ErrType, stored.DType, src.DType())
		}
		if axis < 0 || axis >= len(shape) || len(extents) != len(shape) ||
			!slices.Equal(shape[:axis], extents[:axis]) || !slices.Equal(shape[axis+1:], extents[axis+1:]) {
			return nil, fmt.Errorf("%w: cannot append %v to %v along axis %d", nd.ErrShape, extents, shape, axis)
		}
		start = shape[axis]
		shape[axis] += extents[axis]
		return shape, nil
	})
	if err != nil {
		return 0, err
	}
	origin := make([]int, len(extents))
	origin[axis] = start
	region, err := s.resolve(nd.Box(origin, extents))
	if err != nil {
		return 0, err
	}
	return start, s.write(ctx, region, src, true)
}
