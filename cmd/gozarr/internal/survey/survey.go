// Package survey measures what arrays and hierarchies take up.
package survey

import (
	"context"
	"math/big"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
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
	for object, err := range a.Objects(ctx) {
		if err != nil {
			return s, err
		}
		if s.Bytes += object.Size; object.Coords != nil {
			s.Chunks++
		}
	}
	return s, nil
}

// Cells returns how many chunks an array has room for, or shards if it has any.
func Cells(spec zarr.Spec) *big.Int {
	sizes, total := spec.Chunks, big.NewInt(1)
	if spec.Shards != nil {
		sizes = spec.Shards
	}
	for axis, extent := range spec.Shape {
		var edges []int
		if spec.Edges != nil {
			edges = spec.Edges[axis]
		} else {
			edges = sizes[axis : axis+1]
		}
		count := 0
		if len(edges) == 1 && extent > 0 {
			count = (extent-1)/edges[0] + 1
		} else {
			for ; extent > 0 && count < len(edges); count++ {
				extent -= edges[count]
			}
		}
		total.Mul(total, big.NewInt(int64(count)))
	}
	return total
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
