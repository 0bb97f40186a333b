package zarr_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// eachSeries runs a test on an array of 6 int32 that ends inside its second object.
func eachSeries(t *testing.T, test func(t *testing.T, spec zarr.Spec)) {
	for name, spec := range map[string]zarr.Spec{
		"chunks": {Chunks: []int{4}},
		"shards": {Chunks: []int{2}, Shards: []int{4}},
		"v2":     {Chunks: []int{4}, Format: 2, Fill: 0},
	} {
		spec.Shape, spec.DType = []int{6}, nd.Int32
		t.Run(name, func(t *testing.T) { test(t, spec) })
	}
}

// newSeries stores 1, 2, 3 and so on.
func newSeries(t *testing.T, st store.Store, spec zarr.Spec) *zarr.Array {
	a := must.Get(zarr.Create(t.Context(), st, "", spec))
	must.Do(zarr.Write(t.Context(), a, all, counting[int32](spec.Shape[0])))
	return a
}

func series(values ...int32) nd.View { return must.Get(nd.ViewOf(values, len(values))) }

func storedValues(t *testing.T, st store.Store) []int32 {
	return must.Get(zarr.Read[int32](t.Context(), must.Get(zarr.Open(t.Context(), st, "")), all)).Data
}

// setShape changes only the metadata, as zarr-python does to the chunks on the edge.
func setShape(t *testing.T, st store.Writer, shape ...int) {
	choose := func(*metadata.Node) ([]int, error) { return shape, nil }
	must.Get(hierarchy.Reshape(t.Context(), st, "", must.Get(hierarchy.Load(t.Context(), st, "")), choose, func(*metadata.Node, []int) error { return nil }))
}

// edit is a change to an array. It returns where it has put which values.
type edit func(ctx context.Context, a *zarr.Array) (start int, values []int32, err error)

func appending(values ...int32) edit {
	return func(ctx context.Context, a *zarr.Array) (int, []int32, error) {
		start, err := a.Append(ctx, 0, series(values...))
		return start, values, err
	}
}

func writing(start int, values ...int32) edit {
	return func(ctx context.Context, a *zarr.Array) (int, []int32, error) {
		return start, values, zarr.Write(ctx, a, nd.Select(nd.Span(start, start+len(values))), values)
	}
}

func streaming(open func(*zarr.Array, context.Context, int) (*zarr.StreamWriter, error), n int, values ...int32) edit {
	return func(ctx context.Context, a *zarr.Array) (int, []int32, error) {
		w, err := open(a, ctx, n)
		if err != nil {
			return 0, nil, err
		}
		return w.Start(), values, errors.Join(w.Write(series(values...)), w.Close())
	}
}

func resizing(length int) edit {
	return func(ctx context.Context, a *zarr.Array) (int, []int32, error) {
		return 0, nil, a.Resize(ctx, []int{length})
	}
}

type outcome struct {
	start  int
	values []int32
	err    error
}

func (e edit) run(ctx context.Context, a *zarr.Array) (o outcome) {
	o.start, o.values, o.err = e(ctx, a)
	return o
}

// isIn reports whether the array holds the values, or the edit has failed.
func (o outcome) isIn(array []int32) bool {
	end := o.start + len(o.values)
	return o.err != nil || end <= len(array) && slices.Equal(array[o.start:end], o.values)
}

// atEachRequest runs an edit once for each of its requests, and calls between just before that one.
func atEachRequest(t *testing.T, setUp func(store.Writer), e edit, between func(store.Writer) error, verify func(st store.Writer, o outcome, at string)) {
	for n := 1; ; n++ {
		st := store.Memory()
		setUp(st)
		spy := &spyStore{fullStore: st}
		a := must.Get(zarr.Open(t.Context(), spy, "", zarr.Workers(1)))
		count, at := 0, ""
		spy.before = func(verb, key string) error {
			count++
			if count != n {
				return nil
			}
			at = fmt.Sprintf("request %d (%s %s)", n, verb, key)
			return between(st)
		}
		o := e.run(t.Context(), a)
		if count < n {
			must.Do(o.err)
			return
		}
		verify(st, o, at)
	}
}

func TestWritersAtTheEdgeLoseNothing(t *testing.T) {
	stream, appendStream := (*zarr.Array).Stream, (*zarr.Array).AppendStream
	edits := map[string]edit{
		"append":        appending(11, 12, 13, 14, 15, 16, 17),
		"append fill":   appending(0, 0, 0, 0, 0, 0, 0),
		"append stream": streaming(appendStream, 7, 21, 22, 23, 24, 25, 26, 27),
		"stream":        streaming(stream, 6, 31, 32, 33, 34, 35, 36, 37),
		"stream fill":   streaming(stream, 6, 0, 0, 0, 0, 0, 0, 0),
		"overwrite":     writing(4, 41, 42),
		"grow":          resizing(40),
	}
	mayFail := func(name string, err error) bool {
		return err == nil || (name == "stream" || name == "stream fill") && errors.Is(err, store.ErrConflict)
	}
	eachSeries(t, func(t *testing.T, spec zarr.Spec) {
		for name, e := range edits {
			for otherName, other := range edits {
				var second outcome
				var handle *zarr.Array
				setUp := func(st store.Writer) { handle = newSeries(t, st, spec) }
				between := func(store.Writer) error {
					second = other.run(t.Context(), handle)
					return nil
				}
				atEachRequest(t, setUp, e, between, func(st store.Writer, first outcome, at string) {
					got := storedValues(t, st)
					if !first.isIn(got) || !second.isIn(got) || !mayFail(name, first.err) || !mayFail(otherName, second.err) {
						t.Fatalf("%s at %s of %s: %v and %v left %v", otherName, at, name, second, first, got)
					}
				})
			}
		}
	})
}

func TestAShrinkBesideAWriterLeavesNothingBehindAndLosesNothingElse(t *testing.T) {
	eachSeries(t, func(t *testing.T, spec zarr.Spec) {
		var handle *zarr.Array
		setUp := func(st store.Writer) { handle = newSeries(t, st, spec) }
		shrink := func(store.Writer) error { return handle.Resize(t.Context(), []int{1}) }
		for _, e := range []edit{writing(2, 7, 7, 7, 7), streaming((*zarr.Array).Stream, 2, 7, 7, 7, 7)} {
			atEachRequest(t, setUp, e, shrink, func(st store.Writer, o outcome, at string) {
				must.Do(handle.Resize(t.Context(), []int{8}))
				if got := storedValues(t, st); !slices.Equal(got, []int32{1, 0, 0, 0, 0, 0, 0, 0}) {
					t.Fatalf("shrunk at %s, with the error %v, the array grows to %v", at, o.err, got)
				}
				if strings.Contains(at, "(put") && !errors.Is(o.err, zarr.ErrChanged) && !errors.Is(o.err, store.ErrConflict) {
					t.Fatalf("shrunk at %s, the write gave %v", at, o.err)
				}
			})
		}

		var appended outcome
		appendOne := func(store.Writer) error {
			appended = appending(11, 12, 13, 14).run(t.Context(), handle)
			return appended.err
		}
		atEachRequest(t, setUp, resizing(1), appendOne, func(st store.Writer, o outcome, at string) {
			want := []int32{1}
			if appended.start == 1 {
				want = append(want, appended.values...)
			}
			if got := storedValues(t, st); o.err != nil || !slices.Equal(got, want) {
				t.Fatalf("appended at %s: %v, %v", at, got, o.err)
			}
		})
	})
}

func TestAFailedChangeOfShapeLeavesNoHoles(t *testing.T) {
	old := counting[int32](6)
	grown := append(counting[int32](6), 11, 12, 13, 14)
	eachSeries(t, func(t *testing.T, spec zarr.Spec) {
		setUp := func(st store.Writer) { newSeries(t, st, spec) }
		fail := func(store.Writer) error { return syscall.EIO }
		for name, c := range map[string]struct {
			edit edit
			want [][]int32
		}{
			"shrink":        {resizing(1), [][]int32{old, old[:1]}},
			"append":        {appending(grown[6:]...), [][]int32{old}},
			"stream":        {streaming((*zarr.Array).Stream, 6, grown[6:]...), [][]int32{old, grown[:8], grown}},
			"append stream": {streaming((*zarr.Array).AppendStream, 4, grown[6:]...), [][]int32{old, grown[:8], grown}},
		} {
			atEachRequest(t, setUp, c.edit, fail, func(st store.Writer, o outcome, at string) {
				got := storedValues(t, st)
				if !slices.ContainsFunc(c.want, func(want []int32) bool { return slices.Equal(got, want) }) {
					t.Fatalf("%s failed at %s with %v, and left %v", name, at, o.err, got)
				}
				must.Do(must.Get(zarr.Open(t.Context(), st, "")).Resize(t.Context(), []int{12}))
				must.Equal(t, storedValues(t, st)[len(got):], make([]int32, 12-len(got)))
			})
		}
	})
}

func TestResizingAgainFinishesAShrink(t *testing.T) {
	eachSeries(t, func(t *testing.T, spec zarr.Spec) {
		setUp := func(st store.Writer) { newSeries(t, st, spec) }
		fail := func(store.Writer) error { return syscall.EIO }
		atEachRequest(t, setUp, resizing(1), fail, func(st store.Writer, _ outcome, _ string) {
			must.Do(must.Get(zarr.Open(t.Context(), st, "")).Resize(t.Context(), []int{1}))
			setShape(t, st, 6)
			must.Equal(t, storedValues(t, st), []int32{1, 0, 0, 0, 0, 0})
		})
	})
}

func TestAPlaceThatCannotBeGivenBackIsNamed(t *testing.T) {
	st := store.Memory()
	a := newSeries(t, st, zarr.Spec{Shape: []int{2}, DType: nd.Int32})
	w := must.Get(a.AppendStream(t.Context(), 3))
	must.Get(a.Append(t.Context(), 0, series(9)))
	must.Do(w.Write(series(3)))
	must.Fail(t, w.Write(series(4, 5, 6)), nd.ErrShape, "reserved")
	must.Fail(t, w.Close(), nil, "positions 3 to 4")
	must.Equal(t, storedValues(t, st), []int32{1, 2, 3, 0, 0, 9})
}

func TestAppendingStreamsShareShards(t *testing.T) {
	const width, count = 1 << 15, 11
	st := store.Local(t.TempDir(), store.NoSync())
	spec := zarr.Spec{Shape: []int{0, width}, DType: nd.Int32, Chunks: []int{1, width}, Shards: []int{8, width}, Codecs: []codec.Spec{}}
	must.Get(zarr.Create(t.Context(), st, "", spec))
	want := make([]int32, 4*count)
	var streams sync.WaitGroup
	for k := range int32(4) {
		streams.Go(func() {
			w := must.Get(must.Get(zarr.Open(t.Context(), st, "", zarr.MaxMemory(1<<20))).AppendStream(t.Context(), count))
			for i := range count {
				want[w.Start()+i] = 100*k + int32(i) + 1
				must.Do(w.Write(series(slices.Repeat(want[w.Start()+i:][:1], width)...)))
			}
			must.Do(w.Close())
		})
	}
	streams.Wait()
	must.Equal(t, must.Get(zarr.Read[int32](t.Context(), must.Get(zarr.Open(t.Context(), st, "")), nd.Select(nd.All(), nd.At(-1)))).Data, want)
}

func TestAStreamShowsNoPlaneBeforeItIsStored(t *testing.T) {
	eachSeries(t, func(t *testing.T, spec zarr.Spec) {
		look := func(st store.Writer) error {
			got := storedValues(t, st)
			must.Equal(t, got, counting[int32](len(got)))
			return nil
		}
		setUp := func(st store.Writer) { newSeries(t, st, spec) }
		atEachRequest(t, setUp, streaming((*zarr.Array).Stream, 6, 7, 8, 9), look, func(st store.Writer, _ outcome, _ string) {
			_, err := st.Open(t.Context(), ".gozarr-stream", store.Range{})
			must.Fail(t, err, fs.ErrNotExist)
		})
	})
}

func TestAStreamGrowsFromTheStoredEnd(t *testing.T) {
	for _, spec := range []zarr.Spec{{Shape: []int{6}, DType: nd.Int32, Edges: [][]int{{4, 2}}}, shardedEdges(4, 2)} {
		st := store.Memory()
		a := newSeries(t, st, spec)
		must.Do(must.Get(zarr.Open(t.Context(), st, "")).Resize(t.Context(), []int{1}))
		must.Do(streaming((*zarr.Array).Stream, 1, counting[int32](11)[1:]...).run(t.Context(), a).err)
		must.Equal(t, storedValues(t, st), counting[int32](11))
	}
}

func TestGrowingHidesWhatAnotherProgramCutOff(t *testing.T) {
	eachLayout(t, func(t *testing.T, spec zarr.Spec) {
		st := store.Memory()
		a := filled(t, st, spec)
		setShape(t, st, 1, 3)
		must.Do(a.Reload(t.Context()))
		must.Do(a.Resize(t.Context(), []int{12, 2}))
		must.Do(a.Resize(t.Context(), []int{12, 12}))
		must.Equal(t, storedValues(t, st), append([]int32{1, 2}, make([]int32, 142)...))
	})
}

func TestGrowingRewritesNoCleanChunk(t *testing.T) {
	eachSeries(t, func(t *testing.T, spec zarr.Spec) {
		st := &spyStore{fullStore: store.Memory()}
		a := newSeries(t, st, spec)
		st.take("")
		must.Do(a.Resize(t.Context(), []int{20}))
		stored, _ := st.take("put")
		must.Equal(t, stored, []string{"put " + documentOf(a.Format())})
	})
}

func TestAnUnfinishedAppendKeepsWhatItHasStored(t *testing.T) {
	eachSeries(t, func(t *testing.T, spec zarr.Spec) {
		st := store.Memory()
		spec.Shape = []int{8}
		a := newSeries(t, st, spec)
		setShape(t, st, 6)
		must.Do(a.Reload(t.Context()))
		must.Do(st.Put(t.Context(), ".gozarr-append.json", []byte(`{"lengths": {"": [6, 8]}}`), store.Condition{}))
		for _, e := range []edit{resizing(9), resizing(2), appending(1), streaming((*zarr.Array).Stream, 6, 1), streaming((*zarr.Array).AppendStream, 1, 1)} {
			must.Fail(t, e.run(t.Context(), a).err, zarr.ErrAppending, ".gozarr-append.json")
		}
		must.Fail(t, a.WriteChunk(t.Context(), []int{1}, nil), zarr.ErrAppending)
		must.Do(writing(4, 0, 0).run(t.Context(), a).err)
		must.Do(streaming((*zarr.Array).Stream, 4, 5, 6).run(t.Context(), a).err)
		setShape(t, st, 8)
		must.Equal(t, storedValues(t, st), counting[int32](8))
	})
}

func TestAnAppendToAGroupHoldsOnlyItsOwnArrays(t *testing.T) {
	st := store.Memory()
	spec := zarr.Spec{Shape: []int{2}, DType: nd.Int32}
	held, free := must.Get(zarr.Create(t.Context(), st, "g/h/held", spec)), must.Get(zarr.Create(t.Context(), st, "g/free", spec))
	must.Do(st.Put(t.Context(), "g/.gozarr-append.json", []byte(`{"version": 1, "lengths": {"h/held": [2, 4]}}`), store.Condition{}))
	must.Fail(t, held.Resize(t.Context(), []int{3}), zarr.ErrAppending)
	must.Do(free.Resize(t.Context(), []int{3}))
}

func TestAShrinkErasesNothingThroughALink(t *testing.T) {
	dir, elsewhere := t.TempDir(), filepath.Join(t.TempDir(), "rows")
	st := store.Local(dir, store.NoSync())
	a := filled(t, st, zarr.Spec{Shape: []int{4, 2}, DType: nd.Int32, Chunks: []int{2, 2}})
	must.Do(os.Rename(filepath.Join(dir, "c", "1"), elsewhere))
	if err := os.Symlink(elsewhere, filepath.Join(dir, "c", "1")); err != nil {
		t.Skip(err)
	}
	for _, shape := range [][]int{{1, 2}, {3, 2}} {
		must.Fail(t, a.Resize(t.Context(), shape), nil, `"c/1" is a symbolic link`)
	}
	setShape(t, st, 2, 2)
	must.Fail(t, a.Resize(t.Context(), []int{4, 2}), nil, `"c/1" is a symbolic link`)
	setShape(t, st, 4, 2)
	must.Equal(t, storedValues(t, st), counting[int32](8))
}
