package editing

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/zarr/dataset/internal/copying"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// listing is the objects in a folder but for those of jobs, in order of their keys below it.
type listing []store.Entry

func takeListing(ctx context.Context, st store.Store, dir string) (found listing, err error) {
	for entry, err := range objects.List(ctx, st, dir, true) {
		if err != nil {
			return nil, err
		}
		entry.Key = keypath.Relative(dir, entry.Key)
		if !hierarchy.IsJobFile(entry.Key) {
			found = append(found, entry)
		}
	}
	slices.SortFunc(found, func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) })
	return found, nil
}

func (l listing) digest() string {
	hash := sha256.New()
	for _, entry := range l {
		fmt.Fprintf(hash, "%q %d %q\n", entry.Key, entry.Size, entry.Version)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// has reports whether there is an object with the key and the size of another.
func (l listing) has(other store.Entry) bool {
	i, found := slices.BinarySearchFunc(l, other.Key, func(entry store.Entry, key string) int { return strings.Compare(entry.Key, key) })
	return found && l[i].Size == other.Size
}

// copy stores at the target every object of the source, which stays as it is.
func (m *move) copy(ctx context.Context, whole *hierarchy.Scan) error {
	source, err := takeListing(ctx, m.store, m.from)
	if err != nil {
		return err
	}
	m.record.State = hierarchy.StateCopying
	m.record.Digest = source.digest()
	for _, dir := range within(whole.Arrays(), m.from) {
		m.record.Clear = append(m.record.Clear, keypath.Relative(m.from, dir))
	}
	there, err := m.clearStopped(ctx, source)
	if err != nil {
		return err
	}
	if err := hierarchy.SaveRecord(ctx, m.store, recordKey(m.to), m.record, store.Condition{}); err != nil {
		return err
	}
	makesNode := func(entry store.Entry) bool {
		return slices.Contains([]string{metadata.NodeV3, metadata.ArrayV2, metadata.GroupV2}, path.Base(entry.Key))
	}
	if err := m.copyObjects(ctx, slices.DeleteFunc(slices.Clone(source), func(e store.Entry) bool { return makesNode(e) || there.has(e) }), m.Progress); err != nil {
		return err
	}
	now, err := takeListing(ctx, m.store, m.from)
	if err != nil {
		return err
	}
	if now.digest() != m.record.Digest {
		return fmt.Errorf("%q has %w: another writer was at it during the move, which stays %w", m.from, errs.ErrChanged, errs.ErrUnfinished)
	}
	if err := m.publish(ctx, slices.DeleteFunc(source, func(e store.Entry) bool { return !makesNode(e) })); err != nil {
		return err
	}
	m.record.State = hierarchy.StatePublished
	return hierarchy.SaveRecord(ctx, m.store, recordKey(m.to), m.record, store.Condition{})
}

// clearStopped returns the objects that an earlier run has copied and that still hold. It removes the others.
func (m *move) clearStopped(ctx context.Context, source listing) (listing, error) {
	if m.stopped == nil {
		return nil, nil
	}
	if err := hierarchy.Unpublish(ctx, m.store, m.to); err != nil {
		return nil, err
	}
	// Only versions show that an object is still the one that was copied.
	isSame := m.stopped.Digest == m.record.Digest && !slices.ContainsFunc(source, func(e store.Entry) bool { return e.Version == "" })
	there, err := takeListing(ctx, m.store, m.to)
	if err != nil {
		return nil, err
	}
	var stale []string
	there = slices.DeleteFunc(there, func(entry store.Entry) bool {
		holds := isSame && source.has(entry)
		if !holds && entry.Link == "" {
			stale = append(stale, keypath.Join(m.to, entry.Key))
		}
		return !holds
	})
	return there, objects.DeleteAll(ctx, m.store, stale)
}

// copyObjects copies on the server where the store can. progress may be nil.
func (m *move) copyObjects(ctx context.Context, entries listing, progress func(done, total int64)) error {
	var mu sync.Mutex
	var done, total int64
	for _, entry := range entries {
		total += entry.Size
	}
	return m.EachFile(ctx, len(entries), func(i int) error {
		entry := entries[i]
		from, to := keypath.Join(m.from, entry.Key), keypath.Join(m.to, entry.Key)
		err := errors.ErrUnsupported
		if entry.Version != "" {
			err = objects.Copy(ctx, m.store, to, objects.Original{Store: m.store, Key: from, Version: entry.Version, Size: entry.Size})
		}
		// Some services list an object under another version than they serve it with. A true change shows in the next listing.
		if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, store.ErrConflict) {
			err = objects.Retry(ctx, func() error { return copying.File(ctx, m.store, to, m.store, from) })
		}
		if err == nil && progress != nil {
			mu.Lock()
			defer mu.Unlock()
			done += entry.Size
			progress(done, total)
		}
		return errs.In(from, err)
	})
}

// publish copies the documents that make the nodes, each group's after its members'.
func (m *move) publish(ctx context.Context, documents listing) error {
	if err := m.owner.Confirm(ctx); err != nil {
		return err
	}
	keys := make([]string, len(documents))
	for i, entry := range documents {
		keys[i] = entry.Key
	}
	for _, level := range slices.Backward(keypath.Levels(keys)) {
		var entries listing
		for _, i := range level {
			entries = append(entries, documents[i])
		}
		if err := m.copyObjects(ctx, entries, nil); err != nil {
			return err
		}
	}
	return m.listTarget(ctx)
}

// removeSource removes what was copied. It fails with job.ErrMismatch if the source is no longer that.
func (m *move) removeSource(ctx context.Context) error {
	var unfinished struct{ State, Source string }
	hasRecord, err := hierarchy.LoadRecord(ctx, m.store, recordKey(m.from), &unfinished)
	if err != nil {
		return err
	}
	exists, err := hierarchy.Exists(ctx, m.store, m.from)
	if err != nil {
		return err
	}
	isRemoval := hasRecord && unfinished.Source == ""
	isOthers := hasRecord && !isRemoval && unfinished.State != hierarchy.StatePublished
	if exists {
		source, err := takeListing(ctx, m.store, m.from)
		if err != nil {
			return err
		}
		appending, err := hierarchy.FindAppend(ctx, m.store, m.from, append(keypath.Ancestors(m.from), m.from)...)
		if err != nil {
			return err
		}
		isOthers = isOthers || appending != nil || source.digest() != m.record.Digest
	}
	switch {
	case isOthers:
		return job.Mismatchf("%q has changed since it was copied to %q, so both are kept; remove whichever is out of date", m.from, m.to)
	case !exists && !isRemoval:
		return nil
	}
	return hierarchy.Remove(ctx, m.store, m.from, nil, func() error { return m.removeSideFiles(ctx) })
}

// removeSideFiles removes the files that a removal spares, as far as the target has them.
func (m *move) removeSideFiles(ctx context.Context) error {
	left, err := takeListing(ctx, m.store, m.from)
	if err != nil || left == nil {
		return err
	}
	copied, err := takeListing(ctx, m.store, m.to)
	if err != nil {
		return err
	}
	var keys []string
	for _, entry := range left {
		if copied.has(entry) && (entry.Link == "" || entry.Link == keypath.Join(m.from, entry.Key)) {
			keys = append(keys, keypath.Join(m.from, entry.Key))
		}
	}
	return objects.DeleteAll(ctx, m.store, keys)
}
