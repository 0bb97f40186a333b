package zarr

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Array is a node that holds values. It needs no closing.
type Array handle.Ref

// Open opens the array at a path in a store. It changes nothing. An array whose
// codec is not registered opens all the same; see [Array.Check].
func Open(ctx context.Context, st store.Store, path string, opts ...Option) (*Array, error) {
	return openAs[*Array](ctx, st, path, opts, "a group, not an array")
}

// With returns another handle on the array, with the same metadata and with more options.
func (a *Array) With(opts ...Option) (*Array, error) {
	old := a.current()
	n, err := old.WithOptions(applyOptions(old.Options, opts))
	if err != nil {
		return nil, err
	}
	return (*Array)(handle.NewRef(n)), nil
}

// Check reports why the array's values cannot be read, if they cannot: a codec
// that is not supported, or chunks over [MaxChunkBytes]. It reads nothing.
func (a *Array) Check() error { return a.current().Unreadable }

// writable returns the handle of an array whose values can be written.
func (a *Array) writable() (*handle.Node, error) {
	node := a.current()
	return node, node.CheckWritable()
}

// Spec returns a description from which [Create] makes an empty array of the
// same layout. Its Fill is an [nd.Fill].
func (a *Array) Spec() Spec { return Spec(a.current().Spec()) }

// Shape returns the length of each axis.
func (a *Array) Shape() []int { return slices.Clone(a.current().Array.Shape) }

// DType returns the element type.
func (a *Array) DType() nd.DType { return a.current().Array.DType }

// Fill returns the value of elements that were never written.
func (a *Array) Fill() nd.Fill { return a.current().Array.Fill }

// Dims returns the name of each axis, or nil if none has one.
func (a *Array) Dims() []string { return slices.Clone(a.current().Array.Dims) }

// ChunkShape returns the shape of the smallest blocks that can be read on their
// own. On a rectilinear grid it is that of the largest of them.
func (a *Array) ChunkShape() []int { return a.current().ChunkShape() }

// ShardShape returns the shape of the stored objects if each holds several chunks, and otherwise nil.
func (a *Array) ShardShape() []int {
	layout := a.current().Array
	if !layout.IsSharded() {
		return nil
	}
	return layout.Grid.Largest()
}

// StoredOrder returns the axes from the one that varies slowest in a stored
// chunk to the fastest: 0, 1, 2 for C order. Memory in that order is the
// quickest to read into and to write from.
func (a *Array) StoredOrder() []int {
	node := a.current()
	if node.Unreadable == nil {
		return node.Pipeline.StoredOrder()
	}
	return grid.Ascending(len(node.Array.Shape))
}

// Read fills dst with the selected elements. dst may have any strides and lie in
// any memory. It has the array's type and the selection's shape, give or take
// axes of length 1. In host memory it may have only some of a struct's fields, or with
// [Convert] another type of number. After an error its contents are undefined.
//
// Absent chunks read as the fill value, unless they went with the array or were
// cut off it: that gives [ErrChanged].
func (a *Array) Read(ctx context.Context, sel nd.Selection, dst nd.View) error {
	node := a.current()
	region, err := node.Resolve(sel)
	if err != nil {
		return err
	}
	return node.Read(ctx, region, dst)
}

// Write stores src, which is as for [Array.Read] but has just the array's type, in the selected elements.
// A src of rank 0 is stored in all of them. After an error, each stored object is
// wholly old or wholly new. It fails with [ErrChanged] if the array has been
// deleted or replaced, or shrunk so that it lacks a selected element, and with
// codec.ErrUnsupported if a lossy codec would round the other values of a chunk again.
//
// A write that covers all of an object's elements repairs a damaged one. It reads the old object only on the array's
// edge, to keep what an append has stored beyond it. A selection of points does not count as covering.
func (a *Array) Write(ctx context.Context, sel nd.Selection, src nd.View) error {
	node, err := a.writable()
	if err != nil {
		return err
	}
	region, err := node.Resolve(sel)
	if err != nil {
		return err
	}
	return node.Write(ctx, region, src)
}
