package dataset_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func isChunkKey(key string) bool {
	return !hierarchy.IsJobFile(key) && !strings.ContainsAny(path.Base(key), ".")
}

// requireStoredOnce also holds that a job has left nothing of its own.
func requireStoredOnce(t *testing.T, st *watched) {
	t.Helper()
	for key := range snapshot(t, st) {
		if hierarchy.IsJobFile(key) || isChunkKey(key) && st.puts[key] != 1 {
			t.Fatalf("%s is left, and was stored %d times", key, st.puts[key])
		}
	}
}

// smallStack is a stack of planes, whose pyramid takes several tasks in each level and a way through the temporary store.
func smallStack(t *testing.T) (nd.View, *store.MemoryStore, []dataset.Option) {
	values := randomImage(t, rand.New(rand.NewPCG(1, 4)), nd.Uint16, []int{7, 11, 15}, dataset.Mean)
	st, _ := storedImage(t, values, 1, 11, 15)
	return values, st, stackOptions()
}

func stackOptions() []dataset.Option {
	return []dataset.Option{dataset.Axes("z", "y", "x"), dataset.Levels(3), chunked(4, 4, 4), dataset.MaxMemory(1500)}
}

func TestPyramidReadsItsSourceOnce(t *testing.T) {
	values := randomImage(t, rand.New(rand.NewPCG(1, 5)), nd.Uint16, []int{32, 128, 192}, dataset.Mean)
	for _, chunks := range [][]int{{1, 128, 192}, {1, 3, 192}, {1, 32, 32}, {11, 50, 50}} {
		for _, memory := range []int{400 << 10, 16 << 20} {
			st, _ := storedImage(t, values, chunks...)
			stored := 0
			for _, object := range snapshot(t, st) {
				stored += len(object)
			}
			src, dst := watch(st, immortal), watch(store.Memory(), immortal)
			succeed(t, dataset.Pyramid(t.Context(), dst, "", nodeAt(t, src, ""),
				dataset.Axes("z", "y", "x"), dataset.Levels(4), chunked(16, 32, 32), dataset.MaxMemory(memory)))
			// Blocks may share a few chunks at their edges.
			if src.read > stored+stored/7 {
				t.Errorf("chunks of %v in %d bytes: read %d bytes of a source of %d", chunks, memory, src.read, stored)
			}
			requireStoredOnce(t, dst)
		}
	}
}

func TestPyramidResumesFromEachChange(t *testing.T) {
	values, src, opts := smallStack(t)
	job := func(st store.Store) error {
		return dataset.Pyramid(t.Context(), st, "", nodeAt(t, src, ""), append(opts, dataset.Resume())...)
	}
	after := dieAtEachChange(t, nil, job, func(left *store.MemoryStore, after map[string]string) {
		kept, resumed := snapshot(t, left), watch(left, immortal)
		if _, opens := kept["zarr.json"]; opens {
			requireValues(t, left, restored(t, after), "0", "1", "2")
		}
		succeed(t, job(resumed))
		requireObjects(t, left, after)
		again := 0
		for key := range kept {
			if isChunkKey(key) {
				again += resumed.puts[key]
			}
		}
		if again > 4 {
			t.Fatalf("%d chunks were stored again", again)
		}
	})
	requireLevels(t, restored(t, after), "", values, 3, 1, dataset.Mean)
}

func TestPyramidPartsResumeFromEachChange(t *testing.T) {
	values, src, opts := smallStack(t)
	part := func(st store.Store, k int) error {
		return dataset.Pyramid(t.Context(), st, "", nodeAt(t, src, ""), append(opts, dataset.Part(k, 2))...)
	}
	first := store.Memory()
	succeed(t, part(first, 1))
	last := func(st store.Store) error { return part(st, 0) }
	after := dieAtEachChange(t, snapshot(t, first), last, func(left *store.MemoryStore, after map[string]string) {
		succeed(t, last(left))
		requireObjects(t, left, after)
	})
	requireLevels(t, restored(t, after), "", values, 3, 1, dataset.Mean)
}

// stoppedIn returns what a pyramid has stored when it is killed after the first chunk of a level.
func stoppedIn(t *testing.T, level string, job func(store.Store) error) map[string]string {
	for changes := 0; ; changes++ {
		st := store.Memory()
		failWith(t, job(watch(st, changes)), errDied)
		kept := snapshot(t, st)
		if slices.ContainsFunc(slices.Collect(maps.Keys(kept)), func(key string) bool { return strings.HasPrefix(key, level+"/c/") }) {
			return kept
		}
	}
}

func TestPyramidResumesWithoutWhatWasLost(t *testing.T) {
	values, src, opts := smallStack(t)
	job := func(st store.Store) error {
		return dataset.Pyramid(t.Context(), st, "", nodeAt(t, src, ""), append(opts, dataset.Resume())...)
	}
	stopped, temp := stoppedIn(t, "2", job), hierarchy.WorkFolder+"/temp/"
	for _, lost := range [][]string{{temp}, {temp + "spread/2/0"}, {"0/"}, {"1/c/0/0/0", temp + "spread/1"}, {"0/", "1/", "2/", temp}} {
		kept := maps.Clone(stopped)
		maps.DeleteFunc(kept, func(key, _ string) bool {
			return slices.ContainsFunc(lost, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		})
		if len(kept) == len(stopped) {
			t.Fatalf("%v was not there", lost)
		}
		st := restored(t, kept)
		succeed(t, job(st))
		requireLevels(t, st, "", values, 3, 1, dataset.Mean)
	}
}

// frozenStack returns the source of the frozen pyramid. Its objects are stored in order, which gives them the versions that the journal has.
func frozenStack(t *testing.T) *store.MemoryStore {
	st, all := store.Memory(), snapshot(t, store.FS(os.DirFS("testdata/unfinished-pyramid-v1/source")))
	for _, key := range slices.Sorted(maps.Keys(all)) {
		put(t, st, key, all[key])
	}
	return st
}

// The sample was killed in level 1. It must stay as it is.
func TestResumeOfAFrozenPyramid(t *testing.T) {
	source := frozenStack(t)
	target := watch(restored(t, snapshot(t, store.FS(os.DirFS("testdata/unfinished-pyramid-v1/target")))), immortal)
	succeed(t, dataset.Pyramid(t.Context(), target, "", nodeAt(t, source, ""), append(stackOptions(), dataset.Resume())...))
	values, err := nd.ViewAs(valuesAt[uint16](t, source, ""), nd.Uint16, 7, 11, 15)
	succeed(t, err)
	requireLevels(t, target, "", values, 3, 1, dataset.Mean)
	requirePrints(t, target.puts["0/c/0/0/0"], "0")
}

func TestPyramidResumesOnlyItself(t *testing.T) {
	values := randomImage(t, rand.New(rand.NewPCG(1, 6)), nd.Uint8, []int{8, 8}, dataset.Mean)
	_, src := storedImage(t, values)
	st := store.Memory()
	run := func(opts ...dataset.Option) error {
		return dataset.Pyramid(t.Context(), st, "", src, append(opts, dataset.Levels(2))...)
	}
	succeed(t, run(dataset.Only(dataset.StageWrite)))
	failWith(t, run(dataset.Resume(), dataset.Axes("x", "y")), dataset.ErrMismatch)
	failWith(t, run(dataset.Resume(), dataset.Downsample(dataset.Mode)), dataset.ErrMismatch)
	failWith(t, dataset.Copy(t.Context(), st, "", src, dataset.Resume()), dataset.ErrMismatch)
	succeed(t, run(dataset.Resume()))
	failWith(t, run(dataset.Resume(), dataset.Axes("x", "y")), fs.ErrExist)
	succeed(t, st.Delete(t.Context(), "1/c/0/0", store.Condition{}))
	failWith(t, run(dataset.Resume()), fs.ErrExist)
}

func TestLevelsComeFromExactValues(t *testing.T) {
	values, err := nd.New(nd.Float32, 16, 16)
	succeed(t, err)
	data, err := nd.Data[float32](values)
	succeed(t, err)
	for i := range data {
		data[i] = float32(i * i)
	}
	_, src := storedImage(t, values)
	exact, lossy := store.Memory(), store.Memory()
	roundFirst := func(path string, spec *zarr.Spec) error {
		if path == "0" {
			spec.Codecs = []codec.Spec{{Name: "numcodecs.bitround", Config: codec.Config{"keepbits": 2}}}
		}
		return nil
	}
	succeed(t, dataset.Pyramid(t.Context(), exact, "", src, dataset.Levels(3)))
	succeed(t, dataset.Pyramid(t.Context(), lossy, "", src, dataset.Levels(3), dataset.Layout(roundFirst)))
	if slices.Equal(valuesAt[float32](t, lossy, "0"), data) {
		t.Fatal("the codec has rounded nothing")
	}
	requireValues(t, lossy, exact, "1", "2")
}

func TestLevelsOfOddFloats(t *testing.T) {
	nan, inf, tiny := math.NaN(), math.Inf(1), math.SmallestNonzeroFloat64
	values, err := nd.ViewOf([]float64{nan, 1, inf, 1, inf, -inf, tiny, tiny, -1, 1, nan, 2, 1, 1, 0, 0, tiny, tiny, nan, nan}, 2, 10)
	succeed(t, err)
	_, src := storedImage(t, values)
	for method, want := range map[dataset.Reduction]string{dataset.Mean: "[NaN +Inf NaN 5e-324 NaN]", dataset.Mode: "[NaN 1 0 5e-324 NaN]"} {
		st := store.Memory()
		succeed(t, dataset.Pyramid(t.Context(), st, "", src, dataset.Levels(2), dataset.Downsample(method)))
		requirePrints(t, valuesAt[float64](t, st, "1"), want)
	}
}

func TestPyramidOfASparseArrayCostsWhatIsStored(t *testing.T) {
	const side = 1 << 22
	a, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{side, side}, DType: nd.Uint8, Chunks: []int{5, 5}, Fill: 4})
	succeed(t, err)
	patch, err := nd.ViewOf(slices.Repeat([]uint8{132}, 4), 2, 2)
	succeed(t, err)
	succeed(t, a.Write(t.Context(), nd.Box([]int{side / 2, 1000}, []int{2, 2}), patch))
	st := store.Memory()
	succeed(t, dataset.Pyramid(t.Context(), st, "", a, dataset.Levels(4), chunked(7, 7)))
	for level, want := range []string{"[4 132 132]", "[4 132 4]", "[4 36 4]", "[4 12 4]"} {
		row, err := nd.New(nd.Uint8, 1, 3)
		succeed(t, err)
		succeed(t, nodeAt(t, st, fmt.Sprint(level)).(*zarr.Array).Read(t.Context(), nd.Box([]int{side / 2 >> level, 1000>>level - 1}, []int{1, 3}), row))
		got, err := nd.Data[uint8](row)
		succeed(t, err)
		requirePrints(t, got, want)
	}
	confirm := func() error {
		return dataset.Pyramid(t.Context(), st, "", a, dataset.Levels(4), chunked(7, 7), dataset.Resume())
	}
	succeed(t, confirm())
	succeed(t, nodeAt(t, st, "3").(*zarr.Array).Write(t.Context(), nd.Box([]int{0, 0}, []int{2, 2}), patch))
	failWith(t, confirm(), fs.ErrExist)
}

func imageAt(t *testing.T, st store.Store, at string) *ome.Image {
	t.Helper()
	im, err := ome.ParseImage(nodeAt(t, st, at).Attrs())
	succeed(t, err)
	return im
}

// labelledImage stores an image of 0.4 in micrometres, with levels in groups of their own, labels and a table.
func labelledImage(t *testing.T, st *store.MemoryStore, dir string) {
	multiscale := func(axes, datasets string) string {
		return `"multiscales": [{"version": "0.4", "axes": [` + axes + `{"name": "y", "type": "space", "unit": "micrometer"},
			{"name": "x", "type": "space", "unit": "micrometer"}], "datasets": [` + datasets + `]}]`
	}
	level := func(at, scale, translation string) string {
		return `{"path": "` + at + `", "coordinateTransformations": [{"type": "scale", "scale": ` + scale + `}, {"type": "translation", "translation": ` + translation + `}]}`
	}
	seeded(t, st, dir+"fine/image", zarr.Spec{Shape: []int{2, 9, 9}, DType: nd.Uint8, Format: 2, Attrs: zarr.Attrs{"note": "first", "units": "photons"}}, 1)
	seeded(t, st, dir+"coarse/image", zarr.Spec{Shape: []int{2, 3, 3}, DType: nd.Uint8}, 2)
	seeded(t, st, dir+"labels/cells/0", zarr.Spec{Shape: []int{9, 9}, DType: nd.Uint8}, 3)
	seeded(t, st, dir+"table", zarr.Spec{Shape: []int{4}, DType: nd.String}, 4)
	put(t, st, dir+".zattrs", `{"note": "mine", `+multiscale(`{"name": "c", "type": "channel"}, `,
		level("fine/image", "[1, 0.5, 0.5]", "[0, 7, 7]")+", "+level("coarse/image", "[1, 1.5, 1.5]", "[0, 7.5, 7.5]"))+"}")
	put(t, st, dir+"labels/.zattrs", `{"labels": ["cells"]}`)
	put(t, st, dir+"labels/cells/.zattrs", `{"image-label": {"version": "0.4"}, `+multiscale("", level("0", "[0.5, 0.5]", "[7, 7]"))+"}")
	put(t, st, dir+"README.txt", "about")
}

func TestPyramidOfAPlate(t *testing.T) {
	src, dst := store.Memory(), store.Memory()
	labelledImage(t, src, "A/1/0/")
	put(t, src, "A/1/0/1", "in the way")
	put(t, src, ".zattrs", `{"plate": {"version": "0.4", "rows": [{"name": "A"}], "columns": [{"name": "1"}], "wells": [{"path": "A/1", "rowIndex": 0, "columnIndex": 0}]}}`)
	put(t, src, "A/1/.zattrs", `{"well": {"version": "0.4", "images": [{"path": "0"}]}}`)
	var warnings []string
	opts := []dataset.Option{dataset.Levels(3), dataset.Unit("nm"), dataset.Warn(func(w string) { warnings = append(warnings, w) })}
	succeed(t, dataset.Pyramid(t.Context(), dst, "", nodeAt(t, src, ""), opts...))
	requirePrints(t, warnings, "[/A/1/0/1: this file is left out, since in the target its name is that of a level or of its metadata]")

	members, err := nodeAt(t, dst, "A/1/0").(*zarr.Group).Walk(t.Context())
	succeed(t, err)
	var paths []string
	for _, m := range members {
		paths = append(paths, m.Path)
	}
	requirePrints(t, paths, "[0 1 2 labels labels/cells labels/cells/0 labels/cells/1 labels/cells/2 table]")
	for dir, from := range map[string]string{"A/1/0/": "fine/image", "A/1/0/labels/cells/": "0"} {
		values, err := nd.ViewOf(valuesAt[uint8](t, src, dir+from), nodeAt(t, src, dir+from).(*zarr.Array).Shape()...)
		succeed(t, err)
		requireLevels(t, dst, dir, values, 3, 0, map[int]dataset.Reduction{3: dataset.Mean, 2: dataset.Mode}[values.Rank()])
	}
	requirePrints(t, imageAt(t, dst, "A/1/0").Levels[2], "{2 [1 2000 2000] [0 7750 7750]}")
	requirePrints(t, imageAt(t, dst, "A/1/0/labels/cells").Levels[2], "{2 [2000 2000] [7750 7750]}")
	requirePrints(t, imageAt(t, dst, "A/1/0/labels/cells").Axes, "[{y space nanometer} {x space nanometer}]")
	requirePrints(t, nodeAt(t, dst, "A/1").Attrs(), "map[ome:map[version:0.5 well:map[images:[map[path:0]]]]]")
	requirePrints(t, []any{nodeAt(t, dst, "A/1/0").Attrs()["note"], nodeAt(t, dst, "A/1/0/0").Attrs(), nodeAt(t, dst, "A/1/0/1").Attrs()},
		"[mine map[note:first units:photons] map[units:photons]]")
	requirePrints(t, snapshot(t, dst)["A/1/0/README.txt"], "about")
	requireValues(t, dst, src, "A/1/0/table")
	succeed(t, dataset.Pyramid(t.Context(), dst, "", nodeAt(t, src, ""), append(opts, dataset.Resume())...))
}

func TestPyramidOfOneLevelOfAnImage(t *testing.T) {
	src, dst := store.Memory(), store.Memory()
	labelledImage(t, src, "")
	succeed(t, dataset.Pyramid(t.Context(), dst, "", nodeAt(t, src, "coarse/image"), dataset.Levels(2)))
	requirePrints(t, imageAt(t, dst, "").Levels, "[{0 [1 1.5 1.5] [0 7.5 7.5]} {1 [1 3 3] [0 8.25 8.25]}]")
}

func TestSamplesOfChannelsBecomeChannels(t *testing.T) {
	src, dst := store.Memory(), store.Memory()
	attrs := zarr.Attrs{"photometric": "rgb", "channel_names": []string{"a", "b"}}
	a := seeded(t, src, "", zarr.Spec{Shape: []int{2, 1, 5, 7, 3}, DType: nd.Uint8, Dims: []string{"c", "r", "y", "x", "s"}, Attrs: attrs}, 1)
	opts := []dataset.Option{dataset.Levels(2), chunked(2, 2, 2)}
	succeed(t, dataset.Pyramid(t.Context(), dst, "", a, append(opts, dataset.MaxMemory(leastBudget(t, a, opts)))...))
	values, err := nd.ViewOf(valuesAt[uint8](t, src, ""), 2, 5, 7, 3)
	succeed(t, err)
	values, err = values.Transpose(0, 3, 1, 2)
	succeed(t, err)
	values, err = values.Clone()
	succeed(t, err)
	values, err = values.Reshape(6, 5, 7)
	succeed(t, err)
	requireLevels(t, dst, "", values, 2, 0, dataset.Mean)
	requirePrints(t, imageAt(t, dst, "").Channels[4].Label, "b 1")
}

func TestPyramidRefuses(t *testing.T) {
	plain := zarr.Spec{Shape: []int{4, 4}, DType: nd.Uint8}
	for _, c := range []struct {
		spec zarr.Spec
		opt  dataset.Option
		want error
	}{
		{zarr.Spec{Shape: []int{4, 4, 3}, DType: nd.Uint8}, dataset.Levels(0), dataset.ErrAxes},
		{zarr.Spec{Shape: []int{4}, DType: nd.Uint8}, dataset.Axes("x"), dataset.ErrAxes},
		{zarr.Spec{DType: nd.Uint8}, dataset.Levels(0), dataset.ErrAxes},
		{zarr.Spec{Shape: []int{4, 4}, DType: nd.String}, dataset.Levels(1), nd.ErrType},
		{zarr.Spec{Shape: []int{4, 4}, DType: nd.Complex64}, dataset.Downsample(dataset.Mode), nd.ErrType},
		{plain, dataset.Axes("x", "x"), fs.ErrInvalid},
		{plain, dataset.Axes("z", "y", "x"), fs.ErrInvalid},
		{plain, dataset.Scale(1), fs.ErrInvalid},
		{plain, dataset.Scale(1, math.NaN()), fs.ErrInvalid},
		{plain, dataset.Unit("second"), fs.ErrInvalid},
		{zarr.Spec{Shape: []int{4, 4}, DType: nd.Uint8, Dims: []string{"y", "x"}, Attrs: zarr.Attrs{
			"pixel_size": map[string]any{"x": 2}, "pixel_unit": map[string]any{"x": "thou"},
		}}, dataset.Unit("nm"), fs.ErrInvalid},
		{plain, dataset.Levels(65), fs.ErrInvalid},
		{plain, dataset.Downsample("median"), fs.ErrInvalid},
	} {
		dst := store.Memory()
		failWith(t, dataset.Pyramid(t.Context(), dst, "", seeded(t, store.Memory(), "", c.spec, 1), c.opt), c.want)
		requireObjects(t, dst, nil)
	}
	_, err := dataset.CreatePyramid(t.Context(), store.Memory(), "", nd.Uint8, []int{2, 4, 4}, dataset.Axes("z", "c", "y", "x"))
	failWith(t, err, fs.ErrInvalid)
}

func TestLevelsAlwaysHaveAFillValue(t *testing.T) {
	dst, src := store.Memory(), seeded(t, store.Memory(), "", zarr.Spec{Shape: []int{4, 4}, DType: nd.Uint8, Format: 2}, 1)
	succeed(t, dataset.Pyramid(t.Context(), dst, "", src, dataset.Format(2)))
	requireWords(t, snapshot(t, dst)["0/.zarray"], `"fill_value": 0`)
}

func TestPyramidOfAnEmptyArray(t *testing.T) {
	dst, src := store.Memory(), seeded(t, store.Memory(), "", zarr.Spec{Shape: []int{0, 300, 5}, DType: nd.Uint8, Dims: []string{"z", "y", "x"}}, 1)
	succeed(t, dataset.Pyramid(t.Context(), dst, "", src))
	requirePrints(t, nodeAt(t, dst, "1").(*zarr.Array).Shape(), "[0 150 3]")
}
