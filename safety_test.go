package zarr_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

var all = nd.Select()

// eachLayout runs a test on a 12 by 12 array of int32, without shards and with them.
func eachLayout(t *testing.T, test func(t *testing.T, spec zarr.Spec)) {
	for name, spec := range map[string]zarr.Spec{
		"chunks": {Chunks: []int{8, 8}},
		"shards": {Chunks: []int{2, 4}, Shards: []int{8, 8}},
		"v2":     {Chunks: []int{8, 8}, Format: 2},
	} {
		spec.Shape, spec.DType = []int{12, 12}, nd.Int32
		t.Run(name, func(t *testing.T) { test(t, spec) })
	}
}

func filled(t *testing.T, st store.Store, spec zarr.Spec, opts ...zarr.Option) *zarr.Array {
	a := must.Get(zarr.Create(t.Context(), st, "", spec, opts...))
	must.Do(zarr.Write(t.Context(), a, all, counting[int32](spec.Shape[0]*spec.Shape[1])))
	return a
}

func TestShrinkingThenGrowingShowsTheFill(t *testing.T) {
	eachLayout(t, func(t *testing.T, spec zarr.Spec) {
		spec.Fill = -1
		a := filled(t, store.Memory(), spec)
		must.Do(a.Resize(t.Context(), []int{1, 3}))
		if keys := chunkKeys(t, a); len(keys) != 1 {
			t.Errorf("stored %q, want one object", keys)
		}
		must.Do(a.Resize(t.Context(), []int{12, 12}))
		want := append([]int32{1, 2, 3}, slices.Repeat([]int32{-1}, 141)...)
		must.Equal(t, must.Get(zarr.Read[int32](t.Context(), a, all)).Data, want)
	})
}

func TestResizeVisitsOnlyWhatItAffects(t *testing.T) {
	st := &spyStore{fullStore: store.Memory()}
	a := must.Get(zarr.Create(t.Context(), st, "", zarr.Spec{Shape: []int{4, 4}, DType: nd.Int32, Chunks: []int{2, 2}}))
	must.Do(zarr.Write(t.Context(), a, all, counting[int32](16)))
	st.take("")
	must.Do(a.Resize(t.Context(), []int{1 << 30, 1 << 20}))
	requests, _ := st.take("")
	must.Equal(t, requests, []string{"open zarr.json", "read zarr.json", "open .gozarr-append.json", "put zarr.json"})
	must.Do(a.Resize(t.Context(), []int{2, 4}))
	deleted, _ := st.take("delete")
	must.Equal(t, slices.Sorted(slices.Values(deleted)), []string{"delete c/1/0", "delete c/1/1"})
}

func TestChunksAreComparedWithTheFillBitForBit(t *testing.T) {
	for _, c := range []struct{ fill, value uint32 }{{0, 1 << 31}, {0x7fc00000, 0x7fc00001}} {
		fill := must.Get(nd.NewFill(nd.Float32, math.Float32frombits(c.fill)))
		a := must.Get(zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{2}, DType: nd.Float32, Chunks: []int{1}, Fill: fill}))
		must.Do(zarr.Write(t.Context(), a, all, []float32{math.Float32frombits(c.fill), math.Float32frombits(c.value)}))
		must.Equal(t, chunkKeys(t, a), []string{"c/1"})
		if got := math.Float32bits(must.Get(zarr.Read[float32](t.Context(), a, all)).Data[1]); got != c.value {
			t.Errorf("read %#x, want %#x", got, c.value)
		}
	}
}

func TestKeepFillHoldsOnEveryWritePath(t *testing.T) {
	zeros := must.Get(nd.New(nd.Int32, 12, 12))
	writes := map[string]func(ctx context.Context, a *zarr.Array) error{
		"whole": func(ctx context.Context, a *zarr.Array) error { return a.Write(ctx, all, zeros) },
		"lists": func(ctx context.Context, a *zarr.Array) error {
			return a.Write(ctx, nd.Select(nd.All().Step(2), nd.Take(0, 4, 8)), must.Get(nd.New(nd.Int32)))
		},
		"append": func(ctx context.Context, a *zarr.Array) error {
			must.Do(a.Resize(ctx, []int{0, 12}))
			_, err := a.Append(ctx, 0, zeros)
			return err
		},
		"stream": func(ctx context.Context, a *zarr.Array) error {
			w := must.Get(a.Stream(ctx, 0))
			return errors.Join(w.Write(zeros), w.Close())
		},
	}
	eachLayout(t, func(t *testing.T, spec zarr.Spec) {
		spec.Fill = 0
		for name, write := range writes {
			kept := must.Get(zarr.Create(t.Context(), store.Memory(), "", spec, zarr.KeepFill(), zarr.Strict()))
			must.Do(write(t.Context(), kept))
			if _, err := zarr.Read[int32](t.Context(), kept, all); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			plain := must.Get(zarr.Create(t.Context(), store.Memory(), "", spec))
			must.Do(write(t.Context(), plain))
			must.Equal(t, chunkKeys(t, plain), nil)
		}
	})
}

func TestStrictReadNamesTheAbsentChunk(t *testing.T) {
	eachLayout(t, func(t *testing.T, spec zarr.Spec) {
		a := filled(t, store.Memory(), spec, zarr.Strict())
		must.Do(a.WriteChunk(t.Context(), []int{1, 0}, nil))
		_, err := zarr.Read[int32](t.Context(), a, all)
		must.Fail(t, err, zarr.ErrAbsent, must.Get(a.ChunkAt([]int{1, 0})).Key)
	})
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	eachLayout(t, func(t *testing.T, spec zarr.Spec) {
		st := store.Local(t.TempDir(), store.NoSync())
		shared := must.Get(zarr.Create(t.Context(), st, "", spec))
		var writers sync.WaitGroup
		for column := range 12 {
			writers.Go(func() {
				a := shared
				if column%3 > 0 {
					a = must.Get(zarr.Open(t.Context(), st, ""))
				}
				for row := range 12 {
					must.Do(zarr.Write(t.Context(), a, nd.Select(nd.At(row), nd.At(column)), []int32{int32(12*row + column + 1)}))
				}
				must.Do(a.UpdateAttrs(t.Context(), func(attrs zarr.Attrs) error { attrs[fmt.Sprint(column)] = true; return nil }))
			})
		}
		writers.Wait()
		must.Equal(t, must.Get(zarr.Read[int32](t.Context(), shared, all)).Data, counting[int32](144))
		if attrs := must.Get(zarr.Open(t.Context(), st, "")).Attrs(); len(attrs) != 12 {
			t.Errorf("kept the attributes %v, want 12", attrs)
		}
	})
}

func TestConcurrentAppendsEachKeepTheirPlace(t *testing.T) {
	eachLayout(t, func(t *testing.T, spec zarr.Spec) {
		st := store.Memory()
		spec.Shape = []int{0, 12}
		must.Get(zarr.Create(t.Context(), st, "", spec))
		want := make([]int32, 40)
		var appenders sync.WaitGroup
		for n := range int32(40) {
			appenders.Go(func() {
				row := must.Get(nd.ViewOf(slices.Repeat([]int32{n + 1}, 12), 1, 12))
				want[must.Get(must.Get(zarr.Open(t.Context(), st, "")).Append(t.Context(), 0, row))] = n + 1
			})
		}
		appenders.Wait()
		must.Equal(t, must.Get(zarr.Read[int32](t.Context(), must.Get(zarr.Open(t.Context(), st, "")), nd.Select(nd.All(), nd.At(11)))).Data, want)
	})
}

func TestWriteWithAnOldShapeSparesWhatWasAppended(t *testing.T) {
	eachLayout(t, func(t *testing.T, spec zarr.Spec) {
		st := store.Memory()
		spec.Shape = []int{11, 12}
		stale := filled(t, st, spec)
		fresh := must.Get(zarr.Open(t.Context(), st, ""))
		must.Get(fresh.Append(t.Context(), 0, must.Get(nd.ViewOf(counting[int32](24), 2, 12))))
		must.Do(stale.Write(t.Context(), all, must.Get(nd.New(nd.Int32))))
		must.Equal(t, must.Get(zarr.Read[int32](t.Context(), fresh, all)).Data, append(make([]int32, 132), counting[int32](24)...))
	})
}

func TestCoveringWriteReplacesDamageAndReadsOnlyTheEdge(t *testing.T) {
	eachLayout(t, func(t *testing.T, spec zarr.Spec) {
		st := &spyStore{fullStore: store.Memory()}
		a := filled(t, st, spec)
		for chunk := range a.Chunks() {
			must.Do(a.WriteChunk(t.Context(), chunk.Coords, []byte("half a shard")))
		}
		err := zarr.Write(t.Context(), a, nd.Select(nd.At(9), nd.At(9)), []int32{5})
		must.Fail(t, err, zarr.ErrDamaged)
		if e, ok := errors.AsType[*zarr.ChunkError](err); !ok || e.Key != must.Get(a.ChunkAt([]int{1, 1})).Key {
			t.Errorf("%v does not name the chunk", err)
		}
		st.take("")
		must.Do(zarr.Write(t.Context(), a, all, counting[int32](144)))
		opened, _ := st.take("open")
		if inner := "open " + must.Get(a.ChunkAt([]int{0, 0})).Key; slices.Contains(opened, inner) {
			t.Errorf("%q is among %q", inner, opened)
		}
		must.Equal(t, must.Get(zarr.Read[int32](t.Context(), a, all)).Data, counting[int32](144))
	})
}

func TestNothingChangesBytesThatOthersOwn(t *testing.T) {
	big := []codec.Spec{{Name: "bytes", Config: codec.Config{"endian": "big"}}}
	st := store.Memory()
	a := must.Get(zarr.Create(t.Context(), st, "", zarr.Spec{Shape: []int{4}, DType: nd.Int16, Codecs: big}, zarr.Cached(zarr.NewCache(1<<20))))
	values := counting[int16](4)
	must.Do(zarr.Write(t.Context(), a, all, values))
	for range 2 {
		got := must.Get(zarr.Read[int16](t.Context(), a, all)).Data
		must.Equal(t, got, counting[int16](4))
		clear(got)
	}
	must.Equal(t, values, counting[int16](4))
	must.Equal(t, stored(t, st, "c/0"), []byte{0, 1, 0, 2, 0, 3, 0, 4})

	blobs := must.Get(zarr.Create(t.Context(), st, "", zarr.Spec{Shape: []int{2}, DType: nd.Bytes, Chunks: []int{1}, Fill: "f"},
		zarr.Overwrite(), zarr.Cached(zarr.NewCache(1<<20))))
	must.Do(zarr.Write(t.Context(), blobs, nd.Select(nd.At(0)), [][]byte{[]byte("v")}))
	for range 2 {
		got := must.Get(zarr.Read[[]byte](t.Context(), blobs, all)).Data
		must.Equal(t, bytes.Join(got, nil), []byte("vf"))
		got[0][0], got[1][0] = 0, 0
	}
}

func TestStoredOrderFollowsTheMetadataAlone(t *testing.T) {
	rowMajor := must.Get(nd.ViewOf([]uint8{1, 2, 3, 4, 5, 6}, 2, 3))
	columnMajor := must.Get(must.Get(nd.ViewOf([]uint8{1, 4, 2, 5, 3, 6}, 3, 2)).Transpose())
	for _, src := range []nd.View{rowMajor, columnMajor} {
		for want, codecs := range map[string][]codec.Spec{"\x01\x02\x03\x04\x05\x06": {}, "\x01\x04\x02\x05\x03\x06": {codec.Transpose()}} {
			a := must.Get(zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{2, 3}, DType: nd.Uint8, Format: 2, Codecs: codecs}))
			must.Do(a.Write(t.Context(), all, src))
			must.Equal(t, must.Get(a.ReadChunk(t.Context(), []int{0, 0})), []byte(want))
		}
	}
}

func TestEachFailedRequestLeavesWholeObjectsAndAnError(t *testing.T) {
	eachLayout(t, func(t *testing.T, spec zarr.Spec) {
		for n := int32(1); ; n++ {
			st := &spyStore{fullStore: store.Memory()}
			a := filled(t, st, spec)
			var count atomic.Int32
			st.before = func(_, _ string) error {
				if count.Add(1) == n {
					return syscall.EIO
				}
				return nil
			}
			err := a.Write(t.Context(), nd.Select(nd.From(1)), must.Get(nd.ViewOf([]int32{-7})))
			if st.before = nil; count.Load() < n {
				must.Do(err)
				return
			}
			must.Fail(t, err, syscall.EIO)
			for chunk := range a.Chunks() {
				rows := nd.Span(max(chunk.Start[0], 1), chunk.Start[0]+chunk.Shape[0])
				got := must.Get(zarr.Read[int32](t.Context(), a, nd.Select(rows, nd.Span(chunk.Start[1], chunk.Start[1]+chunk.Shape[1])))).Data
				if slices.Min(got) <= 0 && (slices.Min(got) != -7 || slices.Max(got) != -7) {
					t.Fatalf("failing request %d tore %s: %v", n, chunk.Key, got)
				}
			}
		}
	})
}

func TestOnlyNotFoundReadsAsTheFill(t *testing.T) {
	eachLayout(t, func(t *testing.T, spec zarr.Spec) {
		for _, failing := range []string{"open", "read"} {
			st := &spyStore{fullStore: store.Memory()}
			a := filled(t, st, spec)
			st.before = func(verb, _ string) error { return map[string]error{failing: fs.ErrPermission}[verb] }
			_, err := zarr.Read[int32](t.Context(), a, nd.Select(nd.At(9), nd.At(1)))
			must.Fail(t, err, fs.ErrPermission, must.Get(a.ChunkAt([]int{1, 0})).Key)
			if errors.Is(err, zarr.ErrDamaged) {
				t.Errorf("%v blames the stored bytes", err)
			}
		}
	})
}

func TestCancellingStopsPromptlyAndLeaksNothing(t *testing.T) {
	dir := t.TempDir()
	st := &spyStore{fullStore: store.Local(dir, store.NoSync()), traits: store.Traits{Reads: 4, Writes: 4}}
	a := filled(t, st, zarr.Spec{Shape: []int{200, 8}, DType: nd.Int32, Chunks: []int{1, 4}, Shards: []int{1, 8}})
	goroutines, values := runtime.NumGoroutine(), must.Get(nd.ViewOf(counting[int32](1600), 200, 8))
	for _, call := range []func(context.Context, nd.Selection, nd.View) error{a.Read, a.Write} {
		ctx, cancel := context.WithCancel(t.Context())
		st.take("")
		st.before = func(_, _ string) error { cancel(); return nil }
		must.Fail(t, call(ctx, all, values), context.Canceled)
		if requests, _ := st.take(""); len(requests) > 4*(4+runtime.GOMAXPROCS(0)) {
			t.Errorf("made %d requests after the cancellation", len(requests))
		}
	}
	for deadline := time.Now().Add(10 * time.Second); runtime.NumGoroutine() > goroutines; runtime.Gosched() {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines are left of %d", runtime.NumGoroutine(), goroutines)
		}
	}
	must.Equal(t, must.Get(filepath.Glob(filepath.Join(dir, "c/*/*lock"))), nil)
}

func TestCreatingNeverReplacesAndOverwritingRemovesOnlyZarr(t *testing.T) {
	dir := t.TempDir()
	st, spec := store.Local(dir, store.NoSync()), zarr.Spec{Shape: []int{2, 2}, DType: nd.Int32}
	thesis := filepath.Join(dir, "thesis.txt")
	must.Do(os.WriteFile(thesis, []byte("years of work"), 0o666))
	_, err := zarr.Create(t.Context(), st, "", spec, zarr.Overwrite())
	must.Fail(t, err, fs.ErrExist, "thesis.txt")
	must.Fail(t, zarr.Delete(t.Context(), st, ""), fs.ErrNotExist)

	a := must.Get(zarr.Create(t.Context(), st, "g/a", spec))
	must.Do(zarr.Write(t.Context(), a, all, counting[int32](4)))
	notes := filepath.Join(dir, "g", "a", "notes.txt")
	must.Do(os.WriteFile(notes, nil, 0o666))
	_, err = zarr.Create(t.Context(), st, "g/a", spec)
	must.Fail(t, err, fs.ErrExist)
	_, err = zarr.Create(t.Context(), st, "g/a", zarr.Spec{Shape: []int{2}, DType: nd.Int32, Fill: 0.5}, zarr.Overwrite())
	must.Fail(t, err, nd.ErrType, "fill")
	must.Equal(t, must.Get(zarr.Read[int32](t.Context(), must.Get(zarr.Open(t.Context(), st, "g/a")), all)).Data, counting[int32](4))

	a = must.Get(zarr.Create(t.Context(), st, "g/a", spec, zarr.Overwrite()))
	must.Equal(t, must.Get(zarr.Read[int32](t.Context(), a, all)).Data, make([]int32, 4))
	must.Do(zarr.Delete(t.Context(), st, ""))
	_, err = zarr.OpenNode(t.Context(), st, "g/a")
	must.Fail(t, err, fs.ErrNotExist)
	must.Get(os.Stat(thesis))
	must.Get(os.Stat(notes))
}

func TestADamagedNodeLosesOnlyPrefixedChunks(t *testing.T) {
	for _, doc := range []string{`{"node_type": "gro`, `{}`} {
		st := withFiles(t, "zarr.json", doc, "2020", "notes", "c/0", "chunk")
		must.Do(zarr.Delete(t.Context(), st, ""))
		var left []string
		for entry, err := range st.List(t.Context(), "", true) {
			must.Do(err)
			left = append(left, entry.Key)
		}
		must.Equal(t, left, []string{"2020"})

		st = withFiles(t, "zarr.json", doc, "0", "1234")
		spec := zarr.Spec{Shape: []int{1}, DType: nd.Int32, Format: 2, Codecs: []codec.Spec{}}
		_, err := zarr.Create(t.Context(), st, "", spec, zarr.Overwrite())
		must.Fail(t, err, fs.ErrExist, `"0" is not known`)
		must.Equal(t, stored(t, st, "zarr.json"), []byte(doc))
	}
}

func TestCacheSeesWritesByAnyHandle(t *testing.T) {
	eachLayout(t, func(t *testing.T, spec zarr.Spec) {
		dir := t.TempDir()
		writer := filled(t, store.Local(filepath.Join(dir, "a"), store.NoSync()), spec)
		st := &spyStore{fullStore: store.Local(dir)}
		reader := must.Get(zarr.Open(t.Context(), st, "a", zarr.Cached(zarr.NewCache(1<<20))))
		point := nd.Select(nd.At(0), nd.At(1))
		for value := range int32(3) {
			must.Do(zarr.Write(t.Context(), writer, point, []int32{value}))
			must.Equal(t, must.Get(zarr.Read[int32](t.Context(), reader, point)).Data, []int32{value})
			st.take("")
			must.Equal(t, must.Get(zarr.Read[int32](t.Context(), reader, point)).Data, []int32{value})
			requests, _ := st.take("")
			must.Equal(t, requests, nil)
		}
	})
}

func TestReadsNeverMixVersionsOfAShard(t *testing.T) {
	local := store.Local(t.TempDir(), store.NoSync())
	for _, st := range []store.Store{local, &spyStore{fullStore: store.Memory(), traits: remoteTraits}} {
		a := must.Get(zarr.Create(t.Context(), st, "", zarr.Spec{Shape: []int{8, 512}, DType: nd.Int32, Chunks: []int{1, 512}, Shards: []int{8, 512}, Codecs: []codec.Spec{}}))
		var done atomic.Bool
		var reader sync.WaitGroup
		reader.Go(func() {
			for !done.Load() {
				if got := must.Get(zarr.Read[int32](t.Context(), a, nd.Select(nd.Take(0, 7), nd.At(0)))).Data; got[0] != got[1] {
					t.Errorf("read %v from one shard", got)
				}
			}
		})
		for value := range int32(200) {
			must.Do(a.Write(t.Context(), all, must.Get(nd.ViewOf([]int32{value}))))
			must.Equal(t, must.Get(zarr.Read[int32](t.Context(), a, nd.Select(nd.At(3), nd.At(0)))).Data, []int32{value})
		}
		done.Store(true)
		reader.Wait()
	}
}

func TestAFailedStreamSaysSoAndHoldsNoLock(t *testing.T) {
	spec := zarr.Spec{Shape: []int{4, 1 << 17}, DType: nd.Int32, Chunks: []int{1, -1}, Shards: []int{4, -1}, Codecs: []codec.Spec{}}
	a := filled(t, store.Local(t.TempDir(), store.NoSync()), spec)
	ctx, cancel := context.WithCancel(t.Context())
	w, plane := must.Get(a.Stream(ctx, 0)), must.Get(nd.ViewOf(slices.Repeat([]int32{-1}, 1<<17), 1<<17))
	for range 3 {
		must.Do(w.Write(plane))
	}
	cancel()
	must.Fail(t, w.Close(), context.Canceled)
	must.Do(zarr.Write(t.Context(), a, nd.Select(nd.At(0), nd.At(0)), []int32{9}))
	must.Equal(t, must.Get(zarr.Read[int32](t.Context(), a, nd.Select(nd.At(0), nd.Span(0, 2)))).Data, []int32{9, 2})
}
