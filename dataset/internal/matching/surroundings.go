package matching

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// Surroundings finds the nodes that the arrays of one side refer to, inside the job's node or outside it.
// It is not safe for concurrent use.
type Surroundings struct {
	store store.Store
	// Root is the path of the node that the job works on.
	Root string
	// Nodes must be given all that lie in Root. It also holds what was looked for elsewhere, by their paths in the store.
	Nodes map[string]*handle.Node
	// systems caches groupCRS.
	systems map[string]cf.CRS
}

// NewSurroundings returns those of the node at root.
func NewSurroundings(st store.Store, root string) *Surroundings {
	return &Surroundings{st, root, map[string]*handle.Node{}, map[string]cf.CRS{}}
}

// ParentOf returns the group that a node lies in. The root lies in itself.
func ParentOf(dir string) string { return dir[:max(strings.LastIndex(dir, "/"), 0)] }

// Open returns nil for a node that is absent or that cannot be understood, and for one that the job may not read.
func (s *Surroundings) Open(ctx context.Context, dir string) (*handle.Node, error) {
	n, err := handle.Open(ctx, s.store, dir, handle.Defaults())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || hierarchy.IsMalformed(err) {
		return nil, nil
	}
	return n, err
}

// At returns the node at a path in the store, or nil.
func (s *Surroundings) At(ctx context.Context, dir string) (*handle.Node, error) {
	if n, found := s.Nodes[dir]; found || keypath.IsWithin(dir, s.Root) {
		return n, nil
	}
	if clean, err := hierarchy.CleanPath(dir); err != nil || clean != dir {
		return nil, nil
	}
	n, err := s.Open(ctx, dir)
	s.Nodes[dir] = n
	return n, err
}

// GroupsAbove returns the groups that a node lies in, from the nearest, up to the first folder that is none.
func (s *Surroundings) GroupsAbove(ctx context.Context, dir string) (groups []string, err error) {
	for _, above := range slices.Backward(keypath.Ancestors(dir)) {
		n, err := s.At(ctx, above)
		if err != nil || n == nil && !keypath.IsWithin(above, s.Root) {
			return groups, err
		}
		groups = append(groups, above)
	}
	return groups, nil
}

// Resolve returns the array that another refers to, or nil. As in CF, a bare name is looked for in each group above.
func (s *Surroundings) Resolve(ctx context.Context, from *handle.Node, name string) (*handle.Node, error) {
	candidates := []string{referredPath(from, name)}
	if !strings.Contains(name, "/") {
		groups, err := s.GroupsAbove(ctx, from.Path)
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			candidates = append(candidates, keypath.Join(group, name))
		}
	}
	for _, dir := range candidates {
		if n, err := s.At(ctx, dir); err != nil || n != nil && n.Array != nil {
			return n, err
		}
	}
	return nil, nil
}

// referredPath returns where in the store a path leads that an array's attribute gives.
func referredPath(from *handle.Node, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)[1:]
	}
	return path.Join(ParentOf(from.Path), name)
}

// groupAttrs returns the attributes of the group that an array lies in, if that has been loaded.
func (s *Surroundings) groupAttrs(n *handle.Node) metadata.Doc {
	if group := s.Nodes[ParentOf(n.Path)]; group != nil && group.Array == nil {
		return group.Attrs
	}
	return nil
}

// EncodingOf returns what an array's stored values mean.
func (s *Surroundings) EncodingOf(n *handle.Node) cf.Encoding {
	encoding, _ := convention.EncodingAlone(n.Node, s.groupAttrs(n), nil) // a fault matters only if values must be converted
	return encoding
}

// Variable returns an array with its encoding.
func (s *Surroundings) Variable(n *handle.Node) Variable { return Variable{n, s.EncodingOf(n)} }

// InheritUnits gives each array of cell bounds the units and calendar of its
// coordinate where it states none, as CF does. It changes no document.
func (s *Surroundings) InheritUnits(ctx context.Context, arrays map[string]*handle.Node) error {
	var coordinates []*handle.Node
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		n := arrays[name]
		coordinates = append(coordinates, n)
		// The coordinate may lie outside the job's node.
		for _, dim := range n.Array.Dims {
			if n.Attrs["units"] != nil {
				break
			}
			coordinate, err := s.Resolve(ctx, n, dim)
			if err != nil {
				return err
			}
			if coordinate != nil {
				coordinates = append(coordinates, coordinate)
			}
		}
	}
	owners := map[string]*handle.Node{}
	for _, c := range coordinates {
		for _, bounds := range BoundsOf(c) {
			owners[bounds] = c
		}
	}
	for name, bounds := range arrays {
		owner, found := owners[bounds.Path]
		if !found {
			continue
		}
		attrs := metadata.Doc{"units": owner.Attrs["units"]}
		for _, attribute := range cf.CalendarAttributes {
			attrs[attribute] = owner.Attrs[attribute]
		}
		maps.Copy(attrs, bounds.Attrs)
		inheriting := *bounds
		inheriting.Node = new(*bounds.Node)
		inheriting.Attrs = attrs
		arrays[name] = &inheriting
	}
	return nil
}

// BoundsOf returns where in the store an array says that the bounds of its cells are.
func BoundsOf(n *handle.Node) (paths []string) {
	for _, attribute := range []string{"bounds", "climatology"} {
		if name, _ := n.Attrs[attribute].(string); name != "" {
			paths = append(paths, referredPath(n, name))
		}
	}
	return paths
}

// IsCoordinate reports whether a node, which may be nil, is an array that labels the axis dim.
func IsCoordinate(n *handle.Node, dim string) bool {
	return n != nil && n.Array != nil && slices.Equal(n.Array.Dims, []string{dim}) && path.Base(n.Path) == dim
}
