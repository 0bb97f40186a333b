package zarr_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func Example() {
	ctx := context.Background()
	st := store.Memory()
	a, err := zarr.Create(ctx, st, "temp", zarr.Spec{
		Shape: []int{4096, 4096}, DType: nd.Float32, Dims: []string{"y", "x"},
		Chunks: []int{128, 128}, Shards: []int{1024, 1024},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := zarr.Write(ctx, a, nd.Select(nd.Span(0, 2), nd.At(7)), []float32{1.5, 2.5}); err != nil {
		log.Fatal(err)
	}
	columns, err := zarr.Read[float32](ctx, a, nd.Select(nd.Span(0, 3), nd.Take(7, 9)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(columns.Shape, columns.Data)
	// Output: [3 2] [1.5 0 2.5 0 0 0]
}

func ExampleRead_structs() {
	ctx := context.Background()
	type Star struct {
		ID        int64   `zarr:"id"`
		Magnitude float32 `zarr:"mag"`
	}
	dtype, _ := nd.TypeOf[Star]()
	a, _ := zarr.Create(ctx, store.Memory(), "", zarr.Spec{
		Shape: []int{3}, DType: dtype, Fill: Star{ID: -1},
		Codecs: []codec.Spec{codec.Blosc("lz4", 5, "shuffle")},
	})
	_ = zarr.Write(ctx, a, nd.Select(nd.At(1)), []Star{{32349, -1.46}})
	stars, _ := zarr.Read[Star](ctx, a, nd.Select())
	fmt.Println(a.DType(), stars.Data)
	// Output: {id:int64,mag:float32} [{-1 0} {32349 -1.46} {-1 0}]
}

func ExampleArray_Read() {
	ctx := context.Background()
	a, _ := zarr.Open(ctx, store.Local("testdata/weather.zarr"), "t2m")
	sel, _ := nd.ParseSelection("time=0:3,lat=18,lon=0")
	region, _ := sel.Resolve(a.Shape(), a.Dims())
	view, _ := nd.New(a.DType(), region.Shape()...)
	if err := a.Read(ctx, sel, view); err != nil {
		log.Fatal(err)
	}
	fmt.Println(view)
	// Output: [3] float32 in host memory
}

func ExampleGroup_Walk() {
	ctx := context.Background()
	g, _ := zarr.OpenGroup(ctx, store.Local("testdata/weather.zarr"), "")
	members, _ := g.Walk(ctx)
	for _, m := range members {
		if m.Array != nil {
			fmt.Println(m.Path, m.Array.Shape, m.Array.Dims)
		}
	}
	// Output:
	// lat [36] [lat]
	// lon [72] [lon]
	// t2m [48 36 72] [time lat lon]
	// time [48] [time]
}

func ExampleNode() {
	ctx := context.Background()
	g, _ := zarr.CreateGroup(ctx, store.Memory(), "run", zarr.GroupSpec{})
	err := g.UpdateAttrs(ctx, func(attrs zarr.Attrs) error {
		attrs["seed"] = uint64(18446744073709551615)
		return nil
	})
	fmt.Println(g.Attrs(), err)
	// Output: map[seed:18446744073709551615] <nil>
}

func ExampleArray_Stream() {
	ctx := context.Background()
	a, _ := zarr.Create(ctx, store.Memory(), "", zarr.Spec{
		Shape: []int{0, 64, 64}, DType: nd.Uint16, Chunks: []int{8, 32, 32}, Shards: []int{64, 64, 64},
	})
	plane, _ := nd.ViewOf(make([]uint16, 64*64), 64, 64)
	w, _ := a.Stream(ctx, 0)
	for range 100 {
		if err := w.Write(plane); err != nil {
			break // Close reports it
		}
	}
	err := w.Close()
	fmt.Println(a.Shape(), err)
	// Output: [100 64 64] <nil>
}

func ExampleCached() {
	ctx := context.Background()
	cache := zarr.NewCache(256 << 20)
	a, _ := zarr.Open(ctx, store.Local("testdata/weather.zarr"), "t2m", zarr.Cached(cache))
	var kelvin [1]float32
	err := zarr.ReadInto(ctx, a, nd.Select(nd.At(0), nd.At(18), nd.At(0)), kelvin[:])
	fmt.Println(kelvin, err)
	// Output: [305] <nil>
}
