package sweep

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/nd"
)

// slot is the reusable memory for writing one cell.
type slot struct {
	// view has the shape of a block, and lies in blobs or in numbers.
	view    nd.View
	blobs   [][]byte
	numbers []byte
	indices []nd.Index
	coords  []int
}

func (t *table) takeSlot() (_ *slot, err error) {
	if s, ok := t.slots.Get().(*slot); ok {
		return s, nil
	}
	s := &slot{indices: make([]nd.Index, len(t.swept)), coords: make([]int, len(t.shape))}
	s.view, err = nd.New(t.values.DType(), append([]int{1}, t.inner...)...)
	if err != nil {
		return nil, err
	}
	storage, err := s.view.Elements()
	s.blobs, s.numbers = storage.Blobs, storage.Bytes
	return s, err
}

// writeOne is write for one cell whose mask is a chunk of its own, as in pipefunc's layout.
// All such chunks are alike, so those after the first are copies of it.
func (t *table) writeOne(ctx context.Context, cell int, blobs [][]byte, doneChunk []byte) error {
	s, err := t.takeSlot()
	if err != nil {
		return err
	}
	defer t.slots.Put(s)
	defer clear(s.blobs)
	if copy(s.blobs, blobs); t.spec.isTyped() {
		copy(s.numbers, blobs[0])
	}
	axis := 0
	for i, isSwept := range t.swept {
		if isSwept {
			s.coords[axis] = t.position(cell, axis)
			s.indices[i] = nd.At(s.coords[axis])
			axis++
		}
	}
	if err := t.values.Write(ctx, nd.Select(s.indices...), s.view); err != nil {
		return err
	}
	return t.markDone(ctx, s.coords, doneChunk)
}

// hasChunkPerCell reports whether each cell's mask is an object of its own.
func (t *table) hasChunkPerCell() bool {
	spec := t.mask.Spec()
	return t.block > 0 && spec.Edges == nil && t.mask.ShardShape() == nil &&
		!slices.ContainsFunc(spec.Chunks, func(extent int) bool { return extent != 1 })
}
