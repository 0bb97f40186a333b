package grid

import (
	"math"
	"slices"
	"sort"
)

// Plan is a part cut along a grid. Its pieces are numbered in the C order of
// their chunks, and worked out on demand. A Plan can be used again, and then
// allocates nothing.
type Plan struct {
	part Part
	grid Grid
	// cuts has, for each axis in turn, the index of the first position in each
	// piece, and then the count. For points it has one such list for all axes.
	cuts []int
	ends []int
	n    int
}

// Split plans the pieces of part, whose spans must not change while the plan is in use.
func (p *Plan) Split(part Part, g Grid) {
	p.part, p.grid, p.cuts, p.ends, p.n = part, g, p.cuts[:0], p.ends[:0], 1
	for i := range part.Spans {
		if part.Spans[i].Count == 0 {
			p.n = 0
			return
		}
	}
	if part.Points {
		p.splitPoints()
		return
	}
	for axis := range part.Spans {
		s, begin := &part.Spans[axis], len(p.cuts)
		for i := 0; i < s.Count; {
			p.cuts = append(p.cuts, i)
			_, start, size := g[axis].Locate(s.Position(i))
			end := start + min(size, math.MaxInt-start)
			if s.At != nil {
				n, _ := slices.BinarySearch(s.At[i:], end-s.Start)
				i += n
			} else {
				i = (end-1-s.Start)/s.Step + 1
			}
		}
		p.n *= len(p.cuts) - begin
		p.cuts = append(p.cuts, s.Count)
		p.ends = append(p.ends, len(p.cuts))
	}
}

// Len returns the number of pieces.
func (p *Plan) Len() int { return p.n }

// Piece is the part that falls in one chunk.
type Piece struct {
	// Coords are the chunk's in the grid.
	Coords []int
	// Part is relative to the chunk.
	Part Part
}

// Piece sets piece to number n, reusing its memory. It may be called concurrently.
func (p *Plan) Piece(n int, piece *Piece) {
	rank := len(p.part.Spans)
	piece.Coords = slices.Grow(piece.Coords[:0], rank)[:rank]
	piece.Part = Part{slices.Grow(piece.Part.Spans[:0], rank)[:rank], p.part.Points}
	for axis := rank - 1; axis >= 0; axis-- {
		lo, hi := p.cut(axis, &n)
		s := &piece.Part.Spans[axis]
		*s = p.part.Spans[axis]
		chunk, start, size := p.grid[axis].Locate(s.Position(lo))
		piece.Coords[axis] = chunk
		s.Start, s.Extent = s.Start-start, min(size, s.Extent-start)
		s.narrow(lo, hi)
	}
}

// Chunk returns the dot product of strides and the coordinates of piece n.
func (p *Plan) Chunk(n int, strides []int) (number int) {
	for axis := len(strides) - 1; axis >= 0; axis-- {
		lo, _ := p.cut(axis, &n)
		chunk, _, _ := p.grid[axis].Locate(p.part.Spans[axis].Position(lo))
		number += chunk * strides[axis]
	}
	return number
}

// Find returns the number of the piece in the chunk at coords, if there is one.
func (p *Plan) Find(coords []int) (n int, ok bool) {
	if p.n == 0 {
		return 0, false
	}
	if p.part.Points {
		return sort.Find(p.n, func(n int) int {
			for axis, chunk := range coords {
				if order := p.compare(axis, chunk, p.cuts[n]); order != 0 {
					return order
				}
			}
			return 0
		})
	}
	begin := 0
	for axis, chunk := range coords {
		firsts := p.cuts[begin : p.ends[axis]-1]
		digit, found := sort.Find(len(firsts), func(i int) int { return p.compare(axis, chunk, firsts[i]) })
		if !found {
			return 0, false
		}
		n = n*len(firsts) + digit
		begin = p.ends[axis]
	}
	return n, true
}

// compare returns -1, 0 or 1 if a chunk lies before, around or after position i of an axis.
func (p *Plan) compare(axis, chunk, i int) int {
	start, size := p.grid[axis].Bounds(chunk)
	switch within := p.part.Spans[axis].Position(i) - start; {
	case within < 0:
		return 1
	case within >= size:
		return -1
	}
	return 0
}

// Clone returns a plan that stays as it is when p or the spans of its part are used again.
func (p *Plan) Clone() *Plan {
	clone := *p
	clone.part.Spans = slices.Clone(p.part.Spans)
	clone.cuts = slices.Clone(p.cuts)
	clone.ends = slices.Clone(p.ends)
	return &clone
}

// cut returns which of an axis's positions piece *n has, and takes that axis's digit off *n.
func (p *Plan) cut(axis int, n *int) (lo, hi int) {
	if p.part.Points {
		return p.cuts[*n], p.cuts[*n+1]
	}
	begin := 0
	if axis > 0 {
		begin = p.ends[axis-1]
	}
	pieces := p.ends[axis] - begin - 1
	at := begin + *n%pieces
	*n /= pieces
	return p.cuts[at], p.cuts[at+1]
}
