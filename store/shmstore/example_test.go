//go:build linux || darwin || freebsd

package shmstore_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/shmstore"
)

func Example() {
	ctx := context.Background()
	name := fmt.Sprint("results-", os.Getpid())
	st, err := shmstore.Create(name)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = shmstore.Remove(name) }()
	defer st.Close()

	// Any process can do this, given the name.
	worker, err := shmstore.Attach(name)
	if err != nil {
		log.Fatal(err)
	}
	defer worker.Close()
	if err := worker.Put(ctx, "loss/0", []byte("0.25"), store.Condition{}); err != nil {
		log.Fatal(err)
	}

	for entry, err := range st.List(ctx, "loss", true) {
		fmt.Println(entry.Key, entry.Size, err)
	}
	// Output: loss/0 4 <nil>
}
