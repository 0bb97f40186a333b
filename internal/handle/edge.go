package handle

// This file has the part of the protocol for writers at an array's edge that erases. Package zarr explains the whole.

import (
	"context"
	"errors"
	"slices"

	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/hierarchy"
)

// ErrResized stops an erasure, since what it would erase may be inside the array.
var ErrResized = errors.New("another writer has resized the array")

// EraseBeyond erases what lies inside reach and beyond shape, for as long as that is the stored one.
func (n *Node) EraseBeyond(ctx context.Context, reach, shape []int) error {
	guard := func(ctx context.Context) error {
		if err := hierarchy.RemoveStreamClaim(ctx, n.Store, n.Path); err != nil {
			return err
		}
		// An append stores its shapes before it removes its record, so the record is read first.
		if err := hierarchy.CheckNoAppend(ctx, n.Store, n.Path, append(keypath.Ancestors(n.Path), n.Path)...); err != nil {
			return err
		}
		stored, err := n.Watch.Shape(ctx)
		if err == nil && !slices.Equal(stored, shape) {
			return ErrResized
		}
		return err
	}
	return n.Pipeline.WithShape(reach).Guarded(guard).Shrink(ctx, shape)
}
