package grid

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/zarr/nd"
)

// element is where one selected element lies: in a chunk, and in the caller's memory.
type element struct {
	Chunk, Within []int
	Memory        int
}

// randomGrid also returns the chunk lengths of each axis, which cover the shape.
func randomGrid(r *rand.Rand, shape []int) (Grid, [][]int) {
	g, lengths := make(Grid, len(shape)), make([][]int, len(shape))
	for axis, extent := range shape {
		size := 1 + r.IntN(5)
		isListed := r.IntN(2) == 0
		var runs []Run
		for covered := 0; covered < extent; covered += size {
			if isListed {
				size = 1 + r.IntN(3)
			}
			runs = AppendRun(runs, size)
			lengths[axis] = append(lengths[axis], size)
		}
		g[axis] = Regular([]int{size})[0]
		if isListed {
			g[axis], _ = Listed(runs)
		}
	}
	return g, lengths
}

// randomRegion also returns the coordinates of its elements, in the order of the result.
func randomRegion(r *rand.Rand, shape []int) (nd.Region, [][]int) {
	region := nd.Region{Points: len(shape) > 0 && r.IntN(4) == 0}
	points := make([][]int, r.IntN(12))
	product := [][]int{{}}
	for _, extent := range shape {
		axis := nd.Axis{Start: r.IntN(extent), Step: []int{1, 1, 2, 7, -1, -3}[r.IntN(6)]}
		positions := []int{}
		if region.Points || r.IntN(3) == 0 {
			for i := range points {
				positions = append(positions, r.IntN(extent))
				points[i] = append(points[i], positions[i])
			}
			axis = nd.Axis{Step: 1, List: positions}
		} else {
			for i := axis.Start; i >= 0 && i < extent; i += axis.Step {
				positions = append(positions, i)
			}
		}
		axis.Count = len(positions)
		region.Axes = append(region.Axes, axis)
		var longer [][]int
		for _, coords := range product {
			for _, i := range positions {
				longer = append(longer, append(slices.Clone(coords), i))
			}
		}
		product = longer
	}
	if region.Points {
		return region, points
	}
	return region, product
}

// locateSlowly walks along the chunks of each axis.
func locateSlowly(lengths [][]int, coords []int, memory int) element {
	e := element{Chunk: make([]int, len(coords)), Within: slices.Clone(coords), Memory: memory}
	for axis := range coords {
		for e.Within[axis] >= lengths[axis][e.Chunk[axis]] {
			e.Within[axis] -= lengths[axis][e.Chunk[axis]]
			e.Chunk[axis]++
		}
	}
	return e
}

func elementsOf(piece Piece) (elements []element) {
	spans := piece.Part.Spans
	counts := make([]int, len(spans))
	for axis := range spans {
		counts[axis] = spans[axis].Count
	}
	if piece.Part.Points {
		counts = counts[:1]
	}
	for index := range Each(make([]int, len(counts)), counts) {
		e := element{Chunk: append([]int{}, piece.Coords...), Within: []int{}}
		for axis, s := range spans {
			i := index[min(axis, len(index)-1)]
			e.Within = append(e.Within, s.Position(i))
			if s.Out != nil {
				i = s.Out[i]
			}
			if axis < len(index) {
				e.Memory += s.Offset + i*s.Stride
			}
		}
		elements = append(elements, e)
	}
	return elements
}

func TestAPlanPutsEachElementWhereASearchDoes(t *testing.T) {
	var plan Plan // one for all cases, as in the pipeline
	var piece Piece
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		shape := make([]int, r.IntN(4))
		for i := range shape {
			shape[i] = 1 + r.IntN(10)
		}
		g, lengths := randomGrid(r, shape)
		region, selected := randomRegion(r, shape)
		plan.Split(NewPart(nil, region, shape, denseStrides(region.Shape())), g)

		got := make([]element, len(selected))
		count, previous := 0, -1
		pieceOf := map[int]int{}
		for n := range plan.Len() {
			plan.Piece(n, &piece)
			number, inside := 0, 1
			for axis, chunks := range g.Counts(shape) {
				number = number*chunks + piece.Coords[axis]
			}
			_, extents := g.Box(piece.Coords, shape)
			for _, extent := range extents {
				inside *= extent
			}
			if number <= previous || number != plan.Chunk(n, denseStrides(g.Counts(shape))) {
				t.Fatalf("seed %d: piece %d is chunk %v, after number %d", seed, n, piece.Coords, previous)
			}
			previous = number
			pieceOf[number] = n
			lastAt := map[string]int{}
			for _, e := range elementsOf(piece) {
				// Repeats keep their order, so that in a write the last one wins.
				if earlier, repeated := lastAt[fmt.Sprint(e.Within)]; repeated && earlier > e.Memory {
					t.Fatalf("seed %d: %+v comes after the repeat at %d", seed, e, earlier)
				}
				lastAt[fmt.Sprint(e.Within)] = e.Memory
				got[e.Memory] = e
				count++
			}
			covers := piece.Part.Covers()
			if len(lastAt) == 0 || covers && len(lastAt) != inside || !covers && !region.Points && len(lastAt) == inside {
				t.Fatalf("seed %d: piece %d has %d of %d elements, and Covers is %v", seed, n, len(lastAt), inside, covers)
			}
		}
		clone, number := plan.Clone(), 0
		plan.Split(Whole(shape, shape), g)
		for coords := range Each(make([]int, len(shape)), g.Counts(shape)) {
			want, has := pieceOf[number]
			if n, found := clone.Find(coords); found != has || found && n != want {
				t.Fatalf("seed %d: chunk %v is found as %d, %v, want %d, %v", seed, coords, n, found, want, has)
			}
			number++
		}
		for i, coords := range selected {
			want := locateSlowly(lengths, coords, i)
			if count != len(selected) || !slices.Equal(got[i].Chunk, want.Chunk) || !slices.Equal(got[i].Within, want.Within) {
				t.Fatalf("seed %d: of %d elements, %v is %+v, want %+v of %d", seed, count, coords, got[i], want, len(selected))
			}
		}
	}
}

func denseStrides(shape []int) []int {
	strides := make([]int, len(shape))
	stride := 1
	for i, extent := range slices.Backward(shape) {
		strides[i] = stride
		stride *= extent
	}
	return strides
}

// Many points take another way through the sort than few, and a huge array another than a small one.
func TestPointsAreGroupedByChunkInTheirOrder(t *testing.T) {
	for _, extent := range []int{50, 1 << 31} {
		r := rand.New(rand.NewPCG(1, 0))
		shape, sizes := []int{extent, extent}, []int{8, 7}
		points := make([][]int, 1000)
		for i := range points {
			points[i] = []int{r.IntN(50) * (extent / 50), r.IntN(50) * (extent / 50)}
		}
		region, err := nd.Points(points...).Resolve(shape, nil)
		if err != nil {
			t.Fatal(err)
		}
		chunkOf := func(i int) []int { return []int{points[i][0] / sizes[0], points[i][1] / sizes[1]} }
		want := Ascending(len(points))
		slices.SortStableFunc(want, func(a, b int) int { return slices.Compare(chunkOf(a), chunkOf(b)) })

		var plan Plan
		var piece Piece
		var got []int
		plan.Split(NewPart(nil, region, shape, []int{1}), Regular(sizes))
		for n := range plan.Len() {
			plan.Piece(n, &piece)
			for _, e := range elementsOf(piece) {
				point := points[e.Memory]
				if !slices.Equal(e.Chunk, chunkOf(e.Memory)) || !slices.Equal(e.Within, []int{point[0] % sizes[0], point[1] % sizes[1]}) {
					t.Fatalf("the point %v is put at %+v", point, e)
				}
				got = append(got, e.Memory)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("extent %d: the points come in the order %v, want %v", extent, got, want)
		}
	}
}
