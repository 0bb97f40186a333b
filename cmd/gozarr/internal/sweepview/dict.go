package sweepview

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/gozarr/zarr/cmd/gozarr/internal/pyvalue"
	"github.com/gozarr/zarr/cmd/gozarr/internal/runfolder"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/format/pipefunc"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/sweep"
	"github.com/gozarr/zarr/sweep/pickle"
)

// dictCells is an output in pipefunc's storage dict or shared_memory_dict.
type dictCells struct {
	shape, inner []int
	size         int
	// results has the cells that are done, by linear index.
	results map[int]any
}

func openDict(ctx context.Context, run *runfolder.Folder, o pipefunc.Output) (Result, error) {
	value, err := run.Load(ctx, o.Key+"/"+pipefunc.DictName)
	if err != nil {
		return Result{}, err
	}
	items, isDict := value.(pickle.Dict)
	size, ok := mem.Product(1, o.Shape...)
	if !isDict || !ok || size > math.MaxInt32 {
		return Result{}, fmt.Errorf("%s is not a dict of results for the shape %v", pipefunc.DictName, o.Shape)
	}
	d := dictCells{o.Shape, o.InternalShape, size, map[int]any{}}
	if slices.Contains(d.inner, pipefunc.Unknown) {
		d.inner = nil
	}
	for _, item := range items {
		cell, ok := d.linear(item.Key)
		if !ok {
			return Result{}, fmt.Errorf("%s has the key %s, which is outside the shape %v", pipefunc.DictName, display.Brief(pyvalue.Text(item.Key), 40), o.Shape)
		}
		d.results[cell] = item.Value
	}
	return Result{Spec: sweep.Spec{Shape: d.shape, InternalShape: d.inner}, missing: d.missing, cells: d.all}, nil
}

func (d dictCells) linear(key any) (cell int, ok bool) {
	index, _ := key.(pickle.Tuple)
	if len(index) != len(d.shape) {
		return 0, false
	}
	for axis, part := range index {
		position, isInt := pyvalue.Unwrap(part).(int64)
		if !isInt || position < 0 || position >= int64(d.shape[axis]) {
			return 0, false
		}
		cell = cell*d.shape[axis] + int(position)
	}
	return cell, true
}

func (d dictCells) missing(context.Context) ([]bool, error) {
	missing := slices.Repeat([]bool{true}, d.size)
	for cell := range d.results {
		missing[cell] = false
	}
	return missing, nil
}

func (d dictCells) all(ctx context.Context) iter.Seq2[sweep.Entry[any], error] {
	return func(yield func(sweep.Entry[any], error) bool) {
		for cell := range d.size {
			if err := ctx.Err(); err != nil {
				yield(sweep.Entry[any]{}, err)
				return
			}
			if !yield(d.entry(cell)) {
				return
			}
		}
	}
}

func (d dictCells) entry(cell int) (sweep.Entry[any], error) {
	result, isDone := d.results[cell]
	entry := sweep.Entry[any]{Cell: sweep.Cell{Linear: cell, Index: blocks.Unravel(cell, d.shape)}, Missing: !isDone, Err: sweep.FailureOf(result)}
	var ok bool
	entry.Values, ok = pyvalue.Split(result, d.inner)
	if ok || entry.Missing || entry.Err != nil {
		return entry, nil
	}
	entry.Err = fmt.Errorf("its block is not a list or an array of the shape %v", d.inner)
	return entry, fmt.Errorf("cell %v: %w", entry.Index, entry.Err)
}
