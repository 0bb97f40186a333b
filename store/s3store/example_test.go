package s3store_test

import (
	"context"
	"fmt"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/remote"
	"github.com/gozarr/zarr/store/s3store"
)

func Example() {
	ctx := context.Background()
	st, err := s3store.Open(ctx, "weather", "era5.zarr", remote.Endpoint("http://127.0.0.1:9000"), remote.AccessKey("id", "secret"))
	fmt.Println(store.TraitsOf(st).Remote, err)
	// Output: true <nil>
}
