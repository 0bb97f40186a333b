// Package staged moves a region of an array to or from device memory, piece by
// piece through two pinned buffers: while one crosses the bus, the host decodes
// into or encodes from the other.
//
// A chunk is never divided between pieces, nor in a write a shard, so a large one
// makes a larger buffer. Points and unsorted lists cross the bus more than once,
// since only the host can put them in their places.
//
// It imports nd and the grid, and neither codecs nor stores.
package staged

import (
	"cmp"
	"context"
	"slices"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/sys/device"
	"github.com/gozarr/zarr/internal/sys/sched"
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
// Each of the given chunks is in one call of read.
func Read(ctx context.Context, region nd.Region, chunks grid.Grid, target nd.View, read HostFunc) error {
	return relay(ctx, cut(region, chunks, pieceLimit(target)), target, read, true)
}

// Write is the inverse of [Read].
func Write(ctx context.Context, region nd.Region, chunks grid.Grid, source nd.View, write HostFunc) error {
	return relay(ctx, cut(region, chunks, pieceLimit(source)), source, write, false)
}

// pieceLimit returns the elements in a piece.
func pieceLimit(v nd.View) int {
	size := v.DType().Packed().Size()
	return max(min(max((v.Len()*size+3)/4, minPiece), maxPiece)/size, 1)
}

// load is a piece on its way.
type load struct {
	piece
	values nd.View
}

// relay fills a buffer with each piece and drains it, while the next one is being filled.
func relay(ctx context.Context, pieces []piece, v nd.View, onHost HostFunc, upload bool) (err error) {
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
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	fill := func(l load) error { return onHost(ctx, l.Region, l.values) }
	drain := func(l load) error { return l.move(l.values, v, memory, upload) }
	if !upload {
		fill, drain = drain, fill
	}
	// The channel holds nothing, so a piece is taken only once the one before has been drained.
	loads := make(chan load)
	fillAll := func() error {
		defer close(loads)
		for i, p := range pieces {
			values, err := buffers[i%2].View(t, p.Shape()...)
			l := load{p, values}
			if err = cmp.Or(err, ctx.Err()); err == nil {
				err = fill(l)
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
	}
	filled := make(chan sched.Outcome, 1)
	go sched.Catch(fillAll, func(o sched.Outcome) { filled <- o })
	// The buffers go back only once nothing fills them, even after a panic.
	defer func() {
		cancel()
		err = cmp.Or(err, (<-filled).Resume())
	}()
	for l := range loads {
		if err := drain(l); err != nil {
			return err
		}
	}
	return nil
}
