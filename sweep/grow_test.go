package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
)

// growing returns a layout over the axes x and y, with an internal axis between them.
func growing(layout sweep.Spec, xs, ys []int64) sweep.Spec {
	layout.Axes = []sweep.Axis{{Name: "x", Values: xs}, {Name: "y", Values: ys}}
	layout.InternalAxes = []sweep.Axis{{Name: "sign", Values: []int64{1, -1}}}
	layout.ShapeMask, layout.Grow = []bool{true, false, true}, true
	return layout
}

// blockAt returns a result that names its parameters.
func blockAt(s sweep.Spec, c sweep.Cell) []float64 {
	value := float64(100*s.Axes[0].Values.([]int64)[c.Index[0]] + s.Axes[1].Values.([]int64)[c.Index[1]])
	return []float64{value, -value}
}

// runGrowing returns the first value of each result that it has computed.
func runGrowing(ctx context.Context, st store.Store, spec sweep.Spec, opts ...sweep.Option) (computed []float64, _ error) {
	a, err := sweep.OpenOrCreate[float64](ctx, st, "", spec)
	if err != nil {
		return nil, err
	}
	_, err = sweep.RunBlocks(ctx, a, func(_ context.Context, c sweep.Cell) ([]float64, error) {
		computed = append(computed, blockAt(spec, c)[0])
		return blockAt(spec, c), nil
	}, append(opts, sweep.Workers(1))...)
	return computed, err
}

// checkAttribution requires that each result lies at its own parameters, and counts them.
func checkAttribution(ctx context.Context, t failer, st store.Store, want sweep.Spec) (done int) {
	t.Helper()
	a := must.Get(sweep.Open[float64](ctx, st, "", want))
	spec := a.Spec()
	for entry, err := range a.All(ctx) {
		must.Do(err)
		equal(t, must.Get(a.Has(ctx, entry.Linear)), !entry.Missing)
		if !entry.Missing {
			equal(t, entry.Values, blockAt(spec, entry.Cell))
			equal(t, must.Get(a.GetIndex(ctx, entry.Linear)), entry.Values)
			done++
		}
	}
	for i, axis := range spec.Axes {
		if spec.DType == nd.Float64 && !want.Grow {
			coordinates := must.Get(zarr.Read[int64](ctx, must.Get(zarr.Open(ctx, st, axis.Name)), nd.Select()))
			equal(t, coordinates.Data[:spec.Shape[i]], axis.Values)
		}
	}
	return done
}

func TestOnlyNewCellsRun(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		layout := layouts[rapid.SampledFrom(slices.Sorted(maps.Keys(layouts))).Draw(t, "layout")]
		st, seen := store.Memory(), map[float64]bool{}
		var stored, given [2][]int64
		for range 4 {
			for i := range stored {
				if n := len(stored[i]); n > 0 && rapid.Bool().Draw(t, "fewer") {
					given[i] = rapid.Permutation(stored[i]).Draw(t, "order")[:rapid.IntRange(1, n).Draw(t, "count")]
					continue
				}
				for range rapid.IntRange(1, 2).Draw(t, "more") {
					stored[i] = append(stored[i], int64(len(stored[i])+1))
				}
				given[i] = rapid.Permutation(stored[i]).Draw(t, "order")
			}
			spec := growing(layout, given[0], given[1])
			for _, value := range must.Get(runGrowing(ctx, st, spec)) {
				equal(t, seen[value], false)
				seen[value] = true
			}
			equal(t, checkAttribution(ctx, t, st, spec), len(given[0])*len(given[1]))
			equal(t, checkAttribution(ctx, t, st, sweep.Spec{}), len(seen))
		}
	})
}

func TestGrowingStoppedAtEveryWrite(t *testing.T) {
	ctx := t.Context()
	for name, layout := range layouts {
		t.Run(name, func(t *testing.T) {
			old, grown := growing(layout, []int64{1, 3}, []int64{5}), growing(layout, []int64{1, 2, 3}, []int64{4, 5})
			for allowance := int64(0); ; allowance++ {
				st := faulty(math.MaxInt32)
				must.Get(runGrowing(ctx, st, old))
				st.allowance.Store(allowance)
				_, err := runGrowing(ctx, st, grown)
				if err == nil {
					return
				}
				refused(t, err, errDisk, "")
				done := checkAttribution(ctx, t, st, sweep.Spec{})
				equal(t, checkAttribution(ctx, t, st, old), 2)
				equal(t, must.Get(runGrowing(ctx, st.MemoryStore, old)), []float64{})
				equal(t, len(must.Get(runGrowing(ctx, st.MemoryStore, grown))), 6-done)
				equal(t, checkAttribution(ctx, t, st, sweep.Spec{}), 6)
			}
		})
	}
}

// Before each request of one opening, another process grows the sweep further and fills it.
func TestGrowingOvertakenAtEveryRequest(t *testing.T) {
	ctx := t.Context()
	for _, name := range []string{"plain", "packed typed"} {
		for _, exists := range []bool{false, true} {
			layout := layouts[name]
			t.Run(fmt.Sprint(name, exists), func(t *testing.T) {
				for turn, overtaken := 0, true; overtaken; turn++ {
					st := store.Memory()
					if exists {
						must.Get(runGrowing(ctx, st, growing(layout, []int64{3}, []int64{5})))
					}
					var mu sync.Mutex
					requests := 0
					slow := store.Wrap(st, func(ctx context.Context, _ store.Request, next func(context.Context) error) error {
						mu.Lock()
						if requests++; requests == turn+1 {
							must.Get(runGrowing(t.Context(), st, growing(layout, []int64{1, 2, 3}, []int64{6, 5, 4})))
						}
						mu.Unlock()
						return next(ctx)
					})
					spec := growing(layout, []int64{2, 3}, []int64{4, 5})
					a, err := sweep.OpenOrCreate[float64](ctx, slow, "", spec)
					if err != nil {
						t.Fatalf("request %d: %v", turn, err)
					}
					if overtaken = requests > turn; overtaken {
						must.Do(a.DumpIndex(ctx, 0, 204, -204))
						must.Do(a.Close())
						equal(t, checkAttribution(ctx, t, st, sweep.Spec{}), 9)
					}
				}
			})
		}
	}
}

func TestAnOpenSweepGoesOnWhileItGrows(t *testing.T) {
	ctx := t.Context()
	for _, layout := range layouts {
		layout.CellsPerFile *= 2
		st, old := store.Memory(), growing(layout, []int64{1, 3, 5}, []int64{5, 7, 9})
		early := must.Get(sweep.OpenOrCreate[float64](ctx, st, "", old))
		must.Get(runGrowing(ctx, st, growing(layout, []int64{0, 1, 3, 5}, []int64{5, 6, 7, 9})))
		for cell := range early.Size() {
			must.Do(early.DumpIndex(ctx, cell, blockAt(old, sweep.Cell{Index: []int{cell / 3, cell % 3}})...))
		}
		must.Do(early.Close())
		equal(t, checkAttribution(ctx, t, st, sweep.Spec{}), 16)
	}
}

func TestPartsShareTheNewCells(t *testing.T) {
	ctx := t.Context()
	for _, layout := range layouts {
		st, xs := store.Memory(), []int64{1, 2, 3, 4}
		old := growing(layout, xs, []int64{1, 2, 4})
		must.Get(runGrowing(ctx, st, old, sweep.Part(0, 4)))
		// Each part but the first has three old cells to do, whichever command it was given.
		for part := range 4 {
			computed := must.Get(runGrowing(ctx, st, old, sweep.Part(part, 4)))
			equal(t, len(computed), min(part, 1)*3)
			computed = must.Get(runGrowing(ctx, st, growing(layout, xs, []int64{1, 2, 3, 4}), sweep.Part(part, 4)))
			equal(t, len(computed), 1)
		}
		equal(t, checkAttribution(ctx, t, st, sweep.Spec{}), 16)
	}
}

func oneAxis(values any) sweep.Spec {
	return sweep.Spec{Axes: []sweep.Axis{{Name: "x", Values: values}}, Grow: true}
}

func TestMatchingByValue(t *testing.T) {
	minusZero := math.Copysign(0, -1)
	// Each old cell holds its position, counted from 1.
	for _, c := range []struct {
		old, given, stored any
		results            []int
	}{
		{[]int{1, 2}, []float64{2.5, 2, 1}, []float64{1, 2, 2.5}, []int{0, 2, 1}},
		{[]int{1, 2}, []float64{3, 2, 1}, []int64{1, 2, 3}, []int{0, 2, 1}},
		{[]int{1, 2}, []string{"auto", "1", "2"}, []string{"1", "2", "auto"}, []int{0, 1, 2}},
		{[]float64{2.5, 1}, []int{1}, []float64{2.5, 1}, []int{2}},
		{[]float64{0.001, 3.1}, []string{"3.10", "3.1", "1e-3"}, []string{"1e-3", "3.1", "3.10"}, []int{0, 2, 1}},
		{[]float64{0}, []float64{minusZero, 0}, []float64{0, minusZero}, []int{0, 1}},
		{[]int{7, 7}, []int{7, 8, 7, 7}, []int64{7, 7, 8, 7}, []int{1, 0, 2, 0}},
		{[]bool{true}, []bool{false, true}, []bool{true, false}, []int{0, 1}},
		{[]string{}, []string{"a"}, []string{"a"}, []int{0}},
	} {
		ctx, st := t.Context(), store.Memory()
		must.Get(sweep.Run(ctx, must.Get(sweep.OpenOrCreate[int](ctx, st, "", oneAxis(c.old))),
			func(_ context.Context, c sweep.Cell) (int, error) { return c.Linear + 1, nil }))
		for range 2 {
			equal(t, must.Get(must.Get(sweep.OpenOrCreate[int](ctx, st, "", oneAxis(c.given))).Get(ctx, nd.Select())).Data, c.results)
			equal(t, must.Get(sweep.Open[int](ctx, st, "", sweep.Spec{})).Spec().Axes[0].Values, c.stored)
		}
	}
}

func TestWhatCannotGrowIsRefused(t *testing.T) {
	typed := func(s sweep.Spec) sweep.Spec { s.DType = nd.Float64; return s }
	longerBlock := growing(sweep.Spec{}, []int64{1, 2}, []int64{1})
	longerBlock.InternalAxes[0].Values = []int64{1, -1, 0}
	unnamed := func(n int) sweep.Spec {
		return sweep.Spec{Shape: []int{n}, Axes: []sweep.Axis{{Name: "x"}}, Grow: true}
	}
	for words, specs := range map[string][2]sweep.Spec{
		"gain 3 only if it keeps 2":   {oneAxis([]int{1, 2}), oneAxis([]int{1, 3, 4})},
		"keeps 1152921504606846977":   {oneAxis([]int{1<<60 + 1}), oneAxis([]float64{1 << 60, 0.5})},
		`"1" and "1.0" are the same`:  {oneAxis([]float64{1}), oneAxis([]string{"1", "1.0", "a"})},
		"type string, not int64":      {oneAxis([]string{"1"}), oneAxis([]int{1, 2})},
		"array of int64":              {typed(oneAxis([]int{1})), typed(oneAxis([]float64{1, 2.5}))},
		"internal axes cannot grow":   {growing(sweep.Spec{}, []int64{1}, []int64{1}), longerBlock},
		"records no axes":             {{Shape: []int{1}}, oneAxis([]int{1, 2})},
		"the values of recorded axes": {{Shape: []int{1}}, {Shape: []int{2}, Grow: true}},
		"can grow only by its values": {unnamed(1), unnamed(2)},
		"records no values for axis":  {unnamed(1), oneAxis([]int{1, 2})},
		"not plain float64":           {oneAxis([]int{1}), typed(oneAxis([]int{1, 2}))},
	} {
		ctx, st := t.Context(), faulty(math.MaxInt32)
		must.Get(sweep.OpenOrCreate[float64](ctx, st, "", specs[0]))
		st.allowance.Store(0)
		_, err := sweep.OpenOrCreate[float64](ctx, st, "", specs[1])
		refused(t, err, sweep.ErrMismatch, words)
	}

	ctx, where := t.Context(), sweep.Storage{Backend: sweep.FileArray, Folder: t.TempDir(), NoSync: true}
	must.Get(sweep.OpenOrCreateIn[int](ctx, where, oneAxis([]int{1, 2})))
	_, err := sweep.OpenOrCreateIn[int](ctx, where, oneAxis([]int{0, 1, 2}))
	refused(t, err, sweep.ErrMismatch, "file_array cannot grow")

	st := store.Memory()
	must.Get(sweep.OpenOrCreate[int](ctx, st, "outputs/z", oneAxis([]int{1, 2})))
	_, err = sweep.Open[int](ctx, st, "outputs/z", oneAxis([]int{1, 2, 3}))
	refused(t, err, sweep.ErrMismatch, "does not have 3")
	const info = `{"all_output_names": ["z"], "shape_masks": {"z": [true]}, "mapspecs_as_strings": ["x[i] -> z[i]"], "storage": "zarr_file_array"}`
	must.Do(st.Put(ctx, "run_info.json", []byte(info), store.Condition{}))
	_, err = sweep.OpenOrCreate[int](ctx, st, "outputs/z", oneAxis([]int{1, 2, 3}))
	refused(t, err, sweep.ErrMismatch, "pipefunc run cannot grow")
}

func TestGrowingInMemoryPersists(t *testing.T) {
	ctx, where := t.Context(), sweep.Storage{Backend: sweep.Memory, Folder: t.TempDir(), NoSync: true}
	for i, xs := range [][]int64{{2, 4}, {4, 3, 2, 1}} {
		spec := growing(layouts["packed"], xs, []int64{7})
		a := must.Get(sweep.OpenOrCreateIn[float64](ctx, where, spec))
		report := must.Get(sweep.RunBlocks(ctx, a, func(_ context.Context, c sweep.Cell) ([]float64, error) { return blockAt(spec, c), nil }))
		equal(t, report, sweep.Report{Total: len(xs), Skipped: 2 * i, Computed: 2})
		equal(t, checkAttribution(ctx, t, store.Local(where.Folder), sweep.Spec{}), len(xs))
	}
}

// writeGrownSample leaves a sweep whose x is 3, 1, and whose last cell has failed.
func writeGrownSample(ctx context.Context, dir string, layout sweep.Spec) {
	st, spec := store.Local(dir, store.NoSync()), growing(layout, []int64{1, 3}, []int64{5})
	must.Get(runGrowing(ctx, st, growing(layout, []int64{3}, []int64{5})))
	_, err := sweep.RunBlocks(ctx, must.Get(sweep.OpenOrCreate[float64](ctx, st, "", spec)), func(context.Context, sweep.Cell) ([]float64, error) {
		return nil, &sweep.CellError{Reason: sweep.ReasonExit, Message: "exit status 3", ExitStatus: 3, Log: "β\x1b\n", LogCut: 9}
	}, sweep.KeepFailures(), sweep.Retries(1))
	if !errors.Is(err, sweep.ErrFailed) {
		panic(err)
	}
}

func TestPythonReadsGrownSweeps(t *testing.T) {
	dir := t.TempDir()
	for name, layout := range layouts {
		writeGrownSample(t.Context(), dir+"/"+name, layout)
	}
	const objects = "[[['305.0'], ['-305.0']], [['-'], ['-']]] [[False], [True]]"
	const numbers = "{'x': [3, 1], 'sign': [1, -1], 'y': [5]} [[[305.0], [-305.0]], [[nan], [nan]]] ('x', 'y') [[False], [True]]"
	equal(t, readInPython(t, dir+"/plain", dir+"/packed", dir+"/typed", dir+"/packed typed"), []string{objects, objects, numbers, numbers})
}

func TestGrownVersion1StaysReadable(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	if *freeze != "" {
		writeGrownSample(ctx, *freeze, layouts["plain"])
	}
	must.Do(os.CopyFS(dir, os.DirFS("testdata/grown_v1")))
	st := store.Local(dir, store.NoSync())
	equal(t, checkAttribution(ctx, t, st, sweep.Spec{}), 1)
	records := failuresOf(t, must.Get(sweep.Open[float64](ctx, st, "", sweep.Spec{})))
	equal(t, len(records), 1)
	equal(t, []any{records[0].Index, records[0].Attempts, records[0].Time.IsZero()}, []any{[]int{1, 0}, 2, false})
	equal(t, records[0].Cause, sweep.CellError{Reason: "exit", Message: "exit status 3", ExitStatus: 3, Log: "β\x1b\n", LogCut: 9})

	// Without its earlier shape, the new cell would be the first part's.
	spec := growing(layouts["plain"], []int64{1, 3}, []int64{5})
	equal(t, must.Get(runGrowing(ctx, st, spec, sweep.Part(1, 2))), []float64{105})
}
