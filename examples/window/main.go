// Command window prints six hours of temperature at one place. Run it from the repository's root.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func main() {
	ctx := context.Background()
	t2m, err := zarr.Open(ctx, store.Local("testdata/weather.zarr"), "t2m")
	if err != nil {
		log.Fatal(err)
	}
	series, err := zarr.Read[float32](ctx, t2m, nd.Select(nd.Span(0, 6), nd.At(18), nd.At(0)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(series.Shape, series.Data)
}
