package dataset_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func ExampleCopy() {
	ctx, target := context.Background(), store.Memory()
	maps, err := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{365, 90, 180}, DType: nd.Float32, Chunks: []int{1, 90, 180}})
	if err != nil {
		log.Fatal(err)
	}

	toSeries := func(_ string, spec *zarr.Spec) error {
		spec.Chunks = []int{-1, 10, 10}
		return nil
	}
	err = dataset.Copy(ctx, target, "series", maps, dataset.Layout(toSeries), dataset.MaxMemory(4<<20), dataset.Resume())
	if err != nil {
		log.Fatal(err)
	}

	series, err := zarr.Open(ctx, target, "series")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(series.ChunkShape())
	// Output: [365 10 10]
}
