// Package variables shows a group, or one array, as xarray does: as variables whose axes have coordinates,
// and whose stored numbers stand for values. All that reads a dataset by label or decoded goes through it.
//
// [Open] reads the metadata, and [Dataset.Pick] narrows it. The values of a [Variable] are sources for the block engine.
package variables

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/nd"
)

// Dataset is a node and all below it, or a part of that. It never changes.
type Dataset struct {
	// Variables are the arrays, in the order of the tree. A lone array has the path "".
	Variables []*Variable
	// Warnings name the neighbours of the root that could not be read, and what [Dataset.Pick] found doubtful in its request.
	Warnings []string

	Tree  nodetree.Tree
	whole *catalog
}

// Open reads the metadata at and below a node, and of the coordinates above it. Values are read with the node's options.
// Each array is described by its own metadata, since consolidated metadata may be out of date.
//
// A coordinate above the root that is forbidden counts as absent. So does one that is broken, with a warning.
func Open(ctx context.Context, root *handle.Node) (*Dataset, error) {
	tree, err := nodetree.LoadToRead(ctx, root)
	if err != nil {
		return nil, err
	}
	return Of(ctx, tree)
}

// Of is [Open] for a tree that has been loaded.
func Of(ctx context.Context, tree nodetree.Tree) (*Dataset, error) {
	whole, err := newCatalog(ctx, tree, false)
	if err != nil {
		return nil, err
	}
	return whole.narrowed(convention.Part{}), nil
}

// OpenRelated is [Open], and also finds above the root what [Variable.Coordinates], [Variable.Bounds] and
// [Variable.GridMappings] give. It fails if one of those is broken.
func OpenRelated(ctx context.Context, root *handle.Node) (*Dataset, error) {
	tree, err := nodetree.LoadToRead(ctx, root)
	if err != nil {
		return nil, err
	}
	whole, err := newCatalog(ctx, tree, true)
	if err != nil {
		return nil, err
	}
	if whole.unread != nil {
		return nil, whole.unread[0]
	}
	return whole.narrowed(convention.Part{}), nil
}

// Pick returns the part that a request asks for. The request is about the whole dataset, even if d is a part.
func (d *Dataset) Pick(ctx context.Context, request subset.Request) (*Dataset, error) {
	if request.IsZero() {
		return d.whole.narrowed(convention.Part{}), nil
	}
	notes := convention.New(d.Tree.Metadata())
	part, err := subset.Resolve(d.whole.source(ctx, notes), request)
	if err != nil {
		return nil, err
	}
	picked := d.whole.narrowed(part)
	picked.Warnings = append(picked.Warnings, notes.Warnings()...)
	return picked, nil
}

// source returns the dataset as package subset reads it, with each coordinate read and decoded only once.
func (c *catalog) source(ctx context.Context, notes *convention.Dataset) subset.Source {
	above := map[*metadata.Node]*Variable{}
	source := c.tree.Source(ctx, notes, func(name string) (*handle.Node, error) {
		v, err := c.findAbove(ctx, name)
		if v == nil {
			return nil, err
		}
		above[v.Node.Node] = v
		return v.Node, nil
	})
	source.Read = func(at string) (nd.View, error) { return c.inside[at].ReadHeld(ctx) }
	source.Labels = func(labels *subset.Variable) (*subset.Labels, error) {
		if v := above[labels.Node]; v != nil {
			labels.Read = func() (nd.View, error) { return v.ReadHeld(ctx) }
		}
		return c.labels.get(ctx, labels.Node, func() (*subset.Labels, error) { return subset.ReadLabels(labels) })
	}
	return source
}

// Data returns the data variables. A lone array is one.
func (d *Dataset) Data() []*Variable {
	return slices.DeleteFunc(slices.Clone(d.Variables), func(v *Variable) bool { return v.Role != convention.Data })
}

// narrowed returns the variables of a part. The zero part is the whole.
func (c *catalog) narrowed(part convention.Part) *Dataset {
	picked := &Dataset{Tree: c.tree, whole: c}
	for _, err := range c.unread {
		picked.Warnings = append(picked.Warnings, err.Error())
	}
	degrees := c.degreesByAxis(part)
	for _, m := range c.tree {
		if m.Array == nil || part.Kept != nil && !part.Kept[m.Rel] {
			continue
		}
		v := c.inside[m.Rel].clone()
		for i, cut := range part.Cuts[m.Rel] {
			v.Axes[i].Positions = cut
		}
		for i, axis := range v.Axes {
			v.Axes[i].degrees = degrees[axis.Name]
		}
		v.follow()
		picked.Variables = append(picked.Variables, v)
	}
	return picked
}

// degreesByAxis returns the shifts of a part's coordinates, by the name of their axis and then by their path.
func (c *catalog) degreesByAxis(part convention.Part) map[string]map[string][]float64 {
	degrees := map[string]map[string][]float64{}
	for at, shift := range part.Shifts {
		name := c.at(at).Axes[shift.Axis].Name
		if degrees[name] == nil {
			degrees[name] = map[string][]float64{}
		}
		degrees[name][at] = shift.Degrees
	}
	return degrees
}
