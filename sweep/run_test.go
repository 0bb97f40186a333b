package sweep_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
)

func TestFailedCellsStayMissing(t *testing.T) {
	ctx := t.Context()
	a := must.Get(sweep.OpenOrCreateIn[any](ctx, sweep.Storage{Backend: sweep.Memory}, sweep.Spec{Axes: gridAxes}))
	errDiverged := errors.New("diverged")
	var last sweep.Report
	report, err := sweep.Run(ctx, a, func(_ context.Context, c sweep.Cell) (any, error) {
		switch c.Linear {
		case 1:
			return nil, errDiverged
		case 3:
			panic("a bug")
		case 5:
			return func() {}, nil
		}
		return c.Index, nil
	}, sweep.Progress(func(r sweep.Report) { last = r }))
	refused(t, err, sweep.ErrFailed, "3 of 6 cells failed, first cell [0 1]: diverged")
	refused(t, err, errDiverged, "")
	equal(t, last.String(), "3/6 cells done, 3 failed")
	equal(t, report.Failed[1].Cell, sweep.Cell{Linear: 3, Index: []int{1, 0}})
	refused(t, report.Failed[1].Err, report.Failed[1].Err, "panic: a bug")
	equal(t, must.Get(a.MaskLinear(ctx)), []bool{false, true, false, true, false, true})

	report = must.Get(sweep.Run(ctx, a, func(context.Context, sweep.Cell) (any, error) { return nil, nil }))
	equal(t, report, sweep.Report{Total: 6, Skipped: 3, Computed: 3})
}

func TestPartsCoverTheSweepOnce(t *testing.T) {
	ctx := t.Context()
	for _, spec := range layouts {
		for parts := 1; parts <= 7; parts++ {
			var calls []int
			total := 0
			for part := range parts {
				a := must.Get(sweep.OpenOrCreate[float64](ctx, store.Memory(), "", spec))
				total += must.Get(sweep.Run(ctx, a, func(_ context.Context, c sweep.Cell) (float64, error) {
					calls = append(calls, c.Linear)
					return 0, nil
				}, sweep.Part(part, parts), sweep.Workers(1))).Total
			}
			slices.Sort(calls)
			equal(t, append(calls, total), []int{0, 1, 2, 3, 4, 5, 6})
		}
	}
	a := must.Get(sweep.OpenOrCreate[float64](ctx, store.Memory(), "", layouts["plain"]))
	_, err := sweep.Run(ctx, a, half, sweep.Part(2, 2))
	refused(t, err, sweep.ErrSpec, "part 2 of 2")
}

func TestInterruptKeepsOnlyFinishedWork(t *testing.T) {
	where := sweep.Storage{Backend: sweep.Memory, Folder: t.TempDir(), NoSync: true}
	ctx, interrupt := context.WithCancel(t.Context())
	var started sync.WaitGroup
	started.Add(3)
	a := must.Get(sweep.OpenOrCreateIn[float64](ctx, where, layouts["packed"]))
	report, err := sweep.Run(ctx, a, func(_ context.Context, c sweep.Cell) (float64, error) {
		if c.Linear < 2 {
			return half(ctx, c)
		}
		started.Done()
		started.Wait() // which needs three workers at once
		if c.Linear == 2 {
			interrupt()
			return 0, ctx.Err()
		}
		<-ctx.Done()
		return -1, nil // the best so far
	}, sweep.Workers(3))
	refused(t, err, context.Canceled, "")
	equal(t, report, sweep.Report{Total: 6, Computed: 2})
	equal(t, checkDone(t, must.Get(sweep.Open[float64](t.Context(), store.Local(where.Folder), "", sweep.Spec{}))), 2)
}

func TestAResultAtTheDeadlineIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		a := must.Get(sweep.OpenOrCreate[float64](ctx, store.Memory(), "", layouts["typed"]))
		report, err := sweep.Run(ctx, a, func(ctx context.Context, _ sweep.Cell) (float64, error) {
			deadline, _ := ctx.Deadline()
			time.Sleep(time.Until(deadline))
			return -1, nil
		}, sweep.Workers(6))
		refused(t, err, context.DeadlineExceeded, "")
		equal(t, report, sweep.Report{Total: 6})
	})
}

func TestLongRunsSaveAsTheyGo(t *testing.T) {
	for backend, wait := range map[string]time.Duration{sweep.Files: 2 * time.Second, sweep.Memory: 11 * time.Second} {
		where := sweep.Storage{Backend: backend, Folder: t.TempDir(), NoSync: true}
		synctest.Test(t, func(t *testing.T) {
			a := must.Get(sweep.OpenOrCreateIn[float64](t.Context(), where, layouts["packed"]))
			seen := 0
			must.Get(sweep.Run(t.Context(), a, func(ctx context.Context, c sweep.Cell) (float64, error) {
				if c.Linear == 4 {
					time.Sleep(wait)
					seen = checkDone(t, must.Get(sweep.Open[float64](ctx, store.Local(where.Folder), "", sweep.Spec{})))
				}
				return half(ctx, c)
			}, sweep.Workers(1)))
			equal(t, seen, 4)
		})
	}
}

func TestRunBlocks(t *testing.T) {
	ctx := t.Context()
	a := must.Get(sweep.OpenOrCreate[float64](ctx, store.Memory(), "", sweep.Spec{Shape: []int{3}, InternalShape: []int{2}, ShapeMask: []bool{false, true}}))
	_, err := sweep.Run(ctx, a, half)
	refused(t, err, sweep.ErrSpec, "RunBlocks")
	_, err = sweep.RunBlocks(ctx, a, func(_ context.Context, c sweep.Cell) ([]float64, error) {
		return []float64{7, 8}[:c.Linear], nil
	})
	refused(t, err, sweep.ErrFailed, "2 of 3")
	equal(t, must.Get(a.GetIndex(ctx, 2)), []float64{7, 8})
}
