package sweep

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// reordering lets a table show some of the cells of another, in the order of the caller's axes.
type reordering struct {
	shown, stored *table
	// positions has for each axis where each of the caller's values is stored.
	positions [][]int
}

// matching returns the table with the wanted axes, whose values it must all have.
func (t *table) matching(want Spec) (*table, error) {
	t.spec.Grow = want.Grow
	if !t.spec.matches(want) {
		return t, nil
	}
	_, positions, err := matchAxes(t.spec, want)
	if err != nil {
		return nil, err
	}
	spec := t.spec
	spec.Shape, spec.Axes = want.Shape, slices.Clone(want.Axes)
	for i, axis := range spec.Axes {
		if n := slices.IndexFunc(positions[i], func(position int) bool { return position >= t.shape[i] }); n >= 0 {
			return nil, fmt.Errorf("%w: its axis %q does not have %#v", ErrMismatch, axis.Name, reflect.ValueOf(axis.Values).Index(n))
		}
		if axis.Values == nil {
			spec.Axes[i] = t.spec.Axes[i]
		}
	}
	if slices.Equal(spec.Shape, t.shape) && !slices.ContainsFunc(positions, func(p []int) bool { return !slices.IsSorted(p) }) {
		t.spec = spec
		return t, nil
	}
	shown := &table{grid: gridOf(spec), spec: spec, names: t.names, values: t.values, mask: t.mask, width: t.width, shards: t.shards}
	shown.batch.pending, shown.batch.committed = map[int][][]byte{}, time.Now()
	shown.order = &reordering{shown, t, positions}
	return shown, nil
}

// storedPosition returns where a position on a swept axis lies in the stored arrays. Growing does not change that.
func (t *table) storedPosition(axis, position int) int {
	if t.order == nil {
		return position
	}
	return t.order.positions[axis][position]
}

func (o *reordering) storedCell(cell int) (stored int) {
	for axis, positions := range o.positions {
		stored += positions[o.shown.position(cell, axis)] * o.stored.strides[axis]
	}
	return stored
}

// storedCells returns the same cells as they are stored: as listed, and sorted.
func (o *reordering) storedCells(cells []int) (listed, sorted []int) {
	listed = make([]int, len(cells))
	for i, cell := range cells {
		listed[i] = o.storedCell(cell)
	}
	return listed, sortedSet(slices.Clone(listed))
}

// pick returns those of cells whose stored cell, in listed, is among found, and their blobs if those are given.
func (o *reordering) pick(cells, listed, found []int, blobs [][]byte) (picked []int, pickedBlobs [][]byte) {
	for i, cell := range cells {
		at, ok := slices.BinarySearch(found, listed[i])
		if ok {
			picked = append(picked, cell)
		}
		if ok && blobs != nil {
			pickedBlobs = append(pickedBlobs, o.stored.cellBlobs(blobs, at)...)
		}
	}
	return picked, pickedBlobs
}

func (o *reordering) write(ctx context.Context, cells []int, blobs [][]byte) error {
	listed, sorted := o.storedCells(cells)
	moved := make([][]byte, len(blobs))
	for i, cell := range listed {
		at, _ := slices.BinarySearch(sorted, cell)
		copy(o.stored.cellBlobs(moved, at), o.stored.cellBlobs(blobs, i))
	}
	return o.stored.write(ctx, sorted, moved)
}

func (o *reordering) read(ctx context.Context, cells []int) ([][]byte, error) {
	listed, sorted := o.storedCells(cells)
	blobs, err := o.stored.read(ctx, sorted)
	if err != nil {
		return nil, err
	}
	_, blobs = o.pick(cells, listed, sorted, blobs)
	return blobs, nil
}

func (o *reordering) done(ctx context.Context, cells []int) ([]int, error) {
	if err := o.shown.flush(ctx); err != nil {
		return nil, err
	}
	listed, sorted := o.storedCells(cells)
	found, err := o.stored.done(ctx, sorted)
	done, _ := o.pick(cells, listed, found, nil)
	return done, err
}

func (o *reordering) fetch(ctx context.Context, cells []int) ([]int, [][]byte, error) {
	if err := o.shown.flush(ctx); err != nil {
		return nil, nil, err
	}
	listed, sorted := o.storedCells(cells)
	found, blobs, err := o.stored.fetch(ctx, sorted)
	if err != nil {
		return nil, nil, err
	}
	done, blobs := o.pick(cells, listed, found, blobs)
	return done, blobs, nil
}

func (o *reordering) missing(ctx context.Context) ([]bool, error) {
	if err := o.shown.flush(ctx); err != nil {
		return nil, err
	}
	stored, err := o.stored.missing(ctx)
	if err != nil {
		return nil, err
	}
	missing := make([]bool, o.shown.size)
	for cell := range missing {
		missing[cell] = stored[o.storedCell(cell)]
	}
	return missing, nil
}
