package sweep

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
)

// table is the part of an Array that does not depend on the Go type. It moves
// encoded cells, each as width blobs. Lists of cells are sorted and distinct.
type table struct {
	grid
	spec         Spec
	names        []string
	values, mask *zarr.Array
	width        int
	batch        batch

	// files takes the place of both arrays, which are then nil, in a file_array.
	files *cellFiles
	// order, unless nil, hands all cells on to another table.
	order *reordering
	// pickled moves the values in the Zarr v2 of older pipefunc.
	pickled *pickledChunks
	// shards, unless nil, serves reads of one cell.
	shards *shardCache

	// doneChunk is the stored mask of a cell that is done, once one has been
	// written, if chunkPerCell.
	chunkPerCell bool
	doneChunk    atomic.Pointer[[]byte]
	linkSource   atomic.Pointer[string]
	slots        sync.Pool
}

func (t *table) cellBlobs(blobs [][]byte, i int) [][]byte { return blobs[i*t.width:][:t.width] }

func (t *table) fullNames() []string {
	if t.spec.Axes == nil && t.spec.InternalAxes == nil {
		return nil
	}
	return fullNames(t.spec)
}

// write stores cells and only then marks them done.
func (t *table) write(ctx context.Context, cells []int, blobs [][]byte) error {
	if len(cells) == 0 {
		return nil
	}
	if t.order != nil {
		return t.order.write(ctx, cells, blobs)
	}
	if t.files != nil {
		return t.files.write(ctx, cells, blobs)
	}
	doneChunk := t.doneChunk.Load()
	if len(cells) == 1 && doneChunk != nil {
		return t.writeOne(ctx, cells[0], blobs, *doneChunk)
	}
	var flat nd.View
	err := t.writeValues(ctx, cells, blobs)
	if err == nil {
		flat, err = nd.New(nd.Bool, len(cells))
	}
	if err == nil {
		err = t.transfer(ctx, t.maskGrid(), t.mask.Write, cells, flat)
	}
	if err == nil && doneChunk == nil && t.chunkPerCell {
		// The cells are stored, so a failure here only leaves the shortcut closed.
		if chunk, err := t.mask.ReadChunk(ctx, t.cell(cells[0]).Index); err == nil {
			t.doneChunk.Store(&chunk)
		}
	}
	return err
}

func (t *table) writeValues(ctx context.Context, cells []int, blobs [][]byte) error {
	if t.pickled != nil {
		return t.pickled.write(ctx, cells, blobs)
	}
	flat, err := t.flatView(blobs, len(cells))
	if err != nil {
		return err
	}
	return t.transfer(ctx, &t.grid, t.values.Write, cells, flat)
}

func (t *table) flatView(blobs [][]byte, cells int) (nd.View, error) {
	if t.spec.isTyped() {
		return nd.HostBuffer(bytes.Join(blobs, nil)).View(t.spec.DType, cells*t.block)
	}
	return nd.ViewAs(blobs, nd.Bytes, len(blobs))
}

func (t *table) maskGrid() *grid {
	return &grid{shape: t.shape, strides: t.strides, swept: slices.Repeat([]bool{true}, len(t.shape)), size: t.size, block: 1}
}

func (t *table) transfer(ctx context.Context, g *grid, move func(context.Context, nd.Selection, nd.View) error, cells []int, flat nd.View) error {
	if flat.Len() == 0 {
		return nil
	}
	sel, view, err := g.locate(cells, flat)
	if err != nil {
		return err
	}
	return move(ctx, sel, view)
}

// read returns the values of cells that are known to be done.
func (t *table) read(ctx context.Context, cells []int) ([][]byte, error) {
	if t.order != nil {
		return t.order.read(ctx, cells)
	}
	if t.files != nil {
		return t.files.read(ctx, cells)
	}
	if t.pickled != nil {
		return t.pickled.read(ctx, cells)
	}
	flat, err := nd.New(t.values.DType(), len(cells)*t.block)
	if err != nil {
		return nil, err
	}
	if err := t.readValues(ctx, cells, flat); err != nil {
		return nil, err
	}
	if !t.spec.isTyped() {
		return nd.Data[[]byte](flat)
	}
	data, err := flat.Bytes()
	blobs, size := make([][]byte, len(cells)), t.block*t.spec.DType.Size()
	for i := 0; i < len(blobs) && err == nil; i++ {
		blobs[i] = data[i*size:][:size]
	}
	return blobs, err
}

func (t *table) readValues(ctx context.Context, cells []int, flat nd.View) error {
	// Scattered cells are selected value by value, which large blocks make dearer than a call for each.
	const largeBlock = 1024
	if t.block < largeBlock || len(cells) < 2 {
		return t.transfer(ctx, &t.grid, t.values.Read, cells, flat)
	}
	if _, _, ok := t.product(cells); ok {
		return t.transfer(ctx, &t.grid, t.values.Read, cells, flat)
	}
	for i := range cells {
		block, err := flat.Slice(nd.Select(nd.Span(i*t.block, (i+1)*t.block)))
		if err == nil {
			err = t.readValues(ctx, cells[i:i+1], block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// done returns those of cells that are done.
func (t *table) done(ctx context.Context, cells []int) ([]int, error) {
	if t.order != nil {
		return t.order.done(ctx, cells)
	}
	if t.files != nil {
		return t.files.done(ctx, cells)
	}
	missing := make([]bool, len(cells))
	flat, err := nd.ViewAs(missing, nd.Bool, len(cells))
	if err == nil {
		err = t.flush(ctx)
	}
	if err == nil {
		err = t.transfer(ctx, t.maskGrid(), t.mask.Read, cells, flat)
	}
	if err != nil {
		return nil, err
	}
	done := make([]int, 0, len(cells))
	for i, cell := range cells {
		if !missing[i] {
			done = append(done, cell)
		}
	}
	return done, nil
}

// fetch reads the mask and only then the values, of those cells that are done.
func (t *table) fetch(ctx context.Context, cells []int) (done []int, blobs [][]byte, err error) {
	if t.order != nil {
		return t.order.fetch(ctx, cells)
	}
	if t.files != nil {
		return t.files.fetch(ctx, cells)
	}
	if t.shards != nil && len(cells) == 1 {
		if err := t.flush(ctx); err != nil {
			return nil, nil, err
		}
		if blobs, ok := t.shards.fetch(ctx, t, cells[0]); ok {
			return cells[:min(len(blobs), 1)], blobs, nil
		}
	}
	done, err = t.done(ctx, cells)
	if err == nil {
		blobs, err = t.read(ctx, done)
	}
	return done, blobs, err
}

// missing returns the whole mask.
func (t *table) missing(ctx context.Context) ([]bool, error) {
	if t.order != nil {
		return t.order.missing(ctx)
	}
	if t.files != nil {
		return t.files.missing(ctx, t.size)
	}
	if err := t.flush(ctx); err != nil {
		return nil, err
	}
	mask, err := zarr.Read[bool](ctx, t.mask, nd.Select())
	return mask.Data, err
}
