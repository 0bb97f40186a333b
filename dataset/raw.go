package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/grid"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/rechunk"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// rawCopier copies the objects of an array as they are, once they are found to decode.
type rawCopier struct {
	src, dst       placed
	from, to       *pipeline.Pipeline
	counts, stored []int
}

// newRawCopier tries only the cells that present lists, unless that is nil.
func newRawCopier(dst, src placed, present []int) *rawCopier {
	r := &rawCopier{src, dst, src.stored(), dst.stored(), src.Array.Grid.Counts(src.Array.Shape), present}
	// Chunks of a codec that we lack are copied unchecked.
	if values, err := src.bind(0); err == nil {
		r.from = values.pipe
	}
	return r
}

// copyBlock copies the objects from lo up to hi, at most so many at once.
func (r *rawCopier) copyBlock(ctx context.Context, lo, hi []int, atOnce int) error {
	// This settles how the chunks of a v2 array are named, where the store can tell.
	if _, err := r.from.StoredKeys(ctx); err != nil && !cannotList(err) {
		return err
	}
	var cells [][]int
	for coords := range grid.Each(lo, hi) {
		if _, found := slices.BinarySearch(r.stored, cellNumber(coords, r.counts)); found || r.stored == nil {
			cells = append(cells, slices.Clone(coords))
		}
	}
	var group sched.Group
	group.Start(ctx, sched.Limits{Waiting: max(store.TraitsOf(r.src.store).Reads, store.TraitsOf(r.dst.store).Writes), Total: atOnce})
	defer group.Stop()
	var someAbsent atomic.Bool
	err := group.For(len(cells), func(i int) error {
		err := objects.Retry(ctx, func() error { return r.copyObject(ctx, cells[i]) })
		if errors.Is(err, errAbsent) {
			someAbsent.Store(true)
			return nil
		}
		return err
	})
	if err != nil || !someAbsent.Load() {
		return err
	}
	return r.src.checkStillThere(ctx)
}

var errAbsent = errors.New("the source has no such object")

func (r *rawCopier) copyObject(ctx context.Context, coords []int) error {
	object, key, err := r.from.OpenStored(ctx, coords, store.Range{Length: pipeline.VerifyPieceBytes})
	if errors.Is(err, fs.ErrNotExist) {
		return errAbsent
	} else if err != nil {
		return &zarr.ChunkError{Key: key, Err: err}
	}
	defer object.Close()
	out := objectWriter{store: r.dst.store.(store.Writer), key: r.to.Key(coords), size: object.Size()}
	defer out.close()
	var writeErr error
	err = r.from.Verify(ctx, coords, object, func(piece []byte) error {
		writeErr = out.write(ctx, piece)
		return writeErr
	})
	switch {
	case writeErr != nil:
		return fmt.Errorf("the target's %w", &zarr.ChunkError{Key: out.key, Err: writeErr})
	case err != nil:
		return &zarr.ChunkError{Key: key, Err: err}
	}
	return nil
}

// objectWriter stores an object of a known size from its pieces, in order.
type objectWriter struct {
	store         store.Writer
	key           string
	size, written int64
	staged        store.Staged
}

func (w *objectWriter) write(ctx context.Context, piece []byte) (err error) {
	if int64(len(piece)) == w.size {
		return w.store.Put(ctx, w.key, piece, store.Condition{})
	}
	if w.staged == nil {
		if w.staged, err = rechunk.Stage(ctx, w.store, w.key); err != nil {
			return err
		}
	}
	if _, err := w.staged.WriteAt(piece, w.written); err != nil {
		return err
	}
	w.written += int64(len(piece))
	if w.written < w.size {
		return nil
	}
	return w.staged.Commit(ctx, store.Condition{})
}

func (w *objectWriter) close() {
	if w.staged != nil {
		_ = w.staged.Close() // a failure to commit has been reported
	}
}
