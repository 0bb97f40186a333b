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
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// This file finds what a dataset needs of the groups above its root, which are never listed.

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

// loadRelatedAbove looks for the variables that attributes name and the tree lacks, and then for the bounds of those.
func (c *catalog) loadRelatedAbove(ctx context.Context) {
	names := map[string]bool{}
	load := func() {
		maps.DeleteFunc(names, func(name string, _ bool) bool {
			_, isKnown := c.above[name]
			return isKnown
		})
		c.loadAbove(ctx, slices.Sorted(maps.Keys(names)))
		clear(names)
	}
	for _, v := range c.inside {
		attrs := v.Node.Attrs
		for _, name := range slices.Concat(cf.References(attrs, "coordinates"), cf.References(attrs, "grid_mapping"), cf.BoundsOf(attrs)) {
			names[name] = names[name] || v.find(name) == nil
		}
	}
	maps.DeleteFunc(names, func(_ string, isWanted bool) bool { return !isWanted })
	load()
	for _, v := range c.above {
		if v == nil {
			continue
		}
		for _, name := range cf.BoundsOf(v.Node.Attrs) {
			names[name] = true
		}
	}
	load()
}

// loadAbove looks for some arrays in the groups above the root, all at once.
func (c *catalog) loadAbove(ctx context.Context, names []string) {
	found, failures := make([]*Variable, len(names)), make([]error, len(names))
	// A task never fails, and the callers look at the context.
	_ = sched.Each(ctx, store.TraitsOf(c.tree[0].Store).Reads, len(names), func(i int) error {
		found[i], failures[i] = c.openAbove(ctx, names[i])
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

// openAbove returns the array of some name in the groups above the root, as a coordinate, or nil.
func (c *catalog) openAbove(ctx context.Context, name string) (*Variable, error) {
	n, err := nodetree.FindAbove(ctx, c.tree[0].Node, name)
	if n == nil {
		return nil, err
	}
	alone := convention.New([]metadata.Member{{Node: n.Node}})
	v := c.newVariable(n, convention.Above+name, alone.Axes(""))
	v.Role = convention.Coordinate
	v.setEncoding(convention.EncodingAlone(n.Node, nil, nil))
	return v, nil
}

// describeAbove tells which of the arrays above the root are bounds, and gives them all their coordinates.
func (c *catalog) describeAbove() {
	for _, name := range slices.Sorted(maps.Keys(c.above)) {
		owner := c.above[name]
		if owner == nil {
			continue
		}
		c.findCoordinates(owner)
		for _, name := range cf.BoundsOf(owner.Node.Attrs) {
			if bounds := c.above[name]; bounds != nil {
				bounds.Role = convention.Bounds
				bounds.labelledAs = owner.Path
				bounds.setEncoding(convention.EncodingAlone(bounds.Node.Node, nil, owner.Node.Attrs))
			}
		}
	}
}

// findAbove is [catalog.openAbove], and asks the store only for what is not known.
func (c *catalog) findAbove(ctx context.Context, name string) (*Variable, error) {
	if v, isKnown := c.above[name]; isKnown {
		return v, nil
	}
	if v := c.at(convention.Above + name); v != nil {
		return v, nil
	}
	v, err := c.openAbove(ctx, name)
	if v == nil {
		return nil, err
	}
	c.foundLater.LoadOrStore(name, v)
	return c.at(v.Path), nil
}

// at returns the whole variable that has a path, or nil.
func (c *catalog) at(path string) *Variable {
	name, isAbove := strings.CutPrefix(path, convention.Above)
	if !isAbove {
		return c.inside[path]
	}
	if v := c.above[name]; v != nil {
		return v
	}
	found, _ := c.foundLater.Load(name)
	v, _ := found.(*Variable)
	return v
}
