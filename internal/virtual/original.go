package virtual

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
)

// Original is what NetCDF's data model says of a node, for a reader that is not bound to Zarr's metadata.
type Original struct {
	// Attributes are in the file's order, with their values as it has them.
	Attributes []Attribute
	// Position orders the members of a group as they were created. It is 0 if the file does not say.
	Position int64
	// Moot are those of the node's notes that do not concern such a reader.
	Moot []string

	// Dimensions returns those that a group declares. It is nil unless the node is a group of NetCDF or HDF5.
	Dimensions func(ctx context.Context) ([]Dimension, error)

	// Storage is nil unless the node is an array of HDF5.
	Storage *Storage
	// Enum is nil unless an array's values have names.
	Enum func(ctx context.Context) (Enum, error)
}

// Attribute is an attribute with its type.
type Attribute struct {
	Name string
	// Value is in the form of package jsondoc.
	Value any
	// Type is invalid for text, and for anything else of which Value says all that is known.
	Type nd.DType
	// Packed holds the little-endian elements of Type, or the stored byte of a _FillValue that is a character.
	Packed []byte
}

// Dimension is a named axis.
type Dimension struct {
	Name      string
	Length    int
	Unlimited bool
}

// Storage is how HDF5 stores an array.
type Storage struct {
	Chunked bool
	// Filters are the codecs that stand for its filters, even if the store undoes those itself.
	Filters []codec.Spec
	// Unlimited tells for each axis whether it can grow without bound.
	Unlimited []bool
}

// Enum is a type whose values have names.
type Enum struct {
	// Name is empty if the type has none.
	Name   string
	Labels []string
	// Values are integers, one for each label.
	Values []any
}

// MootNotef is [Node.Notef] for something that the node's Original keeps.
func (n *Node) MootNotef(format string, args ...any) {
	n.Notef(format, args...)
	n.Original.Moot = append(n.Original.Moot, n.Notes[len(n.Notes)-1])
}

// Original returns that of the node at a path. It is nil unless the file is NetCDF or HDF5, and has such a node.
func (s *Store) Original(ctx context.Context, path string) (*Original, error) {
	e, rest, err := s.walk(ctx, path)
	if err != nil || rest != "" || s.root.node.Original.Dimensions == nil {
		return nil, err
	}
	return &e.node.Original, nil
}

// InventedDims returns, by the path of each array that has an axis without a name, the names that netCDF-C gives
// all its axes. They depend on the whole file, so this loads every node. The root must have an [Original].
func (s *Store) InventedDims(ctx context.Context) (map[string][]string, error) {
	if err := s.ensure(ctx, s.root); err != nil {
		return nil, err
	}
	var groups []*declaringGroup
	if err := s.collectGroups(ctx, s.root, &groups); err != nil {
		return nil, err
	}
	var namer AxisNamer
	for _, g := range groups {
		namer.Next += len(g.declared)
	}
	invented := map[string][]string{}
	for _, g := range groups {
		namer.Known = g.declared
		for _, e := range g.arrays {
			spec := e.node.Array.Spec
			if len(spec.Shape) == 0 || spec.Dims != nil && !slices.Contains(spec.Dims, "") {
				continue
			}
			var unlimited []bool
			if storage := e.node.Original.Storage; storage != nil {
				unlimited = storage.Unlimited
			}
			invented[e.path] = namer.Name(spec.Dims, spec.Shape, unlimited)
		}
	}
	return invented, nil
}

type declaringGroup struct {
	declared []Dimension
	arrays   []*entry
}

// collectGroups appends each group after those below it, which is the order in which netCDF-C names axes.
func (s *Store) collectGroups(ctx context.Context, e *entry, groups *[]*declaringGroup) error {
	members, err := s.ensureMembers(ctx, e)
	if err != nil {
		return err
	}
	slices.SortStableFunc(members, func(a, b *entry) int {
		return cmp.Compare(a.node.Original.Position, b.node.Original.Position)
	})
	g := new(declaringGroup)
	for _, m := range members {
		if m.node.Array != nil {
			g.arrays = append(g.arrays, m)
		} else if err := s.collectGroups(ctx, m, groups); err != nil {
			return err
		}
	}
	*groups = append(*groups, g)
	g.declared, err = e.node.Original.Dimensions(ctx)
	return err
}

// AxisNamer names axes as netCDF-C does. Axes of one length share a name, unless they are those of one array.
type AxisNamer struct {
	// Known are the dimensions that an axis may take.
	Known []Dimension
	// Next is the number in the next name that is made up.
	Next int
}

// Name returns dims with a name for each axis. dims and unlimited may be shorter than the shape.
func (n *AxisNamer) Name(dims []string, shape []int, unlimited []bool) []string {
	names := make([]string, len(shape))
	copy(names, dims)
	for axis, length := range shape {
		if names[axis] != "" {
			continue
		}
		grows := axis < len(unlimited) && unlimited[axis]
		i := slices.IndexFunc(n.Known, func(d Dimension) bool {
			return d.Length == length && d.Unlimited == grows && !slices.Contains(names, d.Name)
		})
		if i < 0 {
			i = len(n.Known)
			n.Known = append(n.Known, Dimension{fmt.Sprint("phony_dim_", n.Next), length, grows || length == 0})
			n.Next++
		}
		names[axis] = n.Known[i].Name
	}
	return names
}
