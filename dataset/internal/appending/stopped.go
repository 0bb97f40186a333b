package appending

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// isRerun reports whether the job finishes an append that was stopped.
func (j *appendJob) isRerun() bool {
	return j.stopped != nil && !j.overtaken && j.hasSourceOf(j.stopped) && (j.Feed.Overlap == job.OverlapReplace || !j.stopped.replacesSteps())
}

func (j *appendJob) hasSourceOf(r *appendRecord) bool {
	return r.Source == j.source.fingerprint && r.Dim == j.axis.Name
}

// replacesSteps reports whether old values along Dim change, and not only the rows of a region index.
func (r *appendRecord) replacesSteps() bool {
	for path := range r.Replaced {
		if _, hasOtherAxis := r.Axes[path]; !hasOtherAxis {
			return true
		}
	}
	return false
}

// meetStopped prepares for an unfinished append in the target, if there is one. It reports whether that leaves nothing to do.
func (j *appendJob) meetStopped(ctx context.Context) (isDone bool, err error) {
	stopped := j.stopped
	if stopped == nil {
		return false, nil
	}
	if stopped.Replacing != stageDone {
		return false, j.rewind()
	}
	j.stopped = nil
	// An append that may overlap finds out for itself that all is there.
	isDone = j.hasSourceOf(stopped) && !j.Feed.AllowsOverlap()
	if j.DryRun {
		return isDone, nil
	}
	return isDone, j.cleanUp(ctx, stopped)
}

// rewind makes the targets' shapes what they were before the stopped append. It stores nothing.
func (j *appendJob) rewind() (err error) {
	stopped, now := j.stopped, map[string][2]int{}
	for _, path := range slices.Sorted(maps.Keys(stopped.Lengths)) {
		lengths, length := stopped.Lengths[path], -1
		if target, found := j.targets[path]; found && stopped.axisOf(path, target.Array) >= 0 {
			length = target.Array.Shape[stopped.axisOf(path, target.Array)]
			now[path] = [2]int{length, max(length, lengths[1])}
		}
		if length >= 0 && (length == lengths[0] || length == lengths[1] && !stopped.Writing) {
			continue
		}
		j.overtaken = true
		if !j.Overwrite {
			return fmt.Errorf("%w: %q has changed since the %w append that %s records", job.ErrMismatch, "/"+path, job.ErrUnfinished, j.recordKey())
		}
	}
	j.toUndo = stopped.Lengths
	if j.overtaken {
		j.toUndo = now // only what lies beyond the present shapes is left to undo
	}
	switch {
	case j.isRerun() || j.Overwrite:
	case j.hasSourceOf(stopped):
		return fmt.Errorf("an append of this source that replaces steps is %w (%s)", job.ErrUnfinished, j.recordKey())
	default:
		return fmt.Errorf("an append of another source is %w (%s)", job.ErrUnfinished, j.recordKey())
	}
	for path, lengths := range j.toUndo {
		target := j.targets[path]
		if j.targets[path], err = resized(target, stopped.axisOf(path, target.Array), lengths[0]); err != nil {
			return errs.In(path, err)
		}
	}
	return nil
}

// canTakeUp reports whether the job is a rerun that replaces no other steps than those whose old values have been saved.
func (j *appendJob) canTakeUp() bool {
	sameSteps := func(a, b replacement) bool { return slices.Equal(a.Steps, b.Steps) }
	return j.isRerun() && (j.stopped.Replacing != stageSaved || maps.EqualFunc(j.record.Replaced, j.stopped.Replaced, sameSteps))
}

// takeUp makes the record of the stopped append the job's own.
func (j *appendJob) takeUp(ctx context.Context) error {
	if j.stopped.Replacing == stageSaved {
		j.record = *j.stopped
		return nil
	}
	j.record.Writing = j.stopped.Writing
	if j.record.Replacing == "" {
		return nil
	}
	// No old value has changed yet, so this run may replace other steps than the stopped one would have.
	return j.rewrite(ctx, j.stopped, func(stored *appendRecord) { *stored = j.record })
}

// discardStopped undoes an unfinished append: its shapes first, and then its chunks.
func (j *appendJob) discardStopped(ctx context.Context) error {
	paths := slices.Sorted(maps.Keys(j.toUndo))
	targets, axes := make([]*handle.Node, len(paths)), make([]int, len(paths))
	err := sched.Each(ctx, store.TraitsOf(j.store).Writes, len(paths), func(i int) error {
		targets[i] = j.targets[paths[i]]
		axes[i] = j.stopped.axisOf(paths[i], targets[i].Array)
		lengths := j.toUndo[paths[i]]
		return setLength(ctx, targets[i], axes[i], lengths[0], lengths[:]...)
	})
	if err != nil {
		return err
	}
	growth, err := job.PlanGrowth(ctx, j.targetTree, j.toUndo, j.stopped.Dim)
	if err != nil {
		return err
	}
	if err := errors.Join(growth.Undo(ctx, j.store), j.refresh(ctx, targets)); err != nil {
		return err
	}
	for i, target := range targets {
		grown, err := resized(target, axes[i], j.toUndo[paths[i]][1])
		if err != nil {
			return err
		}
		if err := grown.Pipeline.Shrink(ctx, target.Array.Shape); err != nil {
			return err
		}
	}
	return j.restoreReplaced(ctx)
}
