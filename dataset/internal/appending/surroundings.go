package appending

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// surroundings finds the nodes that the arrays of one side refer to, inside the appended node or outside it.
type surroundings struct {
	store store.Store
	root  string
	// nodes holds all that lie in root, and what was looked for elsewhere, by their paths in the store.
	nodes map[string]*handle.Node
	// systems caches groupCRS.
	systems map[string]cf.CRS
}

func newSurroundings(st store.Store, root string) *surroundings {
	return &surroundings{st, root, map[string]*handle.Node{}, map[string]cf.CRS{}}
}

// lookAround loads the groups of both sides. For an array that is appended on its own, that is its parent.
func (c *checker) lookAround(ctx context.Context) error {
	c.from = newSurroundings(c.sourceTree[0].Store, c.sourceTree[0].Path)
	c.to = newSurroundings(c.store, c.root)
	var groups []string
	for _, m := range c.sourceTree {
		c.from.nodes[m.Path] = m.Node
		if m.Array == nil {
			groups = append(groups, keypath.Join(c.root, m.Rel))
		}
	}
	opened := make([]*handle.Node, len(groups))
	err := sched.Each(ctx, store.TraitsOf(c.store).Reads, len(groups), func(i int) (err error) {
		opened[i], err = c.to.open(ctx, groups[i])
		return err
	})
	for i, group := range groups {
		c.to.nodes[group] = opened[i]
	}
	for _, target := range c.targets {
		c.to.nodes[target.Path] = target
	}
	if err != nil || groups != nil {
		return err
	}
	_, fromErr := c.from.at(ctx, parentOf(c.from.root))
	_, toErr := c.to.at(ctx, parentOf(c.root))
	return errors.Join(fromErr, toErr)
}

func parentOf(dir string) string { return dir[:max(strings.LastIndex(dir, "/"), 0)] }

// open returns nil for a node that is absent or that cannot be understood, and for one that the job may not read.
func (s *surroundings) open(ctx context.Context, dir string) (*handle.Node, error) {
	n, err := handle.Open(ctx, s.store, dir, handle.Defaults())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || hierarchy.IsMalformed(err) {
		return nil, nil
	}
	return n, err
}

// at returns the node at a path in the store, or nil.
func (s *surroundings) at(ctx context.Context, dir string) (*handle.Node, error) {
	if n, found := s.nodes[dir]; found || keypath.IsWithin(dir, s.root) {
		return n, nil
	}
	if clean, err := hierarchy.CleanPath(dir); err != nil || clean != dir {
		return nil, nil
	}
	n, err := s.open(ctx, dir)
	s.nodes[dir] = n
	return n, err
}

// groupsAbove returns the groups that a node lies in, from the nearest, up to the first folder that is none.
func (s *surroundings) groupsAbove(ctx context.Context, dir string) (groups []string, err error) {
	for _, above := range slices.Backward(keypath.Ancestors(dir)) {
		n, err := s.at(ctx, above)
		if err != nil || n == nil && !keypath.IsWithin(above, s.root) {
			return groups, err
		}
		groups = append(groups, above)
	}
	return groups, nil
}

// resolve returns the array that another refers to, or nil. As in CF, a bare name is looked for in each group above.
func (s *surroundings) resolve(ctx context.Context, from *handle.Node, name string) (*handle.Node, error) {
	candidates := []string{referredPath(from, name)}
	if !strings.Contains(name, "/") {
		groups, err := s.groupsAbove(ctx, from.Path)
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			candidates = append(candidates, keypath.Join(group, name))
		}
	}
	for _, dir := range candidates {
		if n, err := s.at(ctx, dir); err != nil || n != nil && n.Array != nil {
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
	return path.Join(parentOf(from.Path), name)
}

// groupAttrs returns the attributes of the group that an array lies in, if that has been loaded.
func (s *surroundings) groupAttrs(n *handle.Node) metadata.Doc {
	if group := s.nodes[parentOf(n.Path)]; group != nil && group.Array == nil {
		return group.Attrs
	}
	return nil
}

// encodingOf returns what an array's stored values mean.
func (s *surroundings) encodingOf(n *handle.Node) cf.Encoding {
	var missing nd.Fill
	if cf.FillIsMissing(n.Format, n.Attrs, s.groupAttrs(n)) {
		missing = n.Array.Fill
	}
	encoding, _ := cf.Of(n.Array.DType, missing, n.Attrs) // a fault matters only if values must be converted
	return encoding
}

func (s *surroundings) variable(n *handle.Node) variable { return variable{n, s.encodingOf(n)} }

// inheritUnits gives each array of cell bounds the units and calendar of its
// coordinate where it states none, as CF does. It changes no document.
func (s *surroundings) inheritUnits(ctx context.Context, arrays map[string]*handle.Node) error {
	var coordinates []*handle.Node
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		n := arrays[name]
		coordinates = append(coordinates, n)
		// The coordinate may lie outside the appended node.
		for _, dim := range n.Array.Dims {
			if n.Attrs["units"] != nil {
				break
			}
			coordinate, err := s.resolve(ctx, n, dim)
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
		for _, attribute := range []string{"bounds", "climatology"} {
			if name, _ := c.Attrs[attribute].(string); name != "" {
				owners[referredPath(c, name)] = c
			}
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
