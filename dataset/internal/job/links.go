package job

import (
	"context"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/store"
)

// linker is a store whose values lie in other stores, such as kerchunk references or a join.
type linker interface {
	EachLink(ctx context.Context, visit func(store.Store, store.Entry) error) error
}

// EachLink visits the objects that the node in the folder dir reaches through symbolic links or
// references, each with its store. An entry's Version may be empty.
func EachLink(ctx context.Context, st store.Store, dir string, visit func(store.Store, store.Entry) error) error {
	if l, ok := objects.Unwrap(st).(linker); ok {
		return l.EachLink(ctx, visit)
	}
	if !store.TraitsOf(st).Links {
		return nil
	}
	for entry, err := range objects.List(ctx, st, dir, true) {
		if err == nil && entry.Link != "" {
			err = visit(st, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
