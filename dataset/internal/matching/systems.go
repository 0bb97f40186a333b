package matching

import (
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
)

// System is a coordinate reference system of an array, and the grid mapping that gives it, if any.
type System struct {
	cf.GridMapping
	crs cf.CRS
	// dangles is true if the grid mapping names no array.
	dangles bool
}

// SystemsOf returns at least one system, which may say nothing.
func (s *Surroundings) SystemsOf(ctx context.Context, n *handle.Node) (systems []System, err error) {
	group := s.groupCRS(n)
	for _, m := range cf.GridMappings(n.Attrs) {
		mapping, err := s.Resolve(ctx, n, m.Name)
		if err != nil {
			return nil, err
		}
		var attrs metadata.Doc
		if mapping != nil {
			attrs = mapping.Attrs
		}
		systems = append(systems, System{m, cf.CRSOf(attrs, n.Attrs).Within(group), mapping == nil})
	}
	if systems == nil {
		systems = []System{{crs: cf.CRSOf(n.Attrs).Within(group)}}
	}
	return systems, nil
}

// groupCRS returns the system of the group that an array lies in. It reads a group's attributes once.
func (s *Surroundings) groupCRS(n *handle.Node) cf.CRS {
	group := ParentOf(n.Path)
	if _, found := s.systems[group]; !found {
		s.systems[group] = cf.CRSOf(s.groupAttrs(n))
	}
	return s.systems[group]
}

// CompareSystems holds each system of an array of the source against its counterpart in the target.
func CompareSystems(given, kept []System, seam cf.Seam) (found []cf.Difference) {
	for _, s := range given {
		i := slices.IndexFunc(kept, func(k System) bool { return slices.Equal(k.Coordinates, s.Coordinates) })
		if i < 0 {
			i = max(slices.IndexFunc(kept, func(k System) bool { return k.Name == s.Name }), 0)
		}
		found = append(found, cf.CompareCRS(s.crs, kept[i].crs, seam)...)
		if s.dangles && kept[i].dangles && s.Name != kept[i].Name {
			found = append(found, cf.Difference{Text: fmt.Sprintf("the grid mappings %q and %q are not there to compare", s.Name, kept[i].Name)})
		}
	}
	return found
}
