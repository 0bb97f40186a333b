package zarr_test

import (
	"slices"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// deltaThenShard is an array of eight int32 in one shard, whose inner chunks hold differences.
func deltaThenShard(indexLocation string) zarr.Spec {
	return zarr.Spec{Shape: []int{8}, DType: nd.Int32, Fill: 1, Codecs: []codec.Spec{
		{Name: "delta", Config: codec.Config{"dtype": "<i4"}},
		{Name: "sharding_indexed", Config: codec.Config{"chunk_shape": []int{4}, "codecs": []codec.Spec{}, "index_location": indexLocation}},
	}}
}

func TestValuesThatAFilterTurnsIntoTheFillAreKept(t *testing.T) {
	for _, location := range []string{"start", "end"} {
		a := must(zarr.Create(t.Context(), store.Memory(), "", deltaThenShard(location)))
		check(zarr.Write(t.Context(), a, all, counting[int32](8)))
		wantEqual(t, must(zarr.Read[int32](t.Context(), a, all)).Data, counting[int32](8))
		check(zarr.Write(t.Context(), a, all, slices.Repeat([]int32{1}, 8)))
		wantEqual(t, chunkKeys(t, a), nil)
	}
}

func TestStrictDoesNotHinderAWrite(t *testing.T) {
	a := must(zarr.Create(t.Context(), store.Memory(), "", deltaThenShard("end")))
	check(zarr.Write(t.Context(), a, all, []int32{5, 9, 2, 3, 4, 5, 6, 7}))
	if err := zarr.Write(t.Context(), must(a.With(zarr.Strict())), nd.Select(nd.At(0)), []int32{0}); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, must(zarr.Read[int32](t.Context(), a, all)).Data, []int32{0, 9, 2, 3, 4, 5, 6, 7})
}
