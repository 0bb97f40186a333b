package objects

import (
	"context"
	"io"
	"iter"

	"github.com/gozarr/zarr/store"
)

// Stage is store.Stager.Stage for any writer. One that cannot stage gets the
// object from memory, and its writes must then come one at a time.
func Stage(ctx context.Context, w store.Writer, key string) (store.Staged, error) {
	if stager, ok := w.(store.Stager); ok {
		return stager.Stage(ctx, key)
	}
	return &held{store: w, key: key}, nil
}

type held struct {
	store store.Writer
	key   string
	value []byte
}

func (h *held) WriteAt(p []byte, off int64) (int, error) {
	if missing := int(off) + len(p) - len(h.value); missing > 0 {
		h.value = append(h.value, make([]byte, missing)...)
	}
	return copy(h.value[off:], p), nil
}

func (h *held) Commit(ctx context.Context, cond store.Condition) error {
	return h.store.Put(ctx, h.key, h.value, cond)
}

func (*held) Close() error { return nil }

// Section returns a reader of a range that lies inside an object.
func Section(ctx context.Context, object store.Object, off, length int64) *io.SectionReader {
	return io.NewSectionReader(readerAt{ctx, object}, off, length)
}

type readerAt struct {
	ctx    context.Context
	object store.Object
}

func (r readerAt) ReadAt(p []byte, off int64) (int, error) {
	if err := r.object.ReadAt(r.ctx, p, off); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Wrapper passes on a store's listing and traits. Embed it to change how a store opens or stores objects.
type Wrapper struct{ store.Store }

// Unwrap lets store.As find the abilities of the store within.
func (w Wrapper) Unwrap() store.Store { return w.Store }

// Traits are those of the store within.
func (w Wrapper) Traits() store.Traits { return store.TraitsOf(w.Store) }

// List implements store.Lister.
func (w Wrapper) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	return List(ctx, w.Store, dir, recursive)
}
