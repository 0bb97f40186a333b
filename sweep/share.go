package sweep

import (
	"iter"
	"sort"
)

// share yields the cells of one part in C order.
//
// The cells that each growth has added are dealt out by themselves. So new cells are
// spread over all parts, and old ones stay with theirs, whenever a part opened the sweep.
// Parts take turns, which evens out their cost, unless the sweep is packed:
// stretches then keep them out of each other's files.
func (t *table) share(part, parts int) iter.Seq[int] {
	var shapes [][]int
	if t.values != nil && parts > 1 {
		shapes = shapesOf(t.values)
	}
	// growthOf returns the number of the first shape that had a cell.
	growthOf := func(cell int) (growth int) {
		for axis := 0; len(shapes) > 1 && axis < len(t.shape); axis++ {
			position := t.storedPosition(axis, t.position(cell, axis))
			growth = max(growth, sort.Search(len(shapes)-1, func(i int) bool { return position < shapes[i][axis] }))
		}
		return growth
	}
	return func(yield func(int) bool) {
		counts := make([]int, max(len(shapes), 1))
		for cell := range t.size {
			counts[growthOf(cell)]++
		}
		// dealt counts the cells of each growth. Turns go on from where the growth before left off.
		dealt := make([]int, len(counts))
		for growth := 1; growth < len(counts) && !t.spec.Packed; growth++ {
			dealt[growth] = dealt[growth-1] + counts[growth-1]
		}
		for cell := range t.size {
			growth := growthOf(cell)
			owner := dealt[growth] % parts
			if t.spec.Packed {
				owner = dealt[growth] / ceilDiv(counts[growth], parts)
			}
			dealt[growth]++
			if owner == part && !yield(cell) {
				return
			}
		}
	}
}
