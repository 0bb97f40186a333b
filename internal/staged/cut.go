package staged

import (
	"slices"

	"github.com/gozarr/zarr/internal/grid"
	"github.com/gozarr/zarr/nd"
)

// piece is a part of a region whose values are a box of the region's.
type piece struct {
	nd.Region
	// skipped is how many of the region's positions come before the piece's, on each axis.
	skipped []int
}

func (p piece) len() int {
	n := 1
	for _, extent := range p.Shape() {
		n *= extent
	}
	return n
}

// cut returns pieces of at most limit elements. It cuts only between chunks, so
// a piece in a chunk of more than that is larger, and each chunk is in one piece.
// Points, and lists that come back to a chunk, are the exception.
func cut(region nd.Region, chunks grid.Grid, limit int) []piece {
	// Axes that can be cut without dividing a chunk go first.
	var clean, revisiting []int
	for i, axis := range region.Axes {
		if revisits(axis.List, &chunks[i]) {
			revisiting = append(revisiting, i)
		} else {
			clean = append(clean, i)
		}
	}
	c := cutter{chunks: chunks, limit: limit}
	c.add(piece{region, make([]int, len(region.Axes))}, append(clean, revisiting...))
	return c.pieces
}

func revisits(list []int, chunks *grid.Axis) bool {
	seen, last := map[int]bool{}, -1
	for _, position := range list {
		if chunk, _, _ := chunks.Locate(position); chunk != last {
			if seen[chunk] {
				return true
			}
			seen[chunk], last = true, chunk
		}
	}
	return false
}

type cutter struct {
	chunks grid.Grid
	limit  int
	pieces []piece
}

// add cuts p along the first of the axes, and what is still too large along the next.
func (c *cutter) add(p piece, axes []int) {
	if p.len() <= c.limit || len(axes) == 0 {
		c.pieces = append(c.pieces, p)
		return
	}
	i := axes[0]
	axis := p.Axes[i]
	room := c.limit / (p.len() / axis.Count)
	for lo, hi := 0, 0; lo < axis.Count; lo = hi {
		if p.Points {
			hi = min(lo+room, axis.Count)
		} else {
			for hi = runEnd(axis, &c.chunks[i], lo); hi < axis.Count; {
				next := runEnd(axis, &c.chunks[i], hi)
				if next-lo > room {
					break
				}
				hi = next
			}
		}
		c.add(p.narrowed(i, lo, hi), axes[1:])
	}
}

// runEnd returns the end of the positions from the lo-th on that stay in one
// chunk. However a list repeats them, they are no more than the chunk has.
func runEnd(axis nd.Axis, chunks *grid.Axis, lo int) int {
	if axis.List != nil {
		_, start, size := chunks.Locate(axis.List[lo])
		hi := lo + 1
		for hi < axis.Count && hi-lo < size && axis.List[hi] >= start && axis.List[hi]-start < size {
			hi++
		}
		return hi
	}
	if lo == axis.Count-1 {
		return axis.Count
	}
	position := axis.Start + lo*axis.Step
	_, start, size := chunks.Locate(position)
	ahead := size - 1 - (position - start)
	if axis.Step < 0 {
		ahead = start - position
	}
	return lo + min(1+ahead/axis.Step, axis.Count-lo)
}

// narrowed keeps the positions from the lo-th up to the hi-th on one axis, or those points.
func (p piece) narrowed(on, lo, hi int) piece {
	p.Axes, p.skipped = slices.Clone(p.Axes), slices.Clone(p.skipped)
	for i := range p.Axes {
		if i != on && !p.Points {
			continue
		}
		axis := &p.Axes[i]
		if axis.Count, p.skipped[i] = hi-lo, p.skipped[i]+lo; axis.List != nil {
			axis.List = axis.List[lo:hi:hi]
		} else {
			axis.Start += lo * axis.Step
		}
	}
	return p
}
