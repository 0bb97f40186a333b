package blocks

import (
	"iter"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// Box is a rectangular part of an array.
type Box struct{ Start, Shape []int }

// Intersect returns what two overlapping boxes share.
func (b Box) Intersect(other Box) Box {
	both := Box{make([]int, len(b.Start)), make([]int, len(b.Start))}
	for i := range b.Start {
		both.Start[i] = max(b.Start[i], other.Start[i])
		both.Shape[i] = min(b.Start[i]+b.Shape[i], other.Start[i]+other.Shape[i]) - both.Start[i]
	}
	return both
}

// Slice returns the values of part, given a view of all the box's values.
func (b Box) Slice(values nd.View, part Box) (nd.View, error) {
	start := slices.Clone(part.Start)
	for i := range start {
		start[i] -= b.Start[i]
	}
	return values.Slice(nd.Box(start, part.Shape))
}

// Blocks cuts an array into boxes of whole chunks, numbered in C order. The
// array's elements must be few enough to count in an int.
type Blocks struct {
	grid  grid.Grid
	shape []int
	// per is how many chunks a block spans on each axis.
	per, chunks, counts []int
}

// Cut returns the blocks that span per[i] chunks on axis i.
func Cut(g grid.Grid, shape, per []int) *Blocks {
	b := &Blocks{grid: g, shape: shape, per: per, chunks: g.Counts(shape), counts: make([]int, len(shape))}
	for i := range shape {
		b.counts[i] = divideUp(b.chunks[i], per[i])
	}
	return b
}

func divideUp(n, by int) int {
	if n == 0 {
		return 0
	}
	return (n-1)/by + 1
}

// Product multiplies extents, and gives the largest int if that overflows.
func Product(extents []int) int {
	if slices.Contains(extents, 0) {
		return 0
	}
	if n, ok := mem.Product(1, extents...); ok {
		return n
	}
	return math.MaxInt
}

// Ravel returns the place in C order of the element of a shape at coords.
func Ravel(coords, shape []int) (n int) {
	for i, at := range coords {
		n = n*shape[i] + at
	}
	return n
}

// Unravel is the inverse of Ravel.
func Unravel(n int, shape []int) []int {
	coords := make([]int, len(shape))
	for i, extent := range slices.Backward(shape) {
		coords[i] = n % extent
		n /= extent
	}
	return coords
}

func ones(rank int) []int { return slices.Repeat([]int{1}, rank) }

// Len returns the number of blocks.
func (b *Blocks) Len() int { return Product(b.counts) }

// Largest returns extents that no block exceeds.
func (b *Blocks) Largest() []int {
	largest := b.grid.Largest()
	for i := range largest {
		largest[i] = span(largest[i], b.per[i], b.shape[i])
	}
	return largest
}

// span is min(size*count, extent), without overflow.
func span(size, count, extent int) int {
	if count > extent/size {
		return extent
	}
	return size * count
}

// Chunks returns the range of chunk coordinates in block n.
func (b *Blocks) Chunks(n int) (lo, hi []int) {
	lo, hi = make([]int, len(b.shape)), make([]int, len(b.shape))
	for i := range slices.Backward(b.shape) {
		lo[i] = n % b.counts[i] * b.per[i]
		hi[i] = lo[i] + min(b.per[i], b.chunks[i]-lo[i])
		n /= b.counts[i]
	}
	return lo, hi
}

// Holding returns the block in which the chunk at coords lies.
func (b *Blocks) Holding(coords []int) (n int) {
	for i, at := range coords {
		n = n*b.counts[i] + at/b.per[i]
	}
	return n
}

// Box returns where block n lies.
func (b *Blocks) Box(n int) Box {
	lo, hi := b.Chunks(n)
	box := Box{lo, hi}
	for i := range lo {
		start, end := bounds(&b.grid[i], lo[i], hi[i], b.shape[i])
		box.Start[i], box.Shape[i] = start, end-start
	}
	return box
}

// bounds returns the positions that the chunks from lo up to hi cover.
func bounds(axis *grid.Axis, lo, hi, extent int) (start, end int) {
	start, _ = axis.Bounds(lo)
	last, size := axis.Bounds(hi - 1)
	return start, last + min(size, extent-last)
}

// reach returns the range of block coordinates that box touches.
func (b *Blocks) reach(box Box) (lo, hi []int) {
	lo, hi = make([]int, len(b.shape)), make([]int, len(b.shape))
	for i := range lo {
		first, _, _ := b.grid[i].Locate(box.Start[i])
		last, _, _ := b.grid[i].Locate(box.Start[i] + box.Shape[i] - 1)
		lo[i], hi[i] = first/b.per[i], last/b.per[i]+1
	}
	return lo, hi
}

// Touching yields, in order, the numbers of the blocks that share an element with box.
func (b *Blocks) Touching(box Box) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := range grid.Each(b.reach(box)) {
			if !yield(Ravel(at, b.counts)) {
				return
			}
		}
	}
}

// place returns how many blocks come before block n in Touching(box).
func (b *Blocks) place(n int, box Box) int {
	lo, hi := b.reach(box)
	at, _ := b.Chunks(n)
	place := 0
	for i := range at {
		place = place*(hi[i]-lo[i]) + at[i]/b.per[i] - lo[i]
	}
	return place
}
