package sweep

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr/nd"
)

// Dump stores the same result in each cell that sel picks from the swept axes,
// and marks it done. The result is one value, or with internal axes the values
// of a block in C order. It replaces what a cell held.
//
// A packed array holds cells back. It commits them when many have gathered, when
// a dump comes a second or more after the last commit, and at [Array.Flush].
// Until then other processes see them as missing, and a kill loses them.
func (a *Array[T]) Dump(ctx context.Context, sel nd.Selection, values ...T) error {
	region, err := sel.Resolve(a.shape, a.names)
	if err != nil {
		return err
	}
	cells, err := offsets(region, a.strides)
	if err != nil {
		return err
	}
	blobs, err := a.encode(values)
	if err != nil {
		return err
	}
	cells = sortedSet(cells)
	if len(cells) != 1 {
		blobs = slices.Repeat(blobs, len(cells))
	}
	return a.dump(ctx, cells, blobs)
}

// DumpIndex is [Array.Dump] for the cell with a linear index.
func (a *Array[T]) DumpIndex(ctx context.Context, n int, values ...T) error {
	if err := a.checkLinear(n); err != nil {
		return err
	}
	blobs, err := a.encode(values)
	if err != nil {
		return err
	}
	return a.dump(ctx, []int{n}, blobs)
}

func (a *Array[T]) dump(ctx context.Context, cells []int, blobs [][]byte) error {
	a.dumping.RLock()
	defer a.dumping.RUnlock()
	if a.closed {
		return errClosed
	}
	err := a.put(ctx, cells, blobs)
	if a.saved != nil {
		a.saved.stale.Store(true)
	}
	return err
}

// errClosed keeps a cell from being held back when nothing will commit it.
var errClosed = fmt.Errorf("sweep: %w", fs.ErrClosed)

func (a *Array[T]) encode(values []T) ([][]byte, error) {
	if len(values) != a.block {
		return nil, fmt.Errorf("%w: %d values for a cell of shape %v, which holds %d", nd.ErrShape, len(values), a.inner, a.block)
	}
	return a.elements.encode(values)
}
