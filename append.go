package zarr

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
)

// Append grows the array along an axis and writes src there. On every other axis
// src is as long as the array. It returns the position at which src begins.
//
// The array grows first, so concurrent appends each get a place of their own.
// One that fails gives its place back. If another lies behind it by then, the
// place stays, and the error says which it is.
//
// Until src is stored its place reads as the fill value, and it stays so if the
// process is killed. [Array.Stream] stores the values first, and so leaves no such gap.
func (a *Array) Append(ctx context.Context, axis int, src nd.View) (start int, err error) {
	if _, err := a.writable(); err != nil {
		return 0, err
	}
	extents := src.Shape()
	// Every element of the place is written, so nothing that was left there can show.
	p, err := a.reserve(ctx, axis, false, func(stored *metadata.Node) (int, error) {
		shape := stored.Array.Shape
		if err := stored.Array.CheckType(src.DType()); err != nil {
			return 0, err
		}
		if axis < 0 || axis >= len(shape) || len(extents) != len(shape) ||
			!slices.Equal(shape[:axis], extents[:axis]) || !slices.Equal(shape[axis+1:], extents[axis+1:]) {
			return 0, fmt.Errorf("%w: cannot append %v to %v along axis %d", nd.ErrShape, extents, shape, axis)
		}
		return extents[axis], nil
	})
	if err != nil {
		return 0, err
	}
	origin := make([]int, len(extents))
	origin[axis] = p.start
	region, err := p.node.Resolve(nd.Box(origin, extents))
	if err == nil {
		err = p.node.Write(ctx, region, src)
	}
	if err != nil {
		return p.start, errors.Join(err, a.giveBack(ctx, p))
	}
	return p.start, nil
}

// place is the positions from start up to end of an axis, by which an array has grown.
type place struct {
	// node is the array at the shape that includes the place.
	node             *handle.Node
	axis, start, end int
}

// reserve grows the array along an axis, by what count returns for it as it is stored.
// With erase, the new place shows the fill value until it is written.
func (a *Array) reserve(ctx context.Context, axis int, erase bool, count func(stored *metadata.Node) (int, error)) (p place, err error) {
	choose := func(stored *metadata.Node) ([]int, error) {
		n, err := count(stored)
		if err != nil {
			return nil, err
		}
		shape := slices.Clone(stored.Array.Shape)
		p.start = shape[axis]
		shape[axis] += n
		p.end = shape[axis]
		return shape, nil
	}
	prepare := func(stored *metadata.Node, shape []int) error {
		if erase {
			return a.prepareResize(ctx, stored, shape)
		}
		return a.checkResize(ctx, stored, shape)
	}
	p.axis = axis
	p.node, err = a.reshape(ctx, choose, prepare)
	if p.node == nil {
		return p, err
	}
	if err == nil {
		err = a.checkPlace(ctx, &p)
	}
	if err != nil {
		return p, errors.Join(err, a.giveBack(ctx, p))
	}
	return p, nil
}

// checkPlace looks for writers that began before a place was reserved, and so do not know of it.
func (a *Array) checkPlace(ctx context.Context, p *place) error {
	if p.node.Unreadable != nil {
		return p.node.Unreadable
	}
	if err := a.checkNoAppend(ctx); err != nil {
		return err
	}
	claim, err := a.readClaim(ctx)
	if claim != nil {
		// A stream may be about to store its planes wherever it finds no object.
		keeping := *p.node
		keeping.Pipeline = keeping.Pipeline.KeepingFill()
		p.node = &keeping
	}
	return err
}

// giveBack takes a place off the end of the array again, even if ctx has just ended.
func (a *Array) giveBack(ctx context.Context, p place) error {
	if p.start == p.end {
		return nil
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	choose := func(stored *metadata.Node) ([]int, error) {
		if err := p.node.CheckSame(a.Path(), stored); err != nil {
			return nil, err
		}
		shape := slices.Clone(stored.Array.Shape)
		if shape[p.axis] > p.end {
			return nil, handle.ErrResized
		}
		shape[p.axis] = min(shape[p.axis], p.start)
		return shape, nil
	}
	shrunk, err := a.reshape(ctx, choose, func(*metadata.Node, []int) error { return nil })
	switch {
	case errors.Is(err, ErrChanged):
		return nil // the place went with the array
	case shrunk == nil:
		return fmt.Errorf("positions %d to %d of axis %d stay in the array without their values: %w", p.start, p.end-1, p.axis, err)
	}
	// What this leaves lies beyond the edge, where growing erases or overwrites it.
	_ = eraseCutOff(ctx, p.node, p.node.Pipeline.Shape)
	return err
}
