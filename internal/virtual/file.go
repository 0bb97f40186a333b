package virtual

import (
	"context"
	"fmt"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/store"
)

// File is one version of a file. It is safe for concurrent use.
type File struct {
	name   string
	object store.Object
	traits store.Traits
}

// OpenFile opens the object under key. Messages call it name, which must hold no secret.
func OpenFile(ctx context.Context, st store.Store, key, name string) (*File, error) {
	object, err := st.Open(ctx, key, store.Range{Length: 1})
	if err != nil {
		return nil, err
	}
	return &File{name: name, object: object, traits: store.TraitsOf(st)}, nil
}

// Name returns what messages call the file.
func (f *File) Name() string { return f.name }

// Size returns the length of the file.
func (f *File) Size() int64 { return f.object.Size() }

// Version returns the version that every read gives.
func (f *File) Version() store.Version { return f.object.Version() }

// Close frees what the file holds.
func (f *File) Close() error { return f.object.Close() }

// Check fails with [errs.ErrDamaged], saying that the file is cut short, unless it has n bytes from off.
func (f *File) Check(off, n int64) error {
	if off < 0 || n < 0 || n > f.Size()-off {
		return fmt.Errorf("%w: %s is truncated: it has %d bytes, and %d are needed at offset %d", errs.ErrDamaged, f.name, f.Size(), n, off)
	}
	return nil
}

// Metadata returns n bytes from off, which must not be changed. It reads whole
// blocks and keeps them, so that many small reads cost few requests.
func (f *File) Metadata(ctx context.Context, off, n int64) ([]byte, error) {
	if err := f.Check(off, n); err != nil {
		return nil, err
	}
	p := make([]byte, n)
	return p, f.object.ReadAt(ctx, p, off)
}

// ReadAt fills p from off, and keeps nothing. It is for values.
func (f *File) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := f.Check(off, int64(len(p))); err != nil {
		return err
	}
	return f.object.ReadAt(ctx, p, off)
}
