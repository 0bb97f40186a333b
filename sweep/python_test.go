package sweep_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
)

// sampleSpec has an internal axis between two swept ones.
func sampleSpec(packed bool, dtype nd.DType) sweep.Spec {
	return sweep.Spec{
		Axes:         []sweep.Axis{{Name: "lr", Values: []float64{0.1, 1}}, {Name: "model", Values: []string{"a", "β"}}},
		InternalAxes: []sweep.Axis{{Name: "epoch", Values: []int64{5, 10}}},
		ShapeMask:    []bool{true, false, true},
		Packed:       packed,
		DType:        dtype,
	}
}

var samples = map[string]sweep.Spec{
	"plain":        sampleSpec(false, nd.DType{}),
	"packed":       sampleSpec(true, nd.DType{}),
	"typed":        sampleSpec(false, nd.Float64),
	"packed_typed": sampleSpec(true, nd.Float64),
}

func writeSamples(t *testing.T, dir string) {
	for name, spec := range samples {
		a := must.Get(sweep.OpenOrCreate[float64](t.Context(), store.Local(dir, store.NoSync()), name, spec))
		must.Do(a.DumpIndex(t.Context(), 1, 1.5, 2.5))
		must.Do(a.DumpIndex(t.Context(), 2, 3.5, 4.5))
		must.Do(a.Close())
	}
}

func readInPython(t *testing.T, folders ...string) []string {
	out := testenv.RunPython(t, "zarr", append([]string{"-X", "utf8", "testdata/read_sweep.py"}, folders...)...)
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestPythonReadsOurFolders(t *testing.T) {
	dir := t.TempDir()
	writeSamples(t, dir)
	rich := must.Get(sweep.OpenOrCreate[any](t.Context(), store.Local(dir), "rich", sweep.Spec{Shape: []int{2}}))
	must.Do(rich.DumpIndex(t.Context(), 0, struct{ Field any }{must.Get(nd.ViewOf([]uint8{1, 2}, 2))}))
	must.Do(rich.DumpIndex(t.Context(), 1, must.Get(nd.ViewOf([]int8{3}))))

	const mask = " [[True, False], [False, True]]"
	const objects = "[[['-', '1.5'], ['-', '2.5']], [['3.5', '-'], ['4.5', '-']]]" + mask
	const numbers = "{'lr': [0.1, 1.0], 'epoch': [5, 10], 'model': ['a', 'β']} " +
		"[[[nan, 1.5], [nan, 2.5]], [[3.5, nan], [4.5, nan]]] ('lr', 'model')" + mask
	equal(t, readInPython(t, dir+"/plain", dir+"/packed", dir+"/typed", dir+"/packed_typed", dir+"/rich"),
		[]string{objects, objects, numbers, numbers, `["{'Field': array([1, 2], dtype=uint8)}", 'np.int8(3)'] [False, False]`})
}

func TestResumesPythonsFolders(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	testenv.RunPython(t, "zarr", "testdata/write_sweep.py", dir)
	st := store.Local(dir, store.NoSync())
	spec := sweep.Spec{Shape: []int{2}, InternalShape: []int{2}, ShapeMask: []bool{true, false}}
	equal(t, must.Get(sweep.Open[any](ctx, st, "plain", sweep.Spec{})).Spec().ShapeMask, spec.ShapeMask)
	_, err := sweep.Open[any](ctx, st, "one_chunk", sweep.Spec{})
	refused(t, err, sweep.ErrSpec, "give the shape mask")
	_, err = sweep.OpenOrCreate[any](ctx, st, "plain", sweep.Spec{Shape: spec.Shape, InternalShape: spec.InternalShape, ShapeMask: []bool{false, true}})
	refused(t, err, sweep.ErrMismatch, "shape mask")

	var folders, want []string
	for _, name := range []string{"plain", "v2", "one_chunk", "sharded"} {
		where := sweep.Storage{Backend: sweep.Memory, Folder: filepath.Join(dir, name), NoSync: true}
		a := must.Get(sweep.OpenOrCreateIn[float64](ctx, where, spec))
		equal(t, must.Get(a.Get(ctx, nd.Select())).Data, []float64{0, 0, 1.5, 2})
		must.Do(a.DumpIndex(ctx, 0, 7, 8))
		must.Do(a.Persist(ctx))
		folders, want = append(folders, where.Folder), append(want, "[['7.0', '8.0'], ['np.float32(1.5)', '2']] [False, False]")
	}
	equal(t, readInPython(t, folders...), want)
}

var freeze = flag.String("freeze", "", "write the samples of a new version into this folder")

func TestVersion1StaysReadable(t *testing.T) {
	if *freeze != "" {
		writeSamples(t, *freeze)
	}
	ctx, dir := t.Context(), t.TempDir()
	must.Do(os.CopyFS(dir, os.DirFS("testdata/v1")))
	st := store.Local(dir, store.NoSync())
	for name, spec := range samples {
		a := must.Get(sweep.Open[float64](ctx, st, name, sweep.Spec{}))
		got := a.Spec()
		equal(t, []any{got.Axes, got.InternalAxes, got.ShapeMask, got.Packed, got.DType.String()},
			[]any{spec.Axes, spec.InternalAxes, spec.ShapeMask, spec.Packed, spec.DType.String()})
		must.Do(must.Get(sweep.OpenOrCreate[float64](ctx, st, name, spec)).Close())
		must.Do(a.DumpIndex(ctx, 3, 5, 6))
		equal(t, must.Get(a.Get(ctx, nd.Select())).Data, []float64{0, 1.5, 0, 2.5, 3.5, 5, 4.5, 6})
	}

	path := filepath.Join(dir, "packed", "array", "zarr.json")
	text := string(must.Get(os.ReadFile(path)))
	for change, words := range map[[2]string]string{
		{`"version": 1`, `"version": 2`}:            "version 2",
		{`"type": "string"`, `"type": "int64"`}:     `axis "model"`,
		{`"shape_mask": [`, `"shape_mask": [true,`}: "shape mask",
		{`"values": [`, `"values": [7,`}:            "3 values",
	} {
		must.Do(os.WriteFile(path, []byte(strings.Replace(text, change[0], change[1], 1)), 0o666))
		_, err := sweep.Open[float64](ctx, st, "packed", sweep.Spec{})
		refused(t, err, sweep.ErrFormat, words)
	}
}
