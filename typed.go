package zarr

import (
	"context"
	"fmt"
	"reflect"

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
// T is never cast to. It is the Go type of the elements as [nd.ViewAs] describes,
// such as float32, string or a struct. A string or a []byte also holds text or
// bytes of a fixed size, without their padding.
func Read[T any](ctx context.Context, a *Array, sel nd.Selection) (Values[T], error) {
	node := a.current()
	region, err := node.Resolve(sel)
	if err != nil {
		return Values[T]{}, err
	}
	// A wrong T is found before anything is allocated.
	if _, err := nd.ViewAs[T](nil, heldType[T](node.Array.DType), 0); err != nil {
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
	stored := node.Array.DType
	held := heldType[T](stored)
	view, err := nd.ViewAs(dst, held, shape...)
	if err != nil {
		return err
	}
	if held == stored {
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

// Write stores src, in C order, in the selected elements, of which there are as
// many. T is as for [Read].
func Write[T any](ctx context.Context, a *Array, sel nd.Selection, src []T) error {
	node, err := a.writable()
	if err != nil {
		return err
	}
	region, err := node.Resolve(sel)
	if err != nil {
		return err
	}
	stored, shape := node.Array.DType, region.Shape()
	held := heldType[T](stored)
	view, err := nd.ViewAs(src, held, shape...)
	if err != nil {
		return err
	}
	if held != stored {
		padded, err := nd.New(stored, shape...)
		if err != nil {
			return err
		}
		if err := convertText(padded, view); err != nil {
			return err
		}
		view = padded
	}
	return node.Write(ctx, region, view)
}

// heldType returns the type that a T holds an element as: the stored one,
// unless that is padded text or bytes and T has a variable length.
func heldType[T any](stored nd.DType) nd.DType {
	switch kind := stored.Kind(); any((*T)(nil)).(type) {
	case *string:
		if kind == nd.KindFixedString || kind == nd.KindFixedBytes {
			return nd.String
		}
	case *[]byte:
		if kind == nd.KindFixedBytes || kind == nd.KindRaw {
			return nd.Bytes
		}
	}
	return stored
}

// convertText copies between contiguous views of padded and of variable-length elements.
func convertText(dst, src nd.View) (err error) {
	if dst, err = dst.Reshape(src.Len()); err != nil {
		return err
	}
	if src, err = src.Reshape(src.Len()); err != nil {
		return err
	}
	for i := range src.Len() {
		value, err := src.At(i)
		if err == nil {
			err = dst.Set(value, i)
		}
		if err != nil {
			return fmt.Errorf("element %d: %w", i, err)
		}
	}
	return nil
}
