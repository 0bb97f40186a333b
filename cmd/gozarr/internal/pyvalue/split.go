package pyvalue

import (
	"math/big"
	"slices"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/sweep/pickle"
)

// splitLimit bounds the parts of a value, of which a small range or an empty array may claim any number.
const splitLimit = 1 << 26

// Split is the inverse of [Nest]. Besides lists it takes tuples, ranges and NumPy
// arrays, and reports false unless their leading axes have the shape.
func Split(value any, shape []int) ([]any, bool) {
	items := []any{value}
	for _, extent := range shape {
		if count, ok := mem.Product(len(items), extent); !ok || count > splitLimit {
			return nil, false
		}
		var next []any
		for _, item := range items {
			rows, ok := rowsOf(item, extent)
			if !ok {
				return nil, false
			}
			next = append(next, rows...)
		}
		items = next
	}
	return items, true
}

// rowsOf returns value[0] to value[count-1], if those are all.
func rowsOf(value any, count int) (rows []any, ok bool) {
	switch v := value.(type) {
	case []any:
		return v, len(v) == count
	case pickle.Tuple:
		return v, len(v) == count
	case pickle.Range:
		return rowsOfRange(v, count)
	case pickle.ObjectArray:
		if len(v.Shape) == 0 || v.Shape[0] != count {
			return nil, false
		}
		if len(v.Shape) == 1 {
			return v.Items, true
		}
		for i := range count {
			n := len(v.Items) / count
			rows = append(rows, pickle.ObjectArray{Shape: v.Shape[1:], Items: slices.Clip(v.Items[i*n : (i+1)*n])})
		}
		return rows, true
	case pickle.Array:
		return rowsOfArray(v, count)
	}
	return nil, false
}

func rowsOfRange(r pickle.Range, count int) (rows []any, ok bool) {
	stop, step := big.NewInt(r.Stop), big.NewInt(r.Step)
	for at := big.NewInt(r.Start); len(rows) <= count && stop.Cmp(at) == step.Sign(); at.Add(at, step) {
		rows = append(rows, at.Int64())
	}
	return rows, len(rows) == count
}

func rowsOfArray(a pickle.Array, count int) (rows []any, ok bool) {
	if a.View.Rank() == 0 || a.View.Shape()[0] != count {
		return nil, false
	}
	for i := range count {
		view, err := a.View.Slice(nd.Select(nd.At(i)))
		switch row := (pickle.Array{View: view, Descr: a.Descr}); {
		case err != nil:
			return nil, false
		case view.Rank() == 0:
			rows = append(rows, pickle.Scalar(row))
		default:
			rows = append(rows, row)
		}
	}
	return rows, true
}
