package virtual

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync/atomic"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/store"
)

// HeadBytes is how much of a remote file the request that opens it brings.
const HeadBytes = 256 << 10

// File is one version of a file. It is safe for concurrent use.
type File struct {
	name   string
	object store.Object
	traits store.Traits
	cache  *cache
	// reopen is nil unless the file has a store.
	reopen func(ctx context.Context) (store.Object, error)
	// path is empty unless the file is local.
	path string
	// url is empty unless the file can be referenced, and referenced is nil until it is.
	url        string
	referenced atomic.Pointer[objects.Reference]
}

// OpenFile opens the object under key, with one request. Messages call it name, which must hold no secret.
func OpenFile(ctx context.Context, st store.Store, key, name string) (*File, error) {
	open := func(ctx context.Context) (store.Object, error) {
		return st.Open(ctx, key, store.Range{Length: HeadBytes})
	}
	object, err := open(ctx)
	if err != nil {
		return nil, err
	}
	f := NewFile(object, store.TraitsOf(st), name)
	f.reopen = open
	if f.traits.Folder != "" {
		f.path = filepath.Join(f.traits.Folder, filepath.FromSlash(key))
	}
	if !f.traits.Remote {
		return f, nil
	}
	if _, err := f.cache.fetch(ctx, 0, HeadBytes/remoteBlockBytes); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// NewFile is [OpenFile] for an object that is open, given the traits of its store.
func NewFile(object store.Object, traits store.Traits, name string) *File {
	f := &File{name: name, object: object, traits: traits}
	f.cache = newCache(f.read, object.Size(), traits.Remote)
	return f
}

// Name returns what messages call the file.
func (f *File) Name() string { return f.name }

// Size returns the length of the file.
func (f *File) Size() int64 { return f.object.Size() }

// Version returns the version that every read gives. That of a nil File is empty.
func (f *File) Version() store.Version {
	if f == nil {
		return ""
	}
	return f.object.Version()
}

// Traits returns those of the file's store.
func (f *File) Traits() store.Traits {
	if f == nil {
		return store.Traits{}
	}
	return f.traits
}

// IsLocked reports whether a program holds an exclusive lock on a local file, as HDF5 does while it writes.
func (f *File) IsLocked() bool { return f.path != "" && isLocked(f.path) }

// Close frees what the file holds.
func (f *File) Close() error { return f.object.Close() }

// Check fails with [errs.ErrDamaged], saying that the file is cut short, unless it has n bytes from off.
func (f *File) Check(off, n int64) error {
	if off < 0 || n < 0 || n > f.Size()-off {
		return fmt.Errorf("%w: %s is truncated: it has %d bytes, and %d are needed at offset %d", errs.ErrDamaged, f.name, f.Size(), n, off)
	}
	return nil
}

// CheckUnchanged fails with [errs.ErrChanged] if a local file has been written to since it was
// opened. Other programs change such files in place, which no read would notice. A remote file
// needs no check, since each answer states its version.
func (f *File) CheckUnchanged(ctx context.Context) error {
	if f == nil || f.traits.Remote {
		return nil
	}
	return f.checkVersion(ctx)
}

// checkVersion opens the file again, and fails unless it is the same version.
func (f *File) checkVersion(ctx context.Context) error {
	if f.reopen == nil {
		return nil
	}
	now, err := f.reopen(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return f.changed()
	}
	if err != nil {
		return err
	}
	defer now.Close()
	if now.Version() != f.Version() {
		return f.changed()
	}
	return nil
}

// changed does not wrap store.ErrConflict, on which a reader would try again in vain.
func (f *File) changed() error {
	return fmt.Errorf("%s has %w: it was written to, cut short or replaced", f.name, errs.ErrChanged)
}

// Metadata returns n bytes from off, which must not be changed. It reads whole
// blocks and keeps them, so that many small reads cost few requests.
func (f *File) Metadata(ctx context.Context, off, n int64) ([]byte, error) {
	if err := f.Check(off, n); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return f.cache.bytes(ctx, off, n)
}

// ReadAt fills p from off. It is for values: it fetches no more than p, and nothing that is already held.
func (f *File) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := f.Check(off, int64(len(p))); err != nil {
		return err
	}
	if f.traits.Remote {
		return f.cache.readValues(ctx, p, off)
	}
	return f.read(ctx, p, off)
}

func (f *File) read(ctx context.Context, p []byte, off int64) error {
	err := f.object.ReadAt(ctx, p, off)
	if errors.Is(err, store.ErrConflict) {
		return f.changed()
	}
	return err
}
