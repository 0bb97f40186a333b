package sweep

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// elements converts between Go values and the blobs in which a table takes a
// cell: one for each object, or one for a whole block of plain numbers.
type elements[T any] struct {
	codec Codec
	dtype nd.DType
	// dynamic is true if plain numbers are given and taken as any.
	dynamic bool
	// whole is set if one blob holds all the objects of a cell.
	whole *wholeBlock
}

func elementsOf[T any](s Spec) (elements[T], error) {
	e := elements[T]{codec: s.Codec, dtype: s.DType, dynamic: reflect.TypeFor[T]() == reflect.TypeFor[any]()}
	if !s.isTyped() || e.dynamic {
		return e, nil
	}
	_, err := nd.ViewAs([]T{}, s.DType, 0)
	return e, err
}

func (e *elements[T]) encode(values []T) (blobs [][]byte, err error) {
	switch {
	case e.whole != nil:
		return e.encodeWhole(values)
	case e.codec != nil:
		blobs = make([][]byte, len(values))
		for i := 0; i < len(values) && err == nil; i++ {
			blobs[i], err = e.codec.Encode(values[i])
		}
		return blobs, err
	case !e.dynamic:
		return [][]byte{bytes.Clone(mem.Bytes(values))}, nil
	}
	var block []byte
	for _, value := range values {
		if any(value) == nil {
			return nil, fmt.Errorf("%w: nil does not fit %v", nd.ErrType, e.dtype)
		}
		element, err := nd.NewFill(e.dtype, value)
		if err != nil {
			return nil, err
		}
		block = append(block, element.Bits()...)
	}
	return [][]byte{block}, nil
}

// decode stores value i of a cell in into[0]. It takes a blob for one object, even if e.whole is set.
func (e *elements[T]) decode(into []T, blobs [][]byte, i int) error {
	if e.codec != nil {
		err := e.codec.Decode(blobs[i], &into[0])
		if err != nil && len(blobs[i]) == 0 {
			return fmt.Errorf("%w: it is marked done, but has no value", ErrFormat)
		}
		return err
	}
	size := e.dtype.Size()
	bits := blobs[0][i*size:][:size]
	if !e.dynamic {
		copy(mem.Bytes(into[:1]), bits)
		return nil
	}
	element, err := nd.FillFromBits(e.dtype, bits)
	into[0], _ = element.Value().(T)
	return err
}
