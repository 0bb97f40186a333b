// Package migrating turns a hierarchy from Zarr v2 into v3 in place.
//
// It imports package job, the block engine and what lies below them.
package migrating

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Run migrates the node at root and all below it. It returns the paths, below
// root, of the nodes that were in v2, even if storing the result fails.
func Run(ctx context.Context, st store.Store, root string, s job.Settings) (paths []string, err error) {
	m := migration{Settings: s, root: root}
	if m.store, err = objects.Writer(st); err != nil {
		return nil, err
	}
	if err := m.plan(ctx); err != nil {
		return nil, err
	}
	for i, member := range m.tree {
		if m.converted[i] {
			paths = append(paths, member.Path)
		}
	}
	if m.DryRun {
		return paths, nil
	}
	return paths, m.apply(ctx)
}

type migration struct {
	job.Settings
	store store.Writer
	root  string
	// tree is the hierarchy in v3. converted marks the nodes that had v2 metadata, or none.
	tree      []metadata.Member
	converted []bool
}

// apply stores the root's v3 metadata last and removes its v2 metadata first, so
// that a reader who starts from either finds every member in that format.
func (m *migration) apply(ctx context.Context) error {
	defer pipeline.ChangedAll()
	if slices.Contains(m.converted, true) {
		if err := job.Publish(ctx, m.store, m.root, m.tree, nil); err != nil {
			return err
		}
	}
	if err := m.removeV2(ctx, m.tree[0]); err != nil {
		return err
	}
	members := m.tree[1:]
	return sched.Each(ctx, store.TraitsOf(m.store).Writes, len(members), func(i int) error { return m.removeV2(ctx, members[i]) })
}

// removeV2 removes the attributes last, so that a second run never converts a node without them.
func (m *migration) removeV2(ctx context.Context, member metadata.Member) error {
	for _, name := range []string{metadata.ConsolidatedV2, metadata.ArrayV2, metadata.GroupV2, metadata.AttrsV2} {
		key := keypath.Join(keypath.Join(m.root, member.Path), name)
		if err := m.store.Delete(ctx, key, store.Condition{}); err != nil {
			return errs.In(key, err)
		}
	}
	return nil
}
