package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// An inventory says which of an array's objects are stored. Cells of the grid are numbered in C order.
type inventory struct {
	array *zarr.Array
	// counts has the cells on each axis, and largest the shape of the largest.
	counts, largest []int
	cells           int
	// present and strays ascend.
	present []int
	strays  []string
}

// takeInventory lists an array. With [zarr.ErrCannotList] the inventory is ready for probe.
func takeInventory(ctx context.Context, a *zarr.Array) (*inventory, error) {
	g, err := blocks.StoredGrid(a)
	if err != nil {
		return nil, err
	}
	held := &inventory{array: a, counts: g.Counts(a.Shape()), largest: g.Largest()}
	if held.cells = blocks.Product(held.counts); held.cells == math.MaxInt {
		return nil, fmt.Errorf("%w: the array %q has too many chunks to count", zarr.ErrLimit, a.Path())
	}
	for object, err := range a.Objects(ctx) {
		if err != nil {
			return held, err
		}
		if object.Coords != nil {
			cell := 0
			for i, coord := range object.Coords {
				cell = cell*held.counts[i] + coord
			}
			held.present = append(held.present, cell)
		} else if !meta.IsDocument(objects.Relative(a.Path(), object.Key)) {
			held.strays = append(held.strays, object.Key)
		}
	}
	if err := checkOpens(ctx, a); err != nil {
		return nil, err
	}
	slices.Sort(held.strays)
	slices.Sort(held.present)
	held.present = slices.Compact(held.present)
	return held, nil
}

// checkOpens fails if an array has vanished, and so lists as empty.
func checkOpens(ctx context.Context, a *zarr.Array) error {
	_, err := zarr.Open(ctx, a.Store(), a.Path())
	return err
}

// probe asks for each object in turn. One that fails otherwise than by its absence counts as present.
func (held *inventory) probe(ctx context.Context) error {
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(max(1, store.TraitsOf(held.array.Store()).Reads))
	for cell := 0; cell < held.cells && ctx.Err() == nil; cell++ {
		group.Go(func() error {
			chunk, err := held.chunk(cell)
			if err != nil {
				return err
			}
			object, err := held.array.Store().Open(ctx, chunk.Key, store.Range{Length: 1})
			if !errors.Is(err, fs.ErrNotExist) {
				mu.Lock()
				held.present = append(held.present, cell)
				mu.Unlock()
			}
			if err != nil {
				return nil
			}
			return object.Close()
		})
	}
	err := errors.Join(group.Wait(), ctx.Err())
	slices.Sort(held.present)
	return err
}

func (held *inventory) chunk(cell int) (zarr.Chunk, error) {
	return held.array.ChunkAt(blocks.Unravel(cell, held.counts))
}

// eachTile visits the blocks of one cell, whose starts count from origin.
func (held *inventory) eachTile(ctx context.Context, cell int, limits blocks.Limits, visit func(origin []int, tile blocks.Tile) error) error {
	chunk, err := held.chunk(cell)
	if err != nil {
		return err
	}
	tiles, err := blocks.Tiles(ctx, held.array, nd.Box(chunk.Start, chunk.Shape), limits)
	if err != nil {
		return err
	}
	for tile := range tiles {
		if err := visit(chunk.Start, tile); err != nil {
			return err
		}
	}
	return nil
}

// blockLimits keeps the blocks of two streams within the budget.
func (s *settings) blockLimits(a *zarr.Array) blocks.Limits {
	l, budget := blocks.LimitsFor(a), s.memory
	if budget > 0 {
		l.Most, l.Unit = min(l.Most, max(1, budget/16)), min(l.Unit, budget/4)
		l.Want = min(l.Want, l.Most)
	}
	return l
}

// A meter reports progress through arrays that are taken in turn.
type meter struct {
	report func(done, total int64)
	// finished is the bytes of earlier arrays, and within those done of the current one.
	finished, within, total float64
}

func newMeter(report func(done, total int64), arrays []*zarr.Array) *meter {
	m := &meter{report: report}
	for _, a := range arrays {
		m.total += m.bytes(a, blocks.Product(a.Shape()))
	}
	return m
}

func (*meter) bytes(a *zarr.Array, elements int) float64 {
	return float64(elements) * float64(max(1, a.DType().Size()))
}

func (m *meter) add(a *zarr.Array, elements int) { m.advance(m.within + m.bytes(a, elements)) }

// reach records that a share of the current array is done.
func (m *meter) reach(a *zarr.Array, share float64) {
	m.advance(share * m.bytes(a, blocks.Product(a.Shape())))
}

func (m *meter) finish(a *zarr.Array) {
	m.reach(a, 1)
	m.finished, m.within = m.finished+m.within, 0
}

func (m *meter) advance(within float64) {
	m.within = max(m.within, within)
	m.report(int64(min(m.finished+m.within, 1<<62)), int64(min(m.total, 1<<62)))
}
