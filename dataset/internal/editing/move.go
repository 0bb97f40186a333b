package editing

// A move owns the whole hierarchy, since any node may refer to the one that moves. Its
// record has the place and the states of a copy's, so other jobs treat its target as they do a copy's.
//
// Where the store can rename a folder:
//
//  1. The record, in the state "published", is stored in the source.
//  2. The source leaves the consolidated metadata, whose readers would otherwise find it without chunks.
//  3. The rename takes the node and the record to the target.
//
// Elsewhere, in move_copy.go:
//
//  1. The record, in the state "copying", is stored in the target.
//  2. The objects are copied, the documents last.
//  3. The state becomes "published". Until then the source is untouched, and a rerun starts from it.
//
// Either way the target then enters the consolidated metadata, references are corrected, a
// source that was copied is removed, and so is the record. Each of these can be repeated.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// moveRecord is what a move keeps until it has ended. Its paths are relative to the outermost group.
type moveRecord struct {
	Version int    `json:"version"`
	State   string `json:"state"`
	// Source is the old path, and MovedTo the new one.
	Source  string `json:"source"`
	MovedTo string `json:"moved_to"`
	// Digest covers the keys, sizes and versions of the objects that are copied. It is empty for a rename.
	Digest string            `json:"digest,omitempty"`
	Edits  []convention.Edit `json:"edits,omitempty"`
	// Removal has the arrays, so that deleting an unfinished target finds their chunks.
	hierarchy.Removal
}

type move struct {
	job.Settings
	owner *hierarchy.Owner
	store store.Writer
	// top is the folder of the outermost group, and from and to lie below it.
	top, from, to string
	record        moveRecord
	// stopped is the record of an earlier run that has to be done again, or nil.
	stopped *moveRecord
}

// Move gives the node at one path another in the same hierarchy.
func Move(ctx context.Context, st store.Store, from, to string, s job.Settings) error {
	from, fromErr := hierarchy.CleanPath(from)
	to, toErr := hierarchy.CleanPath(to)
	writer, err := writerOf(st)
	if err := errors.Join(fromErr, toErr, err); err != nil {
		return err
	}
	top, found, err := findTop(ctx, st, from)
	switch {
	case err != nil:
		return err
	case keypath.IsWithin(to, from) || keypath.IsWithin(from, to):
		return job.ErrOverlap
	case !found || !keypath.IsWithin(to, top):
		return fmt.Errorf("%w: a node moves only within its hierarchy, and no group holds both %q and %q", fs.ErrInvalid, from, to)
	case hierarchy.IsJobFile(to):
		return fmt.Errorf("%w: names that begin with .gozarr- are for the records of jobs", store.ErrInvalidKey)
	}
	owner := hierarchy.NewOwner(writer, top)
	m := &move{Settings: s, owner: owner, store: owner.Store, top: top, from: from, to: to}
	m.record = moveRecord{Version: hierarchy.RecordVersion, Source: keypath.Relative(top, from), MovedTo: keypath.Relative(top, to)}
	return hold(ctx, s, owner, "move", func(whole *hierarchy.Scan) error {
		defer pipeline.ChangedBelow(owner.Store, top)
		return m.run(ctx, whole)
	})
}

func recordKey(dir string) string { return keypath.Join(dir, hierarchy.CopyRecordName) }

func (m *move) run(ctx context.Context, whole *hierarchy.Scan) error {
	arrived, err := m.takeUp(ctx, whole)
	if err == nil && !arrived {
		err = m.plan(ctx, whole)
	}
	if err != nil || m.DryRun {
		return err
	}
	if !arrived {
		if err := m.carry(ctx, whole); err != nil {
			return err
		}
	}
	return m.finish(ctx)
}

// takeUp reads the record of an earlier run, and reports whether that has brought the whole node to the target.
func (m *move) takeUp(ctx context.Context, whole *hierarchy.Scan) (arrived bool, err error) {
	var old moveRecord
	found, err := hierarchy.LoadRecord(ctx, m.store, recordKey(m.to), &old)
	if err != nil || !found {
		return false, err
	}
	if old.Source != m.record.Source || old.MovedTo != m.record.MovedTo {
		return false, fmt.Errorf("another job is %w at %q: %w", errs.ErrUnfinished, m.to, fs.ErrExist)
	}
	for _, e := range old.Edits {
		if clean, err := hierarchy.CleanPath(e.Node); err != nil || clean != e.Node || !metadata.IsDocument(e.Document) {
			return false, fmt.Errorf("%s is %w: it edits what is no node", recordKey(m.to), errs.ErrDamaged)
		}
	}
	if whole.Nodes[m.to] == nil || old.State != hierarchy.StatePublished {
		m.stopped = &old
		return false, nil
	}
	m.record = old
	return true, nil
}

// plan makes every check, and works out the edits.
func (m *move) plan(ctx context.Context, whole *hierarchy.Scan) error {
	node, err := hierarchy.Load(ctx, m.store, m.from)
	if err != nil {
		return err
	}
	if err := checkSettled(ctx, m.store, whole, m.from); err != nil {
		return err
	}
	var own moveRecord
	if _, err := hierarchy.LoadRecord(ctx, m.store, recordKey(m.from), &own); err != nil {
		return err
	}
	if own.MovedTo == m.record.Source {
		return fmt.Errorf("a move from %q to %q is %w; run it again first", own.Source, own.MovedTo, errs.ErrUnfinished)
	}
	if err := m.checkTarget(ctx, node, whole); err != nil {
		return err
	}
	if err := m.checkLinks(ctx); err != nil {
		return err
	}
	// What an earlier run has stored is not yet part of the dataset.
	for _, dir := range nodesWithin(whole, m.to) {
		delete(whole.Nodes, dir)
	}
	d := meaningOf(whole, m.top)
	m.record.Edits = d.Move(m.record.Source, m.record.MovedTo)
	warnOf(d, m.Settings)
	return nil
}

// checkTarget fails unless the target is free, and its groups can hold the node.
func (m *move) checkTarget(ctx context.Context, node *metadata.Node, whole *hierarchy.Scan) error {
	if err := hierarchy.CheckFinished(ctx, m.store, keypath.Ancestors(m.to)...); err != nil {
		return err
	}
	missing, format, err := hierarchy.MissingParents(ctx, m.store, m.to)
	if err != nil {
		return err
	}
	if format != node.Format && path.Dir(m.from) != path.Dir(m.to) {
		return fmt.Errorf("%w: the node is in Zarr v%d, and its new group in v%d; copy it instead", fs.ErrInvalid, node.Format, format)
	}
	if err := hierarchy.CheckNames(node.Format, append(missing, m.to)); err != nil || m.stopped != nil {
		return err
	}
	for _, key := range append(missing, m.to) {
		if key == "" {
			continue
		}
		if isFile, err := objects.Exists(ctx, m.store, key); isFile || err != nil {
			return errors.Join(err, fmt.Errorf("a file is at %q: %w", key, fs.ErrExist))
		}
	}
	if whole.Nodes[m.to] != nil {
		return fmt.Errorf("a Zarr node is at %q: %w", m.to, fs.ErrExist)
	}
	for entry, err := range objects.List(ctx, m.store, m.to, true) {
		if err != nil {
			return err
		}
		return fmt.Errorf("the folder %q is not empty; it holds %q: %w", m.to, entry.Key, fs.ErrExist)
	}
	return nil
}

// checkLinks fails if either end lies in another dataset, or if a symbolic link in the node would lead elsewhere.
func (m *move) checkLinks(ctx context.Context) error {
	if err := errors.Join(hierarchy.RefuseLink(ctx, m.store, m.from), hierarchy.RefuseLink(ctx, m.store, m.to)); err != nil {
		return err
	}
	local, ok := objects.Unwrap(m.store).(interface {
		ReadLink(ctx context.Context, key string) (string, error)
	})
	if !ok || path.Dir(m.from) == path.Dir(m.to) {
		return nil
	}
	checked := ""
	for entry, err := range objects.List(ctx, m.store, m.from, true) {
		if entry.Link == "" && err != nil {
			return err
		}
		if entry.Link == "" || entry.Link == checked {
			continue
		}
		checked = entry.Link
		target, err := local.ReadLink(ctx, entry.Link)
		if err != nil {
			return err
		}
		if !path.IsAbs(target) && !keypath.IsWithin(path.Join(path.Dir(entry.Link), target), m.from) {
			return fmt.Errorf("%w: %q is a symbolic link to %q, which would lead elsewhere from another group; copy the node instead", fs.ErrInvalid, entry.Link, target)
		}
	}
	return nil
}

// carry brings the node to the target.
func (m *move) carry(ctx context.Context, whole *hierarchy.Scan) error {
	missing, format, err := hierarchy.MissingParents(ctx, m.store, m.to)
	if err != nil {
		return err
	}
	missing = within(missing, m.top)
	if err := hierarchy.CreateParents(ctx, m.store, format, missing); err != nil {
		return err
	}
	if err := hierarchy.Refresh(ctx, m.store, format, missing...); err != nil {
		return err
	}
	if err := m.rename(ctx, whole); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return m.copy(ctx, whole)
}

// rename fails with errors.ErrUnsupported if the store cannot do that.
func (m *move) rename(ctx context.Context, whole *hierarchy.Scan) error {
	local, ok := objects.Unwrap(m.store).(interface {
		RenameFolder(ctx context.Context, from, to string) error
	})
	if !ok || m.stopped != nil {
		return errors.ErrUnsupported
	}
	m.record.State = hierarchy.StatePublished
	if err := hierarchy.SaveRecord(ctx, m.store, recordKey(m.from), m.record, store.Condition{}); err != nil {
		return err
	}
	err := errors.Join(hierarchy.Unlist(ctx, m.store, m.from), m.owner.Confirm(ctx))
	if err == nil {
		err = local.RenameFolder(ctx, m.from, m.to)
	}
	if err == nil {
		return nil
	}
	// Unless only the sync has failed, the source is still there, and goes back on the lists.
	ctx = context.WithoutCancel(ctx)
	if undoErr := m.list(ctx, whole, m.from); undoErr != nil {
		return undoErr
	}
	if undoErr := m.store.Delete(ctx, recordKey(m.from), store.Condition{}); undoErr != nil {
		return undoErr
	}
	return err
}

// list enters the nodes at and below dir in the consolidated metadata above it.
func (m *move) list(ctx context.Context, scan *hierarchy.Scan, dir string) error {
	for _, format := range []int{2, 3} {
		dirs := slices.DeleteFunc(nodesWithin(scan, dir), func(at string) bool { return scan.Nodes[at].Format != format })
		if len(dirs) == 0 {
			continue
		}
		if err := hierarchy.RefreshAbove(ctx, m.store, format, dir, dirs); err != nil {
			return err
		}
	}
	return nil
}

// listTarget is list for the nodes that have arrived.
func (m *move) listTarget(ctx context.Context) error {
	arrived, err := hierarchy.ScanBelow(ctx, m.store, m.to)
	if err != nil {
		return err
	}
	return m.list(ctx, arrived, m.to)
}

// finish does what is left once the whole node is at the target.
func (m *move) finish(ctx context.Context) error {
	var kept error
	if m.record.Digest == "" {
		if err := m.listTarget(ctx); err != nil {
			return err
		}
	}
	if err := applyEdits(ctx, m.store, m.top, m.record.Edits, m.Warn); err != nil {
		return err
	}
	if m.record.Digest != "" {
		if kept = m.removeSource(ctx); kept != nil && !errors.Is(kept, job.ErrMismatch) {
			return kept
		}
	}
	if err := hierarchy.RemoveAbandoned(ctx, m.store, keypath.Join(m.to, hierarchy.WorkFolder), true); err != nil {
		return err
	}
	return errors.Join(kept, objects.DeleteAll(ctx, m.store, []string{recordKey(m.to)}))
}
