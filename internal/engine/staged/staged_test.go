package staged

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/testing/cudatest"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
)

const extent = 12

// positions returns the coordinates of a region's elements, in the order of its values.
func positions(region nd.Region) (all [][3]int) {
	counts := []int{region.Axes[0].Count, region.Axes[1].Count, region.Axes[2].Count}
	if region.Points {
		counts = counts[:1]
	}
	for at := range grid.Each(make([]int, len(counts)), counts) {
		var position [3]int
		for i, axis := range region.Axes {
			if n := at[i%len(at)]; axis.List != nil {
				position[i] = axis.List[n]
			} else {
				position[i] = axis.Start + n*axis.Step
			}
		}
		all = append(all, position)
	}
	return all
}

func randomRegion(random *rand.Rand) nd.Region {
	indices, points := make([]nd.Index, 3), make([][]int, random.IntN(200))
	for i := range indices {
		list := random.Perm(extent)[:1+random.IntN(extent)]
		switch random.IntN(7) {
		case 0:
			indices[i] = nd.At(list[0])
		case 1, 2:
			indices[i] = nd.Take(append(list, list[:random.IntN(len(list))]...)...)
		case 3:
			indices[i] = nd.Take(slices.Sorted(slices.Values(list))...)
		default:
			indices[i] = nd.From(list[0]).Step([]int{1, 1, 2, 7, -1, -3}[random.IntN(6)])
		}
	}
	sel := nd.Select(indices...)
	if random.IntN(6) == 0 {
		for i := range points {
			points[i] = []int{random.IntN(extent), random.IntN(extent), random.IntN(3)}
		}
		sel = nd.Points(points...)
	}
	return must.Get(sel.Resolve([]int{extent, extent, extent}, nil))
}

func TestRelay(t *testing.T) {
	gpu, random := cudatest.Open(t, 0), rand.New(rand.NewPCG(1, 1))
	chunks := append(grid.Regular([]int{4, 5}), must.Get(grid.Listed([]grid.Run{{Size: 1, Count: 2}, {Size: 3, Count: 4}})))
	for round := range 300 {
		// Large elements make several windows.
		region, dtype := randomRegion(random), nd.Raw([]int{3, 3, 3, windowSize / 64}[round%4])
		all, limit := positions(region), 1+random.IntN(200)
		pieces, owners := cut(region, chunks, limit), map[[3]int]int{}
		for n, p := range pieces {
			before := len(owners)
			for _, chunk := range positions(p.Region) {
				for i := range chunk {
					chunk[i], _, _ = chunks[i].Locate(chunk[i])
				}
				if owner, owned := owners[chunk]; owned && owner != n {
					t.Fatalf("%+v: chunk %v is in two pieces", region, chunk)
				}
				owners[chunk] = n
			}
			if p.len() > limit && len(owners) > before+1 {
				t.Fatalf("%+v: a piece of several chunks has %d elements, over %d", region, p.len(), limit)
			}
		}

		memory := must.Get(gpu.Alloc(len(all) * dtype.Size()))
		v := must.Get(memory.Buffer().View(dtype, region.Shape()...))
		element := func(b []byte, n int) []byte { return b[n*dtype.Size():][:3] }
		name := func(p [3]int) []byte { return []byte{byte(p[0]), byte(p[1]), byte(p[2])} }
		err := relay(t.Context(), pieces, v, func(_ context.Context, r nd.Region, values nd.View) error {
			for n, position := range positions(r) {
				copy(element(must.Get(values.Bytes()), n), name(position))
			}
			return nil
		}, true)
		host, want := must.Get(v.Clone()), map[[3]int]int{}
		for n, position := range all {
			got := element(must.Get(host.Bytes()), n)
			if !slices.Equal(got, name(position)) {
				t.Fatalf("%+v: value %d is that of %v, not of %v (error %v)", region, n, got, position, err)
			}
			got[0], got[1], want[position] = byte(n), byte(n>>8), n
		}

		written := map[[3]int]int{}
		err = errors.Join(err, nd.Copy(v, host), relay(t.Context(), pieces, v, func(_ context.Context, r nd.Region, values nd.View) error {
			for n, position := range positions(r) {
				b := element(must.Get(values.Bytes()), n)
				written[position] = int(b[0]) | int(b[1])<<8
			}
			return nil
		}, false), memory.Close())
		if err != nil || !maps.Equal(written, want) {
			t.Fatalf("%+v: other values were written (error %v)", region, err)
		}
	}
}
