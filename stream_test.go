package zarr_test

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestFlushShowsEveryPlaneSoFar(t *testing.T) {
	const planes, width = 30, 5
	values := counting[int32](planes * width)
	for name, spec := range map[string]zarr.Spec{
		"chunks":      {Chunks: []int{4, 2}},
		"v2":          {Chunks: []int{4, 2}, Format: 2},
		"shards":      {Chunks: []int{3, 2}, Shards: []int{12, 4}},
		"transposed":  {Chunks: []int{3, 2}, Shards: []int{12, 4}, Codecs: []codec.Spec{codec.Transpose()}},
		"rectilinear": {Edges: [][]int{{2, 4}, {2, 3}}},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(12) {
				random, st := rand.New(rand.NewPCG(seed, 0)), store.Memory()
				spec.Shape, spec.DType = []int{0, width}, nd.Int32
				a := must.Get(zarr.Create(t.Context(), st, "", spec))
				var w *zarr.StreamWriter
				switch seed % 3 {
				case 0:
					w = must.Get(a.Stream(t.Context(), 0))
				case 1:
					w = must.Get(a.AppendStream(t.Context(), planes))
				case 2:
					must.Do(a.Resize(t.Context(), []int{planes / 2, width}))
					w = must.Get(a.Stream(t.Context(), 0))
				}
				for done := 0; done < planes; {
					n := min(random.IntN(7), planes-done)
					must.Do(w.Write(must.Get(nd.ViewOf(values[done*width:(done+n)*width], n, width))))
					done += n
					must.Do(w.Flush())
					reader := must.Get(zarr.Open(t.Context(), st, ""))
					must.Equal(t, must.Get(zarr.Read[int32](t.Context(), reader, nd.Select(nd.Span(0, done)))).Data, values[:done*width])
				}
				must.Do(w.Close())
				must.Equal(t, must.Get(zarr.Read[int32](t.Context(), a, all)).Data, values)
				must.Fail(t, w.Flush(), fs.ErrClosed)
			}
		})
	}
}

func TestFlushedPlanesOutliveAFailedStream(t *testing.T) {
	for _, reserves := range []bool{false, true} {
		st := &spyStore{fullStore: store.Memory()}
		a := must.Get(zarr.Create(t.Context(), st, "", zarr.Spec{Shape: []int{0}, DType: nd.Int32, Chunks: []int{4}, Shards: []int{16}}))
		ctx, cancel := context.WithCancel(t.Context())
		w := must.Get(a.Stream(ctx, 0))
		if reserves {
			w = must.Get(a.AppendStream(ctx, 32))
		}
		must.Do(w.Write(must.Get(nd.ViewOf(counting[int32](6), 6))))
		must.Do(w.Flush())
		st.take("")
		must.Do(w.Flush())
		if requests, _ := st.take(""); len(requests) != 0 {
			t.Errorf("a flush of nothing made the requests %v", requests)
		}
		must.Do(w.Write(must.Get(nd.ViewOf(counting[int32](7), 7))))
		cancel()
		must.Fail(t, w.Flush(), context.Canceled)
		if err := w.Close(); !errors.Is(err, context.Canceled) {
			t.Errorf("Close gave %v", err)
		}
		must.Equal(t, must.Get(zarr.Read[int32](t.Context(), must.Get(zarr.Open(t.Context(), st, "")), all)).Data, counting[int32](6))
	}
}

func TestCloseReportsPlanesThatWereRefused(t *testing.T) {
	for target, wrong := range map[error]nd.View{nd.ErrType: must.Get(nd.New(nd.Int16, 2)), nd.ErrShape: must.Get(nd.New(nd.Int32, 2, 2))} {
		st := store.Memory()
		a := must.Get(zarr.Create(t.Context(), st, "", zarr.Spec{Shape: []int{0}, DType: nd.Int32}))
		w := must.Get(a.Stream(t.Context(), 0))
		must.Do(w.Write(series(1)))
		must.Fail(t, w.Write(wrong), target)
		must.Fail(t, w.Close(), target)
		must.Equal(t, storedValues(t, st), []int32{1})

		// A caller that goes on has dealt with the error.
		w = must.Get(a.Stream(t.Context(), 1))
		must.Fail(t, w.Write(wrong), target)
		must.Do(w.Write(series(2)))
		must.Do(w.Close())
		must.Equal(t, storedValues(t, st), []int32{1, 2})
	}
}
