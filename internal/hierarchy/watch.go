package hierarchy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// goneError reports that the document with a key has vanished. It wraps errs.ErrChanged and fs.ErrNotExist.
type goneError struct{ key string }

func (e *goneError) Error() string {
	return fmt.Sprintf("%s is gone: the node was deleted, moved or migrated since it was opened", e.key)
}

func (e *goneError) Unwrap() []error { return []error{errs.ErrChanged, fs.ErrNotExist} }

// Watch tells whether an array is still the one that was opened. It is safe for concurrent use.
type Watch struct {
	store    store.Store
	dir, key string
	node     *metadata.Node
	// last saves parsing a document that has not changed.
	last atomic.Pointer[snapshot]
}

// snapshot is the stored document as it was last read, and the shape in it.
type snapshot struct {
	version store.Version
	data    []byte
	shape   []int
}

// NewWatch returns a watch on the array n, whose own document is stored in the folder dir.
func NewWatch(st store.Store, dir string, n *metadata.Node) *Watch {
	return &Watch{store: st, dir: dir, key: keypath.Join(dir, n.Name()), node: n}
}

// Shape returns the stored shape, which must not be modified. It fails with
// errs.ErrChanged if the array is gone or is another. It usually makes one request.
func (w *Watch) Shape(ctx context.Context) (shape []int, err error) {
	err = objects.Retry(ctx, func() error {
		shape, err = w.readShape(ctx)
		return err
	})
	return shape, err
}

// usualDocumentBytes is how much of a document is fetched along with its version.
const usualDocumentBytes = 64 << 10

func (w *Watch) readShape(ctx context.Context) ([]int, error) {
	object, err := w.store.Open(ctx, w.key, store.Range{Length: usualDocumentBytes})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &goneError{w.key}
	} else if err != nil {
		return nil, errs.In(w.key, err)
	}
	defer object.Close()
	last := w.last.Load()
	if last != nil && last.version != "" && last.version == object.Version() {
		return last.shape, nil
	}
	if object.Size() > metadata.MaxDocumentBytes {
		return nil, fmt.Errorf("%s: %d bytes are %w of %d", w.key, object.Size(), errs.ErrLimit, metadata.MaxDocumentBytes)
	}
	data := mem.Borrow(int(object.Size()))
	defer data.Release()
	if err := object.ReadAt(ctx, data.B, 0); err != nil {
		return nil, errs.In(w.key, err)
	}
	if last != nil && bytes.Equal(last.data, data.B) {
		return last.shape, nil
	}
	seen := &snapshot{data: slices.Clone(data.B)}
	if !store.TraitsOf(w.store).VersionsRecur {
		seen.version = object.Version()
	}
	if seen.shape, err = w.shapeIn(seen.data); err != nil {
		return nil, err
	}
	w.last.Store(seen)
	return seen.shape, nil
}

func (w *Watch) shapeIn(data []byte) ([]int, error) {
	doc, err := metadata.DecodeDoc(w.key, data)
	if err != nil {
		return nil, err
	}
	stored, err := w.node.WithDoc(w.dir, w.node.Name(), doc)
	if err != nil {
		return nil, err
	}
	if err := w.node.CheckSame(w.dir, stored); err != nil {
		return nil, err
	}
	return stored.Array.Shape, nil
}

// Holds fails with errs.ErrChanged unless the array is still there, and a region of it still lies inside its shape.
func (w *Watch) Holds(ctx context.Context, region nd.Region) error {
	shape, err := w.Shape(ctx)
	if err != nil {
		return err
	}
	for i, axis := range region.Axes {
		if shape[i] >= w.node.Array.Shape[i] || axis.Count == 0 {
			continue
		}
		last := max(axis.Start, axis.Start+(axis.Count-1)*axis.Step)
		if axis.List != nil {
			last = slices.Max(axis.List)
		}
		if last >= shape[i] {
			return fmt.Errorf("%s has %w: the array was shrunk to %v, and axis %d has no position %d", w.key, errs.ErrChanged, shape, i, last)
		}
	}
	return nil
}
