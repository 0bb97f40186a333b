package grid

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// splitPoints groups the points by chunk with a counting sort, which keeps their order within each.
func (p *Plan) splitPoints() {
	spans := slices.Clone(p.part.Spans)
	count := spans[0].Count
	lists := mem.Make[int]((len(spans) + 2) * count)
	nextList := func() []int {
		list := lists[:count:count]
		lists = lists[count:]
		return list
	}

	// places has each point's chunk at first, and then its place in the sorted order.
	places := nextList()
	chunks := 1
	for axis := range spans {
		chunks *= p.grid[axis].addChunks(places, &spans[axis])
	}
	if chunks > count {
		chunks = renumber(places)
	}
	p.sortByChunk(places, chunks)

	out := nextList()
	if spans[0].Out == nil {
		for i, place := range places {
			out[place] = i
		}
	} else {
		scatter(out, spans[0].Out, places)
	}
	for axis := range spans {
		spans[axis].At = scatter(nextList(), spans[axis].At, places)
		spans[axis].Out = out
	}
	p.part.Spans = spans
}

// addChunks appends a digit to each point's number: its chunk on this axis. It returns the digit's base.
// The numbers fit an int, since there are no more chunks than elements.
func (a *Axis) addChunks(numbers []int, s *Span) (chunks int) {
	last, _, _ := a.Locate(s.Extent - 1)
	chunks = last + 1
	start := s.Start
	positions := s.At[:len(numbers)]
	if bits.OnesCount(uint(a.size)) == 1 {
		shift := bits.TrailingZeros(uint(a.size)) % bits.UintSize
		for i, at := range positions {
			numbers[i] = numbers[i]*chunks + (start+at)>>shift
		}
		return chunks
	}
	for i, at := range positions {
		chunk, _, _ := a.Locate(start + at)
		numbers[i] = numbers[i]*chunks + chunk
	}
	return chunks
}

// renumber replaces each number by its rank among the distinct ones, and returns how many those are.
// It keeps the cost of a sort from growing with the chunks that hold no point.
func renumber(numbers []int) int {
	ranks := map[int]int{}
	for _, n := range numbers {
		ranks[n] = 0
	}
	for rank, n := range slices.Sorted(maps.Keys(ranks)) {
		ranks[n] = rank
	}
	for i, n := range numbers {
		numbers[i] = ranks[n]
	}
	return len(ranks)
}

// sortByChunk replaces each point's chunk number, which is below chunks, by its
// place in the sorted order. It makes a piece of each chunk that has points.
func (p *Plan) sortByChunk(points []int, chunks int) {
	next := make([]int, chunks)
	for _, chunk := range points {
		next[chunk]++
	}
	placed := 0
	for chunk, count := range next {
		if count > 0 {
			p.cuts = append(p.cuts, placed)
		}
		next[chunk] = placed
		placed += count
	}
	p.n = len(p.cuts)
	p.cuts = append(p.cuts, placed)
	for i, chunk := range points {
		points[i] = next[chunk]
		next[chunk]++
	}
}

func scatter(dst, src, places []int) []int {
	src = src[:len(places)]
	for i, place := range places {
		dst[place] = src[i]
	}
	return dst
}
