package zipstore_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/zipstore"
)

func Example() {
	ctx, base := context.Background(), store.Memory()
	w, err := zipstore.Edit(ctx, base, "run.zip")
	if err != nil {
		log.Fatal(err)
	}
	if err = w.Put(ctx, "zarr.json", []byte("{}"), store.Condition{}); err == nil {
		err = w.Commit(ctx)
	}
	if err = errors.Join(err, w.Close()); err != nil {
		log.Fatal(err)
	}

	r, err := zipstore.Open(ctx, base, "run.zip")
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	for entry, err := range r.List(ctx, "", true) {
		fmt.Println(entry.Key, err)
	}
	// Output: zarr.json <nil>
}
