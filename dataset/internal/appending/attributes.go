package appending

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
)

// findings collects differences, each once with all the nodes that have it.
type findings struct {
	order []cf.Difference
	nodes map[cf.Difference][]string
}

func (f *findings) add(path string, differences ...cf.Difference) {
	if f.nodes == nil {
		f.nodes = map[cf.Difference][]string{}
	}
	for _, d := range differences {
		nodes := f.nodes[d]
		if nodes == nil {
			f.order = append(f.order, d)
		}
		if nodes == nil || nodes[len(nodes)-1] != path {
			f.nodes[d] = append(nodes, path)
		}
	}
}

// report returns an error for each difference of at least the given weight, and a sentence for each other.
func (f *findings) report(refused cf.Weight) (refusals []error, warnings []string) {
	const mostNamed = 5
	for _, d := range f.order {
		nodes := f.nodes[d]
		if nodes[0] == "" {
			nodes = nil // the root speaks for its members
		}
		where := strings.Join(nodes[:min(len(nodes), mostNamed)], ", ")
		if len(nodes) > mostNamed {
			where += fmt.Sprintf(" and %d more", len(nodes)-mostNamed)
		}
		if d.Weight >= refused {
			refusals = append(refusals, errs.In(where, job.Mismatchf("%s", d.Text)))
		} else {
			warnings = append(warnings, errs.In(where, errors.New(d.Text)).Error())
		}
	}
	return refusals, warnings
}

// compareAttrs finds what the attributes of the groups and arrays say differently.
func (c *checker) compareAttrs(ctx context.Context) error {
	for _, m := range c.sourceTree {
		if m.Array != nil {
			continue
		}
		var kept metadata.Doc
		if target := c.to.nodes[keypath.Join(c.root, m.Rel)]; target != nil {
			kept = target.Attrs
		}
		c.add(m.Rel, cf.CompareAttrs(m.Attrs, kept)...)
		// The arrays directly in a group are compared with what they inherit from it.
		if dir := keypath.Join(c.root, m.Rel); c.axes[dir] == nil {
			c.add(m.Rel, cf.CompareCRS(cf.CRSOf(m.Attrs), cf.CRSOf(kept), c.seamIn(dir))...)
		}
	}
	for _, p := range c.pairs {
		c.add(p.path, cf.CompareAttrs(p.source.Attrs, p.target.Attrs)...)
		if len(c.record.Lengths) > 0 {
			c.add(p.path, cf.Outdated(p.source.Attrs, p.target.Attrs, c.dim, p.axis >= 0)...)
		}
		if err := c.compareCRS(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// compareCRS holds each system that an array of the source is placed in against its counterpart.
func (c *checker) compareCRS(ctx context.Context, p *pairing) error {
	given, err := c.from.systemsOf(ctx, p.source)
	if err != nil {
		return err
	}
	kept, err := c.to.systemsOf(ctx, p.target)
	if err != nil {
		return err
	}
	seam := c.seamIn(parentOf(p.target.Path))
	for _, s := range given {
		i := slices.IndexFunc(kept, func(k system) bool { return slices.Equal(k.Coordinates, s.Coordinates) })
		if i < 0 {
			i = max(slices.IndexFunc(kept, func(k system) bool { return k.Name == s.Name }), 0)
		}
		c.add(p.path, cf.CompareCRS(s.crs, kept[i].crs, seam)...)
		if s.dangles && kept[i].dangles && s.Name != kept[i].Name {
			c.add(p.path, cf.Difference{Text: fmt.Sprintf("the grid mappings %q and %q are not there to compare", s.Name, kept[i].Name)})
		}
	}
	return nil
}

// seamIn returns where the source joins a group of the target. A group in which nothing grows goes by any that does.
func (c *checker) seamIn(group string) cf.Seam {
	return cf.Seam{Dim: c.dim, Start: cmp.Or(c.axes[group], c.firstGrowing).start}
}

// system is a coordinate reference system of an array, and the grid mapping that gives it, if any.
type system struct {
	cf.GridMapping
	crs cf.CRS
	// dangles is true if the grid mapping names no array.
	dangles bool
}

// systemsOf returns at least one system, which may say nothing.
func (s *surroundings) systemsOf(ctx context.Context, n *handle.Node) (systems []system, err error) {
	group := s.groupCRS(n)
	for _, m := range cf.GridMappings(n.Attrs) {
		mapping, err := s.resolve(ctx, n, m.Name)
		if err != nil {
			return nil, err
		}
		var attrs metadata.Doc
		if mapping != nil {
			attrs = mapping.Attrs
		}
		systems = append(systems, system{m, cf.CRSOf(attrs, n.Attrs).Within(group), mapping == nil})
	}
	if systems == nil {
		systems = []system{{crs: cf.CRSOf(n.Attrs).Within(group)}}
	}
	return systems, nil
}

// groupCRS returns the system of the group that an array lies in. It reads a group's attributes once.
func (s *surroundings) groupCRS(n *handle.Node) cf.CRS {
	group := parentOf(n.Path)
	if _, found := s.systems[group]; !found {
		s.systems[group] = cf.CRSOf(s.groupAttrs(n))
	}
	return s.systems[group]
}
