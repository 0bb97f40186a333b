package dataset

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/grid"
	"github.com/gozarr/zarr/internal/mem"
	"github.com/gozarr/zarr/internal/objects"
	"github.com/gozarr/zarr/internal/pipeline"
	"github.com/gozarr/zarr/internal/rechunk"
	"github.com/gozarr/zarr/internal/sched"
	"github.com/gozarr/zarr/store"
)

// rawBufferBytes is how much of an object a raw copy holds at a time.
const rawBufferBytes = 4 << 20

// rawCopier copies the objects of an array without decoding them.
type rawCopier struct {
	src, dst       placed
	from, to       *pipeline.Pipeline
	counts, stored []int
}

// newRawCopier tries only the cells that present lists, unless that is nil.
func newRawCopier(dst, src placed, present []int) *rawCopier {
	return &rawCopier{src, dst, src.stored(), dst.stored(), src.Array.Grid.Counts(src.Array.Shape), present}
}

// copyBlock copies the objects from lo up to hi, at most so many at once.
func (r *rawCopier) copyBlock(ctx context.Context, lo, hi []int, atOnce int) error {
	// This settles how the chunks of a v2 array are named, where the store can tell.
	keys, err := r.from.StoredKeys(ctx)
	if err != nil && !cannotList(err) {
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
	return group.For(len(cells), func(i int) error {
		from, to := keys.Key(r.src.dir, cells[i]), r.to.Key(cells[i])
		found := false
		err := objects.Retry(ctx, func() (err error) {
			found, err = r.copyObject(ctx, to, from)
			return err
		})
		if err != nil || found || !keys.Undeclared {
			return err
		}
		// The engine knows where else such a chunk may be.
		data, err := r.from.ReadStored(ctx, cells[i])
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err == nil {
			err = r.to.WriteStored(ctx, cells[i], data)
		}
		return publicError(err)
	})
}

func (r *rawCopier) copyObject(ctx context.Context, to, from string) (found bool, err error) {
	object, err := r.src.store.Open(ctx, from, store.Range{Length: rawBufferBytes})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, &zarr.ChunkError{Key: from, Err: err}
	}
	defer object.Close()
	if err := copyBytes(ctx, r.dst.store.(store.Writer), to, object); err != nil {
		return true, &zarr.ChunkError{Key: from, Err: err}
	}
	return true, nil
}

func copyBytes(ctx context.Context, dst store.Writer, key string, object store.Object) error {
	buffer := mem.Borrow(int(min(object.Size(), rawBufferBytes)))
	defer buffer.Release()
	if object.Size() <= rawBufferBytes {
		if err := object.ReadAt(ctx, buffer.B, 0); err != nil {
			return err
		}
		return dst.Put(ctx, key, buffer.B, store.Condition{})
	}
	staged, err := rechunk.Stage(ctx, dst, key)
	if err != nil {
		return err
	}
	defer staged.Close()
	if _, err := io.CopyBuffer(io.NewOffsetWriter(staged, 0), rechunk.Section(ctx, object, 0, object.Size()), buffer.B); err != nil {
		return err
	}
	return staged.Commit(ctx, store.Condition{})
}
