package copying

// A task of a pyramid's level needs the temporary objects that some tasks of the level before have
// stored. A part cannot wait for the others, so it does the tasks of its share whose needs are met.
// Whoever finishes the job does the rest: stage "finish", or the part that finds that all have ended.

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/lease"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// hasLevels reports whether some of the job's arrays are made from others.
func (j *Job) hasLevels() bool { return slices.ContainsFunc(j.arrays, (*Array).isDerived) }

func (a *Array) isDerived() bool { return a.Level() > 0 }

// isLonePart reports whether the job is one of several parts that no stages keep in step.
func (j *Job) isLonePart() bool { return j.Parts > 1 && j.Stage == "" }

// endedStep names a step in the journal whose tasks are the parts that have done all that they will.
func (j *Job) endedStep() string { return "ended-of-" + strconv.Itoa(j.Parts) }

// levelFolder returns where the level before an array stores its temporary objects.
func (j *Job) levelFolder(array int) (store.Writer, string) {
	temp, dir := j.spillFolder(j.record.ID)
	return temp, keypath.Join(dir, step(job.StageSpread, array))
}

// holds reports whether a task is in some spans, which are sorted.
func holds(spans []blocks.Span, task int) bool {
	i, _ := slices.BinarySearchFunc(spans, task, func(s blocks.Span, task int) int { return cmp.Compare(s[1], task+1) })
	return i < len(spans) && spans[i].Holds(task)
}

// levelBatches returns, level by level, the wanted tasks of the derived arrays that can run once the wanted tasks of the others have.
func (j *Job) levelBatches(runner *blocks.Runner, log *journal, wanted func(array int) blocks.Span) (levels [][]blocks.Batch) {
	// before has the tasks of the array before that will be done by then.
	var before []blocks.Span
	for i, a := range j.arrays {
		name, ready := step(job.StageWrite, i), []blocks.Span{wanted(i)}
		if a.isDerived() {
			a.SpillTo(j.levelFolder(i))
			ready = a.readyIn(wanted(i), before)
			if len(levels) < a.Level() {
				levels = append(levels, nil)
			}
			for _, span := range ready {
				levels[a.Level()-1] = append(levels[a.Level()-1], log.journaled(runner, name, a.Writing(span), a)...)
			}
		}
		before = mergeSpans(slices.Concat(ready, log.all[name]))
	}
	return levels
}

// readyIn returns the tasks in a span that need only some tasks of the level before.
func (a *Array) readyIn(within blocks.Span, before []blocks.Span) (ready []blocks.Span) {
tasks:
	for task := within[0]; task < within[1]; task++ {
		for needed := range a.Needs(task) {
			if !holds(before, needed) {
				continue tasks
			}
		}
		if last := len(ready) - 1; last >= 0 && ready[last][1] == task {
			ready[last][1]++
		} else {
			ready = append(ready, blocks.Span{task, task + 1})
		}
	}
	return ready
}

// forgetUnpassed makes the journal forget the tasks whose temporary objects are lost, and still needed.
func (j *Job) forgetUnpassed(ctx context.Context, log *journal) error {
	// A level that must be done again needs the one before it.
	for i, a := range slices.Backward(j.arrays) {
		left, finer := log.missing(step(job.StageWrite, i), j.allTasks(i)), step(job.StageWrite, i-1)
		if !a.isDerived() || left == nil || !log.hasAny(finer, j.allTasks(i-1)) {
			continue
		}
		temp, dir := j.levelFolder(i)
		stored, err := listTemporary(ctx, temp, dir)
		if err != nil {
			return errs.In(a.Rel, err)
		}
		for _, span := range left {
			for task := span[0]; task < span[1]; task++ {
				for needed := range a.Needs(task) {
					if !stored[strconv.Itoa(a.SpreadTasks().Block(needed))] {
						log.forgetAround(finer, needed)
					}
				}
			}
		}
	}
	return nil
}

// forgetAround forgets a step in each part's journal that has one task of it, since a tally cannot be taken apart.
func (log *journal) forgetAround(step string, task int) {
	if !holds(log.all[step], task) {
		return
	}
	for _, file := range log.files {
		if holds(file.Done[step], task) {
			file.forget(step)
		}
	}
	log.merge()
}

// forgetLevels forgets the levels that were made from an array.
func (j *Job) forgetLevels(log *journal, array int) {
	for i := array + 1; i < len(j.arrays) && j.arrays[i].isDerived(); i++ {
		for _, file := range log.files {
			file.forget(step(job.StageWrite, i))
		}
	}
}

// ownWrites returns the tasks that the job may do of each array. A part that has ended leaves the levels to whoever finishes.
func (j *Job) ownWrites(log *journal) func(array int) blocks.Span {
	hasEnded := j.isLonePart() && holds(log.all[j.endedStep()], j.Part)
	return func(array int) blocks.Span {
		if j.Stage == job.StageSpread || hasEnded && j.arrays[array].isDerived() {
			return blocks.Span{}
		}
		return j.writeShare(array)
	}
}

// noteEnded enters in the journal that a part of a pyramid has done all that it will.
func (j *Job) noteEnded(ctx context.Context, log *journal) error {
	if !j.isLonePart() || !j.hasLevels() {
		return nil
	}
	return log.add(ctx, entry{step: j.endedStep(), task: j.Part})
}

// finishLevels is finish for a job that others have shared in, and which may have levels left to do.
func (j *Job) finishLevels(ctx context.Context) error {
	switch {
	case !j.hasLevels():
		return j.finish(ctx)
	case !j.isLonePart():
		return j.completeLevels(ctx)
	}
	haveAllEnded := func() (bool, error) {
		log, err := j.openJournal(ctx)
		return err == nil && log.missing(j.endedStep(), blocks.Span{0, j.Parts}) == nil, err
	}
	if ended, err := haveAllEnded(); !ended {
		return err
	}
	// Several parts may end at once. The one that gets the name of a further part goes on.
	err := hierarchy.NewOwner(j.unguarded, j.root).Hold(ctx, lease.Part(j.Parts, j.Parts), j.Warn, func(*hierarchy.Scan) error {
		// Another may have finished meanwhile, and removed the journal.
		if ended, err := haveAllEnded(); !ended {
			return err
		}
		return j.completeLevels(ctx)
	})
	if errors.Is(err, errs.ErrBusy) {
		return nil
	}
	return err
}

// completeLevels does the tasks of the levels that the parts have left, and finishes the job.
func (j *Job) completeLevels(ctx context.Context) error {
	log, err := j.openJournal(ctx)
	if err != nil {
		return err
	}
	lacksFirst := func() *Array {
		for i, a := range j.arrays {
			if !a.isDerived() && log.missing(step(job.StageWrite, i), j.allTasks(i)) != nil {
				return a
			}
		}
		return nil
	}
	if a := lacksFirst(); a != nil {
		return errs.In(a.Rel, errUnwritten)
	}
	if _, err := j.recheck(ctx, log, j.allTasks); err != nil {
		return err
	}
	if a := lacksFirst(); a != nil {
		return errs.In(a.Rel, errLost)
	}
	runner := blocks.NewRunner(j.transfers(), j.record.Memory, 0, j.Progress)
	err = runInTurn(ctx, runner, j.levelBatches(runner, log, j.allTasks)...)
	runner.Close()
	if err := cmp.Or(err, log.flush(context.WithoutCancel(ctx))); err != nil {
		return err
	}
	return j.finish(ctx)
}
