package dataset_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// sourcesAt names the nodes at one path of some stores s0, s1 and so on.
func sourcesAt(at string, stores ...store.Store) (sources []dataset.Source) {
	for i, st := range stores {
		open := func(context.Context) (store.Store, string, io.Closer, error) { return st, at, nil, nil }
		sources = append(sources, dataset.Source{Name: fmt.Sprint("s", i), Open: open})
	}
	return sources
}

func joinSources(t *testing.T, sources []dataset.Source) (joined zarr.Node, warnings string, err error) {
	joined, closer, err := dataset.Concat(t.Context(), sources, "time", dataset.Warn(func(text string) { warnings += text + "\n" }))
	if err == nil {
		t.Cleanup(func() { succeed(t, closer.Close()) })
	}
	return joined, warnings, err
}

func joinInTime(t *testing.T, stores ...store.Store) zarr.Node {
	t.Helper()
	joined, _, err := joinSources(t, sourcesAt("", stores...))
	succeed(t, err)
	return joined
}

// requireJoined compares the type, the values and some attributes of an array, as they print.
func requireJoined(t *testing.T, st store.Store, at, want string, attrs ...string) {
	t.Helper()
	a := nodeAt(t, st, at).(*zarr.Array)
	values, err := nd.New(a.DType(), a.Shape()...)
	succeed(t, err)
	succeed(t, a.Read(t.Context(), nd.Select(), values))
	values, err = values.Reshape(values.Len())
	succeed(t, err)
	got := fmt.Sprint(a.DType())
	for i := range values.Len() {
		value, err := values.At(i)
		succeed(t, err)
		got += fmt.Sprint(" ", value)
	}
	for _, name := range attrs {
		got += fmt.Sprint("; ", a.Attrs()[name])
	}
	if got != want {
		t.Errorf("%s is %s, want %s", at, got, want)
	}
}

func inTime(attrs zarr.Attrs) zarr.Spec { return zarr.Spec{Dims: []string{"time"}, Attrs: attrs} }

// withVariable returns a dataset whose times count from start, with the variable v.
func withVariable[T any](t *testing.T, start int32, attrs zarr.Attrs, values ...T) *store.MemoryStore {
	st := store.Memory()
	times := make([]int32, len(values))
	for i := range times {
		times[i] = start + int32(i)
	}
	addVariable(t, st, "time", alongTime, times...)
	addVariable(t, st, "v", inTime(attrs), values...)
	return st
}

func TestConcatOfRandomLayouts(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		format, sign, depth := 2+random.IntN(2), int32(1-2*random.IntN(2)), 1+random.IntN(3)
		alike := random.IntN(2) == 0
		build := func(lo, hi int) store.Store {
			st := store.Memory()
			_, err := zarr.CreateGroup(t.Context(), st, "", zarr.GroupSpec{Format: format})
			succeed(t, err)
			var times, v []int32
			var names []string
			for i := lo; i < hi; i++ {
				times, names = append(times, sign*int32(i+1)), append(names, strings.Repeat("é", i))
			}
			for x := range int32(5) {
				for _, time := range times {
					v = append(v, time*x) // one row is all fill
				}
			}
			spec := zarr.Spec{Shape: []int{5, hi - lo}, Chunks: []int{1, depth}, Dims: []string{"x", "time"}}
			if !alike {
				spec.Chunks = []int{1 + random.IntN(6), 1 + random.IntN(5)}
			}
			addVariable(t, st, "time", alongTime, times...)
			addVariable(t, st, "x", alongX, int32(1), 2, 3, 4, 5)
			addVariable(t, st, "g/v", spec, v...)
			addVariable(t, st, "names", alongTime, names...)
			return st
		}
		var parts []store.Store
		end := 0
		for range 1 + random.IntN(4) {
			start := end
			end += 2 + random.IntN(5)
			parts = append(parts, build(start, end))
		}
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		joined, whole, target := joinInTime(t, parts...), build(0, end), store.Memory()
		requireValues(t, joined.Store(), whole, "time", "x", "g/v", "names")
		succeed(t, dataset.Copy(t.Context(), target, "", joined, dataset.Format(2+random.IntN(2))))
		requireValues(t, target, whole, "time", "x", "g/v", "names")
	}
}

func TestConcatKeepsChunksThatLineUp(t *testing.T) {
	first, last := timeSeries(t, 3, 1, 2), timeSeries(t, 3, 3, 4, 5)
	object, err := joinInTime(t, last, first).Store().Open(t.Context(), "v/c/1/2", store.Range{})
	succeed(t, err)
	defer object.Close()
	got := make([]byte, object.Size())
	succeed(t, object.ReadAt(t.Context(), got, 0))
	if string(got) != snapshot(t, last)["v/c/1/1"] {
		t.Error("the joined chunk is not the source's object")
	}
}

// countingReads counts the reads of the chunks of v.
type countingReads struct {
	*store.MemoryStore
	reads *atomic.Int64
}

func (c countingReads) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if strings.HasPrefix(key, "v/c/") {
		c.reads.Add(1)
	}
	return c.MemoryStore.Open(ctx, key, first)
}

func TestConcatDecodesEachChunkOnce(t *testing.T) {
	var reads atomic.Int64
	joined := joinInTime(t, countingReads{timeSeries(t, 3, 1, 2, 3), &reads}, countingReads{timeSeries(t, 3, 4, 5, 6, 7), &reads})
	reads.Store(0)
	requireValues(t, joined.Store(), timeSeries(t, 3, 1, 2, 3, 4, 5, 6, 7), "v")
	if reads.Load() != 8 {
		t.Errorf("8 chunks were read %d times", reads.Load())
	}
}

func TestConcatReconcilesTimes(t *testing.T) {
	build := func(units string, times ...int32) store.Store {
		st := store.Memory()
		addVariable(t, st, "time", inTime(zarr.Attrs{"units": units, "bounds": "edges", "calendar": "noleap"}), times[0])
		addVariable(t, st, "edges", zarr.Spec{Shape: []int{1, 2}, Dims: []string{"time", "nv"}}, times[1:]...)
		return st
	}
	// Only the bounds need a finer unit.
	joined := joinInTime(t, build("minutes since 2000-03-01", 0, 0, 30), build("days since 2000-02-28", 0, 0, 1)).Store()
	requireJoined(t, joined, "time", "int64 0 1440; minutes since 2000-02-28", "units")
	requireJoined(t, joined, "edges", "int64 0 1440 1440 1470; <nil>", "units")
}

func TestConcatReconcilesEncodings(t *testing.T) {
	packed := func(scale float64, missing int) zarr.Attrs {
		return zarr.Attrs{"scale_factor": scale, "_FillValue": missing}
	}
	for want, stores := range map[string][2]store.Store{
		"int16 1 -1 3; 0.5":        {withVariable(t, 0, packed(0.5, -1), int16(1), -1), withVariable(t, 2, packed(0.5, -1), int16(3))},
		"float64 0.5 NaN 6; <nil>": {withVariable(t, 0, packed(0.5, -1), int16(1), -1), withVariable(t, 2, packed(2, -1), int16(3))},
		"float32 3 NaN -1 NaN; <nil>": {
			withVariable(t, 0, zarr.Attrs{"_FillValue": -1}, int16(3), -1), withVariable(t, 2, zarr.Attrs{"_FillValue": 3}, int16(-1), 3),
		},
		"int32 1 70000; <nil>":   {withVariable(t, 0, nil, int16(1)), withVariable(t, 2, nil, int32(70000))},
		"float64 1 0.1; <nil>":   {withVariable(t, 0, nil, float32(1)), withVariable(t, 2, nil, 0.1)},
		"float32 1 5 200; <nil>": {withVariable(t, 0, zarr.Attrs{"valid_max": 9}, float32(1), 5), withVariable(t, 2, nil, float32(200))},
	} {
		requireJoined(t, joinInTime(t, stores[1], stores[0]).Store(), "v", want, "scale_factor")
	}
}

func TestConcatNamesTheMisfit(t *testing.T) {
	changed := func(change func(st *store.MemoryStore)) store.Store {
		st := timeSeries(t, 3, 5, 6)
		change(st)
		return st
	}
	withAttrs := func(attrs zarr.Attrs) store.Store {
		return changed(func(st *store.MemoryStore) { addVariable(t, st, "time", inTime(attrs), int32(5), 6) })
	}
	for cause, suspect := range map[string]store.Store{
		"would overlap": timeSeries(t, 3, 4, 5),
		"turn back":     timeSeries(t, 3, 6, 5),
		"must be equal": changed(func(st *store.MemoryStore) { addVariable(t, st, "x", alongX, int32(1), 3) }),
		"does not go on": changed(func(st *store.MemoryStore) {
			addVariable(t, st, "v", zarr.Spec{Shape: []int{1, 2}, Dims: []string{"x", "time"}}, int32(1), 2)
		}),
		`no array "extra"`: changed(func(st *store.MemoryStore) { addVariable(t, st, "extra", alongX, 1.0, 2.0) }),
		"differ in length": changed(func(st *store.MemoryStore) { addVariable(t, st, "time", alongTime, int32(5)) }),
		"units differ":     withAttrs(zarr.Attrs{"units": "m"}),
		"positive":         withAttrs(zarr.Attrs{"positive": "down"}),
		"EPSG:4326":        withAttrs(zarr.Attrs{"crs": "EPSG:4326"}),
	} {
		first, second := timeSeries(t, 3, 1, 2), timeSeries(t, 3, 3, 4)
		addVariable(t, first, "time", inTime(zarr.Attrs{"crs": "EPSG:3857"}), int32(1), 2)
		addVariable(t, second, "time", inTime(zarr.Attrs{"positive": "up"}), int32(3), 4)
		_, _, err := joinSources(t, sourcesAt("", first, second, suspect))
		if !errors.Is(err, dataset.ErrMismatch) || !strings.Contains(err.Error(), "s2") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}

func TestConcatRefusesWhatNoTypeHolds(t *testing.T) {
	huge := withVariable(t, 0, zarr.Attrs{"_FillValue": -1}, int64(1<<60+1))
	_, _, err := joinSources(t, sourcesAt("", huge, withVariable(t, 1, zarr.Attrs{"_FillValue": -2}, int64(-1))))
	failWith(t, err, dataset.ErrMismatch)
}

func TestConcatNamesAttributesThatDiffer(t *testing.T) {
	early := withVariable(t, 0, zarr.Attrs{"history": "a", "gain": 1, "site": "x"}, 1.0)
	late := withVariable(t, 1, zarr.Attrs{"history": "b", "gain": 2, "site": "x", "note": "!"}, 2.0)
	joined, warnings, err := joinSources(t, sourcesAt("", late, early))
	succeed(t, err)
	requireJoined(t, joined.Store(), "v", "float64 1 2; a; <nil>; x; <nil>", "history", "gain", "site", "note")
	if !strings.Contains(warnings, "left out: gain, note") || !strings.Contains(warnings, "those of s1: history") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestConcatOfArraysGoesByTheCoordinateBesideThem(t *testing.T) {
	early, late := timeSeries(t, 3, 1, 2), timeSeries(t, 3, 3)
	joined, _, err := joinSources(t, sourcesAt("v", late, early))
	succeed(t, err)
	requireJoined(t, joined.Store(), "", "int32 11 21 31 12 22 32")
	addVariable(t, late, "x", alongX, int32(7), 8)
	_, _, err = joinSources(t, sourcesAt("v", late, early))
	failWith(t, err, dataset.ErrMismatch)
}

func TestConcatIsAppended(t *testing.T) {
	target := timeSeries(t, 2, 1)
	succeed(t, dataset.Append(t.Context(), nodeAt(t, target, ""), joinInTime(t, timeSeries(t, 3, 5, 6), timeSeries(t, 2, 2, 3, 4)), "time"))
	requireValues(t, target, timeSeries(t, 2, 1, 2, 3, 4, 5, 6), "time", "v")
}

func TestConcatIsResumedOnlyFromTheSameValues(t *testing.T) {
	for _, early := range [][]int32{{1, 2}, {0, 1, 2}} { // with chunks that line up, and without
		all := append(slices.Clone(early), 3, 4, 5, 6, 7, 8, 9, 10)
		first, last := timeSeries(t, 3, early...), timeSeries(t, 3, all[len(early):]...)
		stage := func(target store.Store, stage dataset.Stage) error {
			return dataset.Copy(t.Context(), target, "", joinInTime(t, first, last), dataset.Only(stage))
		}
		target := store.Memory()
		succeed(t, stage(target, dataset.StageWrite))
		written := snapshot(t, target)
		succeed(t, stage(target, dataset.StageFinish))
		requireValues(t, target, timeSeries(t, 3, all...), "time", "v")

		succeed(t, zarr.Write(t.Context(), nodeAt(t, last, "v").(*zarr.Array), nd.Select(nd.At(0), nd.At(2)), []int32{-1}))
		failWith(t, stage(restored(t, written), dataset.StageFinish), dataset.ErrMismatch)
	}
}

func TestOverwriteSparesTheSourcesOfAJoin(t *testing.T) {
	first, last := timeSeries(t, 3, 1, 2), timeSeries(t, 3, 3, 4)
	failWith(t, dataset.Copy(t.Context(), last, "", joinInTime(t, first, last), dataset.Overwrite()), dataset.ErrOverlap)
	requireValues(t, last, timeSeries(t, 3, 3, 4), "time", "v")
}

type closerFunc func()

func (f closerFunc) Close() error {
	f()
	return nil
}

func TestConcatKeepsFewSourcesOpen(t *testing.T) {
	const count = 300
	var open, tooMany atomic.Int64
	stores, sources, want := make([]*store.MemoryStore, count), make([]dataset.Source, count), "int32"
	for i := range stores {
		stores[i] = store.Memory()
		addVariable(t, stores[i], "", zarr.Spec{Shape: []int{1}, Dims: []string{"time"}, Codecs: []codec.Spec{}}, int32(i+1))
		want += fmt.Sprint(" ", i+1)
		sources[i].Name = fmt.Sprint("s", i)
		sources[i].Open = func(context.Context) (store.Store, string, io.Closer, error) {
			if open.Add(1) > count-10 {
				tooMany.Add(1)
			}
			return stores[i], "", closerFunc(func() { open.Add(-1) }), nil
		}
	}
	joined, closer, err := dataset.Concat(t.Context(), sources, "time", dataset.Warn(func(string) {}))
	succeed(t, err)
	requireJoined(t, joined.Store(), "", want)

	// Reading them in order leaves the first ones closed. Their values must not turn into the fill value.
	read := func(i int) error {
		_, err := zarr.Read[int32](t.Context(), joined.(*zarr.Array), nd.Select(nd.At(i)))
		return err
	}
	for i := range count {
		succeed(t, read(i))
	}
	for i, key := range []string{"c/0", "zarr.json"} {
		succeed(t, stores[i].Delete(t.Context(), key, store.Condition{}))
		if err := read(i); err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), sources[i].Name+": it has changed") {
			t.Errorf("without %s: got %v", key, err)
		}
	}
	succeed(t, closer.Close())
	if open.Load() != 0 || tooMany.Load() != 0 {
		t.Errorf("%d sources stay open, and %d were too many at once", open.Load(), tooMany.Load())
	}
}
