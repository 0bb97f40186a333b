package zarr

import (
	"context"
	"errors"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Array is a node that holds values. It needs no closing.
type Array struct{ node }

// Open opens the array at a path in a store. It changes nothing. An array whose
// codec is not registered opens all the same; see [Array.Check].
func Open(ctx context.Context, st store.Store, path string, opts ...Option) (*Array, error) {
	return openAs[*Array](ctx, st, path, opts, "a group, not an array")
}

// With returns another handle on the array, with the same metadata and with more options.
func (a *Array) With(opts ...Option) (*Array, error) {
	o := a.options
	for _, option := range opts {
		option(&o)
	}
	n, err := newNode(a.store, a.path, a.state.Load().Node, o)
	derived, _ := n.(*Array)
	return derived, err
}

// bind binds the codecs of an array.
func (n *node) bind(m *meta.Node) (*state, error) {
	if m.Array == nil {
		return &state{Node: m}, nil
	}
	watch := meta.NewWatch(n.store, n.path, m)
	settings := n.options.Settings
	settings.Watch = watch
	pipe, err := pipeline.New(n.store, n.path, m.Array.Layout, settings)
	if err != nil {
		err = codecsError(n.path, m, err)
		if !errors.Is(err, codec.ErrUnsupported) && !errors.Is(err, ErrLimit) {
			return nil, err
		}
	}
	return &state{m, pipe, err, watch}, nil
}

func codecsError(path string, m *meta.Node, err error) error {
	e := &MetadataError{Key: objects.Join(path, m.Name()), Err: err}
	if m.Format == 3 && !errors.Is(err, ErrLimit) {
		e.Field = "codecs"
	}
	return e
}

// Check reports why the array's values cannot be read, if they cannot: a codec
// that is not supported, or chunks over [MaxChunkBytes]. It reads nothing.
func (a *Array) Check() error { return a.state.Load().unreadable }

// writable returns the state of an array whose values can be written.
func (a *Array) writable() (*state, error) {
	s := a.state.Load()
	if s.unreadable != nil {
		return nil, s.unreadable
	}
	if err := s.pipe.CheckEncode(); err != nil {
		return nil, codecsError(a.path, s.Node, err)
	}
	_, err := objects.Writer(a.store)
	return s, err
}

// Spec returns a description from which [Create] makes an empty array of the
// same layout. Its Fill is an [nd.Fill].
func (a *Array) Spec() Spec { return specOf(a.state.Load().Node) }

// Shape returns the length of each axis.
func (a *Array) Shape() []int { return slices.Clone(a.state.Load().Array.Shape) }

// DType returns the element type.
func (a *Array) DType() nd.DType { return a.state.Load().Array.DType }

// Fill returns the value of elements that were never written.
func (a *Array) Fill() nd.Fill { return a.state.Load().Array.Fill }

// Dims returns the name of each axis, or nil if none has one.
func (a *Array) Dims() []string { return slices.Clone(a.state.Load().Array.Dims) }

// ChunkShape returns the shape of the smallest blocks that can be read on their
// own. On a rectilinear grid it is that of the largest of them.
func (a *Array) ChunkShape() []int {
	s := a.state.Load()
	if s.pipe != nil {
		return s.pipe.InnerShape()
	}
	if spec := specOf(s.Node); spec.Chunks != nil {
		return spec.Chunks
	}
	return s.Array.Grid.Largest()
}

// ShardShape returns the shape of the stored objects if each holds several chunks, and otherwise nil.
func (a *Array) ShardShape() []int {
	layout := a.state.Load().Array
	if !slices.ContainsFunc(layout.Codecs, func(s codec.Spec) bool { return s.Name == pipeline.ShardingName }) {
		return nil
	}
	return layout.Grid.Largest()
}

// StoredOrder returns the axes from the one that varies slowest in a stored
// chunk to the fastest: 0, 1, 2 for C order. Memory in that order is the
// quickest to read into and to write from.
func (a *Array) StoredOrder() []int {
	s := a.state.Load()
	if s.pipe != nil {
		return s.pipe.StoredOrder()
	}
	order, _ := pipeline.ParseOrder(codec.Config{"order": "C"}, len(s.Array.Shape))
	return order
}

// Read fills dst with the selected elements. dst may have any strides and lie in
// any memory. It has the array's type and the selection's shape, give or take
// axes of length 1. After an error its contents are undefined.
//
// Absent chunks read as the fill value, unless they went with the array or were
// cut off it: that gives [ErrChanged].
func (a *Array) Read(ctx context.Context, sel nd.Selection, dst nd.View) error {
	s := a.state.Load()
	region, err := s.resolve(sel)
	if err != nil {
		return err
	}
	return s.read(ctx, region, dst)
}

func (s *state) resolve(sel nd.Selection) (nd.Region, error) {
	if s.unreadable != nil {
		return nd.Region{}, s.unreadable
	}
	return sel.Resolve(s.Array.Shape, s.Array.Dims)
}

func (s *state) read(ctx context.Context, region nd.Region, dst nd.View) error {
	switch buffer := dst.Buffer(); {
	case !buffer.Writable():
		return nd.ErrReadOnly
	case buffer.Space() == nd.Device:
		return exported(readDevice(ctx, s.pipe, region, dst))
	}
	return exported(s.pipe.Read(ctx, region, dst))
}

// Write stores src, which is as for [Array.Read], in the selected elements.
// A src of rank 0 is stored in all of them. After an error, each stored object is
// wholly old or wholly new. It fails with [ErrChanged] if the array has been
// deleted or replaced, or shrunk so that it lacks a selected element.
func (a *Array) Write(ctx context.Context, sel nd.Selection, src nd.View) error {
	s, err := a.writable()
	if err != nil {
		return err
	}
	region, err := s.resolve(sel)
	if err != nil {
		return err
	}
	return s.write(ctx, region, src)
}

// write checks the stored metadata before it writes, so that it spoils no other
// array, and afterwards, so that it does not report values as stored that a shrink has cut off.
func (s *state) write(ctx context.Context, region nd.Region, src nd.View) (err error) {
	if src.Rank() == 0 {
		if src, err = src.Broadcast(region.Shape()...); err != nil {
			return err
		}
	}
	if err := s.watch.Holds(ctx, region); err != nil {
		return exported(err)
	}
	if src.Buffer().Space() == nd.Device {
		err = writeDevice(ctx, s.pipe, region, src)
	} else {
		err = s.pipe.Write(ctx, region, src, true)
	}
	if err != nil {
		return exported(err)
	}
	return exported(s.watch.Holds(ctx, region))
}
