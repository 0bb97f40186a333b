package zarr_test

import (
	"context"
	"fmt"
	"math"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func ExampleConvert() {
	ctx := context.Background()
	a, _ := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{2}, DType: nd.Int16}, zarr.Convert())
	_ = zarr.Write(ctx, a, nd.Select(), []int16{7, 300})
	floats, _ := zarr.Read[float64](ctx, a, nd.Select())
	_, err := zarr.Read[uint8](ctx, a, nd.Select())
	fmt.Println(floats.Data)
	fmt.Println(err)
	// Output:
	// [7 300]
	// converting int16: wrong element type: 300 does not fit uint8
}

func ExampleReadMany() {
	ctx := context.Background()
	a, _ := zarr.Open(ctx, store.Local("testdata/weather.zarr"), "t2m")
	tiles, err := zarr.ReadMany[float32](ctx, a,
		nd.Box([]int{0, 0, 0}, []int{1, 16, 16}), nd.Box([]int{0, 8, 8}, []int{1, 16, 16}), nd.Select(nd.At(0), nd.At(18), nd.At(0)))
	fmt.Println(tiles[1].Shape, tiles[2].Data, err)
	// Output: [1 16 16] [305] <nil>
}

func ExampleRead_someFields() {
	ctx := context.Background()
	dtype, _ := nd.ParseDType("{id:int64,mag:float32,dec:float64}")
	a, _ := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{2}, DType: dtype, Fill: []any{-1, 6.5, 0}})
	stars, err := zarr.Read[struct{ Mag float32 }](ctx, a, nd.Select())
	fmt.Println(stars.Data, err)
	// Output: [{6.5} {6.5}] <nil>
}

func ExampleAppend() {
	ctx := context.Background()
	a, _ := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{5, 3}, DType: nd.Float32})
	start, err := zarr.Append(ctx, a, 0, []float32{1, 2, 3, 4, 5, 6})
	fmt.Println(start, a.Shape(), err)
	// Output: 5 [7 3] <nil>
}

func ExampleDecodeAttrs() {
	var variable struct {
		Units   string  `json:"units"`
		Missing float64 `json:"missing_value"`
	}
	err := zarr.DecodeAttrs(zarr.Attrs{"units": "K", "missing_value": math.NaN(), "source": "model"}, &variable)
	fmt.Println(variable, err)
	// Output: {K NaN} <nil>
}

func ExampleEncodeAttrs() {
	ctx := context.Background()
	g, _ := zarr.CreateGroup(ctx, store.Memory(), "", zarr.GroupSpec{Attrs: zarr.Attrs{"site": "roof"}})
	type Camera struct {
		Exposure float64 `json:"exposure"`
	}
	err := g.UpdateAttrs(ctx, func(attrs zarr.Attrs) error { return zarr.EncodeAttrs(attrs, Camera{0.02}) })
	fmt.Println(g.Attrs(), err)
	// Output: map[exposure:0.02 site:roof] <nil>
}

func ExampleStreamWriter_Flush() {
	ctx, st := context.Background(), store.Memory()
	a, _ := zarr.Create(ctx, st, "", zarr.Spec{Shape: []int{0, 64}, DType: nd.Uint16, Chunks: []int{100, 64}})
	viewer, _ := zarr.Open(ctx, st, "")
	w, _ := a.Stream(ctx, 0)
	plane, _ := nd.ViewOf(make([]uint16, 64), 64)
	for range 2 {
		_ = w.Write(plane)
		_ = w.Flush()
		_ = viewer.Reload(ctx)
		fmt.Println(viewer.Shape())
	}
	fmt.Println(w.Close())
	// Output:
	// [1 64]
	// [2 64]
	// <nil>
}

func ExampleCache_Stats() {
	ctx := context.Background()
	cache := zarr.NewCache(256 << 20)
	for range 3 {
		a, _ := zarr.Open(ctx, store.Local("testdata/weather.zarr"), "t2m", zarr.Cached(cache))
		_, _ = zarr.Read[float32](ctx, a, nd.Select(nd.At(0), nd.At(18), nd.At(0)))
	}
	fmt.Println(cache.Stats().Hits, cache.Stats().Misses)
	// Output: 2 1
}
