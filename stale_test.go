package zarr_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// snapshot returns all that a store holds.
func snapshot(t *testing.T, st *store.MemoryStore) (all string) {
	for _, key := range []string{"zarr.json", ".zarray", ".zattrs", ".zgroup", "0", "1", "c/0", "c/1", "c/2"} {
		if object, err := st.Open(t.Context(), key, store.Range{}); err == nil {
			object.Close()
			all += key + string(stored(t, st, key))
		}
	}
	return all
}

func TestNoChangeGoesThroughAStaleHandle(t *testing.T) {
	ctx := t.Context()
	changes := map[string]func(*zarr.Array) error{
		"write":         func(a *zarr.Array) error { return writing(0, 7, 7, 7, 7).run(ctx, a).err },
		"write chunk":   func(a *zarr.Array) error { return a.WriteChunk(ctx, []int{0}, []byte("x")) },
		"write edge":    func(a *zarr.Array) error { return a.WriteChunk(ctx, []int{1}, []byte("x")) },
		"stream":        func(a *zarr.Array) error { return streaming((*zarr.Array).Stream, 0, 7).run(ctx, a).err },
		"append stream": func(a *zarr.Array) error { return streaming((*zarr.Array).AppendStream, 1, 7).run(ctx, a).err },
		"resize":        func(a *zarr.Array) error { return a.Resize(ctx, []int{1}) },
		"attributes": func(a *zarr.Array) error {
			return a.UpdateAttrs(ctx, func(attrs zarr.Attrs) error { attrs["units"] = "K"; return nil })
		},
	}
	eachSeries(t, func(t *testing.T, spec zarr.Spec) {
		replace := func(change func(*zarr.Spec)) func(store.Store) {
			other := spec
			change(&other)
			return func(st store.Store) { must.Get(zarr.Create(ctx, st, "", other, zarr.Overwrite())) }
		}
		for event, happen := range map[string]func(store.Store){
			"deleted": func(st store.Store) { must.Do(zarr.Delete(ctx, st, "")) },
			"group": func(st store.Store) {
				must.Get(zarr.CreateGroup(ctx, st, "", zarr.GroupSpec{Format: spec.Format}, zarr.Overwrite()))
			},
			"type":   replace(func(s *zarr.Spec) { s.DType = nd.Float32 }),
			"chunks": replace(func(s *zarr.Spec) { s.Chunks = []int{1} }),
			"fill":   replace(func(s *zarr.Spec) { s.Fill = 5 }),
			"codecs": replace(func(s *zarr.Spec) { s.Codecs = []codec.Spec{} }),
			"keys":   replace(func(s *zarr.Spec) { s.Keys = zarr.KeysNested }),
			"format": replace(func(s *zarr.Spec) { s.Format, s.Shards = map[int]int{0: 2, 2: 3}[s.Format], nil }),
		} {
			st := store.Memory()
			a := newSeries(t, st, spec)
			happen(st)
			before := snapshot(t, st)
			for name, change := range changes {
				if err := change(a); !errors.Is(err, zarr.ErrChanged) || snapshot(t, st) != before {
					t.Errorf("%s, %s: got %v, or the store has changed", event, name, err)
				}
			}
		}
	})
}

func TestAStaleShapeCutsOffAndRevivesNothing(t *testing.T) {
	eachSeries(t, func(t *testing.T, spec zarr.Spec) {
		st := store.Memory()
		stale := newSeries(t, st, spec)
		fresh := must.Get(zarr.Open(t.Context(), st, ""))
		must.Get(fresh.Append(t.Context(), 0, series(7, 8, 9)))
		must.Fail(t, stale.Resize(t.Context(), []int{8}), zarr.ErrChanged)
		must.Fail(t, stale.WriteChunk(t.Context(), []int{1}, nil), zarr.ErrChanged)
		must.Fail(t, streaming((*zarr.Array).Stream, 6, 0).run(t.Context(), stale).err, store.ErrConflict)
		must.Equal(t, storedValues(t, st), counting[int32](9))

		must.Do(fresh.Resize(t.Context(), []int{2}))
		must.Fail(t, writing(1, 0, 0).run(t.Context(), stale).err, zarr.ErrChanged, "shrunk")
		must.Do(writing(1, 2).run(t.Context(), stale).err)
		_, err := zarr.Read[int32](t.Context(), stale, all)
		must.Fail(t, err, zarr.ErrChanged, "shrunk")
		must.Do(stale.Reload(t.Context()))
		must.Equal(t, must.Get(zarr.Read[int32](t.Context(), stale, all)).Data, []int32{1, 2})
	})
}

func TestV2MetadataThatV3HidesIsNotChanged(t *testing.T) {
	st := store.Memory()
	a := newSeries(t, st, zarr.Spec{Shape: []int{4}, DType: nd.Int32, Format: 2})
	must.Do(st.Put(t.Context(), "zarr.json", []byte(sampleV3), store.Condition{}))
	must.Fail(t, a.Resize(t.Context(), []int{9}), zarr.ErrChanged)
	must.Fail(t, a.UpdateAttrs(t.Context(), func(zarr.Attrs) error { return nil }), zarr.ErrChanged)
}

func TestAVanishedArrayIsNotTheFill(t *testing.T) {
	eachSeries(t, func(t *testing.T, spec zarr.Spec) {
		for _, opts := range [][]zarr.Option{nil, {zarr.Strict()}, {zarr.Cached(zarr.NewCache(1 << 20))}} {
			dir := filepath.Join(t.TempDir(), "a")
			a := must.Get(newSeries(t, store.Local(dir, store.NoSync()), spec).With(opts...))
			// The store's own folder stays, since the store would notice its loss first.
			for _, entry := range must.Get(os.ReadDir(dir)) {
				must.Do(os.RemoveAll(filepath.Join(dir, entry.Name())))
			}
			for _, sel := range []nd.Selection{all, all, nd.Select(nd.At(1))} {
				_, err := zarr.Read[int32](t.Context(), a, sel)
				must.Fail(t, err, zarr.ErrChanged, documentOf(a.Format()), "is gone")
			}
			_, err := a.ReadChunk(t.Context(), []int{0})
			if !errors.Is(err, zarr.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%v looks like an absent chunk", err)
			}
		}
	})
}

func TestChecksOfTheMetadataAreMadeOncePerCall(t *testing.T) {
	st := &spyStore{fullStore: store.Memory()}
	a := must.Get(zarr.Create(t.Context(), st, "", zarr.Spec{Shape: []int{64}, DType: nd.Int32, Chunks: []int{2}}))
	wantChecks := func(want int, err error) {
		t.Helper()
		must.Do(err)
		if requests, _ := st.take("open " + metadata.NodeV3); len(requests) != want {
			t.Errorf("%d requests for the metadata, want %d", len(requests), want)
		}
	}
	st.take("")
	values := counting[int32](64)
	wantChecks(1, zarr.ReadInto(t.Context(), a, all, make([]int32, 64)))
	wantChecks(2, zarr.Write(t.Context(), a, all, values))
	wantChecks(0, zarr.ReadInto(t.Context(), a, all, values))
}

func TestCachedReadsNeverMixVersionsOfAShard(t *testing.T) {
	spec := zarr.Spec{Shape: []int{4}, DType: nd.Int32, Chunks: []int{1}, Shards: []int{4}}
	st, other := store.Memory(), store.Memory()
	must.Do(writing(0, 5, 6, 7, 8).run(t.Context(), newSeries(t, other, spec)).err)
	a := must.Get(newSeries(t, st, spec).With(zarr.Cached(zarr.NewCache(1 << 20))))
	must.Get(zarr.Read[int32](t.Context(), a, nd.Select(nd.At(0))))
	must.Do(st.Put(t.Context(), "c/0", stored(t, other, "c/0"), store.Condition{})) // as another process would
	must.Equal(t, must.Get(zarr.Read[int32](t.Context(), a, all)).Data, []int32{5, 6, 7, 8})
	must.Equal(t, must.Get(zarr.Read[int32](t.Context(), a, nd.Select(nd.At(0)))).Data, []int32{5})
}

func TestAChangeWaitsNoLongerThanItsContext(t *testing.T) {
	a := newSeries(t, store.Memory(), zarr.Spec{Shape: []int{2}, DType: nd.Int32})
	must.Do(a.UpdateAttrs(t.Context(), func(zarr.Attrs) error {
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		must.Fail(t, appending(1).run(ended, a).err, context.Canceled)
		must.Fail(t, a.Reload(ended), context.Canceled)
		return nil
	}))
}

func TestAPanicReachesTheCallerOnceAllWorkersHaveStopped(t *testing.T) {
	const width = 1 << 18 // each inner chunk is a task of its own
	spec := zarr.Spec{Shape: []int{8, width}, DType: nd.Int32, Chunks: []int{1, width}, Shards: []int{4, width}, Codecs: []codec.Spec{}}
	st := &spyStore{fullStore: store.Memory()}
	a := filled(t, st, spec, zarr.Workers(4))
	column := must.Get(nd.New(nd.Int32, 8))
	for name, call := range map[string]func() error{
		"read":  func() error { return a.Read(t.Context(), nd.Select(nd.All(), nd.At(0)), column) },
		"write": func() error { return a.Write(t.Context(), nd.Select(nd.All(), nd.At(0)), column) },
		"stream": func() error {
			w := must.Get(a.Stream(t.Context(), 1))
			defer w.Close()
			return errors.Join(w.Write(must.Get(nd.New(nd.Int32, width))), w.Close())
		},
	} {
		for n := int32(1); ; n++ {
			var count atomic.Int32
			st.before = func(_, _ string) error {
				if count.Add(1) == n {
					panic("a bug in the store")
				}
				return nil
			}
			var caught any
			func() {
				defer func() { caught = recover() }()
				must.Do(call())
			}()
			st.before = nil // races with any worker that is left
			if count.Load() < n {
				break
			}
			if caught != "a bug in the store" {
				t.Fatalf("%s, request %d: recovered %v", name, n, caught)
			}
		}
	}
}

func TestRemovedShardsAreClosed(t *testing.T) {
	descriptors := "/proc/self/fd/*"
	if len(must.Get(filepath.Glob(descriptors))) == 0 {
		t.Skip("needs /proc")
	}
	for name, remove := range map[string]func(*zarr.Array) error{
		"delete":    func(a *zarr.Array) error { return zarr.Delete(t.Context(), a.Store(), "") },
		"shrink":    func(a *zarr.Array) error { return a.Resize(t.Context(), []int{0}) },
		"overwrite": func(a *zarr.Array) error { return zarr.Write(t.Context(), a, all, make([]int32, 8)) },
	} {
		dir := must.Get(filepath.EvalSymlinks(t.TempDir()))
		a := newSeries(t, store.Local(dir, store.NoSync()), zarr.Spec{Shape: []int{8}, DType: nd.Int32, Chunks: []int{2}, Shards: []int{4}})
		must.Get(zarr.Read[int32](t.Context(), a, nd.Select(nd.All().Step(4))))
		must.Do(remove(a))
		for _, descriptor := range must.Get(filepath.Glob(descriptors)) {
			if file, _ := os.Readlink(descriptor); strings.HasPrefix(file, dir) {
				t.Errorf("%s: %s is still open", name, file)
			}
		}
	}
}

func TestAStaleGroupConsolidatesNothing(t *testing.T) {
	eachFormat(t, func(t *testing.T, format int) {
		ctx, st := t.Context(), &spyStore{fullStore: store.Memory()}
		g := must.Get(zarr.CreateGroup(ctx, st, "", zarr.GroupSpec{Format: format}))
		must.Get(zarr.Create(ctx, st, "", zarr.Spec{Shape: []int{1}, DType: nd.Int8, Format: format}, zarr.Overwrite()))
		st.take("")
		must.Fail(t, g.Consolidate(ctx), zarr.ErrChanged)
		written, _ := st.take("put")
		must.Equal(t, written, nil)
	})
}
