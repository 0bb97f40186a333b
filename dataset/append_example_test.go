package dataset_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/store"
)

func ExampleCreateOrAppend() {
	ctx, archive := context.Background(), store.Memory()
	world, err := zarr.OpenGroup(ctx, store.Local("../testdata/weather.zarr"), "")
	if err != nil {
		log.Fatal(err)
	}

	// The second delivery repeats the first day.
	for _, days := range []string{"2024-01-01", "2024-01-01..2024-01-02"} {
		err := dataset.CreateOrAppend(ctx, archive, "", world, "time",
			dataset.Vars("t2m"), dataset.Where("lat=35..60,time="+days), dataset.OnOverlap(dataset.OverlapSkip), dataset.NoGaps())
		if err != nil {
			log.Fatal(err)
		}
	}

	t2m, err := zarr.Open(ctx, archive, "t2m")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t2m.Shape())
	// Output: [48 5 72]
}
