package zarr_test

import (
	"math"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func shardedEdges(edges ...int) zarr.Spec {
	return zarr.Spec{Shape: []int{6}, DType: nd.Int32, Edges: [][]int{edges}, Codecs: []codec.Spec{
		{Name: "sharding_indexed", Config: codec.Config{"chunk_shape": []int{2}, "codecs": []codec.Spec{}}},
	}}
}

func TestRectilinearShardsGrowByAnyLength(t *testing.T) {
	st := store.Memory()
	a := must.Get(zarr.Create(t.Context(), st, "", shardedEdges(4, 2)))
	values := counting[int32](11)
	must.Do(zarr.Write(t.Context(), a, all, values[:6]))
	if _, err := a.Append(t.Context(), 0, must.Get(nd.ViewOf(values[6:], 5))); err != nil {
		t.Fatal(err)
	}
	must.Equal(t, must.Get(zarr.Read[int32](t.Context(), must.Get(zarr.Open(t.Context(), st, "")), all)).Data, values)
}

func TestAGridThatCouldNotBeReadIsNotStored(t *testing.T) {
	st := store.Memory()
	a := must.Get(zarr.Create(t.Context(), st, "", zarr.Spec{Shape: []int{3}, DType: nd.Int32, Edges: [][]int{{1, 2}}}))
	must.Fail(t, a.Resize(t.Context(), []int{1 << 40}), zarr.ErrLimit)
	must.Equal(t, must.Get(zarr.Open(t.Context(), st, "")).Shape(), []int{3})
}

func TestInnerChunksMustDivideEveryRectilinearShard(t *testing.T) {
	_, err := zarr.Create(t.Context(), store.Memory(), "", shardedEdges(4, 3))
	must.Fail(t, err, nil, "does not divide", "3 on axis 0")
}

func TestARefusedShrinkRemovesNothing(t *testing.T) {
	// A big-endian filter in v3 is read but not written.
	doc := strings.NewReplacer(`[4]`, `[4, 4]`, `[2]`, `[2, 2]`,
		`"codecs": [`, `"codecs": [{"name": "numcodecs.delta", "configuration": {"dtype": ">i2"}}, `).Replace(sampleV3)
	st := withFiles(t, "zarr.json", doc, "c/0/0", "12345678", "c/1/0", "12345678")
	a := must.Get(zarr.Open(t.Context(), st, "", zarr.Workers(1)))
	must.Fail(t, a.Resize(t.Context(), []int{2, 1}), codec.ErrUnsupported, "delta")
	must.Equal(t, chunkKeys(t, a), []string{"c/0/0", "c/1/0"})
	must.Do(a.Resize(t.Context(), []int{2, 2}))
	must.Equal(t, chunkKeys(t, a), []string{"c/0/0"})
}

func TestShrinkingNeitherDropsNorInventsEdgeChunks(t *testing.T) {
	eachLayout(t, func(t *testing.T, spec zarr.Spec) {
		a := must.Get(zarr.Create(t.Context(), store.Memory(), "", spec, zarr.KeepFill(), zarr.Strict()))
		left := nd.Select(nd.All(), nd.Span(0, 8))
		must.Do(a.Write(t.Context(), left, must.Get(nd.New(nd.Int32))))
		before := chunkKeys(t, a)
		must.Do(a.Resize(t.Context(), []int{9, 12}))
		must.Equal(t, chunkKeys(t, a), before)
		must.Equal(t, must.Get(zarr.Read[int32](t.Context(), a, left)).Data, make([]int32, 9*8))
	})
	a := must.Get(zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{4}, DType: nd.Int32, Format: 2, Fill: nd.Fill{}}))
	must.Do(a.Resize(t.Context(), []int{3}))
	must.Equal(t, chunkKeys(t, a), nil)
}

func TestAnEdgeThatRefusesTheFillStopsAShrinkEarly(t *testing.T) {
	packing := codec.Spec{Name: "fixedscaleoffset", Config: codec.Config{"dtype": "<f4", "astype": "<i2", "scale": 10, "offset": 0}}
	spec := zarr.Spec{Shape: []int{4, 4}, Chunks: []int{2, 2}, DType: nd.Float32, Fill: math.NaN(), Codecs: []codec.Spec{packing}}
	a := must.Get(zarr.Create(t.Context(), store.Memory(), "", spec, zarr.Workers(1)))
	must.Do(zarr.Write(t.Context(), a, all, counting[float32](16)))
	must.Fail(t, a.Resize(t.Context(), []int{2, 3}), nd.ErrType, "NaN")
	must.Equal(t, must.Get(zarr.Read[float32](t.Context(), a, all)).Data, counting[float32](16))
}
