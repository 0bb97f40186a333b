// Package grid cuts selections into the parts that fall in each chunk.
// Of the project it imports only nd and mem.
package grid

import (
	"cmp"
	"errors"
	"math"
	"slices"
)

// Grid places the chunk boundaries on each axis.
type Grid []Axis

// Axis is the chunks along one axis: equal ones without end, or listed ones.
type Axis struct {
	size int
	runs []run
}

// Run is Count chunks in a row that have one Size.
type Run struct{ Size, Count int }

type run struct {
	Run
	chunk, start int // of the first chunk
}

// Regular returns the grid of equal chunks with the given positive extents.
func Regular(shape []int) Grid {
	g := make(Grid, len(shape))
	for i, size := range shape {
		g[i].size = size
	}
	return g
}

// AppendRun adds one chunk to the end of some runs.
func AppendRun(runs []Run, size int) []Run {
	if last := len(runs) - 1; last >= 0 && runs[last].Size == size {
		runs[last].Count++
		return runs
	}
	return append(runs, Run{Size: size, Count: 1})
}

// Listed returns an axis whose chunks are those of the runs, in order.
func Listed(runs []Run) (Axis, error) {
	a := Axis{runs: make([]run, len(runs))}
	chunk, start := 0, 0
	for i, r := range runs {
		if r.Size < 1 || r.Count < 1 {
			return Axis{}, errors.New("chunk lengths and their counts must be positive")
		}
		if r.Count > (math.MaxInt-start)/r.Size {
			return Axis{}, errors.New("the sum of the chunk lengths is too large")
		}
		a.runs[i] = run{r, chunk, start}
		chunk, start = chunk+r.Count, start+r.Count*r.Size
	}
	return a, nil
}

// IsRegular reports whether every axis has equal chunks without end.
func (g Grid) IsRegular() bool {
	return !slices.ContainsFunc(g, func(a Axis) bool { return a.runs != nil })
}

// Agrees reports whether two grids have the same chunks as far as both reach.
func (g Grid) Agrees(other Grid) bool { return slices.EqualFunc(g, other, Axis.agrees) }

func (a Axis) agrees(b Axis) bool {
	if a.runs == nil && b.runs == nil {
		return a.size == b.size
	}
	// Chunk lengths change only where a run starts.
	reach := min(a.Reach(), b.Reach())
	for _, r := range slices.Concat(a.runs, b.runs) {
		if r.start >= reach {
			continue
		}
		_, startA, sizeA := a.Locate(r.start)
		_, startB, sizeB := b.Locate(r.start)
		if startA != startB || sizeA != sizeB {
			return false
		}
	}
	return true
}

// Largest returns the extents of the largest chunk, which on a regular grid is every chunk.
func (g Grid) Largest() []int {
	shape := make([]int, len(g))
	for i, a := range g {
		shape[i] = max(a.size, 1)
		for _, r := range a.runs {
			shape[i] = max(shape[i], r.Size)
		}
	}
	return shape
}

// Runs returns the runs of a listed axis, and nil for a regular one.
func (a Axis) Runs() []Run {
	if a.runs == nil {
		return nil
	}
	runs := make([]Run, len(a.runs))
	for i, r := range a.runs {
		runs[i] = r.Run
	}
	return runs
}

// Edges returns, for each axis, the lengths of the chunks that an array of the
// given shape has, or just one if they are all alike.
func (g Grid) Edges(shape []int) [][]int {
	edges := make([][]int, len(g))
	for i, a := range g {
		edges[i] = g[i : i+1].Largest()
		for at := 0; len(a.runs) > 1 && at < shape[i]; {
			chunk, _, size := a.Locate(at)
			edges[i], at = append(edges[i][:chunk], size), at+size
		}
	}
	return edges
}

// Reach returns the longest extent that the chunks cover.
func (a Axis) Reach() int {
	switch {
	case a.runs == nil:
		return math.MaxInt / a.size * a.size
	case len(a.runs) == 0:
		return 0
	}
	last := a.runs[len(a.runs)-1]
	return last.start + last.Count*last.Size
}

// Locate returns the number, start and size of the chunk that holds a position within reach.
func (a *Axis) Locate(position int) (chunk, start, size int) {
	if a.runs == nil {
		chunk = position / a.size
		return chunk, chunk * a.size, a.size
	}
	r := a.runAt(position, func(r run) int { return r.start })
	n := (position - r.start) / r.Size
	return r.chunk + n, r.start + n*r.Size, r.Size
}

// Bounds returns the start and size of a chunk.
func (a *Axis) Bounds(chunk int) (start, size int) {
	if a.runs == nil {
		return chunk * a.size, a.size
	}
	r := a.runAt(chunk, func(r run) int { return r.chunk })
	return r.start + (chunk-r.chunk)*r.Size, r.Size
}

func (a *Axis) runAt(target int, key func(run) int) run {
	i, found := slices.BinarySearchFunc(a.runs, target, func(r run, target int) int { return cmp.Compare(key(r), target) })
	if !found {
		i--
	}
	return a.runs[i]
}

// Counts returns how many chunks an array of the given shape has on each axis.
func (g Grid) Counts(shape []int) []int {
	counts := make([]int, len(g))
	for i := range g {
		if shape[i] != 0 {
			last, _, _ := g[i].Locate(shape[i] - 1)
			counts[i] = last + 1
		}
	}
	return counts
}

// Has reports whether an array of the given shape has a chunk at coords.
func (g Grid) Has(coords, shape []int) bool { return Contains(g.Counts(shape), coords) }

// Box returns where a chunk lies in an array of the given shape, cut off at its edge.
func (g Grid) Box(coords, shape []int) (start, extents []int) {
	start, extents = make([]int, len(g)), make([]int, len(g))
	for i := range g {
		start[i], extents[i] = g[i].Bounds(coords[i])
		extents[i] = min(extents[i], shape[i]-start[i])
	}
	return start, extents
}

// Contains reports whether each coordinate is below its count and not negative.
func Contains(counts, coords []int) bool {
	return slices.EqualFunc(counts, coords, func(count, i int) bool { return i >= 0 && i < count })
}

// Each yields, in C order, the coordinates from lo up to hi. It reuses the slice.
func Each(lo, hi []int) func(yield func([]int) bool) {
	return func(yield func([]int) bool) {
		if !Contains(hi, lo) {
			return
		}
		for at := slices.Clone(lo); yield(at); {
			axis := len(at) - 1
			for ; axis >= 0 && at[axis]+1 == hi[axis]; axis-- {
				at[axis] = lo[axis]
			}
			if axis < 0 {
				return
			}
			at[axis]++
		}
	}
}
