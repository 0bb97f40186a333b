package gcsstore_test

import (
	"context"
	"fmt"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/gcsstore"
	"github.com/gozarr/zarr/store/remote"
)

func Example() {
	ctx := context.Background()
	st, err := gcsstore.Open(ctx, "weather", "era5.zarr", remote.Endpoint("http://127.0.0.1:4443"), remote.Anonymous())
	fmt.Println(store.TraitsOf(st).Remote, err)
	// Output: true <nil>
}
