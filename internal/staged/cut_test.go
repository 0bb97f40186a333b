package staged

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/zarr/internal/grid"
	"github.com/gozarr/zarr/nd"
)

func position(axis nd.Axis, n int) int {
	if axis.List != nil {
		return axis.List[n]
	}
	return axis.Start + n*axis.Step
}

func TestCut(t *testing.T) {
	random, shape := rand.New(rand.NewPCG(1, 1)), []int{12, 12, 12}
	listed, err := grid.Listed([]grid.Run{{Size: 1, Count: 2}, {Size: 3, Count: 4}})
	if err != nil {
		t.Fatal(err)
	}
	chunks := append(grid.Regular([]int{4, 5}), listed)
	for range 500 {
		indices, aligned := make([]nd.Index, 3), true
		for i := range indices {
			list := random.Perm(12)[:1+random.IntN(11)]
			switch random.IntN(8) {
			case 0:
				indices[i] = nd.At(list[0])
			case 1:
				indices[i], aligned = nd.Take(slices.Concat(list, list, slices.Repeat(list[:1], 20))...), false
			case 2:
				indices[i] = nd.Take(slices.Sorted(slices.Values(list))...)
			default:
				indices[i] = nd.From(list[0]).Step([]int{1, 1, 2, 7, -1, -3}[random.IntN(6)])
			}
		}
		region, err := nd.Select(indices...).Resolve(shape, nil)
		if err != nil {
			t.Fatal(err)
		}
		limit, covered, owners := 1+random.IntN(200), map[[3]int]bool{}, map[string]int{}
		for n, p := range cut(region, chunks, limit) {
			if p.len() > max(limit, 4*5*3) {
				t.Fatalf("%+v: a piece has %d elements, over %d", region, p.len(), limit)
			}
			for at := range grid.Each(make([]int, 3), []int{p.Axes[0].Count, p.Axes[1].Count, p.Axes[2].Count}) {
				var value, chunk [3]int
				for i, axis := range p.Axes {
					value[i] = p.skipped[i] + at[i]
					chunk[i], _, _ = chunks[i].Locate(position(axis, at[i]))
					if position(axis, at[i]) != position(region.Axes[i], value[i]) {
						t.Fatalf("%+v: piece %+v is misplaced", region, p)
					}
				}
				if owner, owned := owners[fmt.Sprint(chunk)]; covered[value] || aligned && owned && owner != n {
					t.Fatalf("%+v: value %v or chunk %v is in two pieces", region, value, chunk)
				}
				covered[value], owners[fmt.Sprint(chunk)] = true, n
			}
		}
		if len(covered) != (piece{Region: region}).len() {
			t.Fatalf("%+v: the pieces cover %d values", region, len(covered))
		}
	}
}
