package appending

import (
	"cmp"
	"context"

	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// compareAttrs finds what the attributes of the groups and arrays say differently.
func (c *checker) compareAttrs(ctx context.Context) error {
	for _, m := range c.source.tree {
		if m.Array != nil {
			continue
		}
		var kept metadata.Doc
		if target := c.to.Nodes[keypath.Join(c.root, m.Rel)]; target != nil {
			kept = target.Attrs
		}
		c.Add(m.Rel, cf.CompareAttrs(m.Attrs, kept)...)
		// The arrays directly in a group are compared with what they inherit from it.
		if dir := keypath.Join(c.root, m.Rel); c.axes[dir] == nil {
			c.Add(m.Rel, cf.CompareCRS(cf.CRSOf(m.Attrs), cf.CRSOf(kept), c.seamIn(dir))...)
		}
	}
	for _, p := range c.pairs {
		c.Add(p.path, cf.CompareAttrs(p.source.Attrs, p.target.Attrs)...)
		if len(c.record.Lengths) > 0 {
			c.Add(p.path, cf.Outdated(p.source.Attrs, p.target.Attrs, c.axis.Name, p.axis >= 0)...)
		}
		if err := c.compareCRS(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// compareCRS holds each system that an array of the source is placed in against its counterpart.
func (c *checker) compareCRS(ctx context.Context, p *pairing) error {
	given, err := c.from.SystemsOf(ctx, p.source)
	if err != nil {
		return err
	}
	kept, err := c.to.SystemsOf(ctx, p.target)
	if err != nil {
		return err
	}
	c.Add(p.path, matching.CompareSystems(given, kept, c.seamIn(matching.ParentOf(p.target.Path)))...)
	return nil
}

// seamIn returns where the source joins a group of the target. A group in which nothing grows goes by any that does.
func (c *checker) seamIn(group string) cf.Seam {
	return cf.Seam{Dim: c.axis.Name, Start: cmp.Or(c.axes[group], c.firstGrowing).start}
}
