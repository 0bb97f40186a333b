// Package variables shows a group, or one array, as xarray does: as variables whose axes have coordinates,
// and whose stored numbers stand for values. All that reads a dataset by label or decoded goes through it.
//
// [Open] reads the metadata, and [Dataset.Pick] narrows it. The values of a [Variable] are sources for the block engine.
package variables

import (
	"context"
	"path"
	"slices"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
)

// Dataset is a node and all below it, or a part of that. It never changes.
type Dataset struct {
	// Variables are the arrays, in the order of the tree. A lone array has the path "".
	Variables []*Variable
	// Warnings say what [Dataset.Pick] found doubtful in its request.
	Warnings []string

	Tree    nodetree.Tree
	meaning *convention.Dataset
	// above has, by name, the coordinates that lie in groups above the root.
	above map[string]*handle.Node
}

// Open reads the metadata at and below a node, and of the coordinates above it. Values are read with the node's options.
func Open(ctx context.Context, root *handle.Node) (*Dataset, error) {
	tree, err := nodetree.LoadBelow(ctx, root)
	if err != nil {
		return nil, err
	}
	return Of(ctx, tree)
}

// Of is [Open] for a tree that has been loaded.
func Of(ctx context.Context, tree nodetree.Tree) (*Dataset, error) {
	d := &Dataset{Tree: tree, meaning: convention.New(tree.Metadata()), above: map[string]*handle.Node{}}
	for at := range tree.Arrays() {
		for _, axis := range d.meaning.Axes(at) {
			_, isInside := d.meaning.CoordinateOf(axis)
			if _, tried := d.above[axis.Name]; tried || isInside || axis.Name == "" {
				continue
			}
			found, err := nodetree.FindAbove(ctx, tree[0].Node, axis.Name)
			if err != nil {
				return nil, err
			}
			d.above[axis.Name] = found
		}
	}
	return d.narrowed(convention.Part{}), nil
}

// Pick returns the part that a request asks for. The request is about the whole dataset, even if d is a part.
func (d *Dataset) Pick(ctx context.Context, request subset.Request) (*Dataset, error) {
	if request.IsZero() {
		return d.narrowed(convention.Part{}), nil
	}
	notes := convention.New(d.Tree.Metadata())
	part, err := d.Tree.Pick(ctx, notes, request)
	if err != nil {
		return nil, err
	}
	picked := d.narrowed(part)
	picked.Warnings = notes.Warnings()
	return picked, nil
}

// Data returns the data variables. A lone array is one.
func (d *Dataset) Data() []*Variable {
	return slices.DeleteFunc(slices.Clone(d.Variables), func(v *Variable) bool { return v.Role != convention.Data })
}

// narrowed returns the variables of a part. The zero part is the whole.
func (d *Dataset) narrowed(part convention.Part) *Dataset {
	picked := &Dataset{Tree: d.Tree, meaning: d.meaning, above: d.above}
	arrays, roles := d.Tree.Arrays(), d.meaning.Roles()
	owners := map[string]metadata.Doc{}
	for at, n := range arrays {
		for _, bounds := range d.meaning.Bounds(at) {
			owners[bounds] = n.Attrs
		}
	}
	for _, m := range d.Tree {
		if m.Array == nil || part.Kept != nil && !part.Kept[m.Rel] {
			continue
		}
		v := newVariable(m.Node, m.Rel, d.meaning, part)
		v.Role = roles[m.Rel]
		for i := range v.Axes {
			coordinate := d.coordinateOf(v.Axes[i], arrays, part)
			v.Axes[i].Coordinate = coordinate
			if coordinate != nil && slices.Contains(cf.References(coordinate.Node.Attrs, "bounds"), v.Name()) {
				owners[m.Rel] = coordinate.Node.Attrs
			}
		}
		v.Encoding, v.badEncoding = d.meaning.Encoding(m.Rel, owners[m.Rel])
		picked.Variables = append(picked.Variables, v)
	}
	return picked
}

// coordinateOf returns the labels of the positions that an axis keeps, or nil.
func (d *Dataset) coordinateOf(axis Axis, arrays map[string]*handle.Node, part convention.Part) *Variable {
	at, isInside := d.meaning.CoordinateOf(axis.Axis)
	n := arrays[at]
	if !isInside {
		at = convention.Above + axis.Name
		n = d.above[axis.Name]
	}
	if n == nil || !convention.IsLabels(n.Array.DType, n.Array.Shape) || n.Array.Shape[0] != axis.Length {
		return nil
	}
	if !isInside && (n.Array.Dims == nil || n.Array.Dims[0] != path.Base(at)) {
		return nil
	}
	alone := convention.New([]metadata.Member{{Node: n.Node}})
	c := newVariable(n, "", alone, convention.Part{})
	c.Path = at
	c.Role = convention.Coordinate
	c.Axes[0].Positions = axis.Positions
	c.shift = part.Shifts[at]
	c.Encoding, c.badEncoding = alone.Encoding("", nil)
	return c
}
