package job

import (
	"context"
	"reflect"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
)

// ReadAlike reports whether an absent chunk reads the same under two fill values.
func ReadAlike(a, b nd.Fill, t nd.DType) bool {
	zero, _ := nd.NewFill(t, nil)
	return a == b || a.IsNull() && b == zero || a == zero && b.IsNull()
}

// DecodeAlike reports whether the start of a box of an array gives the same values
// under the metadata of another format.
func DecodeAlike(ctx context.Context, n *handle.Node, other *metadata.Node, box blocks.Box) (bool, error) {
	if slices.Contains(box.Shape, 0) {
		return true, nil
	}
	want, err := blocks.ReadSample(ctx, blocks.Whole(n), box)
	if err != nil {
		return false, err
	}
	array := *other.Array
	array.Keys = n.Array.Keys
	converted, err := handle.Unpublished(n.Store, n.Path, &metadata.Node{Format: other.Format, Array: &array}, n.Options)
	if err != nil {
		return false, nil
	}
	got, err := blocks.ReadSample(ctx, blocks.Whole(converted), box)
	if err != nil {
		return false, ctx.Err()
	}
	x, _ := want.Elements()
	y, _ := got.Elements()
	return reflect.DeepEqual(x, y), nil
}
