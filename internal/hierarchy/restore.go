package hierarchy

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
)

// restoreLost stores the documents of the nodes that only the consolidated
// metadata old still describes: arrays that have chunks, and groups that have
// members. It returns the members of the group in the folder dir with those nodes.
func restoreLost(ctx context.Context, st store.Writer, dir string, format int, old metadata.Consolidated, members []metadata.Member) ([]metadata.Member, error) {
	present := map[string]*metadata.Node{}
	for _, m := range members {
		present[m.Path] = m.Node
	}
	described, _ := old.Nodes(dir) // an entry that has no valid path describes nothing
	// Members come before their groups, since a restored one keeps its groups alive.
	for _, at := range slices.Backward(slices.Sorted(maps.Keys(described))) {
		own := present[at]
		inArray := slices.ContainsFunc(keypath.Ancestors(at), func(parent string) bool { return present[parent] != nil && present[parent].Array != nil })
		if inArray || own != nil && own.Docs != nil {
			continue
		}
		lost := &metadata.Node{Format: format, Docs: described[at]}
		folder := keypath.Join(dir, at)
		if lost.Docs[metadata.ArrayV2] != nil || lost.Docs[metadata.NodeV3]["node_type"] == "array" {
			lost.Array = &metadata.Array{}
		}
		needed, err := isWorthRestoring(ctx, st, folder, lost, own != nil)
		if err == nil && needed {
			err = Save(ctx, st, folder, lost)
		}
		if err != nil {
			return nil, fmt.Errorf("%q has metadata only in the consolidated metadata: %w", folder, err)
		}
		if !needed {
			continue
		}
		members = slices.DeleteFunc(members, func(m metadata.Member) bool { return m.Path == at })
		members = append(members, metadata.Member{Path: at, Node: lost})
		for _, parent := range keypath.Ancestors(at) {
			if present[parent] == nil {
				present[parent] = &metadata.Node{}
			}
		}
	}
	return members, nil
}

// isWorthRestoring reports whether an array has chunks, or a group members and attributes.
func isWorthRestoring(ctx context.Context, st store.Store, dir string, n *metadata.Node, hasMembers bool) (bool, error) {
	if n.Array == nil {
		attrs, _ := n.Docs[metadata.NodeV3]["attributes"].(metadata.Doc)
		return hasMembers && len(attrs)+len(n.Docs[metadata.AttrsV2]) > 0, nil
	}
	if hasMembers {
		return false, nil
	}
	for entry, err := range objects.List(ctx, st, dir, true) {
		if err != nil {
			return false, err
		}
		if grid.IsChunkKey(keypath.Relative(dir, entry.Key)) {
			return true, nil
		}
	}
	return false, nil
}
