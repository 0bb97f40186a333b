package grid

import (
	"math"
	"slices"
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
