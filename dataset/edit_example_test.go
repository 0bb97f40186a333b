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

func ExampleMove() {
	ctx, st := context.Background(), store.Memory()
	world, err := zarr.OpenGroup(ctx, store.Local("../testdata/weather.zarr"), "")
	if err != nil {
		log.Fatal(err)
	}
	err = dataset.Copy(ctx, st, "", world, dataset.Vars("t2m"), dataset.Where("lat=35..60"), dataset.Decode(), dataset.DType(nd.Float32), dataset.KeepBits(9))
	if err != nil {
		log.Fatal(err)
	}

	if err := dataset.Move(ctx, st, "t2m", "tas"); err != nil {
		log.Fatal(err)
	}
	small, err := zarr.OpenGroup(ctx, st, "")
	if err != nil {
		log.Fatal(err)
	}
	if err := dataset.Resize(ctx, small, map[string]int{"time": 12}); err != nil {
		log.Fatal(err)
	}

	tas, err := zarr.Open(ctx, st, "tas")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tas.DType(), tas.Shape())
	// Output: float32 [12 5 72]
}
