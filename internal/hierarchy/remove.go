package hierarchy

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/engine/lease"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
)

// Removal lists the folders, below a target, whose chunks are to go. It is stored
// in the target's record first, since the metadata that tells will be the first to go.
type Removal struct {
	Clear []string `json:"clear,omitempty"`
	// ClearPrefixed lists those in which only [PrefixedChunks] are.
	ClearPrefixed []string `json:"clear_prefixed,omitempty"`
}

// Remove deletes the documents and chunks of the node in the folder dir and of all
// below it, and what jobs have left there, and nothing else. The caller owns the
// folder. If it is cut short, nothing opens that has lost a chunk, and it can be made again.
// First mayStay, unless nil, is given each key that would be left, and can stop the removal.
// replace, unless nil, is called while the folder still says that it is unfinished.
//
// A symbolic link is removed itself, and never what it leads to.
func Remove(ctx context.Context, st store.Writer, dir string, mayStay func(key string) error, replace func() error) error {
	if err := CheckRemovable(ctx, st, dir); err != nil {
		return err
	}
	if err := removeAtOnce(ctx, st, dir); err != nil {
		return err
	}
	found, err := listContents(ctx, st, dir)
	if err != nil {
		return err
	}
	r, _, err := found.planRemoval(ctx, st, dir, mayStay)
	if err != nil {
		return err
	}
	record := struct {
		Version int    `json:"version"`
		State   string `json:"state"`
		Removal
	}{RecordVersion, StateClearing, r}
	key := keypath.Join(dir, CopyRecordName)
	// A full disk has no room for a record. A removal that is cut short there leaves chunks that belong to nothing.
	if err := SaveRecord(ctx, st, key, record, store.Condition{}); err != nil && !objects.IsFull(err) {
		return err
	}
	if err := found.remove(ctx, st, dir, r); err != nil {
		return err
	}
	if replace != nil {
		if err := replace(); err != nil {
			return err
		}
	}
	if err := objects.DeleteAll(ctx, st, []string{key}); err != nil {
		return err
	}
	return errors.Join(RemoveAbandoned(ctx, st, keypath.Join(dir, WorkFolder), true), RemoveAbandoned(ctx, st, dir, false))
}

// PlanRemoval returns the removal of all that Remove would delete, and of any [PrefixedChunks] in the folders
// of some new arrays. It also returns the folders of the nodes. All these lie below dir.
func PlanRemoval(ctx context.Context, st store.Store, dir string, arrays []string, mayStay func(key string) error) (r Removal, nodes []string, err error) {
	found, err := listContents(ctx, st, dir)
	if err != nil {
		return r, nil, err
	}
	return found.planRemoval(ctx, st, dir, mayStay, arrays...)
}

func (c *contents) planRemoval(ctx context.Context, st store.Store, dir string, mayStay func(key string) error, arrays ...string) (r Removal, nodes []string, err error) {
	chunksIn, err := c.chunksByFolder(ctx, st)
	if err != nil {
		return r, nil, err
	}
	r.ClearPrefixed = arrays
	for folder, chunks := range chunksIn {
		folder = keypath.Relative(dir, folder)
		nodes = append(nodes, folder)
		switch chunks {
		case AnyChunks:
			r.Clear = append(r.Clear, folder)
		case PrefixedChunks:
			r.ClearPrefixed = append(r.ClearPrefixed, folder)
		}
	}
	for _, key := range c.files {
		target, isRecord := strings.CutSuffix("/"+keypath.Relative(dir, key), "/"+CopyRecordName)
		if !isRecord {
			continue
		}
		if err := r.addUnfinished(ctx, st, key, strings.TrimPrefix(target, "/")); err != nil {
			return r, nil, err
		}
	}
	slices.Sort(nodes)
	r.Clear = slices.Compact(slices.Sorted(slices.Values(r.Clear)))
	r.ClearPrefixed = slices.Compact(slices.Sorted(slices.Values(r.ClearPrefixed)))
	for _, key := range slices.Concat(c.files, c.otherLinks) {
		if mayStay == nil || r.dooms(keypath.Relative(dir, key)) {
			continue
		}
		if err := mayStay(key); err != nil {
			return r, nil, err
		}
	}
	return r, nodes, nil
}

// addUnfinished adds the folders in which a copy or a removal of target, whose record has the given key, may have left chunks.
func (r *Removal) addUnfinished(ctx context.Context, st store.Store, key, target string) error {
	var record struct {
		Arrays []struct{ Path string }
		Removal
	}
	// A record that cannot be understood only leaves its chunks behind.
	if _, err := LoadRecord(ctx, st, key, &record); err != nil && !isUnintelligible(err) {
		return err
	}
	for _, array := range record.Arrays {
		r.Clear = append(r.Clear, keypath.Join(target, array.Path))
	}
	for _, folder := range record.Clear {
		r.Clear = append(r.Clear, keypath.Join(target, folder))
	}
	for _, folder := range record.ClearPrefixed {
		r.ClearPrefixed = append(r.ClearPrefixed, keypath.Join(target, folder))
	}
	return nil
}

// Run does a removal that the record in the folder dir holds. Of what jobs have left, it spares that record alone.
func (r Removal) Run(ctx context.Context, st store.Writer, dir string) error {
	if err := removeAtOnce(ctx, st, dir); err != nil {
		return err
	}
	found, err := listContents(ctx, st, dir)
	if err != nil {
		return err
	}
	return found.remove(ctx, st, dir, r)
}

// Unpublish removes the documents that make nodes at and below dir, and no chunk.
func Unpublish(ctx context.Context, st store.Writer, dir string) error {
	found, err := listContents(ctx, st, dir)
	if err != nil {
		return err
	}
	return found.unpublish(ctx, st, dir)
}

func (c *contents) unpublish(ctx context.Context, st store.Writer, dir string) error {
	// A group goes before its members, and a node before its attributes, so that what still opens is whole.
	nodes := slices.DeleteFunc(slices.Clone(c.documents), func(key string) bool { return path.Base(key) == metadata.AttrsV2 })
	for _, level := range keypath.Levels(nodes) {
		keys := make([]string, len(level))
		for i, place := range level {
			keys[i] = nodes[place]
		}
		if err := objects.DeleteAll(ctx, st, keys); err != nil {
			return err
		}
	}
	return errors.Join(Refresh(ctx, st, 2, dir), Refresh(ctx, st, 3, dir))
}

func (c *contents) remove(ctx context.Context, st store.Writer, dir string, r Removal) error {
	err := c.unpublish(ctx, st, dir)
	// The consolidated metadata above can be rewritten only once there is room.
	wasFull := objects.IsFull(err)
	if err != nil && !wasFull {
		return err
	}
	attrs := slices.DeleteFunc(slices.Clone(c.documents), func(key string) bool { return path.Base(key) != metadata.AttrsV2 })
	doomed := slices.Concat(attrs, c.dataLinks, c.brokenLinks)
	for _, key := range slices.Concat(c.files, c.otherLinks) {
		if r.dooms(keypath.Relative(dir, key)) {
			doomed = append(doomed, key)
		}
	}
	if err := objects.DeleteAll(ctx, st, doomed); err != nil || !wasFull {
		return err
	}
	return c.unpublish(ctx, st, dir)
}

// dooms reports whether a file below the target is an old chunk, or is left from a job.
func (r Removal) dooms(rel string) bool {
	if name := path.Base(rel); name == AppendRecordName || name == StreamClaimName || strings.Contains("/"+rel, "/"+WorkFolder+"/") {
		return rel != CopyRecordName
	}
	if path.Base(path.Dir(rel)) == FailuresFolder {
		return true
	}
	// A claim below the owner's folder is that of a job that is dead, or about to be refused.
	if strings.Contains(rel, "/"+lease.Folder+"/") {
		return true
	}
	return slices.ContainsFunc(keypath.Ancestors(rel), func(dir string) bool {
		_, whole := slices.BinarySearch(r.Clear, dir)
		_, prefixed := slices.BinarySearch(r.ClearPrefixed, dir)
		name := keypath.Relative(dir, rel)
		return whole && AnyChunks.Match(name) || prefixed && PrefixedChunks.Match(name)
	})
}

// IsOccupied reports whether the folder dir holds a node, or an unfinished copy or removal.
func IsOccupied(ctx context.Context, st store.Store, dir string) (bool, error) {
	exists, err := Exists(ctx, st, dir)
	if exists || err != nil {
		return exists, err
	}
	return objects.Exists(ctx, st, keypath.Join(dir, CopyRecordName))
}

// CheckOccupied fails with a [NotFoundError] unless the folder dir holds something to remove.
func CheckOccupied(ctx context.Context, st store.Store, dir string) error {
	occupied, err := IsOccupied(ctx, st, dir)
	if err == nil && !occupied {
		return &NotFoundError{Dir: dir}
	}
	return err
}

// CheckRemovable fails if removing the folder dir would harm another dataset, or an unfinished append to a group above it.
func CheckRemovable(ctx context.Context, st store.Store, dir string) error {
	if err := RefuseLink(ctx, st, dir); err != nil {
		return err
	}
	return CheckNoAppend(ctx, st, dir, keypath.Ancestors(dir)...)
}
