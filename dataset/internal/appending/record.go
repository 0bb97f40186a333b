package appending

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// appendRecord keeps other changes of shape out, and tells a rerun where this one began.
type appendRecord struct {
	Version int    `json:"version"`
	Source  string `json:"source"`
	Dim     string `json:"dim"`
	// Lengths holds each array's length along Dim before and after.
	Lengths map[string][2]int `json:"lengths"`
	// Writing says that no shape has been changed yet, so that an array that has
	// grown holds the values of somebody else.
	Writing bool `json:"writing,omitempty"`
}

func (j *appendJob) recordKey() string { return keypath.Join(j.root, hierarchy.AppendRecordName) }

// isRerun reports whether the job finishes an append that was stopped.
func (j *appendJob) isRerun() bool {
	return j.stopped != nil && !j.overtaken && j.stopped.Source == j.record.Source && j.stopped.Dim == j.dim
}

// rewind makes the targets what they were before the stopped append. It stores nothing.
func (j *appendJob) rewind(ctx context.Context) (err error) {
	stopped, now := j.stopped, map[string][2]int{}
	for _, path := range slices.Sorted(maps.Keys(stopped.Lengths)) {
		lengths, length := stopped.Lengths[path], -1
		if target, found := j.targets[path]; found && slices.Contains(target.Array.Dims, stopped.Dim) {
			length = target.Array.Shape[slices.Index(target.Array.Dims, stopped.Dim)]
			now[path] = [2]int{length, max(length, lengths[1])}
		}
		if length == lengths[0] || length == lengths[1] && !stopped.Writing {
			continue
		}
		j.overtaken = true
		if !j.Overwrite {
			return fmt.Errorf("%w: %q has changed since the %w append that %s records", job.ErrMismatch, "/"+path, job.ErrUnfinished, j.recordKey())
		}
	}
	if j.overtaken {
		stopped.Lengths = now // only what lies beyond the present shapes is left to undo
	}
	if !j.isRerun() && !j.Overwrite {
		return fmt.Errorf("an append of another source is %w (%s)", job.ErrUnfinished, j.recordKey())
	}
	for path, lengths := range stopped.Lengths {
		if j.targets[path], err = resized(j.targets[path], stopped.Dim, lengths[0]); err != nil {
			return errs.In(path, err)
		}
	}
	return nil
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
	if j.isRerun() {
		j.record.Writing = j.stopped.Writing
		return nil
	}
	if j.stopped != nil {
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
		return errors.Join(err, j.release(context.WithoutCancel(ctx)))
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
	return objects.Update(ctx, j.store, j.recordKey(), metadata.MaxDocumentBytes, func(old []byte) ([]byte, error) {
		if !j.owns(old) {
			return nil, fmt.Errorf("%w: another run has finished or discarded this append", job.ErrMismatch)
		}
		j.record.Writing = false
		data, err := json.Marshal(j.record)
		return append(data, '\n'), err
	})
}

// owns reports whether a stored record is that of this append.
func (j *appendJob) owns(data []byte) bool {
	var stored appendRecord
	return json.Unmarshal(data, &stored) == nil && stored.Source == j.record.Source && maps.Equal(stored.Lengths, j.record.Lengths)
}

// release removes the record, unless by now it is that of another append.
func (j *appendJob) release(ctx context.Context) error {
	return objects.Retry(ctx, func() error {
		object, cond, err := objects.OpenForUpdate(ctx, j.store, j.recordKey(), store.Range{})
		if object == nil {
			return err
		}
		defer object.Close()
		if data, err := objects.ReadAll(ctx, object, metadata.MaxDocumentBytes); err != nil || !j.owns(data) {
			return err
		}
		if err := j.store.Delete(ctx, j.recordKey(), cond); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		// Some services honour conditions only on writes.
		return j.store.Delete(ctx, j.recordKey(), store.Condition{})
	})
}

// discardStopped undoes an unfinished append: its shapes first, and then its chunks.
func (j *appendJob) discardStopped(ctx context.Context) error {
	paths := slices.Sorted(maps.Keys(j.stopped.Lengths))
	targets := make([]*handle.Node, len(paths))
	err := sched.Each(ctx, store.TraitsOf(j.store).Writes, len(paths), func(i int) error {
		targets[i] = j.targets[paths[i]]
		lengths := j.stopped.Lengths[paths[i]]
		return setLength(ctx, targets[i], j.stopped.Dim, lengths[0], lengths[:]...)
	})
	if err != nil {
		return err
	}
	growth, err := job.PlanGrowth(ctx, j.targetTree, j.stopped.Lengths, j.stopped.Dim)
	if err != nil {
		return err
	}
	if err := errors.Join(growth.Undo(ctx, j.store), j.refresh(ctx, targets)); err != nil {
		return err
	}
	for i, target := range targets {
		grown, err := resized(target, j.stopped.Dim, j.stopped.Lengths[paths[i]][1])
		if err != nil {
			return err
		}
		if err := grown.Pipeline.Shrink(ctx, target.Array.Shape); err != nil {
			return err
		}
	}
	return nil
}
