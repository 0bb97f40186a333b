package job

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Consolidate adds consolidated metadata to the documents of each group tree[i] for which chosen[i] is true. It stores nothing.
func Consolidate(tree []metadata.Member, chosen []bool) error {
	for i, group := range tree {
		if !chosen[i] {
			continue
		}
		var members []metadata.Member
		for _, m := range tree[i+1:] {
			if !keypath.IsWithin(m.Path, group.Path) {
				break
			}
			members = append(members, metadata.Member{Path: keypath.Relative(group.Path, m.Path), Node: m.Node})
		}
		doc, err := metadata.Consolidate(group.Format, group.Docs, members)
		if err != nil {
			return err
		}
		group.Docs[metadata.ConsolidatedName(group.Format)] = doc
	}
	return nil
}

// Publish stores the metadata of a tree in the folder root, each group after its members,
// and enters it in the consolidated metadata above. beforeEach may be nil.
func Publish(ctx context.Context, owner *hierarchy.Owner, root string, tree []metadata.Member, beforeEach func(dir string) error) error {
	if err := owner.Confirm(ctx); err != nil {
		return err
	}
	defer pipeline.ChangedBelow(owner.Store, root)
	dirs := make([]string, len(tree))
	for i, m := range tree {
		dirs[i] = keypath.Join(root, m.Path)
	}
	for _, level := range slices.Backward(keypath.Levels(dirs)) {
		err := sched.Each(ctx, store.TraitsOf(owner.Store).Writes, len(level), func(i int) error {
			if beforeEach != nil {
				if err := beforeEach(dirs[level[i]]); err != nil {
					return err
				}
			}
			return hierarchy.PutDocs(ctx, owner.Store, dirs[level[i]], tree[level[i]].Docs)
		})
		if err != nil {
			return err
		}
	}
	return hierarchy.RefreshAbove(ctx, owner.Store, tree[0].Format, root, dirs)
}
