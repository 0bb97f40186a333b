package copying

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// remoteJournalPause keeps within the rate at which a service lets one object change.
const remoteJournalPause = 2 * time.Second

// A journal grows with the arrays. So that rewriting it does not cost the square of
// their number, a rewrite waits for a task for every stepsPerTask steps in
// it, or for tasks that have moved bytesPerStep for each.
const (
	stepsPerTask = 8
	bytesPerStep = 64 << 10
)

// journal knows which tasks are done. Each part keeps one object, which it
// rewrites after a task's objects are stored, and reads those of all the others.
type journal struct {
	store store.Writer
	key   string
	pause time.Duration
	// files are the journals of all parts when this one was opened, and all is their sum.
	files []*journalFile
	all   map[string][]blocks.Span

	mu      sync.Mutex
	own     *journalFile
	written time.Time
	// tasks and bytes are what is done and not yet stored in the journal.
	tasks int
	bytes int64
	// storing is true while a task stores the journal, which the others do not wait for.
	storing bool
}

type journalFile struct {
	Version int `json:"version"`
	// Done holds the finished tasks of each step.
	Done map[string][]blocks.Span `json:"done"`
	// Tallies holds, for each step that writes the target, the tally of what those tasks stored.
	Tallies map[string]uint64 `json:"tallies,omitempty"`
	// Sources holds, for each step that reads the source, the versions that those tasks read.
	Sources map[string]job.Versions `json:"sources,omitempty"`
}

// forget makes every task of a step count as missing.
func (f *journalFile) forget(step string) {
	delete(f.Done, step)
	delete(f.Tallies, step)
	delete(f.Sources, step)
}

func newJournalFile() *journalFile {
	return &journalFile{Version: hierarchy.RecordVersion, Done: map[string][]blocks.Span{}, Tallies: map[string]uint64{}, Sources: map[string]job.Versions{}}
}

func (j *Job) openJournal(ctx context.Context) (*journal, error) {
	keys, err := j.journalKeys(ctx)
	if err != nil {
		return nil, err
	}
	log := &journal{store: j.dst, key: fmt.Sprintf("%s/%d-of-%d.json", j.workKey("done"), j.Part, max(j.Parts, 1))}
	if store.TraitsOf(j.dst).Remote {
		log.pause = remoteJournalPause
	}
	log.files = make([]*journalFile, len(keys))
	err = sched.Each(ctx, store.TraitsOf(j.dst).Reads, len(keys), func(i int) error {
		log.files[i] = newJournalFile()
		_, err := hierarchy.LoadRecord(ctx, j.dst, keys[i], log.files[i])
		if log.files[i].Done == nil || log.files[i].Tallies == nil || log.files[i].Sources == nil {
			log.files[i] = newJournalFile()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	log.own = newJournalFile()
	if i := slices.Index(keys, log.key); i >= 0 {
		log.own = log.files[i]
	}
	log.merge()
	return log, nil
}

// merge works out what all the parts together have done.
func (log *journal) merge() {
	log.all = map[string][]blocks.Span{}
	for _, file := range log.files {
		for name, spans := range file.Done {
			log.all[name] = append(log.all[name], spans...)
		}
	}
	for name, spans := range log.all {
		log.all[name] = mergeSpans(spans)
	}
}

// mergeSpans sorts spans and joins those that touch.
func mergeSpans(spans []blocks.Span) (merged []blocks.Span) {
	slices.SortFunc(spans, func(a, b blocks.Span) int { return cmp.Compare(a[0], b[0]) })
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s[0] <= merged[last][1] {
			merged[last][1] = max(merged[last][1], s[1])
		} else if s[0] < s[1] {
			merged = append(merged, s)
		}
	}
	return merged
}

// missing returns the tasks of a step, within a span, that were not done. It is nil if all were.
func (log *journal) missing(step string, within blocks.Span) (left []blocks.Span) {
	at := within[0]
	for _, s := range append(slices.Clip(log.all[step]), blocks.Span{within[1], within[1]}) {
		if end := min(s[0], within[1]); at < end {
			left = append(left, blocks.Span{at, end})
		}
		at = max(at, s[1])
	}
	return left
}

// forget makes a task count as missing.
func (log *journal) forget(step string, task int) {
	spans := log.all[step]
	if i := slices.IndexFunc(spans, func(s blocks.Span) bool { return s.Holds(task) }); i >= 0 {
		log.all[step] = mergeSpans(slices.Replace(spans, i, i+1, blocks.Span{spans[i][0], task}, blocks.Span{task + 1, spans[i][1]}))
	}
}

// entry is a task that is done.
type entry struct {
	step  string
	task  int
	bytes int64
	// stored is the tally of what it stored in the target.
	stored uint64
	// read is nil unless it read the source.
	read *job.Versions
}

// add notes that a task is done, and stores the journal if that is due.
func (log *journal) add(ctx context.Context, e entry) error {
	log.mu.Lock()
	own := log.own
	own.Tallies[e.step] += e.stored
	// A task is done again if its temporary object is lost.
	again := slices.ContainsFunc(own.Done[e.step], func(s blocks.Span) bool { return s.Holds(e.task) })
	if e.read != nil && !again {
		own.Sources[e.step] = own.Sources[e.step].Plus(*e.read)
	}
	own.Done[e.step] = mergeSpans(append(own.Done[e.step], blocks.Span{e.task, e.task + 1}))
	log.tasks++
	log.bytes += e.bytes
	earned := log.tasks*stepsPerTask >= len(own.Done) || log.bytes/bytesPerStep >= int64(len(own.Done))
	due := earned && !log.storing && time.Since(log.written) >= log.pause
	log.storing = log.storing || due
	log.mu.Unlock()
	if !due {
		return nil
	}
	return log.flush(ctx)
}

// flush stores what is not yet stored. Calls must not overlap.
func (log *journal) flush(ctx context.Context) error {
	log.mu.Lock()
	tasks := log.tasks
	text, err := json.Marshal(log.own)
	log.tasks, log.bytes = 0, 0
	log.written = time.Now()
	log.mu.Unlock()
	if err == nil && tasks > 0 {
		err = hierarchy.SaveRecord(ctx, log.store, log.key, json.RawMessage(text), store.Condition{})
	}
	log.mu.Lock()
	defer log.mu.Unlock()
	log.storing = false
	if err != nil {
		log.tasks += tasks
	}
	return err
}

// hasAny reports whether any task of a step, within a span, was done.
func (log *journal) hasAny(step string, within blocks.Span) bool {
	return within.Len() > 0 && !slices.Equal(log.missing(step, within), []blocks.Span{within})
}

// journaled returns the tasks of a batch that are not done, each of which then enters
// itself in the journal. It has the runner count all of them, and the others as done.
func (log *journal) journaled(runner *blocks.Runner, step string, all blocks.Batch, a *Array) (left []blocks.Batch) {
	done := all.Bytes()
	for _, span := range log.missing(step, all.Span) {
		batch := blocks.Batch{Span: span, TaskBytes: all.TaskBytes, Do: func(ctx context.Context, w *blocks.Worker, task int) error {
			e, err := a.do(ctx, step, task, func(ctx context.Context) error { return all.Do(ctx, w, task) })
			if err != nil {
				return err
			}
			e.bytes = all.TaskBytes
			return log.add(ctx, e)
		}}
		done -= batch.Bytes()
		left = append(left, batch)
	}
	runner.Count(done, all.Bytes())
	return left
}
