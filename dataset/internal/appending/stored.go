package appending

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// comparedBytes is how much of each object is held at a time.
const comparedBytes = 1 << 20

// compareStored fails unless both sides store the same bytes under the same metadata. It decodes nothing.
func (p *pairing) compareStored(ctx context.Context) error {
	if p.convert != nil || p.source.Format != p.target.Format || p.target.CheckSame(p.target.Path, p.source.Node) != nil {
		return job.Mismatchf("the array must be equal on both sides, but its metadata differs")
	}
	given, err := storedCells(ctx, p.source)
	if err != nil {
		return err
	}
	kept, err := storedCells(ctx, p.target)
	if err != nil {
		return err
	}
	if !slices.Equal(given, kept) {
		return job.Mismatchf("the array must be equal on both sides, but they store different chunks")
	}
	cells := blocks.CellsOf(p.target)
	return sched.Each(ctx, min(store.TraitsOf(p.target.Store).Reads, 8), len(kept), func(i int) error {
		coords, _ := cells.Chunks(kept[i])
		return objects.Retry(ctx, func() error { return p.compareObjects(ctx, coords) })
	})
}

func storedCells(ctx context.Context, n *handle.Node) ([]int, error) {
	stored, err := blocks.TakeInventory(ctx, n, 0)
	if objects.CannotList(err) {
		stored, err = blocks.Probe(ctx, n)
	}
	if err != nil {
		return nil, err
	}
	return stored.Cells, nil
}

func (p *pairing) compareObjects(ctx context.Context, coords []int) error {
	given, key, err := p.source.Pipeline.OpenStored(ctx, coords, store.Range{Length: comparedBytes})
	if err != nil {
		return errs.InChunk(key, err)
	}
	defer given.Close()
	kept, key, err := p.target.Pipeline.OpenStored(ctx, coords, store.Range{Length: comparedBytes})
	if err != nil {
		return errs.InChunk(key, err)
	}
	defer kept.Close()
	size := kept.Size()
	equal := given.Size() == size
	a, b := make([]byte, min(size, comparedBytes)), make([]byte, min(size, comparedBytes))
	for offset := int64(0); offset < size && equal; offset += comparedBytes {
		n := min(size-offset, comparedBytes)
		if err := errors.Join(given.ReadAt(ctx, a[:n], offset), kept.ReadAt(ctx, b[:n], offset)); err != nil {
			return errs.InChunk(key, err)
		}
		equal = bytes.Equal(a[:n], b[:n])
	}
	if !equal {
		return job.Mismatchf("the array must be equal on both sides, but the bytes of %s differ", key)
	}
	return nil
}
