package zarr

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Resize changes the length of each axis.
//
// New elements hold the fill value: growing first erases whatever another program
// has left beyond the edge. Shrinking stores the shape and then erases what is cut
// off, so that after a failure the array has all its old values, or the new shape.
// Resizing to the shape that the array has erases whatever is left beyond its edge.
//
// It fails with [ErrChanged] if it would cut off what others have added along an
// axis that is not meant to shrink, and with [ErrAppending] during an append of package dataset.
// It fails with [github.com/gozarr/zarr/codec.ErrUnsupported] if an edge lies inside a chunk whose other values a lossy codec would round again.
func (a *Array) Resize(ctx context.Context, shape []int) error {
	var before *metadata.Node
	choose := func(stored *metadata.Node) ([]int, error) {
		before = stored
		known := a.current().Node
		if err := known.CheckSame(a.Path(), stored); err != nil {
			return nil, err
		}
		now := stored.Array.Shape
		if len(shape) != len(now) || slices.ContainsFunc(shape, func(n int) bool { return n < 0 }) {
			return nil, fmt.Errorf("%w: an array of shape %v cannot get the shape %v", nd.ErrShape, now, shape)
		}
		for axis, n := range shape {
			if known.Array.Shape[axis] <= n && n < now[axis] {
				return nil, fmt.Errorf("the array has %w: it has grown to %v, and the shape %v would cut that off", ErrChanged, now, shape)
			}
		}
		return shape, nil
	}
	prepare := func(stored *metadata.Node, shape []int) error {
		if err := a.checkValuesStay(ctx, stored, shape); err != nil {
			return err
		}
		return a.prepareResize(ctx, stored, shape)
	}
	resized, err := a.reshape(ctx, choose, prepare)
	if err == nil && slices.Equal(before.Array.Shape, shape) {
		return a.eraseLeftovers(ctx, resized)
	}
	if resized == nil || !exceeds(before.Array.Shape, shape) {
		return err
	}
	old, eraseErr := a.current().With(before)
	if eraseErr == nil {
		eraseErr = eraseCutOff(ctx, old, old.Array.Shape)
	}
	if eraseErr != nil {
		return errors.Join(err, fmt.Errorf("the array has its new shape, but some of what was cut off is still stored until it is resized to that shape again: %w", eraseErr))
	}
	return err
}

// withShape returns the array as m describes it, but at another shape. It stores nothing.
func (a *Array) withShape(m *metadata.Node, shape []int) (*handle.Node, error) {
	resized, err := m.Resized(a.Path(), shape)
	if err != nil {
		return nil, err
	}
	return a.current().With(resized)
}

// checkValuesStay refuses a growth if erasing beyond the edge would round the values inside it again.
func (a *Array) checkValuesStay(ctx context.Context, stored *metadata.Node, shape []int) error {
	if !exceeds(shape, stored.Array.Shape) {
		return nil
	}
	grown, err := a.withShape(stored, shape)
	if err != nil {
		return err
	}
	return grown.Pipeline.CheckValuesStay(ctx, stored.Array.Shape)
}

// eraseLeftovers finishes a shrink that was stopped, as far as the codecs and the store allow.
func (a *Array) eraseLeftovers(ctx context.Context, node *handle.Node) error {
	if _, canList := a.Store().(store.Lister); !canList || node.Unreadable != nil || node.Pipeline.CheckEncode() != nil {
		return nil
	}
	reach, err := node.Pipeline.StoredReach(ctx)
	if err != nil {
		return err
	}
	if node.Pipeline.WithShape(reach).CheckValuesStay(ctx, node.Array.Shape) != nil {
		return ctx.Err()
	}
	return eraseCutOff(ctx, node, reach)
}

// exceeds reports whether shape is longer than other on any axis.
func exceeds(shape, other []int) bool {
	return !slices.EqualFunc(shape, other, func(n, limit int) bool { return n <= limit })
}

// reshape gives the array the shape that choose returns for it as it is stored,
// if prepare agrees. It returns the resized array if that shape is stored, even along with an error.
func (a *Array) reshape(ctx context.Context,
	choose func(stored *metadata.Node) ([]int, error), prepare func(stored *metadata.Node, shape []int) error,
) (resized *handle.Node, err error) {
	err = a.ref().Update(ctx, func(st store.Writer, old *handle.Node) (*handle.Node, error) {
		updated, err := hierarchy.Reshape(ctx, st, a.Path(), old.Node, choose, prepare)
		if err != nil {
			return nil, err
		}
		resized, err = a.current().With(updated)
		return resized, err
	})
	if err != nil {
		return resized, err
	}
	// A migration may have read the old shape.
	return resized, hierarchy.CheckNotMigrated(ctx, a.Store(), a.Path(), resized.Node)
}

// checkResize refuses a shape that the stored array must not get.
func (a *Array) checkResize(ctx context.Context, stored *metadata.Node, shape []int) error {
	if err := a.checkGrowth(stored.Array.Layout, shape); err != nil {
		return err
	}
	return a.checkNoAppend(ctx)
}

// prepareResize makes sure that what a shape cuts off can be erased, and that what it adds holds the fill value.
func (a *Array) prepareResize(ctx context.Context, stored *metadata.Node, shape []int) error {
	if err := a.checkResize(ctx, stored, shape); err != nil {
		return err
	}
	if exceeds(stored.Array.Shape, shape) {
		old, err := a.current().With(stored)
		if err != nil {
			return err
		}
		if err := old.Pipeline.CheckShrink(ctx, shape); err != nil {
			return err
		}
	}
	if !exceeds(shape, stored.Array.Shape) {
		return nil
	}
	grown, err := a.withShape(stored, shape)
	if err != nil {
		return err
	}
	err = grown.EraseBeyond(ctx, grown.Array.Shape, stored.Array.Shape)
	if errors.Is(err, handle.ErrResized) {
		return store.ErrConflict // the change starts again
	}
	return err
}

// checkGrowth refuses a shape for which a rectilinear grid would get a chunk
// that makes the array unreadable. Shards only repeat a length that they have.
func (a *Array) checkGrowth(layout metadata.Layout, shape []int) error {
	if layout.Grid.IsRegular() || a.ShardShape() != nil || a.Check() != nil {
		return nil
	}
	largest := layout.Grid.Largest()
	for axis := range largest {
		largest[axis] = max(largest[axis], shape[axis]-layout.Grid[axis].Reach())
	}
	layout.Grid = grid.Regular(largest)
	if _, err := pipeline.New(a.Store(), a.Path(), layout, a.current().Options.Settings); err != nil {
		return fmt.Errorf("growing to %v would add a chunk that cannot be read: %w", shape, err)
	}
	return nil
}
