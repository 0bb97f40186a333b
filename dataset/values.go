package dataset

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/blocks/scratch"
	"github.com/gozarr/zarr/internal/engine/grid"
	"github.com/gozarr/zarr/internal/rechunk"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// CopyValues sets every element of dst from src, which has the same shape and
// type and any layout. It changes no metadata, and cannot be resumed.
//
// It heeds [DryRun], [MaxMemory], [Temp] and [Progress].
func CopyValues(ctx context.Context, dst, src *zarr.Array, opts ...Option) (err error) {
	s := newSettings(opts)
	if !slices.Equal(dst.Shape(), src.Shape()) {
		return fmt.Errorf("%w: the source has shape %v, and the target %v", nd.ErrShape, src.Shape(), dst.Shape())
	}
	if dst.DType() != src.DType() {
		return fmt.Errorf("%w: the source holds %v, and the target %v", nd.ErrType, src.DType(), dst.DType())
	}
	if err := errors.Join(src.Check(), dst.Check()); err != nil {
		return err
	}
	m := &mover{shape: src.Shape(), dtype: src.DType(), from: geometryOfArray(src), to: geometryOfArray(dst), src: src, dst: dst}
	if m.elementBytes, err = measureElements(ctx, src, m.dtype, rechunk.Box{Start: make([]int, len(m.shape)), Shape: m.shape}); err != nil {
		return err
	}
	budget, err := s.budget(m.least())
	if err != nil || s.dryRun {
		return err
	}
	if m.adopt(m.solve(budget, 1, rechunk.SpreadMoves), nil); m.plan.Spread != nil {
		remove := m.useTemp(ctx, s.temp)
		defer func() { err = errors.Join(err, remove()) }()
	}
	c, all := newCrew([]*mover{m}, budget, s.progress), taskSpan{0, m.write.len()}
	forSource, forTarget := m.divide(c.scratch)
	if m.src, err = src.With(zarr.MaxMemory(forSource)); err != nil {
		return err
	}
	if m.dst, err = dst.With(zarr.MaxMemory(forTarget)); err != nil {
		return err
	}
	return c.run(ctx,
		[]batch{{taskSpan{0, m.spread.len()}, m.taskBytes(m.spread), func(l *lane, task int) error { return m.spreadBlock(ctx, l, task, all) }}},
		[]batch{{all, m.taskBytes(m.write), func(l *lane, task int) error { return m.writeBlock(ctx, l, task) }}})
}

// useTemp spills to a new folder in temp, or if that is nil in the system's temporary folder.
func (m *mover) useTemp(ctx context.Context, temp store.Writer) (remove func() error) {
	if temp == nil {
		file := scratch.New("")
		m.spill.Store = file
		return file.Close
	}
	m.spill.Store, m.spill.Dir = temp, workFolder+"-"+rand.Text()
	return func() error { return deleteKeys(context.WithoutCancel(ctx), temp, m.spill.Dir, anyKey) }
}

func anyKey(string) bool { return true }

func geometryOfArray(a *zarr.Array) geometry {
	spec := a.Spec()
	objects := grid.Regular(spec.Chunks)
	if spec.Shards != nil {
		objects = grid.Regular(spec.Shards)
	}
	for _, edges := range spec.Edges {
		runs := make([]grid.Run, len(edges))
		for i, size := range edges {
			runs[i] = grid.Run{Size: size, Count: 1}
		}
		axis, _ := grid.Listed(runs) // they come from a grid
		if len(edges) == 1 {
			axis = grid.Regular(edges)[0]
		}
		objects = append(objects, axis)
	}
	return geometryOf(objects, a.ChunkShape(), a.Store())
}
