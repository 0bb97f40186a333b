package cf

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/store"
)

// Dataset is the variables in a group and below it, or a part of them.
type Dataset struct {
	part   *variables.Dataset
	byPath map[string]*variables.Variable
	// selectors are those that made the part.
	selectors []Selector
}

// Open reads the metadata of the group at a path in a store, and of all below it. The options apply to every variable.
// For a path or a URL, or a NetCDF file, get the store from package store/location.
//
// It reads each array's own metadata. Where the store cannot list, consolidated metadata supplies their names.
func Open(ctx context.Context, st store.Store, path string, opts ...zarr.Option) (*Dataset, error) {
	group, err := zarr.OpenGroup(ctx, st, path, opts...)
	if err != nil {
		return nil, err
	}
	whole, err := variables.OpenRelated(ctx, (*handle.Ref)(group).Current())
	if err != nil {
		return nil, err
	}
	return newDataset(whole, nil), nil
}

// OpenVariable reads the metadata of the array at a path in a store, and of the coordinates, bounds
// and grid mappings that it refers to. It looks for those by name in the groups above, and lists nothing.
func OpenVariable(ctx context.Context, st store.Store, path string, opts ...zarr.Option) (*Variable, error) {
	array, err := zarr.Open(ctx, st, path, opts...)
	if err != nil {
		return nil, err
	}
	alone, err := variables.OpenRelated(ctx, (*handle.Ref)(array).Current())
	if err != nil {
		return nil, err
	}
	return &Variable{alone.Variables[0]}, nil
}

func newDataset(part *variables.Dataset, selectors []Selector) *Dataset {
	d := &Dataset{part: part, byPath: map[string]*variables.Variable{}, selectors: selectors}
	for _, v := range part.Variables {
		d.byPath[v.Path] = v
	}
	return d
}

// Attrs returns a copy of the group's attributes.
func (d *Dataset) Attrs() zarr.Attrs { return metadata.CloneDoc(d.part.Tree[0].Attrs) }

// Variable returns the variable with a name, which may be a coordinate's. In a subgroup, its name is its
// path below the dataset. If there is none, the error wraps [fs.ErrNotExist]. It makes no request to the store.
func (d *Dataset) Variable(name string) (*Variable, error) {
	v := d.byPath[strings.TrimPrefix(name, "/")]
	if v == nil {
		return nil, fmt.Errorf("the variable %.100q: %w", name, fs.ErrNotExist)
	}
	return &Variable{v}, nil
}

// Variables returns all the variables, in order of name.
func (d *Dataset) Variables() []*Variable { return wrap(d.part.Variables) }

// Data returns the variables that are not coordinates, bounds or grid mappings, in order of name.
func (d *Dataset) Data() []*Variable { return wrap(d.part.Data()) }

// Select narrows every variable that has the axes which the selectors name. Each index of [Positions] must name its
// axis. An axis can be selected only once, even by an earlier call. See [Variable.Select], which costs less.
func (d *Dataset) Select(ctx context.Context, selectors ...Selector) (*Dataset, error) {
	all := slices.Concat(d.selectors, selectors)
	part, err := d.part.Pick(ctx, requestOf(all))
	if err != nil {
		return nil, err
	}
	return newDataset(part, all), nil
}
