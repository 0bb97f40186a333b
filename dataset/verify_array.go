package dataset

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func (v *verifier) verifyArray(ctx context.Context, a *zarr.Array) (VerifiedArray, error) {
	result := VerifiedArray{Path: objects.Relative(v.root, a.Path())}
	if a.Path() == v.root {
		result.Path = ""
	}
	held, err := takeInventory(ctx, a)
	if errors.Is(err, zarr.ErrCannotList) {
		err = held.probe(ctx)
	}
	if err != nil {
		return result, err
	}
	result.Objects = len(held.present)
	for _, key := range held.strays {
		v.found(ProblemStray, key, nil)
	}
	if err := v.reportAbsent(ctx, held); err != nil {
		return result, err
	}
	if err := a.Check(); err != nil {
		v.found(ProblemUnreadable, objects.Join(a.Path(), map[int]string{2: meta.ArrayV2, 3: meta.NodeV3}[a.Format()]), err)
		return result, nil
	}
	if v.storedOnly {
		_, err := v.decodeEach(ctx, held)
		return result, err
	}
	result.Digest, err = v.digest(ctx, a)
	first, inChunk := errors.AsType[*zarr.ChunkError](err)
	if !inChunk || ctx.Err() != nil {
		return result, err
	}
	// A read stops at its first failure, so a second pass looks for the rest.
	keys, err := v.decodeEach(ctx, held)
	if err == nil && !slices.Contains(keys, first.Key) {
		v.foundFailure(first)
	}
	return result, err
}

func (v *verifier) reportAbsent(ctx context.Context, held *inventory) error {
	if absent := held.cells - len(held.present); v.storedOnly && absent > 0 {
		v.counts[ProblemAbsent] += int64(absent)
		return nil
	}
	for cell, present := 0, held.present; cell < held.cells; cell++ {
		if len(present) > 0 && present[0] == cell {
			present = present[1:]
			continue
		}
		chunk, err := held.chunk(cell)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		v.found(ProblemAbsent, chunk.Key, nil)
	}
	return nil
}

func (v *verifier) digest(ctx context.Context, a *zarr.Array) (string, error) {
	sum := sha256.New()
	for view, err := range blocks.Read(ctx, a, nd.Select(), v.blockLimits(a)) {
		if err == nil {
			err = blocks.WriteCanonical(sum, view)
		}
		if err != nil {
			return "", err
		}
		v.meter.add(a, view.Len())
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func (v *verifier) foundFailure(failure *zarr.ChunkError) {
	if errors.Is(failure, zarr.ErrDamaged) {
		v.found(ProblemDamaged, failure.Key, failure.Err)
	} else {
		v.found(ProblemUnreadable, failure.Key, failure.Err)
	}
}

// decodeEach reads each stored object on its own, and reports and returns those that fail.
func (v *verifier) decodeEach(ctx context.Context, held *inventory) (failed []string, err error) {
	a, limits := held.array, v.blockLimits(held.array)
	blockBytes := min(limits.Most, blocks.Product(append(slices.Clone(held.largest), max(1, a.DType().Size()))))
	workers := max(1, min(2*limits.Most/blockBytes, max(sched.Processors(), store.TraitsOf(v.st).Reads)))
	for cells := range slices.Chunk(held.present, 16*workers) {
		failures := make([]*zarr.ChunkError, len(cells))
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(workers)
		for i, cell := range cells {
			group.Go(func() error {
				err := held.eachTile(ctx, cell, limits, func(_ []int, tile blocks.Tile) error {
					view, err := nd.New(a.DType(), tile.Shape...)
					if err != nil {
						return err
					}
					return a.Read(ctx, tile.Selection, view)
				})
				if errors.As(err, &failures[i]) {
					return ctx.Err()
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		for _, failure := range failures {
			if failure != nil {
				failed = append(failed, failure.Key)
				v.foundFailure(failure)
			}
		}
		v.meter.reach(a, float64(cells[len(cells)-1])/float64(held.cells))
	}
	return failed, nil
}
