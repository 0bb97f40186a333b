package dataset_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func addVariable[T any](t *testing.T, st store.Store, name string, spec zarr.Spec, values ...T) {
	t.Helper()
	var err error
	spec.DType, err = nd.TypeOf[T]()
	succeed(t, err)
	if spec.Shape == nil {
		spec.Shape, spec.Chunks = []int{len(values)}, []int{2}
	}
	a, err := zarr.Create(t.Context(), st, name, spec, zarr.Overwrite())
	succeed(t, err)
	succeed(t, zarr.Write(t.Context(), a, nd.Select(), values))
}

var (
	alongTime = zarr.Spec{Dims: []string{"time"}}
	alongX    = zarr.Spec{Dims: []string{"x"}}
)

// timeSeries has a coordinate time, a coordinate x, and the variable v = 10*time + x.
func timeSeries(t *testing.T, format int, times ...int32) *store.MemoryStore {
	st := store.Memory()
	group, err := zarr.CreateGroup(t.Context(), st, "", zarr.GroupSpec{Format: format})
	succeed(t, err)
	addVariable(t, st, "time", alongTime, times...)
	addVariable(t, st, "x", alongX, int32(1), 2)
	var v []int32
	for x := range int32(2) {
		for _, time := range times {
			v = append(v, 10*time+x+1)
		}
	}
	addVariable(t, st, "v", zarr.Spec{Shape: []int{2, len(times)}, Chunks: []int{1, 2}, Dims: []string{"x", "time"}}, v...)
	succeed(t, group.Consolidate(t.Context()))
	return st
}

func appendInTime(t *testing.T, dst, src store.Store, opts ...dataset.Option) error {
	return dataset.Append(t.Context(), nodeAt(t, dst, ""), nodeAt(t, src, ""), "time", opts...)
}

func TestAppendDiesAtEachChangeAndIsRerun(t *testing.T) {
	for format := 2; format <= 3; format++ {
		before, src, other := snapshot(t, timeSeries(t, format, 1, 2, 3)), timeSeries(t, format, 4, 5, 6, 7), timeSeries(t, format, 9)
		consolidatedKey := map[int]string{2: ".zmetadata", 3: "zarr.json"}[format]
		after := dieAtEachChange(t, before, func(st store.Store) error { return appendInTime(t, st, src) }, func(left *store.MemoryStore, after map[string]string) {
			kept := snapshot(t, left)
			if kept[consolidatedKey] != before[consolidatedKey] && kept[consolidatedKey] != after[consolidatedKey] {
				t.Fatalf("the consolidated metadata is half changed: %s", kept[consolidatedKey])
			}
			for _, at := range []string{"time", "v"} {
				shape := nodeAt(t, left, at).(*zarr.Array).Shape()
				if shape[len(shape)-1] == 3 && kept[consolidatedKey] == before[consolidatedKey] {
					requireValues(t, left, restored(t, before), at)
				} else {
					requireValues(t, left, restored(t, after), at)
				}
			}
			succeed(t, appendInTime(t, left, src))
			requireObjects(t, left, after)

			if left = restored(t, kept); kept[".gozarr-append.json"] != "" {
				failWith(t, appendInTime(t, left, other), dataset.ErrUnfinished)
				succeed(t, appendInTime(t, left, other, dataset.Overwrite()))
				requireObjects(t, left, snapshot(t, timeSeries(t, format, 1, 2, 3, 9)))
			}
		})
		requireObjects(t, restored(t, after), snapshot(t, timeSeries(t, format, 1, 2, 3, 4, 5, 6, 7)))
	}
}

// The sample is an append that died with one array grown. It must stay as it is,
// so that later releases are known to finish what this one began.
func TestRerunOfAFrozenAppend(t *testing.T) {
	target := restored(t, snapshot(t, store.FS(os.DirFS("testdata/unfinished-append-v1/target"))))
	failWith(t, appendInTime(t, target, timeSeries(t, 3, 9)), dataset.ErrUnfinished)
	succeed(t, appendInTime(t, target, store.FS(os.DirFS("testdata/unfinished-append-v1/source"))))
	requireValues(t, target, timeSeries(t, 3, 1, 2, 3, 4, 5), "time", "x", "v")
	if record, found := snapshot(t, target)[".gozarr-append.json"]; found {
		t.Errorf("the record is left: %s", record)
	}
}

func TestAppendsAtOnceNeverMix(t *testing.T) {
	for range 50 {
		dst, want := timeSeries(t, 3, 1), []int32{1}
		sources, errs := []store.Store{timeSeries(t, 3, 2, 3), timeSeries(t, 3, 4, 5)}, make([]error, 2)
		var running sync.WaitGroup
		for i, src := range sources {
			running.Go(func() { errs[i] = appendInTime(t, dst, src) })
		}
		running.Wait()
		for i, err := range errs {
			if err == nil {
				want = append(want, int32(2*i+2), int32(2*i+3))
			} else if !errors.Is(err, dataset.ErrUnfinished) && !errors.Is(err, dataset.ErrMismatch) {
				t.Fatal(err)
			}
		}
		requireObjects(t, dst, snapshot(t, timeSeries(t, 3, want...)))
	}
}

func TestAppendRefusals(t *testing.T) {
	grid := zarr.Spec{Shape: []int{2, 1}, Dims: []string{"x", "time"}}
	remove := func(name string) func(store.Store) {
		return func(st store.Store) { succeed(t, zarr.Delete(t.Context(), st, name)) }
	}
	for message, change := range map[string]func(store.Store){
		"at [1] it is 3 in the source and 2": func(st store.Store) { addVariable(t, st, "x", alongX, 1.0, 3) },
		"does not go on":                     func(st store.Store) { addVariable(t, st, "x", alongX, 1.0) },
		"6 would follow 6":                   func(st store.Store) { addVariable(t, st, "time", alongTime, 6.0) },
		"7 would follow 6":                   func(st store.Store) { addVariable(t, st, "time", alongTime, uint8(7)) },
		"differ in length":                   func(st store.Store) { addVariable(t, st, "time", alongTime, 5, 4) },
		"value 2147483648":                   func(st store.Store) { addVariable(t, st, "v", grid, 1, 1<<31) },
		"the axes are":                       func(st store.Store) { addVariable(t, st, "v", alongTime, 1) },
		"the target has no array":            func(st store.Store) { addVariable(t, st, "w", alongTime, 1) },
		"would fall behind":                  remove("v"),
		"has no coordinate":                  remove("x"),
	} {
		src := timeSeries(t, 3, 5)
		change(src)
		err := appendInTime(t, watch(timeSeries(t, 3, 8, 6), 0), src)
		if !errors.Is(err, dataset.ErrMismatch) || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

func TestAppendRefusesAChunkThatCouldNotBeRead(t *testing.T) {
	dst, src := store.Memory(), store.Memory()
	addVariable(t, dst, "v", zarr.Spec{Shape: []int{3}, Edges: [][]int{{1, 2}}, Dims: []string{"time"}}, int32(1), 2, 3)
	vast, err := zarr.Create(t.Context(), src, "v", zarr.Spec{Shape: []int{1 << 40}, DType: nd.Int32, Dims: []string{"time"}})
	succeed(t, err)
	failWith(t, dataset.Append(t.Context(), nodeAt(t, watch(dst, 0), "v"), vast, "time"), zarr.ErrLimit)
}

func TestAppendOfLabels(t *testing.T) {
	dst, src := store.Memory(), store.Memory()
	addVariable(t, dst, "time", alongTime, "b", "a", "d")
	addVariable(t, src, "time", alongTime, "c")
	succeed(t, appendInTime(t, dst, src))
	failWith(t, appendInTime(t, dst, src), dataset.ErrMismatch)
	if got := fmt.Sprint(elementsAt(t, dst, "time").Strings); got != "[b a d c]" {
		t.Errorf("got %s", got)
	}
}

func TestAppendConvertsBoundsInTheUnitsOfTheirCoordinate(t *testing.T) {
	year := func(format, year int, attrs zarr.Attrs) *store.MemoryStore {
		st := store.Memory()
		attrs["units"], attrs["calendar"] = fmt.Sprintf("days since %d-01-01", year), "360_day"
		addVariable(t, st, "g/time", zarr.Spec{Dims: []string{"time"}, Attrs: attrs, Format: format}, int32(1))
		addVariable(t, st, "g/edges", zarr.Spec{Shape: []int{1, 2}, Dims: []string{"time", "side"}}, int32(1), 3)
		return st
	}
	for _, attrs := range []zarr.Attrs{{"bounds": "edges"}, {"climatology": "edges"}, {"bounds": "/g/edges"}, {"bounds": "../g/edges"}} {
		for i, at := range []string{"", "g", "g/edges"} {
			dst, src := year(2+i%2, 2020, attrs), year(3, 2021, attrs)
			succeed(t, dataset.Append(t.Context(), nodeAt(t, dst, at), nodeAt(t, src, at), "time"))
			edges := nodeAt(t, dst, "g/edges").(*zarr.Array)
			got, err := zarr.Read[int32](t.Context(), edges, nd.Select())
			if succeed(t, err); fmt.Sprint(got.Data) != "[1 3 361 363]" || len(edges.Attrs()) != 0 {
				t.Errorf("%v at %q: got %v with attributes %v", attrs, at, got.Data, edges.Attrs())
			}
		}
	}
}

func TestAppendFirstChecksThatFiltersTakeTheValues(t *testing.T) {
	narrow := []codec.Spec{{Name: "numcodecs.delta", Config: codec.Config{"dtype": "<i4", "astype": "|i1"}}}
	for _, spec := range []zarr.Spec{{Format: 2}, {Format: 3}, {Shards: []int{4}}} {
		dst, src := store.Memory(), store.Memory()
		spec.Shape, spec.Chunks, spec.Dims, spec.Codecs = []int{1}, []int{2}, []string{"time"}, narrow
		addVariable(t, dst, "v", spec, int32(100))
		addVariable(t, src, "v", alongTime, int32(228))
		failWith(t, appendInTime(t, watch(dst, 0), src), dataset.ErrMismatch)
		// This fits only as a step from the value that is there.
		addVariable(t, src, "v", alongTime, int32(227))
		succeed(t, appendInTime(t, watch(dst, 0), src, dataset.DryRun()))
		succeed(t, appendInTime(t, dst, src))
	}
}

// growByHand appends to timeSeries as a program would that knows nothing of the record.
func growByHand(t *testing.T, st *store.MemoryStore, times ...int32) {
	for key, value := range snapshot(t, timeSeries(t, 3, times...)) {
		succeed(t, st.Put(t.Context(), key, []byte(value), store.Condition{}))
	}
}

// The sample is an append of the times 4 and 5 that died before it changed a shape. It must stay as it is.
func TestAStoppedAppendSparesWhatOthersAddedSince(t *testing.T) {
	kept := snapshot(t, store.FS(os.DirFS("testdata/unfinished-append-v1/writing")))
	stopped := store.FS(os.DirFS("testdata/unfinished-append-v1/source"))
	target := restored(t, kept)
	succeed(t, appendInTime(t, target, stopped))
	requireValues(t, target, timeSeries(t, 3, 1, 2, 3, 4, 5), "time", "x", "v")

	for _, times := range [][]int32{{1, 2, 3, 6}, {1, 2, 3, 6, 7}, {1, 2, 3, 6, 7, 8}} {
		target := restored(t, kept)
		growByHand(t, target, times...)
		err := appendInTime(t, watch(target, 0), stopped)
		failWith(t, err, dataset.ErrMismatch)
		failWith(t, err, dataset.ErrUnfinished)
		succeed(t, appendInTime(t, target, timeSeries(t, 3, 9), dataset.Overwrite()))
		requireObjects(t, target, snapshot(t, timeSeries(t, 3, append(times, 9)...)))
	}
}

// interrupted calls during once, just before the first change of a key.
type interrupted struct {
	*store.MemoryStore
	key    string
	during func()
}

func (s *interrupted) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	if key == s.key && s.during != nil {
		s.during()
		s.during = nil
	}
	return s.MemoryStore.Put(ctx, key, value, cond)
}

func TestASlowAppendNeverCutsOffALaterOne(t *testing.T) {
	for _, key := range []string{"time/c/1", "time/zarr.json"} {
		dst, src := timeSeries(t, 3, 1, 2), timeSeries(t, 3, 3, 4)
		slow := &interrupted{dst, key, func() {
			if err := errors.Join(appendInTime(t, heedless{dst}, src), appendInTime(t, heedless{dst}, timeSeries(t, 3, 5, 6))); err != nil {
				t.Error(err)
			}
		}}
		failWith(t, appendInTime(t, slow, src), dataset.ErrMismatch)
		requireObjects(t, dst, snapshot(t, timeSeries(t, 3, 1, 2, 3, 4, 5, 6)))
	}
}

func TestASlowAppendLeavesTheRecordOfALaterOne(t *testing.T) {
	dst, src := timeSeries(t, 3, 1, 2), timeSeries(t, 3, 3, 4)
	slow := &interrupted{dst, "zarr.json", func() {
		succeed(t, appendInTime(t, heedless{dst}, src))
		failWith(t, appendInTime(t, heedless{watch(dst, 1)}, timeSeries(t, 3, 5)), errDied)
	}}
	succeed(t, appendInTime(t, slow, src))
	failWith(t, appendInTime(t, dst, timeSeries(t, 3, 6)), dataset.ErrUnfinished)
}

func TestAnAppendThatIsOvertakenSaysThatItIsUnfinished(t *testing.T) {
	dst := timeSeries(t, 3, 1, 2)
	slow := &interrupted{dst, "time/c/1", func() { growByHand(t, dst, 1, 2, 7) }}
	failWith(t, appendInTime(t, slow, timeSeries(t, 3, 3, 4)), dataset.ErrUnfinished)
}

func TestAppendsToAGroupAndToItsMemberExcludeEachOther(t *testing.T) {
	for _, paths := range [][2]string{{"", "v"}, {"v", ""}} {
		dst, src := timeSeries(t, 3, 1), timeSeries(t, 3, 2)
		failWith(t, dataset.Append(t.Context(), nodeAt(t, watch(dst, 1), paths[0]), nodeAt(t, src, paths[0]), "time"), errDied)
		failWith(t, dataset.Append(t.Context(), nodeAt(t, watch(dst, 0), paths[1]), nodeAt(t, src, paths[1]), "time"), dataset.ErrUnfinished)
	}
}

type plainDeletes struct{ *store.MemoryStore }

func (s plainDeletes) Delete(ctx context.Context, key string, cond store.Condition) error {
	if cond != (store.Condition{}) {
		return errors.ErrUnsupported
	}
	return s.MemoryStore.Delete(ctx, key, cond)
}

func TestAppendNeedsNoConditionalDelete(t *testing.T) {
	dst := timeSeries(t, 3, 1)
	succeed(t, appendInTime(t, plainDeletes{dst}, timeSeries(t, 3, 2)))
	requireObjects(t, dst, snapshot(t, timeSeries(t, 3, 1, 2)))
}

func TestAppendNeverRepeatsAValueOfAnAxisOutOfOrder(t *testing.T) {
	dst := timeSeries(t, 3, 1, 5, 2, 3)
	failWith(t, appendInTime(t, dst, timeSeries(t, 3, 4, 5)), dataset.ErrMismatch)
	succeed(t, appendInTime(t, dst, timeSeries(t, 3, 6)))
}
