package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
	"github.com/gozarr/zarr/sweep/pickle"
)

var errDisk = errors.New("the disk is full")

// faultyStore fails every write once its allowance is used up, and notes what is opened.
type faultyStore struct {
	*store.MemoryStore
	allowance atomic.Int64
	mu        sync.Mutex
	opened    []string
}

func faulty(allowance int64) *faultyStore {
	s := &faultyStore{MemoryStore: store.Memory()}
	s.allowance.Store(allowance)
	return s
}

func (s *faultyStore) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	if s.allowance.Add(-1) < 0 {
		return errDisk
	}
	return s.MemoryStore.Put(ctx, key, value, cond)
}

func (s *faultyStore) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	s.mu.Lock()
	s.opened = append(s.opened, strings.Split(key, "/")[0])
	s.mu.Unlock()
	return s.MemoryStore.Open(ctx, key, first)
}

var gridAxes = []sweep.Axis{{Name: "x", Values: []int{10, 20}}, {Name: "y", Values: []string{"a", "b", "c"}}}

var layouts = map[string]sweep.Spec{
	"plain":        {Axes: gridAxes},
	"packed":       {Axes: gridAxes, Packed: true, CellsPerFile: 2},
	"typed":        {Axes: gridAxes, DType: nd.Float64},
	"packed typed": {Axes: gridAxes, DType: nd.Float64, Packed: true, CellsPerFile: 2},
}

func half(_ context.Context, c sweep.Cell) (float64, error) { return float64(c.Linear) + 0.5, nil }

// checkDone requires that each cell that is done has the value of half, and counts them.
func checkDone(t *testing.T, a *sweep.Array[float64]) (done int) {
	t.Helper()
	for entry, err := range a.All(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		if !entry.Missing {
			if done++; entry.Value() != float64(entry.Linear)+0.5 {
				t.Fatalf("cell %d holds %v", entry.Linear, entry.Values)
			}
		}
	}
	return done
}

func TestStoppedAtEveryWrite(t *testing.T) {
	ctx := t.Context()
	for name, spec := range layouts {
		t.Run(name, func(t *testing.T) {
			whole := store.Memory()
			must.Get(sweep.Run(ctx, must.Get(sweep.OpenOrCreate[float64](ctx, whole, "", spec)), half))
			for allowance := int64(0); ; allowance++ {
				st := faulty(allowance)
				a, err := sweep.OpenOrCreate[float64](ctx, st, "", spec)
				if err == nil {
					_, err = sweep.Run(ctx, a, half)
				}
				if err == nil {
					equal(t, allowance >= int64(len(keys(t, whole))), true)
					return
				}
				refused(t, err, errDisk, "")
				a = must.Get(sweep.OpenOrCreate[float64](ctx, st.MemoryStore, "", spec))
				done := checkDone(t, a)
				equal(t, must.Get(sweep.Run(ctx, a, half)), sweep.Report{Total: 6, Skipped: done, Computed: 6 - done})
				equal(t, checkDone(t, a), 6)
				equal(t, keys(t, st), keys(t, whole))
			}
		})
	}
}

func TestMaskIsReadFirst(t *testing.T) {
	ctx, st := t.Context(), faulty(100)
	a := must.Get(sweep.OpenOrCreate[float64](ctx, st, "", layouts["plain"]))
	must.Get(sweep.Run(ctx, a, half))
	st.opened = nil
	must.Get(a.Get(ctx, nd.Select()))
	equal(t, slices.Compact(st.opened), []string{"mask", "array"})
}

func TestFailedCommitKeepsItsCells(t *testing.T) {
	ctx, st := t.Context(), faulty(3)
	a := must.Get(sweep.OpenOrCreate[float64](ctx, st, "", layouts["packed"]))
	err := errors.Join(a.DumpIndex(ctx, 0, 0.5), a.DumpIndex(ctx, 4, -1), a.Flush(ctx))
	refused(t, err, errDisk, "")
	st.allowance.Store(100)
	must.Do(a.DumpIndex(ctx, 4, 4.5))
	must.Do(a.Close())
	equal(t, checkDone(t, must.Get(sweep.Open[float64](ctx, st, "", sweep.Spec{}))), 2)
}

func TestAMaskWithoutItsValuesIsRefused(t *testing.T) {
	for name, spec := range layouts {
		t.Run(name, func(t *testing.T) {
			ctx, st := t.Context(), store.Memory()
			must.Get(sweep.Run(ctx, must.Get(sweep.OpenOrCreate[float64](ctx, st, "s", spec)), half))
			must.Do(zarr.Delete(ctx, st, "s/array"))
			_, err := sweep.OpenOrCreate[float64](ctx, st, "s", spec)
			refused(t, err, sweep.ErrFormat, `"s/mask" is there without "s/array"`)
		})
	}
}

func TestAllGoesOnAfterADamagedChunk(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	a := must.Get(sweep.OpenOrCreate[float64](ctx, st, "", layouts["plain"]))
	must.Get(sweep.Run(ctx, a, half))
	must.Do(st.Put(ctx, "array/c/0/2", []byte("damaged"), store.Condition{}))
	must.Do(st.Delete(ctx, "array/c/1/1", store.Condition{}))
	var values []float64
	var bad []int
	for entry, err := range a.All(ctx) {
		equal(t, entry.Err != nil, err != nil)
		if err != nil {
			bad = append(bad, entry.Linear)
		} else {
			values = append(values, entry.Value())
		}
	}
	equal(t, bad, []int{2, 4})
	equal(t, values, []float64{0.5, 1.5, 3.5, 5.5})
}

func TestAnArrayThatOnlyHasTheNameIsSpared(t *testing.T) {
	for dtype, cause := range map[nd.DType]string{nd.Float64: "that no sweep made", nd.Bytes: "has values but no mask"} {
		ctx, st := t.Context(), store.Memory()
		must.Get(zarr.Create(ctx, st, "array", zarr.Spec{Shape: []int{2}, DType: dtype}))
		must.Do(st.Put(ctx, "array/c/0", []byte("someone's values"), store.Condition{}))
		before := keys(t, st)
		_, err := sweep.OpenOrCreate[any](ctx, st, "", sweep.Spec{Shape: []int{2}})
		refused(t, err, sweep.ErrFormat, cause)
		equal(t, keys(t, st), before)
	}
}

func TestSnapshotsAreNoResults(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	snapshot := func(class, key string, value any) pickle.Object {
		return pickle.Object{Class: pickle.Global{Module: "pipefunc.exceptions", Name: class}, State: pickle.Dict{{Key: key, Value: value}}}
	}
	exception := pickle.Object{Class: pickle.Global{Module: "builtins", Name: "ValueError"}, Called: true, Args: pickle.Tuple{"negative"}}
	a := must.Get(sweep.OpenOrCreate[any](ctx, st, "", sweep.Spec{Shape: []int{3}}))
	must.Do(a.DumpIndex(ctx, 0, snapshot("ErrorSnapshot", "exception", exception)))
	must.Do(a.DumpIndex(ctx, 1, snapshot("PropagatedErrorSnapshot", "error_info", map[string]any{"y": nil})))
	must.Do(a.DumpIndex(ctx, 2, map[string]any{"pipefunc.exceptions": "ErrorSnapshot"}))
	var causes []string
	for entry, err := range a.All(ctx) {
		must.Do(err)
		equal(t, errors.Is(sweep.FailureOf(entry.Value()), sweep.ErrFailed), entry.Linear < 2)
		causes = append(causes, fmt.Sprint(entry.Err))
	}
	equal(t, causes, []string{"ValueError: negative", "skipped after an error in its input y", "<nil>"})

	maps := must.Get(sweep.Open[map[string]any](ctx, st, "", sweep.Spec{}))
	_, err := maps.GetIndex(ctx, 0)
	refused(t, err, sweep.ErrFailed, "cell [0]: ValueError: negative")
	equal(t, len(must.Get(maps.GetIndex(ctx, 2))[0]), 1)
}
