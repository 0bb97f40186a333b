package sweep

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// Timeout ends the context of each call after d, which is no limit unless it is positive.
// The cell then fails with an error that wraps [context.DeadlineExceeded], whatever
// the call returns. The run waits for that, so the function must heed its context.
func Timeout(d time.Duration) Option { return func(o *runOptions) { o.timeout = d } }

// Retries has a cell that fails tried again at once, up to n more times.
func Retries(n int) Option { return func(o *runOptions) { o.retries = n } }

// KeepFailures stores why each cell has failed, for [Array.Failures] and "gozarr sweep status".
// That takes a file for each, in a packed sweep too. Any run removes those of the cells that are done.
func KeepFailures() Option { return func(o *runOptions) { o.keepFailures = true } }

// classified is an error with a reason, which it yields as a [CellError].
type classified struct {
	error
	reason Reason
}

func (c classified) Unwrap() []error {
	cause := &CellError{Message: c.Error()}
	if given, ok := errors.AsType[*CellError](c.error); ok {
		cause.Log, cause.LogCut = given.Log, given.LogCut
	}
	cause.Reason = c.reason
	return []error{cause, c.error}
}

// try returns the encoded result of the first attempt that succeeds, or else the error of the last.
func (r *runner[T]) try(ctx context.Context, cell int) (blobs [][]byte, attempts int, err error) {
	for {
		blobs, err = r.attempt(ctx, cell)
		attempts++
		if err == nil || attempts > r.retries || ctx.Err() != nil {
			return blobs, attempts, err
		}
	}
}

func (r *runner[T]) attempt(ctx context.Context, cell int) (_ [][]byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = classified{fmt.Errorf("panic: %v\n%s", cause, debug.Stack()), ReasonPanic}
		}
	}()
	values, err := r.call(ctx, cell)
	if interrupted := r.interruption(ctx); interrupted != nil {
		return nil, interrupted
	}
	if err != nil {
		return nil, err
	}
	blobs, err := r.array.encode(values)
	if err != nil {
		return nil, classified{err, ReasonOutput}
	}
	return blobs, nil
}

func (r *runner[T]) call(ctx context.Context, cell int) ([]T, error) {
	if r.timeout <= 0 {
		return r.compute(ctx, r.array.cell(cell))
	}
	deadline := time.Now().Add(r.timeout)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	values, err := r.compute(ctx, r.array.cell(cell))
	if time.Now().Before(deadline) {
		return values, err
	}
	late := fmt.Errorf("timed out after %v: %w", r.timeout, context.DeadlineExceeded)
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		late = fmt.Errorf("%w: %w", late, err)
	}
	return nil, classified{late, ReasonTimeout}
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

// withoutLog drops the log of an error that has been stored, so that a report stays small.
func withoutLog(err error) error {
	if cause, ok := err.(*CellError); ok { //nolint:errorlint // a wrapper cannot be rebuilt
		short := *cause
		short.Log, short.LogCut = "", cause.LogCut+len(cause.Log)
		return &short
	}
	return err
}

// forgetFailures removes the records of the part's cells that are done. Those
// are left by this run, by one that was killed, and by writers that know no records.
func (r *runner[T]) forgetFailures(ctx context.Context) error {
	log := r.array.failureLog()
	done, err := log.table.done(ctx, r.recorded)
	if err != nil {
		return err
	}
	return log.remove(ctx, done)
}
