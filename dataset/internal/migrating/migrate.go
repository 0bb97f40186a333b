// Package migrating turns a hierarchy from Zarr v2 into v3 in place.
//
// It imports package job, the block engine and what lies below them.
package migrating

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Run migrates the node at root and all below it. It returns the paths, below
// root, of the nodes that were in v2, even if storing the result fails.
func Run(ctx context.Context, st store.Store, root string, s job.Settings) (paths []string, err error) {
	writer, err := objects.Writer(st)
	if err != nil {
		return nil, err
	}
	owner := hierarchy.NewOwner(writer, root)
	err = s.HoldExisting(ctx, owner, "migrate", func(before *hierarchy.Scan) error {
		m := migration{Settings: s, owner: owner, store: owner.Store, root: root, before: before.Nodes}
		if err := m.plan(ctx); err != nil {
			return err
		}
		for i, member := range m.tree {
			if m.converted[i] {
				paths = append(paths, member.Path)
			}
		}
		if m.DryRun {
			return nil
		}
		return m.apply(ctx)
	})
	return paths, err
}

type migration struct {
	job.Settings
	owner *hierarchy.Owner
	store store.Writer
	root  string
	// before has the nodes, by their folders, as they were before the plan was made.
	before map[string]*metadata.Node
	// tree is the hierarchy in v3. converted marks the nodes that had v2 metadata, or none.
	tree      []metadata.Member
	converted []bool
}

// apply stores the root's v3 metadata last and removes its v2 metadata first, so
// that a reader who starts from either finds every member in that format.
func (m *migration) apply(ctx context.Context) error {
	defer pipeline.ChangedBelow(m.store, m.root)
	if slices.Contains(m.converted, true) {
		if err := job.Publish(ctx, m.owner, m.root, m.tree, nil); err != nil {
			return err
		}
		if err := m.checkUnchanged(ctx); err != nil {
			return err
		}
	}
	if err := m.removeV2(ctx, m.tree[0]); err != nil {
		return err
	}
	members := m.tree[1:]
	return sched.Each(ctx, store.TraitsOf(m.store).Writes, len(members), func(i int) error { return m.removeV2(ctx, members[i]) })
}

// checkUnchanged fails if a writer has changed a node's v2 metadata since the plan was
// made, and takes back the v3 metadata that would hide that. A later writer finds it, and fails.
func (m *migration) checkUnchanged(ctx context.Context) error {
	changed := make([]error, len(m.tree))
	err := sched.Each(ctx, store.TraitsOf(m.store).Reads, len(m.tree), func(i int) error {
		dir := keypath.Join(m.root, m.tree[i].Path)
		before := m.before[dir]
		if before == nil || before.Format != 2 {
			return nil
		}
		now, err := hierarchy.Load(ctx, withoutV3{m.store, dir}, dir)
		if err != nil || nodetree.SameDocs(now, before) {
			return err
		}
		changed[i] = fmt.Errorf("%s has %w: another writer was at it during the migration", hierarchy.DescribePath(dir), errs.ErrChanged)
		return objects.DeleteAll(ctx, m.store, []string{keypath.Join(dir, metadata.NodeV3)})
	})
	if err != nil || errors.Join(changed...) == nil {
		return err
	}
	// Readers who start from the root then find the v2 hierarchy, which is whole.
	if root := m.before[m.root]; root != nil && root.Format == 2 {
		changed = append(changed, objects.DeleteAll(ctx, m.store, []string{keypath.Join(m.root, metadata.NodeV3)}))
	}
	return errors.Join(changed...)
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
