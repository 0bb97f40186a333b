package variables

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// catalog is what is worked out once for a dataset and all its parts. Its variables are whole.
type catalog struct {
	tree    nodetree.Tree
	meaning *convention.Dataset
	// inside has the tree's arrays by path.
	inside map[string]*Variable
	// above has, by name, the arrays that were looked for in the groups above the root, with nil for those that are absent.
	above map[string]*Variable
	// unread says why others could not be read.
	unread []error
}

func newCatalog(ctx context.Context, tree nodetree.Tree) (*catalog, error) {
	c := &catalog{tree: tree, meaning: convention.New(tree.Metadata()), inside: map[string]*Variable{}, above: map[string]*Variable{}}
	roles := c.meaning.Roles()
	for at, n := range tree.Arrays() {
		c.inside[at] = newVariable(n, at, c.meaning.Axes(at))
		c.inside[at].Role = roles[at]
	}
	c.loadAbove(ctx, c.wantedAbove())
	for _, v := range c.inside {
		c.findCoordinates(v)
	}
	if lone := c.inside[""]; lone != nil {
		c.describeLone(ctx, lone)
	} else {
		c.describeMembers()
	}
	return c, ctx.Err()
}

// wantedAbove returns the names of the axes that have no coordinate in the tree, and of what a lone array may be the bounds of.
func (c *catalog) wantedAbove() []string {
	names := map[string]bool{}
	for _, v := range c.inside {
		for _, axis := range v.Axes {
			if _, isInside := c.meaning.CoordinateOf(axis.Axis); !isInside && axis.Name != "" {
				names[axis.Name] = true
			}
		}
	}
	if lone := c.inside[""]; lone != nil {
		// Bounds do not name their coordinate, which may be a scalar. Their own name usually does.
		for _, suffix := range []string{"_bnds", "_bounds"} {
			if name, found := strings.CutSuffix(lone.Name(), suffix); found && name != "" {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// loadAbove looks for some arrays in the groups above the root, all at once.
func (c *catalog) loadAbove(ctx context.Context, names []string) {
	root := c.tree[0].Node
	found, failures := make([]*Variable, len(names)), make([]error, len(names))
	// A task never fails, and the callers look at the context.
	_ = sched.Each(ctx, store.TraitsOf(root.Store).Reads, len(names), func(i int) error {
		found[i], failures[i] = openAbove(ctx, root, names[i])
		return nil
	})
	for i, name := range names {
		switch err := failures[i]; {
		case err == nil:
			c.above[name] = found[i]
		case !errors.Is(err, fs.ErrPermission): // which is also what some stores say of any absent key
			c.unread = append(c.unread, fmt.Errorf("the coordinate %q cannot be read: %w", name, err))
		}
	}
}

// openAbove returns the coordinate of some name in the groups above a node, or nil.
func openAbove(ctx context.Context, root *handle.Node, name string) (*Variable, error) {
	n, err := nodetree.FindAbove(ctx, root, name)
	if n == nil {
		return nil, err
	}
	alone := convention.New([]metadata.Member{{Node: n.Node}})
	v := newVariable(n, convention.Above+name, alone.Axes(""))
	v.Role = convention.Coordinate
	v.setEncoding(convention.EncodingAlone(n.Node, nil, nil))
	return v, nil
}

// findAbove is [nodetree.FindAbove] for the root. It asks the store only for what is not known.
func (c *catalog) findAbove(ctx context.Context, name string) (*handle.Node, error) {
	v, isKnown := c.above[name]
	switch {
	case !isKnown:
		return nodetree.FindAbove(ctx, c.tree[0].Node, name)
	case v == nil:
		return nil, nil
	}
	return v.Node, nil
}

// findCoordinates gives each axis of a variable its labels, if there are as many as it has positions.
func (c *catalog) findCoordinates(v *Variable) {
	for i, axis := range v.Axes {
		labels := c.above[axis.Name]
		if at, isInside := c.meaning.CoordinateOf(axis.Axis); isInside {
			labels = c.inside[at]
		}
		if labels != nil && labels.labels(axis) {
			v.Axes[i].Coordinate = labels
		}
	}
}

// describeMembers sets the encodings of a group's arrays.
func (c *catalog) describeMembers() {
	owners := map[string]metadata.Doc{}
	for _, m := range c.tree {
		for _, bounds := range c.meaning.Bounds(m.Rel) {
			owners[bounds] = m.Attrs
		}
	}
	for at, v := range c.inside {
		v.setEncoding(c.meaning.Encoding(at, owners[at]))
	}
}

// describeLone sets the encoding of an array that was opened alone. It is data, but is decoded as in its group.
func (c *catalog) describeLone(ctx context.Context, v *Variable) {
	var owner metadata.Doc
	for _, name := range slices.Sorted(maps.Keys(c.above)) {
		if other := c.above[name]; other != nil && slices.Contains(cf.BoundsOf(other.Node.Attrs), v.Name()) {
			owner = other.Node.Attrs
		}
	}
	group, err := nodetree.GroupAttrs(ctx, v.Node)
	if err != nil {
		c.unread = append(c.unread, fmt.Errorf("the attributes of the array's group cannot be read: %w", err))
	}
	v.setEncoding(convention.EncodingAlone(v.Node.Node, group, owner))
	isCoordinate := len(v.Axes) == 1 && v.Name() != "" && v.Axes[0].Name == v.Name()
	if isCoordinate || owner != nil {
		v.Encoding = v.Encoding.AsLabels()
	}
}
