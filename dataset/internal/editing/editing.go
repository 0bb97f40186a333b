// Package editing removes, moves and resizes the nodes of a hierarchy in place, and keeps true what other nodes say of them.
//
// It imports packages job and copying, the block engine and what lies below them.
package editing

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// writerOf returns st as a store whose nodes can be changed.
func writerOf(st store.Store) (store.Writer, error) {
	if store.TraitsOf(st).FixedLayout {
		return nil, fmt.Errorf("%w: the file holds one bare array, and is no hierarchy", fs.ErrInvalid)
	}
	return objects.Writer(st)
}

// hold is [job.Settings.Hold], but a dry run only looks.
func hold(ctx context.Context, s job.Settings, owner *hierarchy.Owner, name string, work func(*hierarchy.Scan) error) error {
	if s.DryRun {
		return owner.Look(ctx, work)
	}
	return s.Hold(ctx, owner, name, work)
}

// findTop returns the outermost group above a path, if there is one.
func findTop(ctx context.Context, st store.Store, path string) (top string, found bool, err error) {
	for _, dir := range keypath.Ancestors(path) {
		if found, err = hierarchy.Exists(ctx, st, dir); found || err != nil {
			return dir, found, err
		}
	}
	return "", false, nil
}

// meaningOf returns the dataset of the nodes that a scan of the folder top has found.
func meaningOf(scan *hierarchy.Scan, top string) *convention.Dataset {
	var members []metadata.Member
	for dir, n := range scan.Nodes {
		members = append(members, metadata.Member{Path: keypath.Relative(top, dir), Node: n})
	}
	return convention.New(members)
}

// within returns, in order, those of some folders that are dir or lie below it.
func within(dirs []string, dir string) []string {
	dirs = slices.DeleteFunc(slices.Clone(dirs), func(other string) bool { return !keypath.IsWithin(other, dir) })
	slices.Sort(dirs)
	return dirs
}

// nodesWithin returns, in order, the folders of the nodes at and below dir.
func nodesWithin(scan *hierarchy.Scan, dir string) []string {
	return within(slices.Collect(maps.Keys(scan.Nodes)), dir)
}

// checkSettled fails if a copy, a removal, an append or a migration has not ended at, above or below the folder dir.
func checkSettled(ctx context.Context, st store.Store, scan *hierarchy.Scan, dir string) error {
	above, arrays := keypath.Ancestors(dir), within(scan.Arrays(), dir)
	if err := hierarchy.CheckFinished(ctx, st, slices.Concat(above, within(scan.Copies, dir), arrays)...); err != nil {
		return err
	}
	reads := store.TraitsOf(st).Reads
	targets := slices.Concat(above, within(scan.Appends, dir), arrays)
	err := sched.Each(ctx, reads, len(targets), func(i int) error { return hierarchy.CheckNoAppend(ctx, st, dir, targets[i]) })
	if err != nil {
		return err
	}
	nodes := slices.Concat(above, nodesWithin(scan, dir))
	return sched.Each(ctx, reads, len(nodes), func(i int) error { return checkOneFormat(ctx, st, nodes[i], scan.Nodes[nodes[i]]) })
}

// checkOneFormat fails if a node has metadata in both formats, of which a change would reach only one. n may be nil.
func checkOneFormat(ctx context.Context, st store.Store, dir string, n *metadata.Node) error {
	if n == nil || n.Format != 3 {
		return nil
	}
	name := metadata.GroupV2
	if n.Array != nil {
		name = metadata.ArrayV2
	}
	both, err := objects.Exists(ctx, st, keypath.Join(dir, name))
	if both {
		return fmt.Errorf("%s has metadata in both formats, so a migration is %w; run it again first", hierarchy.DescribePath(dir), errs.ErrUnfinished)
	}
	return err
}

// applyEdits edits the documents of nodes below the folder top, and the consolidated metadata. It can be repeated.
func applyEdits(ctx context.Context, st store.Writer, top string, edits []convention.Edit, warn func(string)) error {
	done := make([]bool, len(edits))
	err := sched.Each(ctx, store.TraitsOf(st).Writes, len(edits), func(i int) error {
		key := keypath.Join(keypath.Join(top, edits[i].Node), edits[i].Document)
		return hierarchy.UpdateDoc(ctx, st, key, func(doc metadata.Doc) (metadata.Doc, error) {
			var changed bool
			if changed, done[i] = edits[i].Apply(doc); !changed {
				return nil, nil
			}
			return doc, nil
		})
	})
	if err != nil {
		return err
	}
	edited := map[int][]string{}
	for i, e := range edits {
		format := 2
		if e.Document == metadata.NodeV3 {
			format = 3
		}
		if done[i] {
			edited[format] = append(edited[format], keypath.Join(top, e.Node))
		} else {
			warn(fmt.Sprintf("/%s: its %s has changed meanwhile, and is not corrected", e.Node, e.Key))
		}
	}
	return refresh(ctx, st, edited)
}

// refresh enters some folders, by the formats of their nodes, in the consolidated metadata.
func refresh(ctx context.Context, st store.Writer, dirs map[int][]string) error {
	if err := hierarchy.Refresh(ctx, st, 2, dirs[2]...); err != nil {
		return err
	}
	return hierarchy.Refresh(ctx, st, 3, dirs[3]...)
}

func warnOf(d *convention.Dataset, s job.Settings) {
	for _, warning := range d.Warnings() {
		s.Warn(warning)
	}
}
