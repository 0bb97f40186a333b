package copying

import (
	"context"

	"github.com/gozarr/zarr/store"
)

// AsArrayFile returns a store as an [ArrayFile], if it is one or wraps one. Its requests still pass through any wrappers.
func AsArrayFile(st store.Store) (ArrayFile, bool) {
	if file, ok := st.(ArrayFile); ok {
		return file, true
	}
	file, ok := store.As[ArrayFile](st)
	outer, writable := st.(store.Writer)
	if !ok || !writable {
		return nil, false
	}
	return wrappedFile{file, outer}, true
}

type wrappedFile struct {
	ArrayFile
	outer store.Writer
}

func (f wrappedFile) Unwrap() store.Store { return f.outer }

func (f wrappedFile) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	return f.outer.Open(ctx, key, first)
}

func (f wrappedFile) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	return f.outer.Put(ctx, key, value, cond)
}

func (f wrappedFile) Delete(ctx context.Context, key string, cond store.Condition) error {
	return f.outer.Delete(ctx, key, cond)
}
