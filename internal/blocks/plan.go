package blocks

import (
	"context"
	"fmt"
	"iter"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/grid"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Limits bound blocks, in bytes.
type Limits struct {
	// Want is the usual size of a block, and Most the size it may take to keep chunks whole.
	Want, Most int
	// Unit is the most that a block may take for the sake of a single chunk or shard.
	Unit int
	// Spill is the most that a temporary file holds.
	Spill int64
}

// LimitsFor returns the limits that suit an array's store and this machine.
func LimitsFor(a *zarr.Array) Limits {
	share := max(8, sched.Processors()) << 20
	l := Limits{Want: share, Most: 4 * share, Unit: 512 << 20, Spill: 8 << 30}
	if store.TraitsOf(a.Store()).Remote {
		l.Want, l.Most = 4*share, 8*share
	}
	return l
}

// A plan is a region of an array, and limits that count its elements.
type plan struct {
	cutter
	array             *zarr.Array
	dtype             nd.DType
	want, most, spill int
	// unitFits is true if a block can hold what the region has of any chunk.
	unitFits bool
	// buffers is how many blocks may be in memory at once.
	buffers int
}

func resolve(a *zarr.Array, sel nd.Selection) (nd.Region, error) {
	if err := a.Check(); err != nil {
		return nd.Region{}, err
	}
	region, err := sel.Resolve(a.Shape(), a.Dims())
	if err == nil && region.Points {
		err = fmt.Errorf("%w: points cannot be streamed", nd.ErrSelection)
	}
	return region, err
}

// StoredGrid returns the grid of an array's stored objects.
func StoredGrid(a *zarr.Array) (grid.Grid, error) {
	if shards := a.ShardShape(); shards != nil {
		return gridOf(a, shards)
	}
	return gridOf(a, a.ChunkShape())
}

// gridOf returns the grid of chunks with the given shape, or of the array's own edges if it lists them.
func gridOf(a *zarr.Array, shape []int) (grid.Grid, error) {
	edges := a.Spec().Edges
	if edges == nil {
		return grid.Regular(shape), nil
	}
	g := make(grid.Grid, len(edges))
	for i, sizes := range edges {
		runs := make([]grid.Run, len(sizes))
		for n, size := range sizes {
			runs[n] = grid.Run{Size: size, Count: 1}
		}
		var err error
		if len(sizes) == 1 {
			g[i] = grid.Regular(sizes)[0]
		} else if g[i], err = grid.Listed(runs); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// variableSize is the least that an element of variable length is taken to need.
const variableSize = 64

func newPlan(a *zarr.Array, c cutter, l Limits) *plan {
	p := &plan{cutter: c, array: a, dtype: a.DType(), buffers: 2}
	size, unit := p.dtype.Size(), Product(c.unit())
	if size == 0 {
		size = variableSize
	}
	p.most = max(1, l.Most/size)
	if unit > p.most {
		p.most, p.buffers = max(p.most, min(unit, l.Unit/size)), 1
	}
	p.unitFits = unit <= p.most
	// A block should keep every processor busy.
	busy := min(p.most, Product([]int{unit, 2 * sched.Processors()}))
	p.want, p.spill = max(1, l.Want/size, busy), max(p.most, int(l.Spill/int64(size)))
	if p.dtype.Size() == 0 {
		// Lengths are unknown until they are read, so only a count of chunks bounds memory.
		p.want, p.spill = max(1, busy), p.most
	}
	if !p.unitFits {
		p.spill = p.most
	}
	return p
}

// bands cuts the region into slabs that fit in a block, or else in the temporary file.
func (p *plan) bands() iter.Seq[box] { return p.slabs(p.whole(), p.want, p.spill) }

// A block is a box with its values.
type block struct {
	box
	view nd.View
}

// An emitter hands on the block of a box, once fill has given it values.
type emitter func(b box, fill func(nd.View) error) error

// relay yields what produce emits. produce runs ahead in a goroutine, as far as
// the plan's buffers allow. A block is valid until the next one is asked for.
func (p *plan) relay(ctx context.Context, produce func(context.Context, emitter) error) iter.Seq2[block, error] {
	return func(yield func(block, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		buffers, turn := make([]Buffer, p.buffers), 0
		inUse, ready := make(chan struct{}, p.buffers), make(chan block, p.buffers)
		var failure error
		go func() {
			defer close(ready)
			failure = produce(ctx, func(b box, fill func(nd.View) error) error {
				select {
				case inUse <- struct{}{}:
				case <-ctx.Done():
				}
				turn++
				if err := ctx.Err(); err != nil {
					return err
				}
				view, err := buffers[turn%len(buffers)].View(p.dtype, b.shape())
				if err == nil {
					err = fill(view)
				}
				if err == nil {
					ready <- block{b, view}
				}
				return err
			})
		}()
		defer func() {
			cancel()
			for range ready {
			}
		}()
		for b := range ready {
			if !yield(b, nil) {
				return
			}
			<-inUse
		}
		if failure != nil {
			yield(block{}, failure)
		}
	}
}
