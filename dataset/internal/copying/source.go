package copying

// The journal holds the versions of the source's objects that its tasks have read.
// A later run goes on only if the source still has those versions.

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// reading returns the tasks of a step if they read the source, and not the temporary store.
func (a *Array) reading(step string) (tasks blocks.Tasks, readsSource bool) {
	if strings.HasPrefix(step, job.StageSpread) {
		return a.SpreadTasks(), a.Spills()
	}
	return a.WriteTasks(), !a.Spills()
}

// do runs one task of a step, and returns what the journal is to say of it.
func (a *Array) do(ctx context.Context, step string, task int, run func(context.Context) error) (e entry, err error) {
	e = entry{step: step, task: task}
	if tasks, readsSource := a.reading(step); readsSource {
		e.read = new(job.Versions)
		*e.read, err = a.survey.Witness(ctx, tasks.Box(tasks.Block(task)), run)
	} else {
		err = run(ctx)
	}
	if err == nil && strings.HasPrefix(step, job.StageWrite) {
		e.stored = a.takeTally(task)
	}
	return e, err
}

// sourceStep is a step of one part's journal that has read the source.
type sourceStep struct {
	file  *journalFile
	name  string
	array int
	// now is what its tasks would read now.
	now job.Versions
}

// checkSources fails if the source has changed since the chosen steps read it. It returns those steps.
func (j *Job) checkSources(ctx context.Context, log *journal, chosen func(*journalFile, *Array) bool) (steps []sourceStep, err error) {
	for _, file := range log.files {
		for name := range file.Done {
			_, rest, _ := strings.Cut(name, "/")
			number, _, _ := strings.Cut(rest, "-")
			i, err := strconv.Atoi(number)
			if err != nil || i >= len(j.arrays) {
				continue
			}
			if _, readsSource := j.arrays[i].reading(name); readsSource && chosen(file, j.arrays[i]) {
				steps = append(steps, sourceStep{file: file, name: name, array: i})
			}
		}
	}
	// Each step asks for many objects at once, so a few steps at a time are enough.
	const stepsAtOnce = 8
	err = sched.Each(ctx, min(store.TraitsOf(j.sources[0].Store).Reads, stepsAtOnce), len(steps), func(i int) (err error) {
		s, a := &steps[i], j.arrays[steps[i].array]
		then, recorded := s.file.Sources[s.name]
		if then.Unknown {
			s.now = then
			return nil
		}
		s.now, err = a.survey.VersionsIn(ctx, a.boxesOf(s.name, s.file.Done[s.name]))
		if err == nil && recorded && s.now != then {
			err = job.Mismatchf("the source has changed since the unfinished copy read it")
		}
		return errs.In(a.Rel, err)
	})
	return steps, err
}

// boxesOf yields the parts of the array that some tasks of a step cover.
func (a *Array) boxesOf(step string, spans []blocks.Span) iter.Seq[blocks.Box] {
	tasks, _ := a.reading(step)
	return func(yield func(blocks.Box) bool) {
		for _, span := range spans {
			for task := max(span[0], 0); task < min(span[1], tasks.Len()); task++ {
				if !yield(tasks.Box(tasks.Block(task))) {
					return
				}
			}
		}
	}
}

// checkOthersSources checks, before the target is published, the work that this run has neither done nor taken up.
func (j *Job) checkOthersSources(ctx context.Context, log *journal) error {
	steps, err := j.checkSources(ctx, log, func(file *journalFile, _ *Array) bool {
		return j.Stage == job.StageFinish || j.Parts > 1 && file != log.own
	})
	if err == nil && slices.ContainsFunc(steps, func(s sourceStep) bool { return s.now.Unknown }) {
		j.Warn("the source's objects have no versions, so a change between one part's reading and another's would not show")
	}
	return err
}

// recheckGrown makes sure that a source which grew during the copy had none of its old values replaced.
// A part cannot tell what the others have met, so it always looks.
func (j *Job) recheckGrown(ctx context.Context) error {
	metGrowth := func(a *Array) bool { return a.survey.Stored.MetGrowth() }
	if !j.isLonePart() && !slices.ContainsFunc(j.arrays, metGrowth) {
		return nil
	}
	var transfers []*blocks.Transfer
	for i, a := range j.arrays {
		if a.isDerived() {
			continue
		}
		// The blocks that were written may be far larger than the source's edge.
		reads := step(job.StageWrite, i)
		if a.Spills() {
			reads = step(job.StageSpread, i)
		}
		tasks, _ := a.reading(reads)
		boxes, err := a.survey.ChangedAmong(ctx, a.boxesOf(reads, []blocks.Span{tasks.All()}))
		if err != nil {
			return errs.In(a.Rel, err)
		}
		if boxes != nil {
			transfers = append(transfers, a.Recheck(blocks.Whole(a.Target), slices.Values(boxes)))
		}
	}
	if transfers == nil {
		return nil
	}
	return blocks.Run(ctx, blocks.Options{Memory: j.record.Memory}, transfers...)
}

// recheckSource checks the work that this run takes up. Where the source has no
// versions to tell by, it makes the journal forget that work.
func (j *Job) recheckSource(ctx context.Context, log *journal) error {
	steps, err := j.checkSources(ctx, log, func(file *journalFile, a *Array) bool {
		canRedo := j.Stage != job.StageWrite || !a.Spills()
		return canRedo && (file == log.own || j.Parts <= 1)
	})
	if err != nil {
		return err
	}
	forgotten := false
	for _, s := range steps {
		_, recorded := s.file.Sources[s.name]
		if !recorded {
			// The journals of earlier releases have no versions. From here on this one has.
			s.file.Sources[s.name] = s.now
		} else if s.now.Unknown {
			s.file.forget(s.name)
			s.file.forget(step(job.StageWrite, s.array))
			j.forgetLevels(log, s.array)
			forgotten = true
		}
	}
	if forgotten {
		j.Warn("the source's objects have no versions that would show a change, so what was copied from them is copied again")
	}
	log.merge()
	return nil
}

// dropStale removes the target's chunks that the source lacks, where chunks are about to be
// copied as they are stored. That would only skip them.
func (j *Job) dropStale(ctx context.Context, log *journal, listings []map[int]blockListing) error {
	for i, a := range j.arrays {
		if !a.AsStored || listings[i] == nil {
			continue
		}
		tasks := a.WriteTasks()
		for _, span := range log.missing(step(job.StageWrite, i), j.writeShare(i)) {
			for task := span[0]; task < span[1]; task++ {
				if listings[i][tasks.Block(task)].objects == 0 {
					continue
				}
				if err := j.dropAbsent(ctx, a, tasks.Box(tasks.Block(task))); err != nil {
					return errs.In(a.Rel, err)
				}
			}
		}
	}
	return nil
}

// dropAbsent removes the target's objects in a box that the source lacks.
func (j *Job) dropAbsent(ctx context.Context, a *Array, box blocks.Box) error {
	cells := blocks.CellsOf(a.source)
	inBox := slices.Collect(cells.Touching(box))
	return sched.Each(ctx, store.TraitsOf(a.source.Store).Reads, len(inBox), func(i int) error {
		coords, _ := cells.Chunks(inBox[i])
		object, key, err := a.source.Pipeline.OpenStored(ctx, coords, store.Range{Length: 1})
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return j.dst.Delete(ctx, a.Target.Pipeline.Key(coords), store.Condition{})
		case err != nil:
			return errs.InChunk(key, err)
		}
		return object.Close()
	})
}
