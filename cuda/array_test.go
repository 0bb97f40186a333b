package cuda_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/cuda"
	"github.com/gozarr/zarr/internal/testing/cudatest"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// watched is a store that counts the requests for each chunk.
type watched struct {
	*store.MemoryStore
	mu          sync.Mutex
	opens, puts map[string]int
}

func watch() *watched {
	return &watched{MemoryStore: store.Memory(), opens: map[string]int{}, puts: map[string]int{}}
}

func (w *watched) count(counts map[string]int, key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if strings.HasPrefix(key, "c/") {
		counts[key]++
	}
}

func (w *watched) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	w.count(w.opens, key)
	return w.MemoryStore.Open(ctx, key, first)
}

func (w *watched) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	w.count(w.puts, key)
	return w.MemoryStore.Put(ctx, key, value, cond)
}

func (w *watched) opened() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.opens)
}

// filled returns an uncompressed array of noise.
func filled(t *testing.T, st store.Store, spec zarr.Spec) *zarr.Array {
	spec.Codecs = []codec.Spec{}
	a := must.Get(zarr.Create(t.Context(), st, "", spec))
	must.ErrorIs(t, a.Write(t.Context(), nd.Select(), noise(spec.DType, spec.Shape...)), nil)
	return a
}

func contents(t *testing.T, a *zarr.Array, sel nd.Selection) nd.View {
	v := must.Get(nd.New(a.DType(), must.Get(sel.Resolve(a.Shape(), nil)).Shape()...))
	must.ErrorIs(t, a.Read(t.Context(), sel, v), nil)
	return v
}

// The elements are large so that few of them make several pieces.
func TestArraysAgreeWithTheHost(t *testing.T) {
	gpu, random := cudatest.Open(t, 0), rand.New(rand.NewPCG(7, 8))
	dtype, shape, points := nd.Raw(1<<10), []int{90, 80}, make([][]int, 5000)
	for i := range points {
		points[i] = []int{random.IntN(90), random.IntN(80)}
	}
	selections := []nd.Selection{
		nd.Select(), nd.Select(nd.All().Step(-1), nd.From(3)), nd.Select(nd.At(5), nd.At(6)), nd.Select(nd.Span(3, 3)),
		nd.Select(nd.Take(append(random.Perm(90), 1, 2)...), nd.Take(random.Perm(80)...)), nd.Points(points...),
	}
	for _, spec := range []zarr.Spec{
		{Chunks: []int{16, 32}}, {Chunks: []int{8, 16}, Shards: []int{32, 32}}, {Edges: [][]int{{10, 50, 30}, {79, 1}}},
	} {
		spec.Shape, spec.DType = shape, dtype
		st := watch()
		a, model := filled(t, st, spec), filled(t, store.Memory(), spec)
		for n, sel := range selections {
			want := contents(t, model, sel)
			extents := want.Shape()
			slices.Reverse(extents)
			memory := must.Get(gpu.Alloc(want.Len() * dtype.Size()))
			v := must.Get(must.Get(memory.Buffer().View(dtype, append(extents, 1)...)).Transpose())
			if err := a.Read(t.Context(), sel, v); err != nil || !bytes.Equal(packed(v), packed(want)) {
				t.Fatalf("%+v: selection %d reads differently (error %v)", spec, n, err)
			}
			clear(st.puts)
			values := noise(dtype, v.Shape()...)
			err := errors.Join(nd.Copy(v, values), a.Write(t.Context(), sel, v), model.Write(t.Context(), sel, values), memory.Close())
			if err != nil || !bytes.Equal(must.Get(contents(t, a, nd.Select()).Bytes()), must.Get(contents(t, model, nd.Select()).Bytes())) {
				t.Fatalf("%+v: selection %d writes differently (error %v)", spec, n, err)
			}
			for key, puts := range st.puts {
				if puts > 1 {
					t.Fatalf("%+v: selection %d wrote %s %d times", spec, n, key, puts)
				}
			}
		}
	}
}

func TestArraysOfStructs(t *testing.T) {
	gpu, ctx := cudatest.Open(t, 0), t.Context()
	host := must.Get(nd.ViewOf([]record{{1, [2]float64{2, 3}, 4}, {5, [2]float64{6, 7}, 8}}, 2))
	a := must.Get(zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{2}, DType: host.DType().Packed(), Format: 2}))
	v, back := cudatest.New(t, gpu, host.DType(), 2), cudatest.New(t, gpu, host.DType(), 4)
	second, ends := must.Get(v.Slice(nd.Select(nd.At(1)))), must.Get(back.Slice(nd.Select(nd.All().Step(3))))
	must.ErrorIs(t, errors.Join(nd.Copy(v, host), a.Write(ctx, nd.Select(), second)), nil)
	must.Get(a.Append(ctx, 0, v))
	must.ErrorIs(t, a.Read(ctx, nd.Select(nd.Take(2, 0)), ends), nil)
	if !bytes.Equal(packed(ends), packed(host)) {
		t.Errorf("got %v", packed(ends))
	}
	must.ErrorIs(t, a.Read(ctx, nd.Select(), v), nd.ErrShape)
	must.ErrorIs(t, a.Read(ctx, nd.Select(), back.ReadOnly()), nd.ErrReadOnly)
	must.ErrorIs(t, a.Write(ctx, nd.Select(), cudatest.New(t, gpu, nd.Int8, 4)), nd.ErrType)
	must.ErrorIs(t, gpu.Close(), nil)
	must.ErrorIs(t, a.Read(ctx, nd.Select(), back), nd.ErrReleased)
}

func TestUploadsOverlapDecoding(t *testing.T) {
	cudatest.NeedStandIn(t)
	const rows, size = 16, 16 << 20
	st := watch()
	a := filled(t, st, zarr.Spec{Shape: []int{rows, size / rows}, DType: nd.Uint8, Chunks: []int{1, size / rows}})
	v, done := cudatest.New(t, cudatest.Open(t, 0), nd.Uint8, rows, size/rows), make(chan error)
	clear(st.opens)
	cudatest.PageableBytes.Set(0)
	cudatest.Stall.Set(1)
	go func() { done <- a.Read(t.Context(), nd.Select(), v) }()
	// The first quarter is stuck on the bus, and the second must be read meanwhile.
	for limit := time.Now().Add(time.Minute); cudatest.Stalled.Get() == 0 || st.opened() < rows/2; time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			t.Errorf("only %d chunks were read during the first upload", st.opened())
			break
		}
	}
	cudatest.Stall.Set(0)
	must.ErrorIs(t, errors.Join(<-done, a.Write(t.Context(), nd.Select(), v)), nil)
	if held, pageable := cudatest.PinnedHeld.Get(), cudatest.PageableBytes.Get(); held > size/2 || pageable > 0 {
		t.Errorf("%d bytes are pinned, and %d were copied from elsewhere", held, pageable)
	}
}

func TestArrayFailures(t *testing.T) {
	cudatest.NeedStandIn(t)
	st, ctx := store.Memory(), t.Context()
	a := filled(t, st, zarr.Spec{Shape: []int{12, 1 << 20}, DType: nd.Uint8, Chunks: []int{1, 1 << 20}})
	v := cudatest.New(t, cudatest.Open(t, 0), nd.Uint8, 12, 1<<20)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	for _, call := range []func(context.Context, nd.Selection, nd.View) error{a.Read, a.Write} {
		for n := range 3 {
			cudatest.FailIn.Set(n + 1)
			if err := call(ctx, nd.Select(), v); !errors.As(err, new(*cuda.Error)) {
				t.Errorf("a failure of copy %d gave %v", n, err)
			}
		}
		must.ErrorIs(t, call(cancelled, nd.Select(), v), context.Canceled)
	}
	must.ErrorIs(t, st.Put(ctx, "c/9/0", []byte("short"), store.Condition{}), nil)
	if err, ok := errors.AsType[*zarr.ChunkError](a.Read(ctx, nd.Select(), v)); !ok || err.Key != "c/9/0" {
		t.Errorf("a damaged chunk gave %v", err)
	}
}
