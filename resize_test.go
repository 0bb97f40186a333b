package zarr_test

import (
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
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
	a := must(zarr.Create(t.Context(), st, "", shardedEdges(4, 2)))
	values := counting[int32](11)
	check(zarr.Write(t.Context(), a, all, values[:6]))
	if _, err := a.Append(t.Context(), 0, must(nd.ViewOf(values[6:], 5))); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, must(zarr.Read[int32](t.Context(), must(zarr.Open(t.Context(), st, "")), all)).Data, values)
}

func TestAGridThatCouldNotBeReadIsNotStored(t *testing.T) {
	st := store.Memory()
	a := must(zarr.Create(t.Context(), st, "", zarr.Spec{Shape: []int{3}, DType: nd.Int32, Edges: [][]int{{1, 2}}}))
	wantError(t, a.Resize(t.Context(), []int{1 << 40}), zarr.ErrLimit)
	wantEqual(t, must(zarr.Open(t.Context(), st, "")).Shape(), []int{3})
}

func TestInnerChunksMustDivideEveryRectilinearShard(t *testing.T) {
	_, err := zarr.Create(t.Context(), store.Memory(), "", shardedEdges(4, 3))
	wantError(t, err, nil, "does not divide", "3 on axis 0")
}
