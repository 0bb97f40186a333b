package blocks

import (
	"cmp"
	"context"
	"math"
	"sort"
	"sync"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
)

// Span is the tasks from its first number up to its second.
type Span [2]int

// Len returns the number of tasks.
func (s Span) Len() int { return s[1] - s[0] }

// Holds reports whether a task is in the span.
func (s Span) Holds(task int) bool { return task >= s[0] && task < s[1] }

// Batch is some tasks of one kind on one transfer.
type Batch struct {
	Span
	// TaskBytes is how far one task advances the progress.
	TaskBytes int64
	Do        func(ctx context.Context, w *Worker, task int) error
}

// Bytes returns how far the batch advances the progress.
func (b Batch) Bytes() int64 { return int64(b.Len()) * b.TaskBytes }

// Worker is the memory in which one block after another is moved.
type Worker struct {
	// buffer gets blockBytes when it is first needed.
	buffer     *mem.Region
	blockBytes int
	// scratch is the memory beside the block, for chunks and their codecs.
	scratch int
}

// view returns room for a block, from the first aligned byte at or after offset. Its contents are arbitrary.
func (w *Worker) view(offset int, t nd.DType, shape []int) (_ nd.View, err error) {
	const alignment = 8
	if t.Size() == 0 {
		if offset == 0 {
			w.release() // strings take the buffer's place in the budget
		}
		return nd.New(t, shape...)
	}
	if w.buffer == nil {
		if w.buffer, err = mem.NewRegion(w.blockBytes + alignment); err != nil {
			return nd.View{}, err
		}
	}
	start := (offset + alignment - 1) / alignment * alignment
	return nd.HostBuffer(w.buffer.Bytes[start:]).View(t, shape...)
}

func (w *Worker) release() {
	if w.buffer != nil {
		w.buffer.Free()
		w.buffer = nil
	}
}

// Runner runs the tasks of a job on as many workers as its budget holds. Within a
// task, the pipeline uses whatever processors the others leave idle.
type Runner struct {
	idle chan *Worker

	mu          sync.Mutex
	done, total int64
	report      func(done, total int64)
}

// NewRunner returns a runner for transfers that have adopted their plans. It must
// be closed. maxWorkers may be 0 for no bound, and report may be nil.
func NewRunner(transfers []*Transfer, budget, maxWorkers int, report func(done, total int64)) *Runner {
	const waitingWorkers = 4
	var blockBytes, scratch, withCodecs, spilling, tasks int
	wanted := sched.Processors()
	for _, t := range transfers {
		if t.write.Len() == 0 {
			continue
		}
		blockBytes = max(blockBytes, t.BlockBytes())
		tasks += min(max(t.write.Len(), t.spread.Len()), math.MaxInt32)
		own, codecs := t.scratch(), t.codecs()
		if t.Spills() {
			own, codecs = t.spillingScratch(), t.spillingCodecs()
			spilling = spillBytes
		}
		own += t.sinkBlockBytes()
		scratch = max(scratch, own)
		withCodecs = max(withCodecs, own+codecs)
		if t.from.Traits.Reads > 0 || t.to.Traits.Writes > 0 {
			wanted = sched.Processors() + waitingWorkers
		}
	}
	held := blockBytes + spilling
	affordable := min(budget/max(held+scratch, 1), (budget+spareBytes)/max(held+withCodecs, 1))
	count := max(min(wanted, cmp.Or(maxWorkers, wanted), tasks, affordable), 1)
	r := &Runner{idle: make(chan *Worker, count), report: report}
	spare := min(spareBytes, count*(withCodecs-scratch))
	for range count {
		r.idle <- &Worker{blockBytes: blockBytes, scratch: max((budget+spare)/count-held, 0)}
	}
	return r
}

// Close frees the workers' memory.
func (r *Runner) Close() {
	for range cap(r.idle) {
		(<-r.idle).release()
	}
}

// Count adds to the bytes that are done and to the bytes in all, and reports both.
func (r *Runner) Count(done, total int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.total += min(total, math.MaxInt64-r.total)
	r.done += min(done, r.total-r.done)
	if r.report != nil {
		r.report(r.done, r.total)
	}
}

// Run does the tasks of some batches, starting them in order.
func (r *Runner) Run(ctx context.Context, batches ...Batch) error {
	ends := make([]int, len(batches))
	count := 0
	for i, b := range batches {
		count += b.Len()
		ends[i] = count
	}
	var group sched.Group
	group.Start(ctx, sched.Limits{Compute: cap(r.idle)})
	defer group.Stop()
	return group.For(count, func(n int) error {
		i := sort.SearchInts(ends, n+1)
		b := batches[i]
		w := <-r.idle
		defer func() { r.idle <- w }()
		if err := b.Do(ctx, w, b.Span[1]-(ends[i]-n)); err != nil {
			return err
		}
		r.Count(b.TaskBytes, 0)
		return nil
	})
}

// turns lets tasks load their blocks side by side, and deliver them in order.
type turns struct {
	mu     sync.Mutex
	passed *sync.Cond
	next   int
	failed bool
}

// take runs load, and then deliver once all earlier tasks have delivered. After
// one has failed, the later ones do nothing, so that its error is the one reported.
func (t *turns) take(task int, load, deliver func() error) error {
	succeeded := false
	// The turn passes even after a panic.
	defer func() {
		t.await(task)
		t.pass(succeeded)
	}()
	err := load()
	if earlierFailed := t.await(task); earlierFailed {
		return nil
	}
	if err == nil {
		err = deliver()
	}
	succeeded = err == nil
	return err
}

func (t *turns) await(task int) (earlierFailed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.passed == nil {
		t.passed = sync.NewCond(&t.mu)
	}
	for t.next != task {
		t.passed.Wait()
	}
	return t.failed
}

func (t *turns) pass(succeeded bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failed = t.failed || !succeeded
	t.next++
	t.passed.Broadcast()
}
