package handle

import (
	"context"

	"github.com/gozarr/zarr/nd"
)

// Resolve returns the region of the array that a selection picks.
func (n *Node) Resolve(sel nd.Selection) (nd.Region, error) {
	if n.Unreadable != nil {
		return nd.Region{}, n.Unreadable
	}
	return sel.Resolve(n.Array.Shape, n.Array.Dims)
}

// Read fills dst, in any memory, with a region from Resolve.
func (n *Node) Read(ctx context.Context, region nd.Region, dst nd.View) error {
	switch buffer := dst.Buffer(); {
	case !buffer.Writable():
		return nd.ErrReadOnly
	case buffer.Space() == nd.Device:
		return readDevice(ctx, n.Pipeline, region, dst)
	}
	return n.Pipeline.Read(ctx, region, dst)
}

// Write stores src, in any memory, in a region from Resolve. A src of rank 0 fills the region.
//
// It checks the stored metadata before it writes, so that it spoils no other array,
// and afterwards, so that it does not report values as stored that a shrink has cut off.
func (n *Node) Write(ctx context.Context, region nd.Region, src nd.View) (err error) {
	if src.Rank() == 0 {
		if src, err = src.Broadcast(region.Shape()...); err != nil {
			return err
		}
	}
	if err := n.CheckHolds(ctx, region); err != nil {
		return err
	}
	if src.Buffer().Space() == nd.Device {
		err = writeDevice(ctx, n.Pipeline, region, src)
	} else {
		// Only an array that others can open may have appended values beyond its edge.
		err = n.Pipeline.Write(ctx, region, src, n.Watch != nil)
	}
	if err != nil {
		return err
	}
	return n.CheckHolds(ctx, region)
}

// CheckHolds fails with errs.ErrChanged if the stored array is gone, is another, or lacks part of a region.
func (n *Node) CheckHolds(ctx context.Context, region nd.Region) error {
	if n.Watch == nil {
		return nil
	}
	return n.Watch.Holds(ctx, region)
}

// CheckWhole is CheckHolds for all of the array.
func (n *Node) CheckWhole(ctx context.Context) error {
	whole, err := nd.Select().Resolve(n.Array.Shape, nil)
	if err != nil {
		return err
	}
	return n.CheckHolds(ctx, whole)
}
