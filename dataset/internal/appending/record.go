package appending

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// appendRecord keeps other changes of shape out, and tells a rerun where this one began.
type appendRecord struct {
	Version int    `json:"version"`
	Source  string `json:"source"`
	Dim     string `json:"dim"`
	// Lengths holds each changing array's length along Dim before and after.
	Lengths map[string][2]int `json:"lengths"`
	// Writing says that no shape has been changed yet, so that an array that has
	// grown holds the values of somebody else.
	Writing bool `json:"writing,omitempty"`

	// A record with Axes or Replaced has the extended version.

	// Axes has the number of the axis in the arrays that do not call it Dim.
	Axes map[string]int `json:"axes,omitempty"`
	// Replaced has the arrays in which old values change. replace.go explains the stages of Replacing.
	Replaced  map[string]replacement `json:"replaced,omitempty"`
	Replacing string                 `json:"replacing,omitempty"`
}

// newRecord returns the record of an append that is about to begin.
func newRecord(source, dim string, pairs []*pairing) appendRecord {
	r := appendRecord{
		Version: hierarchy.RecordVersion, Source: source, Dim: dim, Writing: true,
		Lengths: map[string][2]int{}, Axes: map[string]int{}, Replaced: map[string]replacement{},
	}
	for _, p := range pairs {
		if !p.changes() {
			continue
		}
		r.Lengths[p.path] = p.lengths()
		if r.axisOf(p.path, p.target.Array) != p.axis {
			r.Axes[p.path] = p.axis
			r.Version = hierarchy.ExtendedAppendVersion
		}
		if len(p.steps.to) > 0 {
			r.Replaced[p.path] = replacement{Steps: runsOf(p.steps.to), Shape: p.target.Array.Shape}
			r.Replacing = stageSaving
			r.Version = hierarchy.ExtendedAppendVersion
		}
	}
	return r
}

// axisOf returns the number of the axis along which the array at a path grows, or -1 if it has no such axis.
func (r *appendRecord) axisOf(path string, a *metadata.Array) int {
	axis, isNumbered := r.Axes[path]
	switch {
	case !isNumbered:
		return slices.Index(a.Dims, r.Dim)
	case axis >= len(a.Shape):
		return -1
	}
	return max(axis, -1)
}

// parseRecord reads a record of either version.
func parseRecord(data []byte) (*appendRecord, error) {
	r := new(appendRecord)
	var head struct{ Version int }
	err := json.Unmarshal(data, &head)
	if err == nil && head.Version != hierarchy.RecordVersion && head.Version != hierarchy.ExtendedAppendVersion {
		return nil, fmt.Errorf("has version %d, and this program knows only up to %d: %w", head.Version, hierarchy.ExtendedAppendVersion, errors.ErrUnsupported)
	}
	if err := errors.Join(err, json.Unmarshal(data, r)); err != nil {
		return nil, fmt.Errorf("is %w: %w", errs.ErrDamaged, err)
	}
	isSound := slices.Contains([]string{"", stageSaving, stageSaved, stageDone}, r.Replacing) && (r.Replacing == "") == (len(r.Replaced) == 0)
	for path, replaced := range r.Replaced {
		isSound = isSound && len(replaced.Steps) > 0 && replaced.isSound(r.Lengths[path][0])
	}
	if !isSound {
		return nil, fmt.Errorf("is %w: what it says of replaced steps cannot be true", errs.ErrDamaged)
	}
	return r, nil
}

func (j *appendJob) recordKey() string { return keypath.Join(j.root, hierarchy.AppendRecordName) }

// loadRecord returns the target's record, or nil.
func (j *appendJob) loadRecord(ctx context.Context) (*appendRecord, error) {
	data, err := objects.Read(ctx, j.store, j.recordKey(), metadata.MaxDocumentBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, errs.In(j.recordKey(), err)
	}
	r, err := parseRecord(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", j.recordKey(), err)
	}
	return r, nil
}

// checkNeighbours fails if an append to a node above or below is unfinished, since it may write to the same arrays.
func (j *appendJob) checkNeighbours(ctx context.Context, below *hierarchy.Scan) error {
	dirs := slices.Concat(keypath.Ancestors(j.root), below.Appends, below.Arrays())
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == j.root })
	return sched.Each(ctx, store.TraitsOf(j.store).Reads, len(dirs), func(i int) error {
		key := keypath.Join(dirs[i], hierarchy.AppendRecordName)
		found, err := objects.Exists(ctx, j.store, key)
		if found {
			return fmt.Errorf("an append to a node above or below is %w (%s); it is finished or discarded there", job.ErrUnfinished, key)
		}
		return err
	})
}

// claim stores the record, and makes sure that the target is still what was checked.
func (j *appendJob) claim(ctx context.Context) error {
	switch {
	case j.canTakeUp():
		return j.takeUp(ctx)
	case j.stopped != nil && !j.Overwrite:
		return job.Mismatchf("other steps differ than those that the %w append was replacing (%s)", job.ErrUnfinished, j.recordKey())
	case j.stopped != nil:
		if err := j.discardStopped(ctx); err != nil {
			return err
		}
	}
	err := hierarchy.SaveRecord(ctx, j.store, j.recordKey(), j.record, store.Condition{IfAbsent: j.stopped == nil})
	if errors.Is(err, store.ErrConflict) {
		return fmt.Errorf("another append has just begun, and is %w", job.ErrUnfinished)
	} else if err != nil {
		return err
	}
	if err := j.checkShapes(ctx); err != nil {
		return errors.Join(err, j.release(context.WithoutCancel(ctx), &j.record))
	}
	return nil
}

// endWriting records that shapes may now change, if the record is still this append's.
func (j *appendJob) endWriting(ctx context.Context) error {
	if j.record.Writing {
		if err := j.checkShapes(ctx); err != nil {
			return err
		}
	}
	j.record.Writing = false
	return j.update(ctx)
}

// update stores the job's record as it now is.
func (j *appendJob) update(ctx context.Context) error {
	return j.rewrite(ctx, &j.record, func(stored *appendRecord) { *stored = j.record })
}

// rewrite changes the stored record, if that is still of the same append as r.
func (j *appendJob) rewrite(ctx context.Context, r *appendRecord, change func(stored *appendRecord)) error {
	return objects.Update(ctx, j.store, j.recordKey(), metadata.MaxDocumentBytes, func(old []byte) ([]byte, error) {
		stored, err := parseRecord(old)
		if err != nil || !r.isOfSameAppend(stored) {
			return nil, fmt.Errorf("%w: another run has finished or discarded this append", job.ErrMismatch)
		}
		change(stored)
		data, err := json.Marshal(stored)
		return append(data, '\n'), err
	})
}

// isOfSameAppend reports false for a nil record.
func (r *appendRecord) isOfSameAppend(other *appendRecord) bool {
	return other != nil && other.Source == r.Source && maps.Equal(other.Lengths, r.Lengths)
}

// release removes the record, unless by now it is that of another append than r.
func (j *appendJob) release(ctx context.Context, r *appendRecord) error {
	return objects.Retry(ctx, func() error {
		object, cond, err := objects.OpenForUpdate(ctx, j.store, j.recordKey(), store.Range{})
		if object == nil {
			return err
		}
		defer object.Close()
		data, err := objects.ReadAll(ctx, object, metadata.MaxDocumentBytes)
		if stored, _ := parseRecord(data); err != nil || !r.isOfSameAppend(stored) {
			return err
		}
		if err := j.store.Delete(ctx, j.recordKey(), cond); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		// Some services honour conditions only on writes.
		return j.store.Delete(ctx, j.recordKey(), store.Condition{})
	})
}

// cleanUp removes what an append that is whole has kept in its target, the record last.
func (j *appendJob) cleanUp(ctx context.Context, r *appendRecord) error {
	if r.Replacing == "" {
		return j.release(ctx, r)
	}
	if err := j.rewrite(ctx, r, func(stored *appendRecord) { stored.Replacing = stageDone }); err != nil {
		return err
	}
	if err := j.removeSaved(ctx); err != nil {
		return err
	}
	return j.release(ctx, r)
}
