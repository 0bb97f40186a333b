// Package arrayfile writes a file that holds the elements of one array in one piece after a head, such as a .npy
// file or a TIFF. To a copy it is a store whose chunks are runs of the file, so they can be written in any order.
//
// It imports package virtual and what lies below it.
package arrayfile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Format is a kind of file.
type Format struct {
	// Name is what messages call it.
	Name string
	// HoldsImage is true if the file also says what its axes and channels are.
	HoldsImage bool
	// Lay returns how the file would hold an array, or why it cannot. image is nil unless HoldsImage.
	Lay func(t nd.DType, shape []int, image *ome.Image) (Layout, error)
}

// Layout is how a file holds an array. Its elements are little-endian.
type Layout struct {
	// Order has the array's axes from the slowest in the file to the fastest. nil means C order.
	Order []int
	// Start is where the elements begin, and WriteHead writes all before that.
	Start     int64
	WriteHead func(context.Context, io.Writer) error
	// Notes has a sentence for each thing that the file changes or leaves out.
	Notes []string
}

// Writer is a file that a copy can replace. The new file appears at Commit.
// Until Begin it reads as the old file, and takes no change.
type Writer struct {
	format      Format
	base        store.Writer
	key, folder string
	// old is nil unless a file is there and can be read.
	old    store.Store
	exists bool

	// These describe the new file. runs has its axes in the file's order.
	layout    Layout
	documents store.Store
	array     *metadata.Array
	runs      virtual.Runs

	staged store.Staged
	cond   store.Condition
	// missing counts the elements that are yet to be stored.
	missing atomic.Int64
}

// NewWriter returns the writer of the file at key in base, which lies in the
// given local folder. old is the store of that file, or nil. It must be closed.
func NewWriter(format Format, base store.Writer, key, folder string, old store.Store, exists bool) *Writer {
	return &Writer{format: format, base: base, key: key, folder: folder, old: old, exists: exists}
}

// Traits implements the method that store.TraitsOf looks for.
func (*Writer) Traits() store.Traits { return store.Traits{OneStep: true, FixedLayout: true} }

// Folder returns the local folder that the file lies in.
func (w *Writer) Folder() string { return w.folder }

// HoldsImage reports whether Describe needs an image.
func (w *Writer) HoldsImage() bool { return w.format.HoldsImage }

// Describe returns the array that the new file would hold and the notes of its [Layout], or why it cannot. It changes nothing.
func (w *Writer) Describe(t nd.DType, shape []int, image *ome.Image, overwrite bool) (node *metadata.Node, notes []string, err error) {
	if w.exists && !overwrite {
		return nil, nil, fs.ErrExist
	}
	w.cond.IfAbsent = !overwrite
	if w.layout, err = w.format.Lay(t, shape, image); err != nil {
		return nil, nil, err
	}
	order := w.layout.Order
	w.runs = virtual.NewRuns(nil, metadata.Permute(shape, order), t.Size(), false)
	array := w.runs.Array(metadata.Spec{DType: t}, nil)
	if !slices.IsSorted(order) {
		array.Spec.Shape = shape
		for i, extent := range w.runs.Chunks() {
			array.Spec.Chunks[order[i]] = extent
		}
		array.Spec.Codecs = []codec.Spec{codec.Transpose(order...)}
	}
	w.documents = virtual.NewStore(nil, &virtual.Node{Array: array})
	if node, err = hierarchy.Load(context.Background(), w.documents, ""); err != nil {
		return nil, nil, err
	}
	w.array = node.Array
	return node, w.layout.Notes, nil
}

// Begin starts the file that Describe has described. Each of its chunks must then be stored once, and whole.
func (w *Writer) Begin(ctx context.Context) (err error) {
	if w.staged, err = objects.Stage(ctx, w.base, w.key); err != nil {
		return err
	}
	count, _ := mem.Product(1, w.array.Shape...) // a larger array has no metadata
	// The head counts too, so that an empty array's file is not published without it.
	w.missing.Store(int64(count) + 1)
	out := bufio.NewWriterSize(io.NewOffsetWriter(w.staged, 0), 64<<10)
	if err := errors.Join(w.layout.WriteHead(ctx, out), out.Flush()); err != nil {
		return err
	}
	w.missing.Add(-1)
	return nil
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
	case w.exists:
		return nil, w.errOnlyCopy()
	}
	return nil, fs.ErrNotExist
}

// CheckUnchanged fails if the writer still reads as the old file, and that is no longer what was opened.
func (w *Writer) CheckUnchanged(ctx context.Context) error {
	old, ok := w.old.(interface{ CheckUnchanged(context.Context) error })
	if !ok || w.staged != nil {
		return nil
	}
	return old.CheckUnchanged(ctx)
}

// MayBeRewritten is as for [virtual.Store].
func (w *Writer) MayBeRewritten() bool { return w.old != nil }

func (w *Writer) errOnlyCopy() error {
	return fmt.Errorf("%w: a %s file is written only as the target of a copy", errs.ErrReadOnly, w.format.Name)
}

// Put implements store.Writer, for the chunks of the new file.
func (w *Writer) Put(_ context.Context, key string, value []byte, _ store.Condition) error {
	if w.staged == nil {
		return w.errOnlyCopy()
	}
	coords, ok := w.array.Keys.Parse(key, len(w.array.Shape))
	if !ok || !w.array.Grid.Has(coords, w.array.Shape) {
		return w.errOnlyCopy()
	}
	first, count := w.runs.Locate(metadata.Permute(coords, w.layout.Order))
	size := int64(w.array.DType.Size())
	if _, err := w.staged.WriteAt(value[:count*size], w.layout.Start+first*size); err != nil {
		return err
	}
	w.missing.Add(-count)
	return nil
}

// Delete implements store.Writer, and always fails.
func (w *Writer) Delete(context.Context, string, store.Condition) error { return w.errOnlyCopy() }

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
