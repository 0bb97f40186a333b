package zarr

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// Values are selected elements in C order.
type Values[T any] struct {
	Data  []T
	Shape []int
}

// Read returns the selected elements.
//
// T is the Go type of the elements as [nd.ViewAs] describes, such as float32, string
// or a struct, which may have only some of the stored fields. A string or a []byte also
// holds text or bytes of a fixed size, without their padding. T is another type of
// number only with [Convert].
//
// The strings or byte slices of one chunk share one allocation. Clone the few that you keep from a large read.
func Read[T any](ctx context.Context, a *Array, sel nd.Selection) (Values[T], error) {
	node := a.current()
	region, err := node.Resolve(sel)
	if err != nil {
		return Values[T]{}, err
	}
	// A wrong T is found before anything is allocated.
	if _, err := viewToRead[T](nil, readType[T](node), 0); err != nil {
		return Values[T]{}, err
	}
	shape := region.Shape()
	count, ok := mem.Product(1, shape...)
	if !ok || !mem.Fits(count, int(reflect.TypeFor[T]().Size())) {
		return Values[T]{}, fmt.Errorf("%w: the selection of %v is too large for memory", nd.ErrShape, shape)
	}
	data := mem.Make[T](count)
	if err := readInto(ctx, node, region, shape, data); err != nil {
		return Values[T]{}, err
	}
	return Values[T]{data, shape}, nil
}

// ReadInto is [Read] into dst, which has as many elements as the selection.
func ReadInto[T any](ctx context.Context, a *Array, sel nd.Selection, dst []T) error {
	node := a.current()
	region, err := node.Resolve(sel)
	if err != nil {
		return err
	}
	return readInto(ctx, node, region, region.Shape(), dst)
}

func readInto[T any](ctx context.Context, node *handle.Node, region nd.Region, shape []int, dst []T) error {
	held := readType[T](node)
	view, err := viewToRead(dst, held, shape...)
	if err != nil {
		return err
	}
	stored := node.Array.DType
	if !isUnpadded(held, stored) {
		return node.Read(ctx, region, view)
	}
	padded, err := nd.New(stored, shape...)
	if err != nil {
		return err
	}
	if err := node.Read(ctx, region, padded); err != nil {
		return err
	}
	return convertText(view, padded)
}

// ReadMany is [Read] for each of several selections, which may overlap. They are read
// together, so each chunk is fetched and decoded once. Without a [Cache], each shard is
// also opened once, and nearby chunks in it share a request.
func ReadMany[T any](ctx context.Context, a *Array, sels ...nd.Selection) ([]Values[T], error) {
	node := a.current()
	if node.Unreadable != nil {
		return nil, node.Unreadable
	}
	held := readType[T](node)
	_, err := viewToRead[T](nil, held, 0)
	if err != nil {
		return nil, err
	}
	regions, total := make([]nd.Region, len(sels)), 0
	for i, sel := range sels {
		if regions[i], err = node.Resolve(sel); err != nil {
			return nil, fmt.Errorf("selection %d: %w", i, err)
		}
		count, ok := mem.Product(1, regions[i].Shape()...)
		total += count
		if !ok || total < 0 || !mem.Fits(total, int(reflect.TypeFor[T]().Size())) {
			return nil, fmt.Errorf("%w: the selections are too large for memory", nd.ErrShape)
		}
	}
	results, views := make([]Values[T], len(sels)), make([]nd.View, len(sels))
	for i, region := range regions {
		shape := region.Shape()
		count, _ := mem.Product(1, shape...)
		results[i] = Values[T]{mem.Make[T](count), shape}
		if views[i], err = nd.ViewAs(results[i].Data, held, shape...); err != nil {
			return nil, err
		}
	}
	if err := readViews(ctx, node, regions, views, held); err != nil {
		return nil, err
	}
	return results, nil
}

// readViews reads each region into its view, whose type is held.
func readViews(ctx context.Context, node *handle.Node, regions []nd.Region, views []nd.View, held nd.DType) (err error) {
	stored := node.Array.DType
	if !isUnpadded(held, stored) {
		return node.Pipeline.ReadMany(ctx, regions, views)
	}
	padded := make([]nd.View, len(views))
	for i, view := range views {
		if padded[i], err = nd.New(stored, view.Shape()...); err != nil {
			return err
		}
	}
	err = node.Pipeline.ReadMany(ctx, regions, padded)
	for i := 0; i < len(views) && err == nil; i++ {
		err = convertText(views[i], padded[i])
	}
	return err
}

// Write stores src, in C order, in the selected elements, of which there are as
// many. T is as for [Read], but has all of a struct's fields and is never converted.
func Write[T any](ctx context.Context, a *Array, sel nd.Selection, src []T) error {
	node, err := a.writable()
	if err != nil {
		return err
	}
	region, err := node.Resolve(sel)
	if err != nil {
		return err
	}
	view, err := viewToStore(src, node.Array.DType, region.Shape())
	if err != nil {
		return err
	}
	return node.Write(ctx, region, view)
}

// Append is [Array.Append] for a slice, in C order and with T as for [Write]. src
// spans every other axis, so its length says by how much the array grows.
func Append[T any](ctx context.Context, a *Array, axis int, src []T) (start int, err error) {
	node, err := a.writable()
	if err != nil {
		return 0, err
	}
	shape := slices.Clone(node.Array.Shape)
	if axis < 0 || axis >= len(shape) {
		return 0, fmt.Errorf("%w: an array of shape %v has no axis %d", nd.ErrShape, shape, axis)
	}
	shape[axis] = 1
	step, _ := mem.Product(1, shape...)
	shape[axis] = len(src) / max(step, 1)
	if shape[axis]*step != len(src) {
		return 0, fmt.Errorf("%w: cannot append %d elements to %v along axis %d, where each position takes %d",
			nd.ErrShape, len(src), node.Array.Shape, axis, step)
	}
	view, err := viewToStore(src, node.Array.DType, shape)
	if err != nil {
		return 0, err
	}
	return a.Append(ctx, axis, view)
}

// viewToStore returns src as elements of the stored type.
func viewToStore[T any](src []T, stored nd.DType, shape []int) (nd.View, error) {
	held := heldType[T](stored)
	view, err := nd.ViewAs(src, held, shape...)
	if err != nil || held == stored {
		return view, err
	}
	padded, err := nd.New(stored, shape...)
	if err != nil {
		return nd.View{}, err
	}
	return padded, convertText(padded, view)
}
