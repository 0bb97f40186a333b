package sweep_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
	"github.com/gozarr/zarr/sweep/pickle"
)

// writeRun describes a run in file_array with the input x and the output y, and returns the folder of y.
func writeRun(t *testing.T, mapspec, shape, mask string) string {
	dir := t.TempDir()
	info := `{"all_output_names": ["y"], "resolved_shapes": {"x": [6], "y": ` + shape + `}, "shape_masks": {"y": ` + mask + `},
		"mapspecs_as_strings": ["` + mapspec + `"], "storage": "file_array", "input_paths": {"x": "inputs/x.cloudpickle"}}`
	st := store.Local(dir, store.NoSync())
	must.Do(st.Put(t.Context(), "run_info.json", []byte(info), store.Condition{}))
	must.Do(st.Put(t.Context(), "inputs/x.cloudpickle", must.Get(pickle.Marshal([]int{1, 2, 3, 4, 5, 6})), store.Condition{}))
	must.Do(os.MkdirAll(filepath.Join(dir, "outputs", "y"), 0o777))
	return filepath.Join(dir, "outputs", "y")
}

func TestFileArrayRedoesWhatIsCutShortAndKeepsTheRest(t *testing.T) {
	ctx, dir := t.Context(), writeRun(t, "x[i] -> y[i]", "[6]", "[true]")
	whole := string(must.Get(pickle.Marshal("3.5 m")))
	kept := map[string]string{"__0__.pickle": whole, "__3__.pickle": "PAR1 a table PAR1", "__4__.pickle": "\x80\x05\xffnew."}
	torn := map[string]string{"__1__.pickle": "", "__2__.pickle": whole[:strings.Index(whole, ".")+1], "__5__.pickle": "PAR1 a table with no end"}
	for _, files := range []map[string]string{kept, torn} {
		for name, content := range files {
			must.Do(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
		}
	}
	a := must.Get(sweep.Open[string](ctx, store.Local(dir, store.NoSync()), "", sweep.Spec{}))
	equal(t, must.Get(a.MaskLinear(ctx)), []bool{false, true, true, false, false, true})
	equal(t, must.Get(a.Has(ctx, 2)), false)
	_, err := a.GetIndex(ctx, 2)
	refused(t, err, sweep.ErrMissing, "cell [2]")
	_, err = a.GetIndex(ctx, 3)
	refused(t, err, pickle.ErrFormat, "Parquet")
	refused(t, a.DumpIndex(ctx, 3, "new"), pickle.ErrFormat, "not overwritten")
	refused(t, a.DumpIndex(ctx, 4, "new"), pickle.ErrFormat, "__4__.pickle")

	report := must.Get(sweep.Run(ctx, a, func(context.Context, sweep.Cell) (string, error) { return "new", nil }))
	equal(t, report.Computed, len(torn))
	var got []string
	for entry := range a.All(ctx) {
		got = append(got, entry.Value())
	}
	equal(t, got, []string{"3.5 m", "new", "new", "", "", "new"})
	for name, content := range kept {
		equal(t, string(must.Get(os.ReadFile(filepath.Join(dir, name)))), content)
	}
	equal(t, len(must.Get(os.ReadDir(dir))), 6)
	must.Do(a.DumpIndex(ctx, 0, "again"))
	equal(t, must.Get(a.GetIndex(ctx, 0)), []string{"again"})
}

func TestFileArrayIsHeldToItsRun(t *testing.T) {
	ctx, dir := t.Context(), writeRun(t, "x[i] -> y[i]", "[6]", "[true]")
	for words, spec := range map[string]sweep.Spec{
		"shape [6], not [2 3]": {Shape: []int{2, 3}},
		"5 at position 4":      {Axes: []sweep.Axis{{Name: "x", Values: []float64{1, 2, 3, 4, 6, 5}}}},
		`no input "z"`:         {Axes: []sweep.Axis{{Name: "z", Values: []int{1, 2, 3, 4, 5, 6}}}},
		"not plain float64":    {Shape: []int{6}, DType: nd.Float64},
	} {
		_, err := sweep.OpenOrCreate[float64](ctx, store.Local(dir), "", spec)
		refused(t, err, sweep.ErrMismatch, words)
	}
	// The run decides the layout of an output that is still empty, whichever backend is named.
	spec := sweep.Spec{Axes: []sweep.Axis{{Name: "x", Values: []int{1, 2, 3, 4, 5, 6}}}}
	for cell, backend := range []string{sweep.Files, sweep.FileArray, sweep.Memory} {
		a := must.Get(sweep.OpenOrCreateIn[int](ctx, sweep.Storage{Backend: backend, Folder: dir, NoSync: true}, spec))
		must.Do(a.DumpIndex(ctx, cell, 7))
		must.Do(a.Close())
	}
	equal(t, keys(t, store.Local(dir)), []string{"__0__.pickle", "__1__.pickle", "__2__.pickle"})

	// A store that cannot list, and reaches the run by its keys.
	web := struct{ store.Store }{store.Local(filepath.Join(dir, "..", "..", ".."))}
	path := filepath.Base(filepath.Join(dir, "..", "..")) + "/outputs/y"
	equal(t, must.Get(must.Get(sweep.Open[int](ctx, web, path, sweep.Spec{})).MaskLinear(ctx)), []bool{false, false, false, true, true, true})

	moved := filepath.Join(t.TempDir(), "moved")
	must.Do(os.Rename(dir, moved))
	_, err := sweep.Open[int](ctx, store.Local(moved), "", sweep.Spec{})
	refused(t, err, sweep.ErrSpec, "run_info.json")
	_, err = sweep.OpenOrCreate[int](ctx, store.Local(moved), "", sweep.Spec{Shape: []int{2}})
	refused(t, err, sweep.ErrMismatch, "__2__.pickle")
	equal(t, must.Get(must.Get(sweep.Open[int](ctx, store.Local(moved), "", sweep.Spec{Shape: []int{6}})).GetIndex(ctx, 2)), []int{7})
	_, err = sweep.Open[int](ctx, store.Local(t.TempDir()), "", sweep.Spec{Shape: []int{6}})
	refused(t, err, fs.ErrNotExist, "")
}

func TestFileArrayBlocks(t *testing.T) {
	ctx, dir := t.Context(), writeRun(t, "x[i] -> y[k, i]", "[2, 6]", "[false, true]")
	snapshot := pickle.Object{Class: pickle.Global{Module: "pipefunc.exceptions", Name: "ErrorSnapshot"}, State: pickle.Dict{}}
	for name, value := range map[string]any{
		"__0__.pickle": []int{1, 2}, "__1__.pickle": must.Get(nd.ViewOf([]float32{3, 4}, 2)), "__3__.pickle": []int{1, 2, 3}, "__4__.pickle": snapshot,
	} {
		must.Do(os.WriteFile(filepath.Join(dir, name), must.Get(pickle.Marshal(value)), 0o666))
	}
	st := store.Local(dir, store.NoSync())
	a := must.Get(sweep.Open[float64](ctx, st, "", sweep.Spec{}))
	must.Do(a.DumpIndex(ctx, 2, 5, 6))
	equal(t, must.Get(a.Get(ctx, nd.Select(nd.Span(0, 2), nd.Span(0, 3)))).Data, []float64{1, 3, 5, 2, 4, 6})
	_, err := a.GetIndex(ctx, 3)
	refused(t, err, sweep.ErrFormat, "shape [2]")
	_, err = a.GetIndex(ctx, 4)
	refused(t, err, sweep.ErrFailed, "cell [4]")
	refused(t, sweep.FailureOf(must.Get(must.Get(sweep.Open[any](ctx, st, "", sweep.Spec{})).GetIndex(ctx, 4))[1]), sweep.ErrFailed, "")
	_, err = sweep.OpenOrCreateIn[float64](ctx, sweep.Storage{Backend: sweep.Memory, Folder: dir}, a.Spec())
	refused(t, err, sweep.ErrMismatch, "cannot load")

	unresolved := must.Get(sweep.Open[any](ctx, store.Local(writeRun(t, "x[i] -> y[i, k]", `[6, "?"]`, "[true, false]")), "", sweep.Spec{}))
	refused(t, unresolved.DumpIndex(ctx, 0, 1), zarr.ErrReadOnly, "internal shape")
}

func TestFileArrayVersion1StaysReadable(t *testing.T) {
	ctx, spec := t.Context(), sampleSpec(false, nd.DType{})
	create := func(dir string) {
		a := must.Get(sweep.OpenOrCreateIn[float64](ctx, sweep.Storage{Backend: sweep.FileArray, Folder: dir, NoSync: true}, spec))
		must.Do(a.DumpIndex(ctx, 1, 1.5, 2.5))
	}
	fresh := t.TempDir()
	create(fresh)
	for _, dir := range []string{fresh, "testdata/file_array_v1"} {
		a := must.Get(sweep.Open[float64](ctx, store.Local(dir), "", sweep.Spec{}))
		equal(t, []any{a.Spec().Axes, a.Spec().InternalAxes}, []any{spec.Axes, spec.InternalAxes})
		equal(t, must.Get(a.Get(ctx, nd.Select())).Data, []float64{0, 1.5, 0, 2.5, 0, 0, 0, 0})
	}
	_, err := sweep.OpenOrCreate[float64](ctx, store.Local(fresh), "", sweep.Spec{Shape: []int{4}})
	refused(t, err, sweep.ErrMismatch, "shape")
	_, err = sweep.OpenOrCreateIn[float64](ctx, sweep.Storage{Backend: sweep.FileArray, Folder: t.TempDir()}, sweep.Spec{Packed: true})
	refused(t, err, sweep.ErrSpec, "Packed")
}

// The sample is a run of pipefunc 0.87.1 with fixed_indices={"i": 0}. Its run_folder was edited.
func TestResumesZarrV2OfOlderPipefunc(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	must.Do(os.CopyFS(dir, os.DirFS("testdata/pipefunc-0.87")))
	st := store.Local(dir, store.NoSync())
	z := must.Get(sweep.OpenOrCreate[any](ctx, st, "outputs/z", sweep.Spec{Shape: []int{2, 3}}))
	report := must.Get(sweep.Run(ctx, z, func(_ context.Context, c sweep.Cell) (any, error) { return []int{c.Linear}, nil }))
	equal(t, report.Computed, 3)
	equal(t, must.Get(z.Get(ctx, nd.Select())).Data, []any{
		pickle.Dict{{Key: "sum", Value: int64(11)}},
		[]any{int64(10), int64(2)},
		pickle.ObjectArray{Shape: []int{2}, Items: []any{int64(10), int64(11)}},
		[]any{int64(3)}, []any{int64(4)}, []any{int64(5)},
	})

	w := must.Get(sweep.Open[int](ctx, st, "outputs/w", sweep.Spec{}))
	equal(t, w.Spec().ShapeMask, []bool{false, true, false})
	must.Do(w.DumpIndex(ctx, 1, 1, 2, 3, 4, 5, 6))
	equal(t, must.Get(w.Get(ctx, nd.Select())).Data, []int{0, 10, 20, 1, 2, 3, 30, 40, 50, 4, 5, 6})

	must.Do(os.WriteFile(filepath.Join(dir, "outputs/z/array/0.0"), []byte("damaged"), 0o666))
	must.Do(os.Remove(filepath.Join(dir, "outputs/z/array/0.1")))
	var causes []error
	for entry := range z.All(ctx) {
		causes = append(causes, entry.Err)
	}
	refused(t, causes[0], zarr.ErrDamaged, "array/0.0")
	refused(t, causes[1], sweep.ErrFormat, "has no value")
	equal(t, causes[2:], make([]error, 4))
}

func FuzzFileArray(f *testing.F) {
	const record = ".gozarr_sweep.json"
	f.Add(must.Get(os.ReadFile("testdata/file_array_v1/"+record)), must.Get(os.ReadFile("testdata/file_array_v1/__1__.pickle")))
	f.Fuzz(func(t *testing.T, document, cell []byte) {
		ctx, st := t.Context(), store.Memory()
		must.Do(st.Put(ctx, record, document, store.Condition{}))
		must.Do(st.Put(ctx, "__1__.pickle", cell, store.Condition{}))
		a, err := sweep.Open[any](ctx, st, "", sweep.Spec{})
		if err != nil || a.Size() < 2 || slices.Max(append(a.Spec().InternalShape, 0)) > 4 {
			return
		}
		_, err = a.GetIndex(ctx, 1)
		equal(t, must.Get(a.Has(ctx, 1)), !errors.Is(err, sweep.ErrMissing))
	})
}
