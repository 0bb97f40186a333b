package sweep

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	progressInterval = 100 * time.Millisecond
	persistInterval  = 10 * time.Second
)

// Report says how far a run has come. It counts only the cells of the run's part.
type Report struct {
	Total int
	// Skipped cells were done before the run, and Computed ones by it.
	Skipped, Computed int
	// Failed is in C order once the run has ended.
	Failed []Failure
}

// String returns a line such as "7/12 cells done, 1 failed".
func (r Report) String() string {
	return fmt.Sprintf("%d/%d cells done, %d failed", r.Skipped+r.Computed, r.Total, len(r.Failed))
}

// Failure is a cell whose function failed or panicked, or whose result could not be encoded.
type Failure struct {
	Cell
	Err error
}

// Option changes how [Run] and [RunBlocks] work.
type Option func(*runOptions)

type runOptions struct {
	workers, part, parts int
	progress             func(Report)
}

// Workers sets how many cells are computed at once. The default, or a number below
// 1, is one for each processor.
func Workers(n int) Option { return func(o *runOptions) { o.workers = max(n, 0) } }

// Part takes only share k of n, counting from 0. The shares are fixed and
// disjoint, so that n processes with the same sweep cover it.
func Part(k, n int) Option { return func(o *runOptions) { o.part, o.parts = k, n } }

// Progress has show called at the start, about ten times a second while cells
// finish, and at the end. The calls come from the goroutine that called [Run].
func Progress(show func(Report)) Option { return func(o *runOptions) { o.progress = show } }

// Run calls compute in parallel for each missing cell, and dumps the result.
// To resume a sweep, run it again.
//
// A cell that fails stays missing and the others go on; the error then wraps
// [ErrFailed] and the first failure. If ctx ends or the store fails, Run waits
// for the calls in progress. Their cells stay missing whatever they return, since
// a call that was cut short may return what it had so far. Earlier results are kept.
//
// It flushes every second and persists every ten, and does both at the end,
// which bounds what a kill can lose.
func Run[T any](ctx context.Context, a *Array[T], compute func(context.Context, Cell) (T, error), opts ...Option) (Report, error) {
	if a.block != 1 {
		return Report{}, fmt.Errorf("%w: cells of shape %v need RunBlocks", ErrSpec, a.inner)
	}
	return RunBlocks(ctx, a, func(ctx context.Context, c Cell) ([]T, error) {
		value, err := compute(ctx, c)
		return []T{value}, err
	}, opts...)
}

// RunBlocks is [Run] for a sweep with internal axes: compute returns a block in C order.
func RunBlocks[T any](ctx context.Context, a *Array[T], compute func(context.Context, Cell) ([]T, error), opts ...Option) (Report, error) {
	r := runner[T]{array: a, compute: compute, runOptions: runOptions{parts: 1}}
	for _, opt := range opts {
		opt(&r.runOptions)
	}
	if r.part < 0 || r.part >= r.parts {
		return Report{}, fmt.Errorf("%w: there is no part %d of %d", ErrSpec, r.part, r.parts)
	}
	if err := r.plan(ctx); err != nil {
		return Report{}, err
	}
	r.run(ctx)

	report := r.report
	report.Failed = slices.SortedFunc(slices.Values(report.Failed), func(a, b Failure) int { return a.Linear - b.Linear })
	switch {
	case r.storeErr != nil:
		return report, r.storeErr
	case ctx.Err() != nil && report.Skipped+report.Computed < report.Total:
		return report, ctx.Err()
	case len(report.Failed) > 0:
		first := report.Failed[0]
		return report, fmt.Errorf("%d of %d %w, first %w", len(report.Failed), report.Total, ErrFailed, a.inCell(first.Linear, first.Err))
	}
	return report, nil
}

type runner[T any] struct {
	runOptions
	array   *Array[T]
	compute func(context.Context, Cell) ([]T, error)
	pending []int
	next    atomic.Int64
	// caller is the context of the run, and stop ends the one derived from it for compute.
	caller context.Context
	stop   context.CancelFunc

	mu       sync.Mutex
	report   Report
	storeErr error
}

// plan finds the missing cells of the part. Parts take turns, which evens out
// their cost, unless the sweep is packed: stretches then keep them out of each other's files.
func (r *runner[T]) plan(ctx context.Context) error {
	missing, err := r.array.missing(ctx)
	if err != nil {
		return err
	}
	stretch := ceilDiv(max(len(missing), 1), r.parts)
	for cell, isMissing := range missing {
		owner := cell % r.parts
		if r.array.spec.Packed {
			owner = cell / stretch
		}
		if owner == r.part {
			r.report.Total++
			if isMissing {
				r.pending = append(r.pending, cell)
			}
		}
	}
	r.report.Skipped = r.report.Total - len(r.pending)
	return nil
}

func (r *runner[T]) run(ctx context.Context) {
	// Finished work is stored even after an interrupt.
	storing := context.WithoutCancel(ctx)
	r.caller = ctx
	ctx, r.stop = context.WithCancel(ctx)
	defer r.stop()
	shown := r.show(-1)

	var workers sync.WaitGroup
	for range min(cmp.Or(r.workers, runtime.GOMAXPROCS(0)), len(r.pending)) {
		workers.Go(func() { r.work(ctx, storing) })
	}
	finished := make(chan struct{})
	go func() {
		workers.Wait()
		close(finished)
	}()

	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for flushed, persisted := time.Now(), time.Now(); ; {
		select {
		case <-finished:
			r.check(r.array.persistMissing(storing))
			r.show(-1)
			return
		case <-ticker.C:
		}
		if time.Since(persisted) >= persistInterval {
			r.check(r.array.persistMissing(storing))
			persisted = time.Now()
		} else if time.Since(flushed) >= batchDelay {
			r.check(r.array.flush(storing))
			flushed = time.Now()
		}
		shown = r.show(shown)
	}
}

// show reports progress unless exactly the given number of cells have ended, and returns their number.
func (r *runner[T]) show(shown int) int {
	r.mu.Lock()
	report := r.report
	r.mu.Unlock()
	ended := report.Computed + len(report.Failed)
	if r.progress != nil && ended != shown {
		report.Failed = slices.Clip(report.Failed)
		r.progress(report)
	}
	return ended
}

// check ends the run if the store has failed.
func (r *runner[T]) check(err error) bool {
	if err != nil {
		r.mu.Lock()
		r.storeErr = cmp.Or(r.storeErr, err)
		r.mu.Unlock()
		r.stop()
	}
	return err == nil
}

func (r *runner[T]) work(ctx, storing context.Context) {
	for ctx.Err() == nil {
		i := int(r.next.Add(1)) - 1
		if i >= len(r.pending) {
			return
		}
		blobs, err := r.call(ctx, r.pending[i])
		if err == nil && !r.check(r.array.put(storing, r.pending[i:i+1], blobs)) {
			return
		}
		r.mu.Lock()
		if err == nil {
			r.report.Computed++
		} else if ctx.Err() == nil { // or else the cell was only interrupted
			r.report.Failed = append(r.report.Failed, Failure{r.array.cell(r.pending[i]), err})
		}
		r.mu.Unlock()
	}
}

func (r *runner[T]) call(ctx context.Context, cell int) (_ [][]byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	values, err := r.compute(ctx, r.array.cell(cell))
	if err := cmp.Or(r.interruption(ctx), err); err != nil {
		return nil, err
	}
	return r.array.encode(values)
}

// interruption returns the error of ctx. A function that watches the caller's
// context, or the clock, may see the end first, so it waits for ctx to follow those.
func (r *runner[T]) interruption(ctx context.Context) error {
	deadline, hasDeadline := ctx.Deadline()
	if r.caller.Err() != nil || hasDeadline && !time.Now().Before(deadline) {
		<-ctx.Done()
	}
	return ctx.Err()
}
