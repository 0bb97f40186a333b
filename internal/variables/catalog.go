package variables

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/nd"
)

// catalog is what is worked out once for a dataset and all its parts. Its variables are whole.
type catalog struct {
	tree    nodetree.Tree
	meaning *convention.Dataset
	// inside has the tree's arrays by path.
	inside map[string]*Variable
	// groupAttrs has the attributes of its groups.
	groupAttrs map[string]metadata.Doc
	// above has, by name, the arrays that were looked for in the groups above the root, with nil for those that are absent.
	above map[string]*Variable
	// unread says why others could not be read.
	unread []error
	// ofValues has the axes that do more than count the characters of texts.
	ofValues map[convention.Axis]bool
	// foundLater has the arrays above the root that only a condition has named.
	foundLater sync.Map

	stored held[nd.View]
	labels held[subset.Labels]
}

// newCatalog looks above the root for the coordinates of axes, and if withRelated is true, for all that attributes name.
func newCatalog(ctx context.Context, tree nodetree.Tree, withRelated bool) (*catalog, error) {
	c := &catalog{tree: tree, meaning: convention.New(tree.Metadata()), inside: map[string]*Variable{}, above: map[string]*Variable{}}
	c.groupAttrs = map[string]metadata.Doc{}
	for _, m := range tree {
		if m.Array == nil {
			c.groupAttrs[m.Rel] = m.Attrs
		}
	}
	roles := c.meaning.Roles()
	for at, n := range tree.Arrays() {
		c.inside[at] = c.newVariable(n, at, c.meaning.Axes(at))
		c.inside[at].Role = roles[at]
	}
	c.loadAbove(ctx, c.wantedAbove())
	if withRelated {
		c.loadRelatedAbove(ctx)
	}
	for _, v := range c.inside {
		c.findCoordinates(v)
	}
	c.describeAbove()
	c.findAxesOfValues()
	if lone := c.inside[""]; lone != nil {
		c.describeLone(ctx, lone)
	} else {
		c.describeMembers()
	}
	return c, ctx.Err()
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

func (c *catalog) findAxesOfValues() {
	c.ofValues = map[convention.Axis]bool{}
	for _, v := range c.inside {
		for i, axis := range v.Axes {
			if i < len(v.Axes)-1 || v.Node.Array.DType != nd.FixedBytes(1) {
				c.ofValues[axis.Axis] = true
			}
		}
	}
}

// describeMembers sets the encodings of a group's arrays.
func (c *catalog) describeMembers() {
	owners := map[string]metadata.Doc{}
	for _, m := range c.tree {
		for _, bounds := range c.meaning.Bounds(m.Rel) {
			owners[bounds] = m.Attrs
			c.inside[bounds].labelledAs = m.Rel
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
			v.labelledAs = other.Path
		}
	}
	if owner == nil {
		v.labelledAs = convention.Above + v.Name()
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
