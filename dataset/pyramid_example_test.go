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

func printLevels(ctx context.Context, st store.Store, path string) {
	image, err := zarr.OpenGroup(ctx, st, path)
	if err != nil {
		log.Fatal(err)
	}
	levels, err := image.Members(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, level := range levels {
		fmt.Println(level.Path, level.Array.Shape)
	}
}

func ExamplePyramid() {
	ctx, st := context.Background(), store.Memory()
	stack, err := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{5, 600, 400}, DType: nd.Uint16})
	if err != nil {
		log.Fatal(err)
	}
	err = dataset.Pyramid(ctx, st, "cells", stack, dataset.Axes("z", "y", "x"), dataset.Scale(1.5, 0.5, 0.5), dataset.Unit("micrometer"))
	if err != nil {
		log.Fatal(err)
	}
	printLevels(ctx, st, "cells")
	// Output:
	// 0 [5 600 400]
	// 1 [5 300 200]
	// 2 [3 150 100]
}

func ExampleCreatePyramid() {
	ctx, st := context.Background(), store.Memory()
	movie, err := dataset.CreatePyramid(ctx, st, "movie", nd.Uint16, []int{512, 512}, dataset.Axes("t", "y", "x"))
	if err != nil {
		log.Fatal(err)
	}
	frame, err := nd.New(nd.Uint16, 512, 512)
	if err != nil {
		log.Fatal(err)
	}
	for range 3 {
		if err := movie.Write(frame); err != nil {
			log.Fatal(err)
		}
	}
	if err := movie.Close(); err != nil {
		log.Fatal(err)
	}
	printLevels(ctx, st, "movie")
	// Output:
	// 0 [3 512 512]
	// 1 [3 256 256]
}
