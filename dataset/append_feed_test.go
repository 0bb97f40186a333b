package dataset_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func feed(t *testing.T, dst, src store.Store, opts ...dataset.Option) error {
	return dataset.CreateOrAppend(t.Context(), dst, "", nodeAt(t, src, ""), "time", opts...)
}

func TestCreationDiesAtEachChange(t *testing.T) {
	for format := 2; format <= 3; format++ {
		src, later := timeSeries(t, format, 1, 2), timeSeries(t, format, 1, 2, 3)
		create := func(st store.Store) error { return feed(t, st, src) }
		discard := func(st store.Store) error { return feed(t, st, later, skipping, dataset.Overwrite()) }
		var halfCopied map[string]string
		dieAtEachChange(t, nil, create, func(left *store.MemoryStore, after map[string]string) {
			kept := snapshot(t, left)
			if _, err := zarr.OpenNode(t.Context(), left, ""); err == nil {
				requireValues(t, left, src, "time", "x", "v")
			} else if len(kept) > 0 {
				halfCopied = kept
				failWith(t, feed(t, watch(left, 0), later, skipping), dataset.ErrUnfinished)
			}
			succeed(t, create(left))
			requireObjects(t, left, after)

			left = restored(t, kept)
			succeed(t, discard(left))
			requireValues(t, left, later, "time", "x", "v")
			requireNoRecords(t, left)
		})
		dieAtEachChange(t, halfCopied, discard, func(left *store.MemoryStore, after map[string]string) {
			succeed(t, discard(left))
			requireObjects(t, left, after)
		})
	}
}

func TestCreationsAtOnceLoseNothing(t *testing.T) {
	sources := []store.Store{timeSeries(t, 3, 1, 2), timeSeries(t, 3, 3, 4)}
	for range 4 {
		dst, errs := store.Local(t.TempDir(), store.NoSync()), make([]error, 2)
		var running sync.WaitGroup
		for i, src := range sources {
			// Discarding what is unfinished must spare a finished target.
			running.Go(func() { errs[i] = feed(t, dst, src, dataset.Overwrite()) })
		}
		running.Wait()
		var want []int32
		for i, err := range errs {
			if err == nil {
				want = append(want, int32(2*i+1), int32(2*i+2))
			} else if !errors.Is(err, zarr.ErrBusy) && !errors.Is(err, dataset.ErrMismatch) {
				t.Fatal(err)
			}
		}
		if want != nil {
			requireValues(t, dst, timeSeries(t, 3, want...), "time", "v")
		}
	}
}

func TestATargetThatAppearsMeanwhileIsAppendedTo(t *testing.T) {
	dst, rival := store.Memory(), timeSeries(t, 3, 1, 2)
	// The layout is asked for after the target was found absent, and before it is claimed.
	meanwhile := sync.OnceValue(func() error { return feed(t, dst, rival) })
	succeed(t, feed(t, dst, timeSeries(t, 3, 3), dataset.Overwrite(), dataset.Layout(func(string, *zarr.Spec) error { return meanwhile() })))
	requireValues(t, dst, timeSeries(t, 3, 1, 2, 3), "time", "v")
}

func TestCreationChecksTheAxisAndSparesOtherFiles(t *testing.T) {
	failWith(t, feed(t, watch(store.Memory(), 0), timeSeries(t, 3, 1, 2, 4), dataset.NoGaps()), dataset.ErrMismatch)
	failWith(t, feed(t, watch(store.Memory(), 0), timeSeries(t, 3, 2, 1)), dataset.ErrMismatch)
	src := timeSeries(t, 3, 1, 2)
	failWith(t, dataset.CreateOrAppend(t.Context(), watch(store.Memory(), 0), "", nodeAt(t, src, ""), "tim"), dataset.ErrMismatch)
	failWith(t, feed(t, watch(store.Memory(), 0), src, dataset.Where("time=2")), nd.ErrSelection)
	failWith(t, feed(t, watch(restored(t, map[string]string{"notes.txt": "mine"}), 0), src, dataset.Overwrite()), fs.ErrExist)
	succeed(t, feed(t, watch(store.Memory(), 0), src, dataset.DryRun()))
}

func TestOnlyBoundsShowAGapAfterTheFirstStep(t *testing.T) {
	day := func(number int32, bounds string) *store.MemoryStore {
		st := store.Memory()
		attrs := zarr.Attrs{"units": "days since 2020-01-01", "bounds": bounds}
		addVariable(t, st, "time", zarr.Spec{Dims: []string{"time"}, Attrs: attrs}, number)
		addVariable(t, st, "edges", zarr.Spec{Shape: []int{1, 2}, Dims: []string{"time", "side"}}, number, number+1)
		return st
	}
	warnings := ""
	opts := []dataset.Option{dataset.NoGaps(), collect(&warnings)}
	requireMention(t, feed(t, watch(day(0, "edges"), 0), day(2, "edges"), opts...), "from 2020-01-02T00:00:00 to 2020-01-03T00:00:00")
	if succeed(t, feed(t, day(0, "edges"), day(1, "edges"), opts...)); warnings != "" {
		t.Errorf("got %s", warnings)
	}
	succeed(t, feed(t, day(0, ""), day(2, ""), opts...))
	requireWords(t, warnings, "their distance sets the rhythm")
}

func TestANewTargetHasChunksToGrowInto(t *testing.T) {
	src, dst := timeSeries(t, 3, 1), store.Memory()
	for name, side := range map[string]int{"small": 100, "large": 1000} {
		_, err := zarr.Create(t.Context(), src, name, zarr.Spec{
			Shape: []int{1, side, side}, Chunks: []int{1, 50, 100}, DType: nd.Float32, Dims: []string{"time", name + "_y", name + "_x"},
		})
		succeed(t, err)
	}
	succeed(t, feed(t, dst, src))
	for name, want := range map[string][]int{"time": {1 << 18}, "x": {2}, "small": {16, 50, 100}, "large": {1, 50, 100}} {
		if got := nodeAt(t, dst, name).(*zarr.Array).Spec().Chunks; !slices.Equal(got, want) {
			t.Errorf("%s has the chunks %v, want %v", name, got, want)
		}
	}
}

func TestRoundingLeavesCoordinatesInPlace(t *testing.T) {
	dataset32 := func() *store.MemoryStore {
		st := store.Memory()
		addVariable(t, st, "time", zarr.Spec{Dims: []string{"time"}, Attrs: zarr.Attrs{"bounds": "edge"}}, float32(1))
		addVariable(t, st, "edge", alongTime, float32(1))
		addVariable(t, st, "x", alongX, float32(52.1))
		addVariable(t, st, "level", zarr.Spec{Dims: []string{"level"}}, int32(850))
		addVariable(t, st, "v", zarr.Spec{Dims: []string{"time"}, Attrs: zarr.Attrs{"scale_factor": 0.5, "units": "K"}}, int8(1))
		return st
	}
	dataset64 := func(time, edge, level, v float64) *store.MemoryStore {
		st := store.Memory()
		addVariable(t, st, "time", zarr.Spec{Dims: []string{"time"}, Attrs: zarr.Attrs{"bounds": "edge"}}, time)
		addVariable(t, st, "edge", alongTime, edge)
		addVariable(t, st, "x", alongX, 52.1)
		addVariable(t, st, "level", zarr.Spec{Dims: []string{"level"}}, level)
		addVariable(t, st, "v", zarr.Spec{Dims: []string{"time"}, Attrs: zarr.Attrs{"units": "K"}}, v)
		return st
	}
	for name, src := range map[string]store.Store{
		"time: ": dataset64(2.1, 2, 850, 3), "edge: ": dataset64(2, 2.1, 850, 3), "level: ": dataset64(2, 2, 850.2, 3), "v: ": dataset64(2, 2, 850, 64),
	} {
		requireMention(t, appendInTime(t, watch(dataset32(), 0), src, dataset.Round()), name)
	}
	dst, warnings := dataset32(), ""
	succeed(t, appendInTime(t, dst, dataset64(2, 2, 850, 3.3), dataset.Round(), collect(&warnings)))
	requireWords(t, warnings, "v: the values are rounded to the target's precision; the largest error is 0.2 K")
	requireWords(t, warnings, "x: the values equal the target's only when rounded to its precision; the largest error is 1.53e-06")
	if got := elementsAt(t, dst, "v").Bytes; !slices.Equal(got, []byte{1, 7}) {
		t.Errorf("got %v", got)
	}
}

// recording has no names of axes.
func recording(t *testing.T, fill any, samples ...int32) *store.MemoryStore {
	st := store.Memory()
	addVariable(t, st, "samples", zarr.Spec{Format: 2, Fill: fill, Shape: []int{len(samples), 1}, Chunks: []int{2, 1}}, samples...)
	addVariable(t, st, "clock", zarr.Spec{}, samples...)
	addVariable(t, st, "rate", zarr.Spec{Shape: []int{}}, int32(30))
	return st
}

func TestAppendAlongANumberDiesAtEachChange(t *testing.T) {
	run := func(dst, src store.Store, opts ...dataset.Option) error {
		return dataset.Append(t.Context(), nodeAt(t, dst, ""), nodeAt(t, src, ""), "0", opts...)
	}
	// A fill value is no missing value here, so both 4 and 5 stay as they are.
	src, other := recording(t, 4, 4, 5), recording(t, 0, 9)
	after := dieAtEachChange(t, snapshot(t, recording(t, 5, 1, 2, 3)), func(st store.Store) error { return run(st, src) },
		func(left *store.MemoryStore, after map[string]string) {
			kept := snapshot(t, left)
			succeed(t, run(left, src))
			requireObjects(t, left, after)
			left = restored(t, kept)
			succeed(t, run(left, other, dataset.Overwrite()))
			requireObjects(t, left, snapshot(t, recording(t, 5, 1, 2, 3, 9)))
		})
	requireObjects(t, restored(t, after), snapshot(t, recording(t, 5, 1, 2, 3, 4, 5)))
}

func TestWhatANumberStandsFor(t *testing.T) {
	run := func(dst, src store.Store, at, dim string, opts ...dataset.Option) error {
		return dataset.Append(t.Context(), nodeAt(t, dst, at), nodeAt(t, src, at), dim, opts...)
	}
	dst, src := store.Memory(), store.Memory()
	for _, st := range []store.Store{dst, src} {
		addVariable(t, st, "v", zarr.Spec{Shape: []int{1, 1}, Dims: []string{"1", "0"}}, int32(1))
	}
	succeed(t, run(dst, src, "", "0"))
	if got := nodeAt(t, dst, "v").(*zarr.Array).Shape(); !slices.Equal(got, []int{1, 2}) {
		t.Errorf("the axis named 0 has not won: %v", got)
	}
	requireMention(t, run(watch(timeSeries(t, 3, 1), 0), timeSeries(t, 3, 2), "", "0"), "axes have names")
	// A lone coordinate is still checked.
	requireMention(t, run(watch(timeSeries(t, 3, 1), 0), timeSeries(t, 3, 1), "time", "0"), "overlap")
	requireMention(t, run(watch(recording(t, 0, 1), 0), recording(t, 0, 2), "", "2"), "no array has an axis 2")

	dst, src = recording(t, 0, 1), recording(t, 0, 2)
	for _, st := range []store.Store{dst, src} {
		addVariable(t, st, "gains", zarr.Spec{}, 0.5, 2)
	}
	requireMention(t, run(watch(dst, 0), src, "", "0"), "drop the arrays")
	succeed(t, run(dst, src, "", "0", dataset.Drop("gains")))
	requireValues(t, dst, recording(t, 0, 1, 2), "samples", "clock")
	requireValues(t, dst, src, "gains")
}

// indexedVariants is VCF Zarr in chunks of three. Each variant is a contig and a position, and has the length 2.
func indexedVariants(t *testing.T, index []int32, variants ...[2]int32) *store.MemoryStore {
	st := store.Memory()
	group, err := zarr.CreateGroup(t.Context(), st, "", zarr.GroupSpec{Format: 2, Attrs: zarr.Attrs{"vcf_zarr_version": "0.4"}})
	succeed(t, err)
	columns := map[string][]int32{}
	for _, v := range variants {
		for name, value := range map[string]int32{"contig": v[0], "position": v[1], "length": 2} {
			columns[name] = append(columns[name], value)
		}
	}
	for name, values := range columns {
		addVariable(t, st, "variant_"+name, zarr.Spec{Shape: []int{len(values)}, Chunks: []int{3}, Dims: []string{"variants"}}, values...)
	}
	addVariable(t, st, "region_index", zarr.Spec{Shape: []int{len(index) / 6, 6}, Chunks: []int{2, 6}, Dims: []string{"values", "fields"}}, index...)
	succeed(t, group.Consolidate(t.Context()))
	return st
}

func TestAppendOfVariantsDiesAtEachChange(t *testing.T) {
	run := func(dst, src store.Store, opts ...dataset.Option) error {
		return dataset.Append(t.Context(), nodeAt(t, dst, ""), nodeAt(t, src, ""), "variants", opts...)
	}
	old := indexedVariants(t, []int32{0, 0, 10, 10, 11, 1}, [2]int32{0, 10})
	src := indexedVariants(t, []int32{0, 0, 20, 20, 21, 1, 0, 1, 5, 7, 8, 2}, [2]int32{0, 20}, [2]int32{1, 5}, [2]int32{1, 7})
	other := indexedVariants(t, []int32{0, 2, 1, 1, 2, 1}, [2]int32{2, 1})
	want := indexedVariants(t, []int32{0, 0, 10, 20, 21, 2, 0, 1, 5, 5, 6, 1, 1, 1, 7, 7, 8, 1},
		[2]int32{0, 10}, [2]int32{0, 20}, [2]int32{1, 5}, [2]int32{1, 7})
	undone := indexedVariants(t, []int32{0, 0, 10, 10, 11, 1, 0, 2, 1, 1, 2, 1}, [2]int32{0, 10}, [2]int32{2, 1})

	after := dieAtEachChange(t, snapshot(t, old), func(st store.Store) error { return run(st, src) }, func(left *store.MemoryStore, after map[string]string) {
		kept := snapshot(t, left)
		succeed(t, run(left, src))
		requireObjects(t, left, after)
		left = restored(t, kept)
		succeed(t, run(left, other, dataset.Overwrite()))
		if shape := nodeAt(t, left, "variant_position").(*zarr.Array).Shape(); shape[0] != 5 {
			requireObjects(t, left, snapshot(t, undone))
		}
	})
	requireObjects(t, restored(t, after), snapshot(t, want))
	requireMention(t, run(watch(want, 0), src), "on contig 1, position 5 would follow 7")

	alone := func(st store.Store) zarr.Node { return nodeAt(t, st, "variant_position") }
	requireMention(t, dataset.Append(t.Context(), alone(watch(old, 0)), alone(src), "variants"), "region_index")

	created := store.Memory()
	for _, part := range []store.Store{old, src} {
		succeed(t, dataset.CreateOrAppend(t.Context(), created, "", nodeAt(t, part, ""), "variants"))
	}
	index, err := zarr.Read[int32](t.Context(), nodeAt(t, created, "region_index").(*zarr.Array), nd.Select())
	if succeed(t, err); fmt.Sprint(index.Data) != "[0 0 10 20 21 2 0 1 5 7 8 2]" {
		t.Errorf("got the index %v", index.Data)
	}
}
