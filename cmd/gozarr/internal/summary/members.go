package summary

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// findMembers returns the nodes directly in a group, from the same source as zarr.Group.Members. It notes those that are damaged.
func (g *Group) findMembers(ctx context.Context, root *handle.Node) ([]metadata.Member, error) {
	listed, isConsolidated, err := hierarchy.LoadConsolidated(ctx, root.Store, root.Path, root.Node)
	g.Consolidated = isConsolidated
	if err != nil && !hierarchy.IsMalformed(err) {
		return nil, err
	}
	if err != nil {
		g.Damaged = append(g.Damaged, Fault{Name: metadata.ConsolidatedName(root.Format), Err: err})
	}
	_, canList := root.Store.(store.Lister)
	if isConsolidated && err == nil && (!canList || store.TraitsOf(root.Store).Remote) {
		return slices.DeleteFunc(listed, func(m metadata.Member) bool { return strings.Contains(m.Path, "/") }), nil
	}
	members, err := hierarchy.Walk(ctx, root.Store, root.Path, root.Format, false)
	var names []string
	switch {
	case err == nil:
		return members, nil
	case !errors.Is(err, errs.ErrCannotList):
		names, err = folders(ctx, root)
	case isConsolidated:
		names, err = consolidatedNames(ctx, root)
	}
	if err != nil {
		return nil, err
	}
	return g.loadEach(ctx, root, names)
}

func folders(ctx context.Context, root *handle.Node) (names []string, err error) {
	for entry, err := range objects.List(ctx, root.Store, root.Path, false) {
		name := keypath.Relative(root.Path, entry.Key)
		switch {
		case err != nil && entry.Link != "":
			names = append(names, keypath.Relative(root.Path, entry.Link))
		case err != nil:
			return nil, err
		case entry.Folder && !hierarchy.IsJobFile(name):
			names = append(names, name)
		}
	}
	return names, nil
}

// consolidatedNames returns the members that damaged consolidated metadata still names.
func consolidatedNames(ctx context.Context, root *handle.Node) (names []string, err error) {
	doc := root.Docs[metadata.NodeV3]
	if root.Format == 2 {
		doc, err = hierarchy.LoadDoc(ctx, root.Store, keypath.Join(root.Path, metadata.ConsolidatedV2))
		if err != nil {
			return nil, err
		}
	}
	consolidated, _ := metadata.ConsolidatedIn(doc, root.Format)
	nodes, _ := consolidated.Nodes(root.Path) // its fault has been noted
	for name := range nodes {
		if !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	return names, nil
}

// loadEach loads the members that may have some names, each on its own.
func (g *Group) loadEach(ctx context.Context, root *handle.Node, names []string) (members []metadata.Member, err error) {
	slices.Sort(names)
	nodes, faults := make([]*metadata.Node, len(names)), make([]error, len(names))
	err = sched.Each(ctx, store.TraitsOf(root.Store).Reads, len(names), func(i int) error {
		nodes[i], faults[i] = loadMember(ctx, root, keypath.Join(root.Path, names[i]))
		return ctx.Err()
	})
	for i, name := range names {
		if faults[i] != nil {
			g.Damaged = append(g.Damaged, Fault{Name: name, Err: faults[i]})
			g.Members = append(g.Members, name)
		} else if nodes[i] != nil {
			members = append(members, metadata.Member{Path: name, Node: nodes[i]})
		}
	}
	return members, err
}

// loadMember returns nil for a folder that is no node and holds none.
func loadMember(ctx context.Context, root *handle.Node, dir string) (*metadata.Node, error) {
	n, err := hierarchy.Load(ctx, root.Store, dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return n, err
	}
	below, listErr := hierarchy.Walk(ctx, root.Store, dir, root.Format, false)
	if errors.Is(listErr, errs.ErrCannotList) {
		return nil, err
	}
	if listErr != nil || len(below) == 0 {
		return nil, listErr
	}
	return &metadata.Node{Format: root.Format, Attrs: metadata.Doc{}}, nil
}
