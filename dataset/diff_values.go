package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/nd"
)

// A valueDiffer compares two arrays of one shape and type.
type valueDiffer struct {
	*settings
	a, b  *zarr.Array
	meter *meter
	found Difference
	// scratch holds the current tile of each side.
	scratch [2]blocks.Buffer
}

func (d *valueDiffer) compare(ctx context.Context) error {
	if err := errors.Join(onSide(0, d.a.Check()), onSide(1, d.b.Check())); err != nil {
		return err
	}
	if !slices.Equal(d.a.ChunkShape(), d.b.ChunkShape()) || d.a.Spec().Edges != nil || d.b.Spec().Edges != nil {
		return d.compareStreams(ctx)
	}
	limits := d.blockLimits(d.a)
	if held := d.sparse(ctx); held != nil {
		for _, cell := range held.present {
			err := held.eachTile(ctx, cell, limits, func(origin []int, tile blocks.Tile) error { return d.compareTile(ctx, origin, tile) })
			if err != nil {
				return err
			}
			d.meter.reach(d.a, float64(cell)/float64(held.cells))
		}
		return nil
	}
	tiles, err := blocks.Tiles(ctx, d.a, nd.Select(), limits)
	if err != nil {
		return onSide(0, err)
	}
	for tile := range tiles {
		if err := d.compareTile(ctx, make([]int, len(tile.Start)), tile); err != nil {
			return err
		}
	}
	return nil
}

func onSide(side int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s side: %w", [2]string{"first", "second"}[side], err)
}

// sparse returns the cells that either side stores, if they are few and the rest must be equal. Otherwise it returns nil.
func (d *valueDiffer) sparse(ctx context.Context) *inventory {
	if !slices.Equal(d.a.ShardShape(), d.b.ShardShape()) || !readAlike(d.a.Fill(), d.b.Fill(), d.a.DType()) {
		return nil
	}
	held, err := takeInventory(ctx, d.a)
	if err != nil || len(held.present) > held.cells/64 {
		return nil
	}
	other, err := takeInventory(ctx, d.b)
	if err != nil || len(other.present) > held.cells/64 {
		return nil
	}
	held.present = append(held.present, other.present...)
	slices.Sort(held.present)
	held.present = slices.Compact(held.present)
	return held
}

func (d *valueDiffer) compareTile(ctx context.Context, origin []int, tile blocks.Tile) error {
	var sides [2]*blocks.Elements
	var errs [2]error
	read := func(side int, a *zarr.Array) {
		view, err := d.scratch[side].View(a.DType(), tile.Shape)
		if err == nil {
			err = a.Read(ctx, tile.Selection, view)
		}
		if err == nil {
			sides[side], err = blocks.ElementsOf(view)
		}
		errs[side] = onSide(side, err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		read(1, d.b)
	}()
	read(0, d.a)
	<-done
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	d.compareRuns(sides[0], sides[1], blocks.Product(tile.Shape), func(i int) []int {
		index := blocks.Unravel(i, tile.Shape)
		for axis := range index {
			index[axis] += origin[axis] + tile.Start[axis]
		}
		return index
	})
	return nil
}

// compareStreams reads each side in C order, in blocks that suit its own chunks.
func (d *valueDiffer) compareStreams(ctx context.Context) error {
	var next [2]func() (nd.View, error, bool)
	for side, a := range []*zarr.Array{d.a, d.b} {
		pull, stop := iter.Pull2(blocks.Read(ctx, a, nd.Select(), d.blockLimits(a)))
		defer stop()
		next[side] = pull
	}
	var sides [2]*blocks.Elements
	var left [2]int
	for done, shape := 0, d.a.Shape(); ; {
		for side := range sides {
			if left[side] > 0 {
				continue
			}
			view, err, ok := next[side]()
			if !ok {
				return nil
			}
			if err == nil {
				sides[side], err = blocks.ElementsOf(view)
			}
			if err != nil {
				return onSide(side, err)
			}
			left[side] = view.Len()
		}
		n := min(left[0], left[1])
		d.compareRuns(sides[0], sides[1], n, func(i int) []int { return blocks.Unravel(done+i, shape) })
		for side := range sides {
			sides[side].Skip(n)
			left[side] -= n
		}
		done += n
	}
}

// compareRuns compares the first n elements of each side, whose places in the array locate gives.
func (d *valueDiffer) compareRuns(a, b *blocks.Elements, n int, locate func(i int) []int) {
	defer d.meter.add(d.a, n)
	if a.Equal(b, n) {
		return
	}
	first := true
	for i := range n {
		x, y := a.At(i), b.At(i)
		if bytes.Equal(x, y) {
			continue
		}
		if first {
			if index := locate(i); d.found.Count == 0 || slices.Compare(index, d.found.Index) < 0 {
				d.found.Index = index
				d.found.A, d.found.B = display.Contrast(d.a.DType(), x, y)
			}
		}
		first = false
		d.found.Count++
	}
}
