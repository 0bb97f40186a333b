package dataset_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func ExampleConcat() {
	ctx := context.Background()
	var sources []dataset.Source
	for _, day := range []string{"2020-01-02", "2020-01-01"} {
		st := store.Memory()
		spec := zarr.Spec{Shape: []int{2}, DType: nd.Int32, Dims: []string{"time"}, Attrs: zarr.Attrs{"units": "hours since " + day}}
		times, err := zarr.Create(ctx, st, "time", spec)
		if err != nil {
			log.Fatal(err)
		}
		if err := zarr.Write(ctx, times, nd.Select(), []int32{0, 12}); err != nil {
			log.Fatal(err)
		}
		// For a file, call location.Open here, and return the location's Store, its Path and itself.
		open := func(context.Context) (store.Store, string, io.Closer, error) { return st, "", nil, nil }
		sources = append(sources, dataset.Source{Name: day, Open: open})
	}

	joined, closer, err := dataset.Concat(ctx, sources, "time")
	if err != nil {
		log.Fatal(err)
	}
	defer closer.Close()
	target := store.Memory()
	if err := dataset.Copy(ctx, target, "", joined); err != nil {
		log.Fatal(err)
	}

	times, err := zarr.Open(ctx, target, "time")
	if err != nil {
		log.Fatal(err)
	}
	values, err := zarr.Read[int32](ctx, times, nd.Select())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(values.Data, times.Attrs()["units"])
	// Output: [0 12 24 36] hours since 2020-01-01
}
