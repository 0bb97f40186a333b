// Package staged moves a region of an array to or from device memory, piece by
// piece through two pinned buffers: while one crosses the bus, the host decodes
// into or encodes from the other.
package staged

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/zarr/internal/device"
	"github.com/gozarr/zarr/internal/grid"
	"github.com/gozarr/zarr/nd"
)

// A piece is a quarter of the whole, within these bounds. It should have
// enough chunks to keep every processor busy.
const (
	minPiece = 4 << 20
	maxPiece = 64 << 20
)

// HostFunc reads or writes a region, with values in host memory.
type HostFunc func(ctx context.Context, region nd.Region, values nd.View) error

// Read fills a device view that has the region's shape, with what read gives.
// It cuts the region between the given chunks.
func Read(ctx context.Context, region nd.Region, chunks grid.Grid, target nd.View, read HostFunc) error {
	return relay(ctx, cut(region, chunks, pieceLimit(target)), target,
		func(ctx context.Context, l load) error { return read(ctx, l.region, l.onHost) },
		func(_ context.Context, l load) error { return nd.Copy(l.onDevice, l.onHost) })
}

// Write is the inverse of [Read]. Its writes follow each other, so that where a
// list repeats a position the last value still wins.
func Write(ctx context.Context, region nd.Region, chunks grid.Grid, source nd.View, write HostFunc) error {
	return relay(ctx, cut(region, chunks, pieceLimit(source)), source,
		func(_ context.Context, l load) error { return nd.Copy(l.onHost, l.onDevice) },
		func(ctx context.Context, l load) error { return write(ctx, l.region, l.onHost) })
}

// pieceLimit returns the elements in a piece.
func pieceLimit(v nd.View) int {
	size := v.DType().Packed().Size()
	return max(min(max((v.Len()*size+3)/4, minPiece), maxPiece)/size, 1)
}

// load is a piece on its way.
type load struct {
	region           nd.Region
	onDevice, onHost nd.View
}

// relay has fill and then drain handle each piece, while fill is one piece ahead.
func relay(ctx context.Context, pieces []piece, v nd.View, fill, drain func(context.Context, load) error) error {
	allocation, _ := v.Buffer().Memory()
	memory, ok := allocation.(device.Memory)
	if !ok {
		return nd.ErrDeviceMemory
	}
	t := v.DType().Packed()
	largest := slices.MaxFunc(pieces, func(a, b piece) int { return a.len() - b.len() }).len()
	buffers := make([]nd.Buffer, min(len(pieces), 2))
	for i := range buffers {
		b, giveBack, err := memory.Stage(largest * t.Size())
		if err != nil {
			return err
		}
		defer giveBack()
		buffers[i] = nd.HostBuffer(b)
	}
	group, ctx := errgroup.WithContext(ctx)
	// It has no buffer, so a piece is taken only once the one before has been drained.
	loads := make(chan load)
	group.Go(func() error {
		defer close(loads)
		for i, p := range pieces {
			l, err := p.load(v, buffers[i%2])
			if err = cmp.Or(err, ctx.Err()); err == nil {
				err = fill(ctx, l)
			}
			if err != nil {
				return err
			}
			select {
			case loads <- l:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	group.Go(func() error {
		for l := range loads {
			if err := drain(ctx, l); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (p piece) load(v nd.View, buffer nd.Buffer) (l load, err error) {
	l.region = p.Region
	start, shape := make([]int, 0, v.Rank()), p.Shape()
	for i, axis := range p.Axes {
		if !axis.Dropped && len(start) < len(shape) {
			start = append(start, p.skipped[i])
		}
	}
	if l.onDevice, err = v.Slice(nd.Box(start, shape)); err == nil {
		l.onHost, err = buffer.View(v.DType().Packed(), shape...)
	}
	return l, err
}
