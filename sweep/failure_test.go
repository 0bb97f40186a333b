package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
)

func failuresOf[T any](t *testing.T, a *sweep.Array[T]) (records []sweep.FailureRecord) {
	t.Helper()
	for record, err := range a.Failures(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, record)
	}
	return records
}

func failureKeys(t *testing.T, st store.Lister) []string {
	return slices.DeleteFunc(keys(t, st), func(key string) bool { return !strings.Contains(key, "failures") })
}

func TestTimeoutAndRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, calls := t.Context(), make([]int, 5)
		a := must.Get(sweep.OpenOrCreate[any](ctx, store.Memory(), "", sweep.Spec{Shape: []int{5}}))
		report, err := sweep.Run(ctx, a, func(ctx context.Context, c sweep.Cell) (any, error) {
			calls[c.Linear]++
			switch {
			case c.Linear == 0 || c.Linear == 1 && calls[1] < 3:
				<-ctx.Done()
				return "the best so far", nil
			case c.Linear == 2:
				panic("no")
			case c.Linear == 3:
				return make(chan int), nil
			}
			time.Sleep(900 * time.Millisecond)
			return "whole", nil
		}, sweep.Timeout(time.Second), sweep.Retries(2), sweep.KeepFailures(), sweep.Workers(2))
		refused(t, err, context.DeadlineExceeded, "timed out after 1s")
		equal(t, []int{report.Computed, len(report.Failed), report.Failed[0].Attempts}, []int{2, 3, 3})
		equal(t, calls, []int{3, 3, 3, 3, 1})
		equal(t, must.Get(a.MaskLinear(ctx)), []bool{true, false, true, true, false})
		var got []string
		for _, record := range failuresOf(t, a) {
			got = append(got, fmt.Sprintf("%d %s %d", record.Linear, record.Cause.Reason, record.Attempts))
		}
		equal(t, got, []string{"0 timeout 3", "2 panic 3", "3 output 3"})
	})
}

func TestAnInterruptedCellIsNeitherRetriedNorRecorded(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	st, calls := store.Memory(), 0
	_, err := sweep.Run(ctx, must.Get(sweep.OpenOrCreate[int](ctx, st, "", oneAxis([]int{1}))), func(context.Context, sweep.Cell) (int, error) {
		calls++
		interrupt()
		return 0, errDisk
	}, sweep.Retries(5), sweep.KeepFailures())
	refused(t, err, context.Canceled, "")
	equal(t, []int{calls, len(failureKeys(t, st))}, []int{1, 0})
}

func TestAFailureIsKeptUntilTheCellIsDone(t *testing.T) {
	log := strings.Repeat("\x00", sweep.MaxLogBytes)
	fail := func(context.Context, sweep.Cell) (float64, error) {
		return 0, &sweep.CellError{Reason: sweep.ReasonSignal, Message: log + "long", Signal: "SIGKILL", Log: "early" + log}
	}
	for name, storage := range map[string]sweep.Storage{"plain": {}, "packed": {}, "typed": {Backend: sweep.Memory}, "": {Backend: sweep.FileArray}} {
		ctx, spec := t.Context(), layouts[name]
		spec.Axes, storage.Folder, storage.NoSync = gridAxes, t.TempDir(), true
		a, st := must.Get(sweep.OpenOrCreateIn[float64](ctx, storage, spec)), store.Local(storage.Folder)
		_, err := sweep.Run(ctx, a, fail)
		equal(t, errors.Is(err, sweep.ErrFailed), true)
		equal(t, failureKeys(t, st), []string{})

		report, _ := sweep.Run(ctx, a, fail, sweep.KeepFailures())
		inReport, _ := errors.AsType[*sweep.CellError](report.Failed[0].Err)
		equal(t, inReport.Log, "")
		must.Do(a.DumpIndex(ctx, 0, 0.5))
		must.Do(a.Persist(ctx))
		records := failuresOf(t, must.Get(sweep.Open[float64](ctx, st, "", sweep.Spec{})))
		equal(t, len(records), 5)
		equal(t, records[4].Cell, sweep.Cell{Linear: 5, Index: []int{1, 2}})
		equal(t, records[4].Cause == sweep.CellError{Reason: sweep.ReasonSignal, Message: log, Signal: "SIGKILL", Log: log, LogCut: 5}, true)

		must.Get(sweep.Run(ctx, a, half))
		equal(t, failureKeys(t, st), []string{})
	}
}

func failingSweep(t *testing.T, st store.Store, values []int) {
	_, err := sweep.Run(t.Context(), must.Get(sweep.OpenOrCreate[int](t.Context(), st, "", oneAxis(values))),
		func(_ context.Context, c sweep.Cell) (int, error) { return 0, fmt.Errorf("x is %d", values[c.Linear]) }, sweep.KeepFailures())
	refused(t, err, sweep.ErrFailed, "")
}

func TestFailuresStayWithTheirParameters(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	failingSweep(t, st, []int{3, 5})
	failingSweep(t, st, []int{5, 4, 3})
	records := failuresOf(t, must.Get(sweep.OpenOrCreate[int](ctx, st, "", oneAxis([]int{6, 4, 5, 3}))))
	records = append(records, failuresOf(t, must.Get(sweep.Open[int](ctx, st, "", oneAxis([]int{4}))))...)
	var got []string
	for _, record := range records {
		got = append(got, fmt.Sprint(record.Index, record.Cause.Message))
	}
	equal(t, got, []string{"[1]x is 4", "[2]x is 5", "[3]x is 3", "[0]x is 4"})

	must.Do(zarr.Delete(ctx, st, ""))
	equal(t, keys(t, st), []string{})
}

func FuzzFailureRecord(f *testing.F) {
	f.Add(`{"version": 1, "attempts": 2, "cause": {"reason": "exit", "log": "a"}, "time": "2026-01-02T03:04:05Z"}`)
	f.Add(`{"version": 2, "cause": []}`)
	f.Add(`{"version": 1, "Index": [9], "cau`)
	f.Fuzz(func(t *testing.T, text string) {
		ctx, st := t.Context(), store.Memory()
		failingSweep(t, st, []int{1, 2})
		for _, name := range []string{"cell-0.json", "cell-2.json", "cell-00.json", "cell-0-0.json", "notes"} {
			must.Do(st.Put(ctx, "array/.gozarr-failures/"+name, []byte(text), store.Condition{}))
		}
		var cells []int
		for record, err := range must.Get(sweep.Open[int](ctx, st, "", sweep.Spec{})).Failures(ctx) {
			if err != nil || record.Linear == 0 && !strings.Contains(text, "1") {
				refused(t, err, sweep.ErrFormat, "cell-0.json")
			}
			cells = append(cells, record.Index...)
		}
		equal(t, cells, []int{0, 1})
	})
}
