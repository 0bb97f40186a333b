package ome_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/ome"
	"github.com/gozarr/zarr/store"
)

func Example() {
	ctx := context.Background()
	st := store.Memory()
	group, err := zarr.CreateGroup(ctx, st, "cells", zarr.GroupSpec{})
	if err != nil {
		log.Fatal(err)
	}
	for path, size := range map[string]int{"cells/0": 400, "cells/1": 200} {
		_, err := zarr.Create(ctx, st, path, zarr.Spec{Shape: []int{2, size, size}, DType: nd.Uint16, Dims: []string{"c", "y", "x"}})
		if err != nil {
			log.Fatal(err)
		}
	}
	err = ome.WriteImage(ctx, group, ome.Metadata{
		Axes: []ome.Axis{{Name: "c"}, {Name: "y", Unit: "micrometer"}, {Name: "x", Unit: "micrometer"}},
		Levels: []ome.Level{
			{Path: "0", Scale: []float64{1, 0.5, 0.5}},
			{Path: "1", Scale: []float64{1, 1, 1}, Translation: []float64{0, 0.25, 0.25}},
		},
		Channels: []ome.Channel{{Label: "DAPI", Color: "0000FF"}, {Label: "GFP", Color: "00FF00"}},
	})
	if err != nil {
		log.Fatal(err)
	}

	image, err := ome.Open(ctx, st, "cells")
	if err != nil {
		log.Fatal(err)
	}
	level, err := image.LevelFor(1.5, "µm")
	if err != nil {
		log.Fatal(err)
	}
	region, err := ome.Read[uint16](ctx, image, level,
		ome.Range{Axis: "y", From: 20, To: 50},
		ome.Range{Axis: "x", From: 0.1, To: 0.14, Unit: "mm"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(image.Version, level, region.Shape, region.Origin)
	// Output: 0.5 1 [2 30 40] [0 20.25 100.25]
}
