package staged

import (
	"cmp"
	"slices"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/nd"
)

// piece is a part of a region.
type piece struct {
	nd.Region
	// places has one entry for each axis. For points, the first one counts.
	places []place
}

// place says which of the region's positions on an axis a piece has: the listed
// ones, or if the list is nil, a run of them.
type place struct {
	first int
	list  []int
}

func (p piece) len() int {
	n := 1
	for _, extent := range p.Shape() {
		n *= extent
	}
	return n
}

// cut returns pieces of at most limit elements, but never divides a chunk: a
// piece in a single chunk may be larger.
func cut(region nd.Region, chunks grid.Grid, limit int) []piece {
	c := cutter{chunks: chunks, limit: limit}
	whole := piece{region, make([]place, len(region.Axes))}
	switch {
	case whole.len() <= limit:
		return []piece{whole}
	case region.Points:
		c.add(whole, []int{0})
		return c.pieces
	}
	// Axes that can be cut into runs go first, since a run is cheaper to move.
	var inRuns, scattered []int
	for i := range region.Axes {
		if order, _ := c.byChunk(whole, i); order == nil {
			inRuns = append(inRuns, i)
		} else {
			scattered = append(scattered, i)
		}
	}
	c.add(whole, append(inRuns, scattered...))
	return c.pieces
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
	order, ends := c.byChunk(p, i)
	room, lo := c.limit/(p.len()/p.Axes[i].Count), 0
	for n, hi := range ends {
		if n == len(ends)-1 || ends[n+1]-lo > room {
			c.add(p.narrowed(i, order, lo, hi), axes[1:])
			lo = hi
		}
	}
}

// byChunk returns an order of the positions on an axis, or of the points, in
// which those of a chunk are together, and where in it each chunk ends. The
// order is nil if they are together already. It keeps repeated positions in theirs.
func (c *cutter) byChunk(p piece, i int) (order, ends []int) {
	axis := p.Axes[i]
	if axis.List == nil {
		for done := 0; done < axis.Count; ends = append(ends, done) {
			position := axis.Start + done*axis.Step
			_, start, size := c.chunks[i].Locate(position)
			ahead := size - 1 - (position - start)
			if axis.Step < 0 {
				ahead = start - position
			}
			done += min(1+ahead/cmp.Or(axis.Step, 1), axis.Count-done)
		}
		return nil, ends
	}
	// Chunks are numbered as they first appear, refining the numbers with each axis of the points.
	numbers, count := make([]int, axis.Count), 0
	for on := range p.Axes {
		if on != i && !p.Points {
			continue
		}
		seen := map[[2]int]int{}
		for n, position := range p.Axes[on].List {
			chunk, _, _ := c.chunks[on].Locate(position)
			key := [2]int{numbers[n], chunk}
			if _, ok := seen[key]; !ok {
				seen[key] = len(seen)
			}
			numbers[n] = seen[key]
		}
		count = len(seen)
	}
	ends = make([]int, count)
	for _, number := range numbers {
		ends[number]++
	}
	for n := 1; n < count; n++ {
		ends[n] += ends[n-1]
	}
	if slices.IsSorted(numbers) {
		return nil, ends
	}
	order = make([]int, axis.Count)
	next := append([]int{0}, ends...)
	for n, number := range numbers {
		order[next[number]] = n
		next[number]++
	}
	return order, ends
}

// narrowed keeps the lo-th up to the hi-th positions in an order from byChunk,
// on an axis that has not been cut yet.
func (p piece) narrowed(on int, order []int, lo, hi int) piece {
	p.Axes, p.places = slices.Clone(p.Axes), slices.Clone(p.places)
	p.places[on].first = lo
	if order != nil {
		p.places[on] = place{list: order[lo:hi]}
	}
	for i := range p.Axes {
		if i != on && !p.Points {
			continue
		}
		axis := &p.Axes[i]
		switch axis.Count = hi - lo; {
		case axis.List == nil:
			axis.Start += lo * axis.Step
		case order == nil:
			axis.List = axis.List[lo:hi:hi]
		default:
			list := make([]int, hi-lo)
			for n, from := range order[lo:hi] {
				list[n] = axis.List[from]
			}
			axis.List = list
		}
	}
	return p
}
