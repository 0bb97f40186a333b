package store_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/gozarr/zarr/store"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	st := store.Local(dir)
	first := st.Put(ctx, "a/b", []byte("one"), store.Condition{IfAbsent: true})
	second := st.Put(ctx, "a/b", []byte("two"), store.Condition{IfAbsent: true})
	fmt.Println(first, errors.Is(second, store.ErrConflict))
	for entry, err := range st.List(ctx, "", true) {
		fmt.Println(entry.Key, entry.Size, err)
	}
	// Output:
	// <nil> true
	// a/b 3 <nil>
}

func ExampleWrap() {
	st := store.Wrap(store.Memory(), func(ctx context.Context, r store.Request, next func(context.Context) error) error {
		err := next(ctx)
		fmt.Println(r.Op, r.Key, r.Bytes, err)
		return err
	})
	_ = st.(store.Writer).Put(context.Background(), "a/b", []byte("one"), store.Condition{})
	// Output: put a/b 3 <nil>
}
