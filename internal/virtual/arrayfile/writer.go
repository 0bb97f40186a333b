package npystore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/npyfile"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Writer is a .npy file that a copy can replace. The new file appears at Commit.
// Until Begin it reads as the old file, and takes no change.
type Writer struct {
	base        store.Writer
	key, folder string
	// old is nil unless a sound file is there.
	old    store.Store
	exists bool

	// documents, array and runs describe the new file.
	documents store.Store
	array     *metadata.Array
	runs      virtual.Runs

	head   bytes.Buffer
	staged store.Staged
	cond   store.Condition
	// missing counts the elements that are yet to be stored.
	missing atomic.Int64
}

// NewWriter returns the writer of the file at key in base, which lies in the
// given local folder. old is what Open made of that file, or nil. It must be closed.
func NewWriter(base store.Writer, key, folder string, old store.Store, exists bool) *Writer {
	return &Writer{base: base, key: key, folder: folder, old: old, exists: exists}
}

// Traits implements the method that store.TraitsOf looks for.
func (*Writer) Traits() store.Traits { return store.Traits{OneStep: true, FixedLayout: true} }

// Folder returns the local folder that the file lies in.
func (w *Writer) Folder() string { return w.folder }

// Describe returns the array that the new file would hold, or why it cannot. It changes nothing.
func (w *Writer) Describe(t nd.DType, shape []int, overwrite bool) (*metadata.Node, error) {
	if w.exists && !overwrite {
		return nil, fs.ErrExist
	}
	w.cond.IfAbsent = !overwrite
	h := npyfile.Header{DType: t, Shape: shape}
	w.head.Reset()
	if err := npyfile.WriteHeader(&w.head, h); err != nil {
		return nil, err
	}
	w.runs = virtual.NewRuns(nil, shape, t.Size(), false)
	w.documents = newSingle(nil, w.runs.Array(metadata.Spec{DType: t}, nil))
	node, err := hierarchy.Load(context.Background(), w.documents, "")
	if err != nil {
		return nil, err
	}
	w.array = node.Array
	return node, nil
}

// Begin starts the file that Describe has described. Each of its chunks must then be stored once, and whole.
func (w *Writer) Begin(ctx context.Context) (err error) {
	if w.staged, err = objects.Stage(ctx, w.base, w.key); err != nil {
		return err
	}
	w.missing.Store(product(w.array.Shape))
	_, err = w.staged.WriteAt(w.head.Bytes(), 0)
	return err
}

// Open implements store.Store.
func (w *Writer) Open(ctx context.Context, key string, hint store.Range) (store.Object, error) {
	switch {
	case w.staged != nil && metadata.IsDocument(key):
		return w.documents.Open(ctx, key, hint)
	case w.staged != nil:
		return nil, fmt.Errorf("the new file cannot be read before it is committed: %w", errors.ErrUnsupported)
	case w.old != nil:
		return w.old.Open(ctx, key, hint)
	}
	return nil, fs.ErrNotExist
}

var errOnlyCopy = fmt.Errorf("%w: a .npy file is written only as the target of a copy", errs.ErrReadOnly)

// Put implements store.Writer, for the chunks of the new file.
func (w *Writer) Put(_ context.Context, key string, value []byte, _ store.Condition) error {
	if w.staged == nil {
		return errOnlyCopy
	}
	coords, ok := w.array.Keys.Parse(key, len(w.array.Shape))
	if !ok || !w.array.Grid.Has(coords, w.array.Shape) {
		return errOnlyCopy
	}
	first, count := w.runs.Locate(coords)
	size := int64(w.array.DType.Size())
	if _, err := w.staged.WriteAt(value[:count*size], int64(w.head.Len())+first*size); err != nil {
		return err
	}
	w.missing.Add(-count)
	return nil
}

// Delete implements store.Writer, and always fails.
func (*Writer) Delete(context.Context, string, store.Condition) error { return errOnlyCopy }

// Commit publishes the new file, if one was begun.
func (w *Writer) Commit(ctx context.Context) error {
	if w.staged == nil {
		return nil
	}
	if w.missing.Load() != 0 {
		return fmt.Errorf("%s is not written, since the copy to it did not finish", w.key)
	}
	err := w.staged.Commit(ctx, w.cond)
	if errors.Is(err, store.ErrConflict) {
		return fmt.Errorf("%s: %w", w.key, fs.ErrExist)
	}
	return err
}

// Close discards the new file unless it was committed.
func (w *Writer) Close() error {
	if w.staged == nil {
		return nil
	}
	return w.staged.Close()
}
