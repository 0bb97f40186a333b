package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/store"
)

var (
	// ErrUnfinished reports a job that was begun and has not ended: one that is in
	// the way of a new job, or the stages before the one that was asked for.
	ErrUnfinished = errors.New("unfinished")
	// ErrMismatch reports two things that do not belong together: a resumed copy
	// and another source or plan, or two datasets that cannot be joined.
	ErrMismatch = errors.New("mismatch")
	// ErrOverlap reports a target and a source of which one lies in the other.
	ErrOverlap = errors.New("the source and the target overlap")
)

// Copy copies an array, or a group and all below it, to a path in a store.
// Layouts, fill values, names of axes, attributes and consolidation carry over,
// unless [Format] or [Layout] changes them.
//
// Chunks whose layout stays keep their bytes, once they are found to decode.
// Otherwise values move in blocks within [MaxMemory], through a temporary store
// where that moves less, and a lossy codec gives way to zstd so that they are not
// rounded again. The options that src was opened with do not apply.
//
// The target gets its metadata last, so until the copy has ended no reader opens
// it. A target that exists is refused with [io/fs.ErrExist], and [Overwrite]
// never removes any of the source.
func Copy(ctx context.Context, dst store.Store, path string, src zarr.Node, opts ...Option) error {
	j, err := planJob(ctx, dst, path, src, newSettings(opts))
	if err != nil {
		return err
	}
	switch finished, err := j.begin(ctx); {
	case err != nil:
		return err
	case finished:
		return j.confirm(ctx)
	case j.record.State == statePublished:
		return j.cleanUp(ctx)
	case j.stage == StagePrepare:
		return nil
	}
	if j.stage != StageFinish {
		if err := j.work(ctx); err != nil || j.stage != "" {
			return err
		}
	}
	return j.finish(ctx)
}

// step names the tasks of one stage on one array in the journal.
func step(stage Stage, array int) string { return string(stage) + "/" + strconv.Itoa(array) }

// share returns the job's part of an array's tasks. Shares turn from array to
// array, so that small arrays do not all fall to one part.
func (j *copyJob) share(array int, t tasks) taskSpan {
	parts := max(j.parts, 1)
	return shareOf(t.len(), (j.part+array%parts)%parts, parts)
}

// work does what is left of the job's share.
func (j *copyJob) work(ctx context.Context) error {
	log, err := j.openJournal(ctx)
	if err != nil {
		return err
	}
	if j.stage != StageSpread {
		mine := func(array int) taskSpan { return j.share(array, j.arrays[array].write) }
		if err := j.recheck(ctx, log, mine); err != nil {
			return err
		}
	}
	movers := make([]*mover, len(j.arrays))
	for i, a := range j.arrays {
		movers[i] = &a.mover
	}
	c := newCrew(movers, j.record.Memory, j.progress)
	// add appends the tasks that the journal lacks, and counts the others as done.
	add := func(batches []batch, a *arrayCopy, name string, share taskSpan, taskBytes int64, do func(l *lane, task int) (tally uint64, err error)) []batch {
		left := log.missing(name, share)
		skipped := int64(share.len())
		for _, span := range left {
			skipped -= int64(span.len())
			batches = append(batches, batch{span, taskBytes, func(l *lane, task int) error {
				tally, err := do(l, task)
				if err != nil {
					return inNode(a.path, err)
				}
				return log.add(ctx, name, task, tally)
			}})
		}
		c.done, c.total = c.done+skipped*taskBytes, c.total+skipped*taskBytes
		return batches
	}
	var spread, write []batch
	for i, a := range j.arrays {
		if err := a.bind(a.divide(c.scratch)); err != nil {
			return inNode(a.path, err)
		}
		mine := j.share(i, a.write)
		if a.plan.Spread != nil && (j.stage == StageSpread || log.missing(step(StageWrite, i), mine) != nil) {
			name, share, wanted, err := j.placeSpill(ctx, log, i)
			if err != nil {
				return inNode(a.path, err)
			}
			spread = add(spread, a, name, share, a.taskBytes(a.spread), func(l *lane, task int) (uint64, error) {
				return 0, a.spreadBlock(ctx, l, task, wanted)
			})
		}
		if j.stage != StageSpread {
			write = add(write, a, step(StageWrite, i), mine, a.taskBytes(a.write), func(l *lane, task int) (uint64, error) {
				err := a.writeBlock(ctx, l, task)
				return a.takeTally(task), err
			})
		}
	}
	err = c.run(ctx, spread, write)
	if flushErr := log.flush(context.WithoutCancel(ctx)); err == nil {
		err = flushErr
	}
	return err
}

// placeSpill decides where an array's temporary objects lie. It returns their
// name in the journal, the tasks that this job does to make them, and the tasks
// of writing that they serve.
func (j *copyJob) placeSpill(ctx context.Context, log *journal, array int) (name string, share, wanted taskSpan, err error) {
	a := j.arrays[array]
	name, share, wanted = step(StageSpread, array), taskSpan{0, a.spread.len()}, taskSpan{0, a.write.len()}
	switch ready := log.missing(name, share) == nil; {
	case j.stage == StageSpread:
		share = j.share(array, a.spread)
	case j.stage == StageWrite && !ready:
		return name, share, wanted, fmt.Errorf("stage %q is %w; run all its parts first", StageSpread, ErrUnfinished)
	case j.stage == StageWrite:
		share = taskSpan{}
	case j.parts > 1 && !ready:
		// A part cannot wait for the others, so it spreads for itself.
		name, wanted = fmt.Sprintf("%s-for-%d-of-%d", name, j.part, j.parts), j.share(array, a.write)
	}
	a.spill.Store, a.spill.Dir = j.spillFolder(j.record.ID)
	a.spill.Dir = objects.Join(a.spill.Dir, name)
	if slices.Equal(log.missing(name, share), []taskSpan{share}) {
		return name, share, wanted, nil
	}
	// A temporary store may not have outlived the run that filled it.
	stored := map[string]bool{}
	for entry, err := range objects.List(ctx, a.spill.Store, a.spill.Dir, false) {
		if err != nil {
			return name, share, wanted, err
		}
		stored[objects.Relative(a.spill.Dir, entry.Key)] = true
	}
	for task := share[0]; task < share[1]; task++ {
		if !stored[strconv.Itoa(a.spread.block(task))] {
			log.forget(name, task)
		}
	}
	return name, share, wanted, nil
}

// spillFolder returns where the copy with this id keeps temporary objects.
func (j *copyJob) spillFolder(id string) (store.Writer, string) {
	if j.temp != nil {
		return j.temp, workFolder + "-" + id
	}
	return j.dst, j.workKey("temp")
}

// finish publishes the target if every part has done its share.
func (j *copyJob) finish(ctx context.Context) error {
	log, err := j.openJournal(ctx)
	if err != nil {
		return err
	}
	if a := j.firstUnwritten(log); a != nil {
		if j.parts > 1 && j.stage == "" {
			return nil
		}
		return inNode(a.path, fmt.Errorf("stage %q is %w; run all its parts first", StageWrite, ErrUnfinished))
	}
	if err := j.recheck(ctx, log, j.allTasks); err != nil {
		return err
	}
	if a := j.firstUnwritten(log); a != nil {
		return inNode(a.path, fmt.Errorf("chunks that the copy had stored are lost or changed, so stage %q is %w; run it again", StageWrite, ErrUnfinished))
	}
	if err := j.checkSourceStillThere(ctx); err != nil {
		return err
	}
	if err := j.publish(ctx); err != nil {
		return err
	}
	j.record.State = statePublished
	if err := j.saveRecord(ctx, store.Condition{}); err != nil {
		return err
	}
	return j.cleanUp(ctx)
}

func (j *copyJob) allTasks(array int) taskSpan { return taskSpan{0, j.arrays[array].write.len()} }

// firstUnwritten returns an array of which the journal lacks a task, or nil.
func (j *copyJob) firstUnwritten(log *journal) *arrayCopy {
	for i, a := range j.arrays {
		if log.missing(step(StageWrite, i), j.allTasks(i)) != nil {
			return a
		}
	}
	return nil
}

// cleanUp removes what a published copy needed, the record last.
func (j *copyJob) cleanUp(ctx context.Context) error {
	if err := j.removeWork(ctx, j.record.ID); err != nil {
		return err
	}
	if err := meta.RemoveAbandoned(ctx, j.dst, j.workKey("")); err != nil {
		return err
	}
	return j.dst.Delete(ctx, j.workKey(recordName), store.Condition{})
}

// removeWork removes the journal and the temporary objects of the copy with this id.
func (j *copyJob) removeWork(ctx context.Context, id string) error {
	if j.temp != nil {
		temp, dir := j.spillFolder(id)
		if err := deleteKeys(ctx, temp, dir, anyKey); err != nil {
			return err
		}
	}
	return deleteKeys(ctx, j.dst, j.workKey(""), func(key string) bool { return key != j.workKey(recordName) })
}

// confirm succeeds if a target that has no record is what this copy would make.
func (j *copyJob) confirm(ctx context.Context) error {
	same, err := j.matchesTarget(ctx)
	if err == nil && !same {
		err = fmt.Errorf("the target is not an unfinished copy, nor a finished one of this source in this layout: %w", fs.ErrExist)
	}
	return err
}
