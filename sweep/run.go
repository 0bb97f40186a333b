package sweep

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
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

// Failure is a cell whose function failed, panicked or timed out, or whose result could not be encoded.
type Failure struct {
	Cell
	// Err is that of the last of Attempts. A [CellError] that has been stored is here without its log.
	Err      error
	Attempts int
}

// Option changes how [Run] and [RunBlocks] work.
type Option func(*runOptions)

type runOptions struct {
	workers, part, parts int
	progress             func(Report)
	timeout              time.Duration
	retries              int
	keepFailures         bool
}

// Workers sets how many cells are computed at once. The default, or a number below
// 1, is one for each processor.
func Workers(n int) Option { return func(o *runOptions) { o.workers = max(n, 0) } }

// Part takes only share k of n, counting from 0. The shares are fixed and
// disjoint, so that n processes with the same sweep cover it. If that has grown,
// each gets a share of the new cells too.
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
	// recorded has the part's cells that had a record of a failure at the start.
	recorded []int
	// caller is the context of the run, and stop ends the one derived from it for compute.
	caller context.Context
	stop   context.CancelFunc

	mu       sync.Mutex
	report   Report
	storeErr error
}

// plan finds the missing cells of the part.
func (r *runner[T]) plan(ctx context.Context) error {
	missing, err := r.array.missing(ctx)
	if err != nil {
		return err
	}
	recorded, err := r.array.failureLog().list(ctx)
	if err != nil {
		return err
	}
	for cell := range r.array.lasting().share(r.part, r.parts) {
		r.report.Total++
		if missing[cell] {
			r.pending = append(r.pending, cell)
		}
		if containsSorted(recorded, cell) {
			r.recorded = append(r.recorded, cell)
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
			if r.check(r.array.persistMissing(storing)) && len(r.recorded) > 0 {
				r.check(r.forgetFailures(storing))
			}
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
		blobs, attempts, err := r.try(ctx, r.pending[i])
		switch {
		case err == nil && r.check(r.array.put(storing, r.pending[i:i+1], blobs)):
			r.mu.Lock()
			r.report.Computed++
			r.mu.Unlock()
		case err != nil && ctx.Err() == nil: // or else the cell was only interrupted
			r.fail(storing, Failure{r.array.cell(r.pending[i]), err, attempts})
		}
	}
}

func (r *runner[T]) fail(ctx context.Context, failure Failure) {
	if r.keepFailures && r.check(r.array.failureLog().write(ctx, failure)) {
		failure.Err = withoutLog(failure.Err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Failed = append(r.report.Failed, failure)
}
