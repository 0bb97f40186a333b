// Package runfolder reads a pipefunc run folder: its description, its inputs and its outputs.
//
// It may import the library and pyvalue.
package runfolder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/gozarr/zarr/cmd/gozarr/internal/pyvalue"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/pipefunc"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
	"github.com/gozarr/zarr/sweep/pickle"
)

// PickleLimit bounds the bytes of a file that is one pickle.
const PickleLimit = math.MaxInt32

// Folder is a run in a store.
type Folder struct {
	*pipefunc.Run
	Store store.Store
	dir   string
}

// Open reads the description of the run in dir. The error wraps fs.ErrNotExist if that is no run folder.
func Open(ctx context.Context, st store.Store, dir string) (*Folder, error) {
	data, err := objects.Read(ctx, st, keypath.Join(dir, pipefunc.InfoName), pipefunc.InfoLimit)
	if err != nil {
		return nil, err
	}
	run, err := pipefunc.Parse(data)
	if err != nil {
		return nil, err
	}
	if len(run.Outputs) == 0 {
		return nil, fmt.Errorf("%s names no outputs: %w", pipefunc.InfoName, fs.ErrNotExist)
	}
	return &Folder{run, st, dir}, nil
}

// Key turns a key in the run into one in the store.
func (f *Folder) Key(key string) string { return keypath.Join(f.dir, key) }

// Load returns the value of a file that is one pickle.
func (f *Folder) Load(ctx context.Context, key string) (value any, _ error) {
	data, err := objects.Read(ctx, f.Store, f.Key(key), PickleLimit)
	if err == nil {
		err = sweep.Pickle().Decode(data, &value)
	}
	return value, errs.In(key, err)
}

// Value returns an input, an output that is not mapped, or a default. It reports
// false if the run has none of that name.
func (f *Folder) Value(ctx context.Context, name string) (value any, ok bool, err error) {
	if key, ok := f.PickleOf(name); ok {
		value, err = f.Load(ctx, key)
		return value, true, err
	}
	value, err = f.Load(ctx, pipefunc.DefaultsKey)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	defaults, _ := value.(pickle.Dict)
	value, ok = defaults.Get(name)
	return value, ok, err
}

// Values is what a parameter gives to the cells of an output.
type Values struct {
	Items []any
	// Strides says how far a step along each swept axis moves in Items.
	Strides []int
}

// Position returns where the value for a cell's index lies among items with the given strides.
func Position(strides, index []int) (position int) {
	for axis, stride := range strides {
		position += stride * index[axis]
	}
	return position
}

// Values reads a parameter of an output whose swept axes have the given shape.
func (f *Folder) Values(ctx context.Context, p pipefunc.Parameter, shape []int) (Values, error) {
	value, ok, err := f.Value(ctx, p.Name)
	if err != nil {
		return Values{}, err
	}
	if !ok {
		return Values{}, fmt.Errorf("the run does not record its input %s", p.Name)
	}
	for axis, along := range p.Along {
		if along != pipefunc.Whole && (along >= len(shape) || p.Shape[axis] != shape[along]) {
			return Values{}, fmt.Errorf("the shape %v of input %s does not suit the output's, %v", p.Shape, p.Name, shape)
		}
	}
	items, ok := pyvalue.Split(value, p.Shape)
	if !ok || len(items) == 0 {
		return Values{}, fmt.Errorf("input %s is not a list or an array of the shape %v", p.Name, p.Shape)
	}
	return gather(items, p, len(shape)), nil
}

// gather takes the items of a parameter in C order, and makes lists of those that go to one cell together.
func gather(items []any, p pipefunc.Parameter, rank int) Values {
	v := Values{Items: items, Strides: make([]int, rank)}
	// The items are rearranged so that the whole axes come last.
	var whole []int
	for axis, along := range p.Along {
		if along == pipefunc.Whole {
			whole = append(whole, p.Shape[axis])
		}
	}
	block, _ := mem.Product(1, whole...) // there are as many items
	strides, outer, inner := make([]int, len(p.Shape)), 1, 1
	for axis, along := range slices.Backward(p.Along) {
		if along == pipefunc.Whole {
			strides[axis] = inner
			inner *= p.Shape[axis]
		} else {
			strides[axis] = outer * block
			v.Strides[along] += outer
			outer *= p.Shape[axis]
		}
	}
	if whole == nil {
		return v
	}
	arranged := make([]any, len(items))
	for i, item := range items {
		at := 0
		for axis, extent := range slices.Backward(p.Shape) {
			at += i % extent * strides[axis]
			i /= extent
		}
		arranged[at] = item
	}
	v.Items = nil
	for part := range slices.Chunk(arranged, block) {
		v.Items = append(v.Items, pyvalue.Nest(part, whole))
	}
	return v
}
