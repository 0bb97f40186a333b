package copying

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// remoteJournalPause keeps within the rate at which a service lets one object change.
const remoteJournalPause = 2 * time.Second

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
	dirty   bool
	written time.Time
}

type journalFile struct {
	Version int `json:"version"`
	// Done holds the finished tasks of each step.
	Done map[string][]blocks.Span `json:"done"`
	// Tallies holds, for each step that writes the target, the tally of what those tasks stored.
	Tallies map[string]uint64 `json:"tallies,omitempty"`
}

func newJournalFile() *journalFile {
	return &journalFile{Version: job.RecordVersion, Done: map[string][]blocks.Span{}, Tallies: map[string]uint64{}}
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
		_, err := job.LoadRecord(ctx, j.dst, keys[i], log.files[i])
		if log.files[i].Done == nil || log.files[i].Tallies == nil {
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

// add notes that a task is done, and the tally of what it stored in the target.
func (log *journal) add(ctx context.Context, step string, task int, tally uint64) error {
	log.mu.Lock()
	log.own.Tallies[step] += tally
	log.own.Done[step] = mergeSpans(append(log.own.Done[step], blocks.Span{task, task + 1}))
	log.dirty = true
	due := time.Since(log.written) >= log.pause
	log.mu.Unlock()
	if !due {
		return nil
	}
	return log.flush(ctx)
}

func (log *journal) flush(ctx context.Context) error {
	log.mu.Lock()
	defer log.mu.Unlock()
	if !log.dirty {
		return nil
	}
	log.written = time.Now()
	err := job.SaveRecord(ctx, log.store, log.key, log.own, store.Condition{})
	log.dirty = err != nil
	return err
}

// hasAny reports whether any task of a step, within a span, was done.
func (log *journal) hasAny(step string, within blocks.Span) bool {
	return within.Len() > 0 && !slices.Equal(log.missing(step, within), []blocks.Span{within})
}

// journaled returns the tasks of a batch that are not done, each of which then enters
// itself in the journal. It has the runner count all of them, and the others as done.
func (log *journal) journaled(runner *blocks.Runner, step string, all blocks.Batch, tallyOf func(task int) uint64) (left []blocks.Batch) {
	done := all.Bytes()
	for _, span := range log.missing(step, all.Span) {
		batch := blocks.Batch{Span: span, TaskBytes: all.TaskBytes, Do: func(ctx context.Context, w *blocks.Worker, task int) error {
			if err := all.Do(ctx, w, task); err != nil {
				return err
			}
			return log.add(ctx, step, task, tallyOf(task))
		}}
		done -= batch.Bytes()
		left = append(left, batch)
	}
	runner.Count(done, all.Bytes())
	return left
}
