package job

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
)

// Compare returns a transfer that calls differ for each element whose bits differ
// between two arrays of one shape and type. Of sparse arrays it visits only what either stores.
func Compare(ctx context.Context, a, b *handle.Node, differ func(box blocks.Box, i int, inA, inB []byte) error) *blocks.Transfer {
	t := blocks.New(onSide{blocks.Whole(a), "first side"}, nil, blocks.Comparing(onSide{blocks.Whole(b), "second side"}, differ))
	if !ReadAlike(a.Array.Fill, b.Array.Fill, a.Array.DType) {
		return t
	}
	var boxes []blocks.Box
	for _, side := range []*handle.Node{a, b} {
		most := blocks.CellsOf(side).Len() / 64
		if most == 0 {
			return t
		}
		// Whatever is wrong with a listing, reading every value is right.
		stored, err := blocks.TakeInventory(ctx, side, most)
		if err != nil {
			return t
		}
		boxes = slices.AppendSeq(boxes, stored.Boxes())
	}
	t.Occupied = slices.Values(boxes)
	return t
}

// onSide names a source in its errors.
type onSide struct {
	blocks.Source
	name string
}

func (s onSide) Read(ctx context.Context, box blocks.Box, dst nd.View, scratch int) error {
	return errs.In(s.name, s.Source.Read(ctx, box, dst, scratch))
}
