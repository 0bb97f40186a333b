package nodetree

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
)

// Pick returns the part of the tree that a request asks for. d is the tree's dataset.
func (t Tree) Pick(ctx context.Context, d *convention.Dataset, request subset.Request) (convention.Part, error) {
	above := func(name string) (*handle.Node, error) { return FindAbove(ctx, t[0].Node, name) }
	return subset.Resolve(t.Source(ctx, d, above), request)
}

// Source returns the tree as package subset reads it. above is [FindAbove] for its root.
func (t Tree) Source(ctx context.Context, d *convention.Dataset, above func(name string) (*handle.Node, error)) subset.Source {
	arrays := t.Arrays()
	_, name := path.Split(t[0].Path)
	return subset.Source{
		Members: t.Metadata(),
		Name:    name,
		Meaning: d,
		Read:    func(at string) (nd.View, error) { return ReadWhole(ctx, arrays[at]) },
		Outside: func(name string) (*subset.Variable, error) {
			found, err := above(name)
			if found == nil {
				return nil, err
			}
			return &subset.Variable{
				Node: found.Node,
				Read: func() (nd.View, error) { return ReadWhole(ctx, found) },
				Encoding: func() (cf.Encoding, error) {
					group, err := GroupAttrs(ctx, found)
					if err != nil {
						return cf.Encoding{}, err
					}
					return convention.EncodingAlone(found.Node, group, nil)
				},
			}, nil
		},
	}
}

// GroupAttrs returns the attributes of an array's group if they may change its encoding, and may be read.
func GroupAttrs(ctx context.Context, n *handle.Node) (metadata.Doc, error) {
	groups := keypath.Ancestors(n.Path)
	if groups == nil || !convention.GroupMatters(n.Node) {
		return nil, nil
	}
	attrs, err := hierarchy.LoadDoc(ctx, n.Store, keypath.Join(groups[len(groups)-1], metadata.AttrsV2))
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	return attrs, err
}

// ReadWhole returns all the values of an array, in C order.
func ReadWhole(ctx context.Context, n *handle.Node) (nd.View, error) {
	region, err := n.Resolve(nd.Select())
	if err != nil {
		return nd.View{}, err
	}
	values, err := nd.New(n.Array.DType, n.Array.Shape...)
	if err != nil {
		return values, err
	}
	return values, n.Read(ctx, region, values)
}

// FindAbove returns the array of some name in the nearest group above a node that has one, or nil.
func FindAbove(ctx context.Context, n *handle.Node, name string) (*handle.Node, error) {
	if clean, err := hierarchy.CleanPath(name); err != nil || clean != name {
		return nil, nil
	}
	for _, group := range slices.Backward(keypath.Ancestors(n.Path)) {
		at := keypath.Join(group, name)
		if at == n.Path && n.Array != nil {
			return n, nil
		}
		found, err := handle.Open(ctx, n.Store, at, n.Options)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, errs.In(name, err)
		case found.Array != nil:
			return found, nil
		}
	}
	return nil, nil
}

// PartValues returns what a part keeps of n, the array at a path, with longitudes labelled as the part says.
func PartValues(n *handle.Node, part convention.Part, at string) blocks.Source {
	if part.Cuts[at] == nil {
		return blocks.Whole(n)
	}
	return CutValues(n, part.Cuts[at], part.Shifts[at])
}

// CutValues returns some positions on each axis of an array, with a shift added unless that is zero.
func CutValues(n *handle.Node, cuts []nd.Axis, shift convention.Shift) blocks.Source {
	values := blocks.NewSubset(n, cuts)
	if shift.Degrees == nil {
		return values
	}
	kept := nd.Region{Axes: cuts[:shift.Axis]}
	return relabelled{Subset: values, node: n, shift: shift, axis: len(kept.Shape()), isDropped: cuts[shift.Axis].Dropped}
}

// relabelled is longitudes, or their bounds, with whole turns added. It fills only contiguous views.
type relabelled struct {
	*blocks.Subset
	node  *handle.Node
	shift convention.Shift
	// axis is the shift's axis among those of the subset, unless it is dropped.
	axis      int
	isDropped bool
}

func (r relabelled) Read(ctx context.Context, box blocks.Box, dst nd.View, scratch int) error {
	if err := r.Subset.Read(ctx, box, dst, scratch); err != nil {
		return err
	}
	if !r.isDropped {
		return subset.Relabel(r.node.Node, r.shift, dst, r.axis, box.Start[r.axis])
	}
	row, err := dst.Reshape(1, dst.Len())
	if err != nil {
		return err
	}
	return subset.Relabel(r.node.Node, r.shift, row, 0, 0)
}
