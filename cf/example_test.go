package cf_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/gozarr/zarr/cf"
	"github.com/gozarr/zarr/store/location"
)

func Example() {
	ctx := context.Background()
	where, err := location.Open(ctx, "../testdata/weather.zarr")
	if err != nil {
		log.Fatal(err)
	}
	defer where.Close()

	t2m, err := cf.OpenVariable(ctx, where.Store, "t2m")
	if err != nil {
		log.Fatal(err)
	}
	day, err := t2m.Select(ctx, cf.Nearest("lat", 52.4), cf.Nearest("lon", 4.9), cf.Where("time=2024-01-02"))
	if err != nil {
		log.Fatal(err)
	}
	kelvin, err := day.Read(ctx)
	if err != nil {
		log.Fatal(err)
	}
	times, err := day.Coordinate("time")
	if err != nil {
		log.Fatal(err)
	}
	dates, err := times.ReadDates(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(kelvin.Shape, dates.Data[0], kelvin.Data[0])
	// Output: [24] 2024-01-02T00:00:00 285.25
}

func ExampleDataset_Select() {
	ctx := context.Background()
	file, err := location.Open(ctx, "../testdata/daily/2024-01-01.nc")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	world, err := cf.Open(ctx, file.Store, file.Path)
	if err != nil {
		log.Fatal(err)
	}
	noon := time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)
	europe, err := world.Select(ctx, cf.Equal("time", noon), cf.Between("lat", 35, 60), cf.Between("lon", -10, 30))
	if err != nil {
		log.Fatal(err)
	}
	for _, v := range europe.Data() {
		fmt.Println(v.Name(), v.Dims(), v.Shape(), v.Attrs()["units"])
	}
	// Output: t2m [lat lon] [5 9] K
}
