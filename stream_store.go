package zarr

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// streamTarget stores the slabs of a stream, one at a time. edge.go explains how it grows the array.
type streamTarget struct {
	array *Array
	// node has the length that the stream knows. Planes beyond it grow the array.
	node *handle.Node
	row  pipeline.Row
	// stored is where the planes that were stored inside the array end.
	stored int

	// claim is nil until the stream writes beyond the edge.
	claim []byte
	// contested says that an earlier stream may still store planes wherever it finds no object.
	contested bool
	// reached is the array at the length up to which planes may be stored beyond the edge, or nil.
	reached *handle.Node
}

// slab is the planes from start up to end.
type slab struct {
	planes     nd.View
	start, end int
	// endsRow completes a row of stored objects, as far as the stream fills it.
	endsRow bool
	// shared is for a row in which other appends have their places.
	shared bool
}

func (t *streamTarget) length() int { return t.node.Array.Shape[0] }

func (t *streamTarget) store(ctx context.Context, s slab) error {
	var err error
	if s.end > t.length() {
		err = t.storeBeyond(ctx, s)
	} else {
		err = t.storeInside(ctx, s)
	}
	if errors.Is(err, errClaimLost) || errors.Is(err, handle.ErrResized) {
		return fmt.Errorf("%w: %w", store.ErrConflict, err)
	}
	return err
}

func (t *streamTarget) storeInside(ctx context.Context, s slab) error {
	region, err := t.node.Resolve(nd.Select(nd.Span(s.start, s.end)))
	if err != nil {
		return err
	}
	if !s.endsRow && !s.shared {
		return t.row.Add(ctx, t.node.Pipeline, region, s.planes, false)
	}
	if err := t.node.Watch.Holds(ctx, region); err != nil {
		return err
	}
	if s.shared {
		err = t.node.Pipeline.Write(ctx, region, s.planes, true)
	} else {
		err = t.row.Add(ctx, t.node.Pipeline, region, s.planes, true)
	}
	if err != nil {
		return err
	}
	t.stored = s.end
	return t.node.Watch.Holds(ctx, region)
}

func (t *streamTarget) storeBeyond(ctx context.Context, s slab) error {
	if err := t.ensureClaim(ctx); err != nil {
		return err
	}
	if s.endsRow {
		if err := t.checkEdge(ctx); err != nil {
			return err
		}
	}
	grown, err := t.grownTo(s.end)
	if err != nil {
		return err
	}
	t.reached = grown
	region, err := grown.Resolve(nd.Select(nd.Span(s.start, s.end)))
	if err != nil {
		return err
	}
	pipe := grown.Pipeline.Guarded(t.checkEdge)
	if t.contested {
		pipe = pipe.KeepingFill()
	}
	if err := t.row.Add(ctx, pipe, region, s.planes, s.endsRow); err != nil || !s.endsRow {
		return err
	}
	return t.publish(ctx, grown.Array.Shape)
}

func (t *streamTarget) ensureClaim(ctx context.Context) error {
	if t.claim != nil {
		return nil
	}
	// A stream that is bound to fail must not take the claim of another.
	err := t.checkShape(ctx)
	if err == nil {
		t.claim, t.contested, err = t.array.takeClaim(ctx)
	}
	return err
}

// checkEdge fails unless what lies beyond the edge is still the stream's to write.
func (t *streamTarget) checkEdge(ctx context.Context) error {
	if err := t.array.checkClaim(ctx, t.claim); err != nil {
		return err
	}
	return t.checkShape(ctx)
}

func (t *streamTarget) checkShape(ctx context.Context) error {
	if err := t.array.checkNoAppend(ctx); err != nil {
		return err
	}
	shape, err := t.node.Watch.Shape(ctx)
	if err != nil {
		return err
	}
	return t.compareShape(shape)
}

func (t *streamTarget) compareShape(stored []int) error {
	known := t.node.Array.Shape
	switch {
	case !slices.Equal(stored[1:], known[1:]):
		return fmt.Errorf("%w: the array was resized to %v during the stream", nd.ErrShape, stored)
	case stored[0] != known[0]:
		return fmt.Errorf("%w from %d planes to %d, so its end is not where the stream would write", handle.ErrResized, known[0], stored[0])
	}
	return nil
}

// grownTo returns the array at another length. It stores nothing.
func (t *streamTarget) grownTo(length int) (*handle.Node, error) {
	shape := slices.Clone(t.node.Array.Shape)
	shape[0] = length
	resized, err := t.node.Resized(t.array.Path(), shape)
	if err != nil {
		return nil, err
	}
	if resized.Array.Grid.IsRegular() {
		grown := *t.node
		grown.Node = resized
		grown.Pipeline = grown.Pipeline.WithShape(shape)
		return &grown, nil
	}
	grown, err := t.array.current().With(resized)
	if err != nil {
		return nil, err
	}
	return grown, grown.Unreadable
}

// publish stores the shape that holds the planes that were stored beyond the edge.
func (t *streamTarget) publish(ctx context.Context, shape []int) error {
	a := t.array
	choose := func(stored *metadata.Node) ([]int, error) {
		if err := t.node.CheckSame(a.Path(), stored); err != nil {
			return nil, err
		}
		return shape, t.compareShape(stored.Array.Shape)
	}
	prepare := func(stored *metadata.Node, _ []int) error {
		// A rectilinear grid must get the very chunks that were stored.
		node, err := stored.Resized(a.Path(), shape)
		if err != nil {
			return err
		}
		if err := t.reached.CheckSame(a.Path(), node); err != nil {
			return err
		}
		return a.checkClaim(ctx, t.claim)
	}
	grown, refreshErr := a.reshape(ctx, choose, prepare)
	if grown == nil {
		return refreshErr
	}
	// The planes are whole only if nobody has erased or written beyond the edge until this moment.
	after, cancel := cleanupContext(ctx)
	defer cancel()
	if err := errors.Join(a.checkClaim(after, t.claim), a.checkNoAppend(after)); err != nil {
		return errors.Join(err, a.giveBack(ctx, place{node: grown, start: t.length(), end: shape[0]}))
	}
	t.node = grown
	t.reached = nil
	return refreshErr
}

// close discards what was not published. What it fails to remove lies beyond the edge, and does no harm.
func (t *streamTarget) close(ctx context.Context) {
	t.row.Close()
	if t.claim == nil {
		return
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	if t.array.checkClaim(ctx, t.claim) == nil {
		_ = hierarchy.RemoveStreamClaim(ctx, t.array.Store(), t.array.Path())
		if t.reached != nil {
			_ = eraseCutOff(ctx, t.reached, t.reached.Pipeline.Shape)
		}
	}
	t.claim = nil
}
