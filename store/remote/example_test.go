package remote_test

import (
	"context"
	"fmt"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/httpstore"
	"github.com/gozarr/zarr/store/remote"
)

func Example() {
	st, err := httpstore.Open(context.Background(), "https://example.org/run.zarr", remote.Cache(256<<20), remote.ForbiddenIsAbsent())
	fmt.Println(store.TraitsOf(st).Remote, err)
	// Output: true <nil>
}
