package blocks

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
)

// Read yields the selected values as C-order views whose elements follow each
// other in C order. A view is valid until the next one is asked for.
//
// Where chunks reach so far along an early axis that a block cannot hold a whole
// layer of them, they are decoded once into a temporary file. Without room for
// one, and for elements of variable length, they are decoded for each block.
func Read(ctx context.Context, a *zarr.Array, sel nd.Selection, l Limits) iter.Seq2[nd.View, error] {
	return func(yield func(nd.View, error) bool) {
		p, err := planReading(ctx, a, sel, l)
		if err != nil {
			yield(nd.View{}, err)
			return
		}
		for b, err := range p.relay(ctx, p.readInOrder) {
			if !yield(b.view, err) {
				return
			}
		}
	}
}

// Pick reads some positions of a region: on each axis of the region's shape, those in picks.
func Pick(ctx context.Context, a *zarr.Array, region nd.Region, picks [][]int) (nd.View, error) {
	indices, shape := make([]nd.Index, len(region.Axes)), []int{}
	for i, axis := range region.Axes {
		if axis.Dropped {
			indices[i] = nd.At(axis.Start)
			continue
		}
		positions := make([]int, len(picks[len(shape)]))
		for n, pick := range picks[len(shape)] {
			positions[n] = Position(axis, pick)
		}
		indices[i], shape = nd.Take(positions...), append(shape, len(positions))
	}
	if err := a.Check(); err != nil {
		return nd.View{}, err
	}
	if Product(shape) > LimitsFor(a).Unit/max(1, a.DType().Size()) {
		return nd.View{}, fmt.Errorf("%w: %d elements of %d bytes each; select fewer", zarr.ErrLimit, Product(shape), a.DType().Size())
	}
	view, err := nd.New(a.DType(), shape...)
	if err != nil {
		return view, err
	}
	return view, a.Read(ctx, nd.Select(indices...), view)
}

// Position returns where the i-th position of a region's axis lies in the array.
func Position(axis nd.Axis, i int) int {
	if axis.List != nil {
		return axis.List[i]
	}
	return axis.Start + i*axis.Step
}

// Tile is a block of a selection.
type Tile struct {
	// Start and Shape count the selection's positions, on every axis of the array.
	Start, Shape []int
	Selection    nd.Selection
}

// Tiles cuts a selection into blocks of whole chunks, in no promised order.
func Tiles(ctx context.Context, a *zarr.Array, sel nd.Selection, l Limits) (iter.Seq[Tile], error) {
	p, err := planReading(ctx, a, sel, l)
	if err != nil {
		return nil, err
	}
	return func(yield func(Tile) bool) {
		for b := range p.tiles(p.whole(), p.want) {
			if !yield(Tile{b.lo, b.shape(), nd.Select(p.indices(b)...)}) {
				return
			}
		}
	}, nil
}

func planReading(ctx context.Context, a *zarr.Array, sel nd.Selection, l Limits) (*plan, error) {
	region, err := resolve(a, sel)
	if err != nil {
		return nil, err
	}
	chunks, err := gridOf(a, a.ChunkShape())
	if err != nil {
		return nil, err
	}
	p := newPlan(a, newCutter(region, chunks), l)
	if p.dtype.Size() > 0 || p.whole().len() <= p.want {
		return p, nil
	}
	// The first chunk shows how long elements are.
	for first := range p.tiles(p.whole(), min(p.most, Product(p.unit()))) {
		view, err := nd.New(p.dtype, first.shape()...)
		if err == nil {
			err = p.reader(ctx, first)(view)
		}
		size := 0
		if err == nil {
			err = Each(view, func(element []byte) error { size += len(element); return nil })
		}
		p.most = max(first.len(), l.Most/(variableSize+size/first.len()))
		p.want, p.spill = min(p.want, p.most), p.most
		return p, err
	}
	return p, nil
}

func (p *plan) reader(ctx context.Context, b box) func(nd.View) error {
	return func(v nd.View) error { return p.array.Read(ctx, nd.Select(p.indices(b)...), v) }
}

func (p *plan) readInOrder(ctx context.Context, emit emitter) error {
	file := &spill{dtype: p.dtype}
	defer file.close()
	var tile Buffer
	// A vast selection begins at once, since its reader may want no more than that.
	canSpill, hurry := true, p.whole().len() > p.spill
	for band := range p.bands() {
		// Decoding twice costs about as much as the file does.
		spills, spilled, most := canSpill && band.len()/2 > p.most, false, p.most
		if spills {
			most = p.want
		}
		for slab := range p.slabs(band, p.want, most) {
			if spills && canSpill && !spilled && !hurry {
				err := p.spillBand(ctx, file, band, &tile)
				if spilled = err == nil; errors.Is(err, errSpill) {
					file.close()
					canSpill = false
				} else if err != nil {
					return err
				}
			}
			fill := p.reader(ctx, slab)
			if hurry = false; spilled {
				fill = func(v nd.View) error { return file.loadSlab(slab, v) }
			}
			if err := emit(slab, fill); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *plan) spillBand(ctx context.Context, file *spill, band box, scratch *Buffer) error {
	if err := file.reset(p.cutter, band, p.most); err != nil {
		return err
	}
	for n, tile := range file.tiles {
		view, err := scratch.View(p.dtype, tile.shape())
		if err != nil {
			return err
		}
		if err := p.reader(ctx, tile)(view); err != nil {
			return err
		}
		if err := file.storeTile(n, view); err != nil {
			return err
		}
	}
	return nil
}
