// Package survey measures what arrays and hierarchies take up.
// It may import the library, but not the commands.
package survey

import (
	"context"
	"math/big"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/handle"
)

// Stored is what a listing of a node finds.
type Stored struct {
	// Bytes counts every object, metadata included.
	Bytes int64
	// Chunks counts an array's chunks, or its shards if it has any.
	Chunks int64
}

// List measures a node. The error wraps [zarr.ErrCannotList] if its store has no listing.
func List(ctx context.Context, node zarr.Node) (s Stored, err error) {
	a, ok := node.(*zarr.Array)
	if !ok {
		for entry, err := range objects.List(ctx, node.Store(), node.Path(), true) {
			if err != nil {
				return s, err
			}
			s.Bytes += entry.Size
		}
		return s, nil
	}
	inventory, err := blocks.TakeInventory(ctx, (*handle.Ref)(a).Current(), 0)
	if err != nil {
		return s, err
	}
	s.Chunks = int64(len(inventory.Cells))
	for _, size := range inventory.Sizes {
		s.Bytes += size
	}
	for _, other := range inventory.Others {
		s.Bytes += other.Size
	}
	return s, nil
}

// Bytes returns the size of an array's values in memory, or nil if the lengths of its elements vary.
func Bytes(spec zarr.Spec) *big.Int {
	if spec.DType.Size() == 0 {
		return nil
	}
	total := big.NewInt(int64(spec.DType.Size()))
	for _, extent := range spec.Shape {
		total.Mul(total, big.NewInt(int64(extent)))
	}
	return total
}
