package dataset_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/store"
)

func ExampleWhere() {
	ctx, dst := context.Background(), store.Memory()
	world, err := zarr.OpenGroup(ctx, store.Local("../testdata/weather.zarr"), "")
	if err != nil {
		log.Fatal(err)
	}

	err = dataset.Copy(ctx, dst, "", world, dataset.Vars("t2m"), dataset.Where("time=2024-01-02,lat=35..60"))
	if err != nil {
		log.Fatal(err)
	}

	t2m, err := zarr.Open(ctx, dst, "t2m")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t2m.Shape())
	// Output: [24 5 72]
}
