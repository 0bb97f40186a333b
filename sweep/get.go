package sweep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
)

// Masked is a part of a sweep's full shape.
type Masked[T any] struct {
	Shape []int
	// Data has the values in C order, and the zero T where they are missing.
	Data []T
	// Missing says for each of Data whether its cell is missing.
	Missing []bool
}

// Get reads what sel picks from the full shape. nd.Select() is the whole array.
func (a *Array[T]) Get(ctx context.Context, sel nd.Selection) (Masked[T], error) {
	region, err := sel.Resolve(a.fullShape(), a.fullNames())
	if err != nil {
		return Masked[T]{}, err
	}
	none := make([]int, len(a.swept))
	cellOf, err := offsets(region, interleave(a.swept, a.strides, none))
	if err != nil {
		return Masked[T]{}, err
	}
	placeOf, err := offsets(region, interleave(a.swept, none, a.innerStrides))
	if err != nil {
		return Masked[T]{}, err
	}
	done, blobs, err := a.fetch(ctx, sortedSet(slices.Clone(cellOf)))
	if err != nil {
		return Masked[T]{}, err
	}
	m := Masked[T]{region.Shape(), make([]T, len(cellOf)), make([]bool, len(cellOf))}
	blocks := map[int][]T{} // of the cells that can only be decoded whole
	for i, cell := range cellOf {
		at, isDone := slices.BinarySearch(done, cell)
		switch {
		case !isDone:
			m.Missing[i] = true
		case a.elements.whole == nil:
			err = a.elements.decode(m.Data[i:], a.cellBlobs(blobs, at), placeOf[i])
		default:
			if blocks[cell] == nil {
				blocks[cell], err = a.decodeCell(a.cellBlobs(blobs, at))
			}
			if err == nil {
				m.Data[i] = blocks[cell][placeOf[i]]
			}
		}
		if err != nil {
			return Masked[T]{}, a.inCell(cell, err)
		}
	}
	return m, nil
}

// GetIndex returns the one value of the cell with a linear index, or its block in
// C order. It fails with [ErrMissing] if the cell is not done.
func (a *Array[T]) GetIndex(ctx context.Context, n int) ([]T, error) {
	if err := a.checkLinear(n); err != nil {
		return nil, err
	}
	done, blobs, err := a.fetch(ctx, []int{n})
	if err != nil {
		return nil, err
	}
	if len(done) == 0 {
		return nil, a.inCell(n, ErrMissing)
	}
	values, err := a.decodeCell(blobs)
	if err != nil {
		return nil, a.inCell(n, err)
	}
	return values, nil
}

func (a *Array[T]) decodeCell(blobs [][]byte) ([]T, error) {
	values := make([]T, a.block)
	if a.elements.whole != nil {
		if err := a.elements.decodeWhole(values, blobs); err != nil {
			return nil, err
		}
		return values, nil
	}
	for i := range values {
		if err := a.elements.decode(values[i:], blobs, i); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (t *table) inCell(cell int, err error) error {
	return fmt.Errorf("cell %v: %w", t.cell(cell).Index, err)
}

// Has reports whether the cell with a linear index is done.
func (a *Array[T]) Has(ctx context.Context, n int) (bool, error) {
	if err := a.checkLinear(n); err != nil {
		return false, err
	}
	done, err := a.done(ctx, []int{n})
	return len(done) == 1, err
}

// MaskLinear says for each linear index whether the cell is missing.
func (a *Array[T]) MaskLinear(ctx context.Context) ([]bool, error) { return a.missing(ctx) }

// Mask is [Array.MaskLinear] as a view of bools with the swept shape.
func (a *Array[T]) Mask(ctx context.Context) (nd.View, error) {
	missing, err := a.missing(ctx)
	if err != nil {
		return nd.View{}, err
	}
	return nd.ViewOf(missing, a.shape...)
}

// Entry is a cell with what it holds.
type Entry[T any] struct {
	Cell
	Missing bool
	// Values has the one value, or the block in C order.
	Values []T
	// Err says why a cell that is marked done has no result: it cannot be read, or
	// it holds an error of pipefunc, and Err then wraps [ErrFailed].
	Err error
}

// Value returns the one value of a cell without internal axes, or the zero T if it is missing.
func (e Entry[T]) Value() (value T) {
	if len(e.Values) > 0 {
		value = e.Values[0]
	}
	return value
}

// All yields every cell in C order, reading ahead in bounded memory.
//
// A cell that cannot be read, or not as a T, comes with an error and has its Err
// set, and the caller may go on. Any other error is the last.
func (a *Array[T]) All(ctx context.Context) iter.Seq2[Entry[T], error] {
	return func(yield func(Entry[T], error) bool) {
		for first, count := 0, 1; first < a.size; {
			cells := make([]int, min(count, a.size-first))
			for i := range cells {
				cells[i] = first + i
			}
			done, blobs, err := a.fetch(ctx, cells)
			switch {
			case err == nil:
			case !isBadChunk(err):
				yield(Entry[T]{}, err)
				return
			case len(cells) > 1:
				count = len(cells) / 2
				continue
			default:
				if !yield(Entry[T]{Cell: a.cell(first), Err: err}, a.inCell(first, err)) {
					return
				}
				first++
				continue
			}
			first, count = first+len(cells), a.nextCount(count, len(done), blobs)
			for _, cell := range cells {
				entry := Entry[T]{Cell: a.cell(cell), Missing: len(done) == 0 || done[0] != cell}
				var err error
				if !entry.Missing {
					err = a.decodeEntry(&entry, blobs)
					done, blobs = done[1:], blobs[a.width:]
				}
				if !yield(entry, err) {
					return
				}
			}
		}
	}
}

// isBadChunk tells the fault of one stored object from that of the whole store.
func isBadChunk(err error) bool {
	_, inChunk := errors.AsType[*zarr.ChunkError](err)
	return inChunk && (errors.Is(err, zarr.ErrDamaged) || errors.Is(err, zarr.ErrLimit) || errors.Is(err, fs.ErrPermission))
}

// decodeEntry sets the Values and the Err of an entry, and fails if it has no values.
func (a *Array[T]) decodeEntry(e *Entry[T], blobs [][]byte) error {
	e.Values, e.Err = a.decodeCell(blobs)
	if e.Err != nil {
		return a.inCell(e.Linear, e.Err)
	}
	for i := 0; i < len(e.Values) && e.Err == nil && a.elements.codec != nil; i++ {
		e.Err = FailureOf(e.Values[i])
	}
	return nil
}

// nextCount returns how many cells to read next, after a read of count cells found the given values.
func (t *table) nextCount(count, found int, blobs [][]byte) int {
	const unseenLimit = 256 // while nothing tells how large a cell is
	if found == 0 {
		return max(count, min(2*count, unseenLimit, batchBytes/(blobOverhead*t.block+1)))
	}
	cellBytes := blobBytes(blobs)/found + blobOverhead*t.block + 1
	return max(min(2*count, batchCells, batchBytes/cellBytes), 1)
}
