package variables

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/subset"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// OpenFor is [Open] for a dataset of which only one request will be picked. If that names its variables in a remote
// group, only they and what describes them are read from their own metadata, and the others from the consolidated.
func OpenFor(ctx context.Context, root *handle.Node, request subset.Request) (*Dataset, error) {
	if request.Vars != nil && root.Array == nil && store.TraitsOf(root.Store).Remote && !root.Options.IgnoreConsolidated {
		if tree := outline(ctx, root); tree != nil && renew(ctx, tree, request) == nil {
			return Of(ctx, tree)
		}
	}
	// This also finds out what a failure above meant.
	return Open(ctx, root)
}

// outline returns the tree that a group's consolidated metadata describes. It
// returns nil unless the group holds only arrays, and its listing shows just those.
func outline(ctx context.Context, root *handle.Node) nodetree.Tree {
	members, found, err := hierarchy.LoadConsolidated(ctx, root.Store, root.Path, root.Node)
	if err != nil || !found {
		return nil
	}
	listed := map[string]bool{}
	for entry, err := range objects.List(ctx, root.Store, root.Path, false) {
		if err != nil {
			return nil
		}
		if name := keypath.Relative(root.Path, entry.Key); entry.Folder && !hierarchy.IsJobFile(name) {
			listed[name] = true
		}
	}
	if len(listed) != len(members) {
		return nil
	}
	tree := nodetree.Tree{{Node: root}}
	for _, m := range members {
		n, err := handle.Unpublished(root.Store, keypath.Join(root.Path, m.Path), m.Node, root.Options)
		if err != nil || m.Array == nil || !listed[m.Path] {
			return nil
		}
		tree = append(tree, nodetree.Member{Rel: m.Path, Node: n})
	}
	return tree
}

// renew opens the arrays of an outline that a request needs. Their own metadata may name more, which are opened in turn.
func renew(ctx context.Context, tree nodetree.Tree, request subset.Request) error {
	isOwn := map[string]bool{}
	for {
		needed := neededBy(tree, request)
		var stale []*nodetree.Member
		for i, m := range tree {
			if i > 0 && needed[m.Rel] && !isOwn[m.Rel] {
				isOwn[m.Rel] = true
				stale = append(stale, &tree[i])
			}
		}
		if stale == nil {
			return nil
		}
		err := sched.Each(ctx, store.TraitsOf(tree[0].Store).Reads, len(stale), func(i int) (err error) {
			m := stale[i]
			m.Node, err = handle.Open(ctx, m.Store, m.Path, m.Options)
			if err == nil && m.Array == nil {
				return errs.ErrNodeType
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

// neededBy returns the paths of the arrays that a request names, of their coordinates, and of those whose bounds they are.
func neededBy(tree nodetree.Tree, request subset.Request) map[string]bool {
	d := convention.New(tree.Metadata())
	named := map[string]bool{}
	for _, name := range slices.Concat(request.Vars, request.Tested()) {
		named[path.Base(name)] = true
	}
	arrays := tree.Arrays()
	maps.DeleteFunc(arrays, func(at string, _ *handle.Node) bool {
		return !named[at] && !slices.ContainsFunc(d.Bounds(at), func(bounds string) bool { return named[bounds] })
	})
	maps.Copy(named, d.WithCoordinates(slices.Collect(maps.Keys(arrays))))
	for at := range arrays {
		named[at] = true
	}
	return named
}
