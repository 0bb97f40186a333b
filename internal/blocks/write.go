package blocks

import (
	"context"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
)

// A Source supplies the values of a selection in order.
type Source interface {
	// Fortran reports whether the first axis varies fastest.
	Fortran() bool
	// Next fills a C-order view with the next elements.
	Next(ctx context.Context, v nd.View) error
}

// Write stores the values of src in a selection, and reports how many elements
// it has stored so far after each block.
//
// Blocks hold whole stored objects, so that none is read and written again for
// the next block. Where src delivers too many at once, they go through a temporary
// file, if one can be made.
func Write(ctx context.Context, a *zarr.Array, sel nd.Selection, src Source, l Limits, report func(stored int)) error {
	l.Want = l.Most
	p, err := planWriting(a, sel, src.Fortran(), l)
	if err != nil {
		return err
	}
	stored := 0
	for b, err := range p.relay(ctx, func(ctx context.Context, emit emitter) error { return p.gather(ctx, src, emit) }) {
		if err != nil {
			return err
		}
		indices := p.indices(b.box)
		if src.Fortran() {
			slices.Reverse(indices)
			b.view, err = b.view.Transpose()
		}
		if err == nil {
			err = a.Write(ctx, nd.Select(indices...), b.view)
		}
		if err != nil {
			return err
		}
		stored += b.len()
		report(stored)
	}
	return nil
}

// planWriting cuts between shards, or between their chunks if a shard is too large to hold.
func planWriting(a *zarr.Array, sel nd.Selection, fortran bool, l Limits) (p *plan, err error) {
	region, err := resolve(a, sel)
	if err != nil {
		return nil, err
	}
	shapes := [][]int{a.ChunkShape()}
	if shards := a.ShardShape(); shards != nil {
		shapes = [][]int{shards, a.ChunkShape()}
	}
	for _, shape := range shapes {
		objects, err := gridOf(a, shape)
		if err != nil {
			return nil, err
		}
		c := newCutter(region, objects)
		if fortran {
			slices.Reverse(c)
		}
		if p = newPlan(a, c, l); p.unitFits {
			break
		}
	}
	return p, nil
}

func (p *plan) gather(ctx context.Context, src Source, emit emitter) error {
	file := &spill{dtype: p.dtype}
	defer file.close()
	var scratch Buffer
	for band := range p.bands() {
		if band.len() <= p.most || file.reset(p.cutter, band, p.most) != nil {
			for slab := range p.slabs(band, p.most, p.most) {
				if err := emit(slab, func(v nd.View) error { return src.Next(ctx, v) }); err != nil {
					return err
				}
			}
			continue
		}
		size := max(1, p.most/4)
		for slab := range p.slabs(band, size, size) {
			view, err := scratch.View(p.dtype, slab.shape())
			if err == nil {
				err = src.Next(ctx, view)
			}
			if err == nil {
				err = file.storeSlab(slab, view)
			}
			if err != nil {
				return err
			}
		}
		for n, tile := range file.tiles {
			if err := emit(tile, func(v nd.View) error { return file.loadTile(n, v) }); err != nil {
				return err
			}
		}
	}
	return nil
}
