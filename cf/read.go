package cf

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// Read returns the decoded values in C order, with NaN for those that are missing. Dates are counts of their units.
// It fails with [nd.ErrType] unless the variable holds real numbers, and with [nd.ErrShape] if they do not fit in memory.
func (v *Variable) Read(ctx context.Context) (zarr.Values[float64], error) {
	decoder, err := v.part.Decoder()
	if err != nil {
		return zarr.Values[float64]{}, v.named(err)
	}
	return read(ctx, v, func(values []float64, data []byte) ([]float64, error) { return decoder.Append(values, data), nil })
}

// ReadFloat32 is [Variable.Read] in half the memory. Where scale_factor and add_offset are float32
// too, it unpacks in that type, and so gives the very numbers that readers of NetCDF do.
func (v *Variable) ReadFloat32(ctx context.Context) (zarr.Values[float32], error) {
	narrow := *v.part
	narrow.Encoding = narrow.Encoding.ForFloat32()
	decoder, err := narrow.Decoder()
	if err != nil {
		return zarr.Values[float32]{}, v.named(err)
	}
	wide := make([]float64, 0, number.Block)
	return read(ctx, v, func(values []float32, data []byte) ([]float32, error) {
		for _, x := range decoder.Append(wide, data) {
			values = append(values, float32(x))
		}
		return values, nil
	})
}

// ReadDates returns the values as dates of the variable's calendar, with the zero Date for those that are missing.
// Integers give exact dates, and floats are rounded to the microsecond.
// It fails with [nd.ErrType] unless the values are dates that can be read.
func (v *Variable) ReadDates(ctx context.Context) (zarr.Values[Date], error) {
	dates, err := v.part.Dates()
	if err != nil {
		return zarr.Values[Date]{}, v.named(err)
	}
	var block []cf.Date
	return read(ctx, v, func(values []Date, data []byte) (_ []Date, err error) {
		block, err = dates.Append(block[:0], data)
		for _, date := range block {
			values = append(values, Date(date))
		}
		return values, err
	})
}

// ReadStrings returns the values of a variable of text. NetCDF keeps text as characters along
// a last axis, which the result then lacks. It fails with [nd.ErrType] for any other variable.
func (v *Variable) ReadStrings(ctx context.Context) (zarr.Values[string], error) {
	if t := v.part.Node.Array.DType; !subset.IsText(t) {
		return zarr.Values[string]{}, v.named(fmt.Errorf("%w: %v is not text", nd.ErrType, t))
	}
	stored, err := readStored[string](ctx, v)
	if err != nil {
		return zarr.Values[string]{}, err
	}
	shape, isSpelled := v.Shape(), v.part.IsSpelled()
	if isSpelled {
		shape = shape[:len(shape)-1]
	}
	text, err := subset.TextOf(stored, isSpelled)
	if err != nil {
		return zarr.Values[string]{}, v.named(err)
	}
	return zarr.Values[string]{Data: text, Shape: shape}, nil
}

// readStored returns the stored values, if as many of type T fit in memory too.
func readStored[T any](ctx context.Context, v *Variable) (nd.View, error) {
	count, ok := mem.Product(1, v.Shape()...)
	if !ok || !mem.Fits(count, int(reflect.TypeFor[T]().Size())+v.part.Node.Array.DType.Size()) {
		return nd.View{}, v.named(fmt.Errorf("%w: the selection of %v is too large for memory", nd.ErrShape, v.Shape()))
	}
	stored, err := v.part.ReadHeld(ctx)
	return stored, v.named(err)
}

// read has decode append the values of one block of stored numbers after another.
func read[T any](ctx context.Context, v *Variable, decode func(values []T, data []byte) ([]T, error)) (zarr.Values[T], error) {
	stored, err := readStored[T](ctx, v)
	if err != nil {
		return zarr.Values[T]{}, err
	}
	data, err := stored.Bytes()
	if err != nil {
		return zarr.Values[T]{}, v.named(err)
	}
	values := make([]T, 0, stored.Len())
	for block := range slices.Chunk(data, number.Block*stored.DType().Size()) {
		if values, err = decode(values, block); err != nil {
			return zarr.Values[T]{}, v.named(err)
		}
	}
	return zarr.Values[T]{Data: values, Shape: v.Shape()}, nil
}
