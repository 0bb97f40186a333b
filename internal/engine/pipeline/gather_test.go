package pipeline

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestEveryPathReadsManyRegionsAndConvertsThem(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		spec := randomSpec(r)
		switch sharded := len(spec.Codecs) > 0 && spec.Codecs[0].Name == metadata.ShardingName; {
		case r.IntN(4) == 0:
			for _, n := range spec.Chunks {
				spec.Edges = append(spec.Edges, append([]int{2 * n}, slices.Repeat([]int{n}, 12)...))
			}
			spec.Chunks = nil
		case sharded && r.IntN(2) == 0:
			// The shard's own chunk shape comes after the transpose, so it must suit every axis.
			rank := len(spec.Shape)
			config := codec.Config{"chunk_shape": slices.Repeat([]int{2}, rank), "codecs": []codec.Spec{codec.Transpose(r.Perm(rank)...), codec.Zstd(1)}[:1+r.IntN(2)]}
			spec.Chunks = slices.Repeat([]int{4}, rank)
			spec.Codecs = []codec.Spec{codec.Transpose(r.Perm(rank)...), {Name: metadata.ShardingName, Config: config}}
		}
		st := store.Memory()
		model := slices.Repeat([]int32{int32(spec.Fill.(int))}, must.Get(nd.New(nd.Int32, spec.Shape...)).Len())
		sel, offsets := randomSelection(r, spec.Shape)
		values := make([]int32, len(offsets))
		for i, offset := range offsets {
			values[i] = r.Int32()
			model[offset] = values[i]
		}
		write(t, must.Get(New(st, "", layoutOf(spec), usual)), sel, values...)

		for name, v := range everyPath(st) {
			v.settings.Convert = true
			p := must.Get(New(v.store, "", layoutOf(spec), v.settings))
			var regions []nd.Region
			var views []nd.View
			var wanted [][]int
			for range 1 + r.IntN(5) {
				sel, offsets := randomSelection(r, spec.Shape)
				if r.IntN(4) == 0 {
					sel, offsets = randomPoints(r, spec.Shape)
				}
				region := p.resolve(sel)
				dtype := []nd.DType{nd.Int32, nd.Int64}[r.IntN(2)]
				regions, views, wanted = append(regions, region), append(views, must.Get(nd.New(dtype, region.Shape()...))), append(wanted, offsets)
			}
			must.Do(p.ReadMany(t.Context(), regions, views))
			for n, view := range views {
				flat := must.Get(view.Reshape(-1))
				for i, offset := range wanted[n] {
					if got := must.Get(flat.At(i)); got != int64(model[offset]) {
						t.Fatalf("seed %d, %s: element %d is %v, want %d, in %+v", seed, name, offset, got, model[offset], spec)
					}
				}
			}
		}
	}
}

func TestAnAxisNeedsNoFieldThatItsPositionsDoNot(t *testing.T) {
	p := create(metadata.Spec{DType: nd.Int32, Shape: []int{6}, Chunks: []int{4}}, usual)
	write[int32](t, p, nd.Select(), 0, 1, 2, 3, 4, 5)
	for _, c := range []struct {
		axis nd.Axis
		want []int32
	}{
		{nd.Axis{Count: 3, List: []int{3, 1, 5}}, []int32{3, 1, 5}},
		{nd.Axis{Start: 1, Step: 2, Count: 2, List: []int{0, 1}}, []int32{0, 1}},
		{nd.Axis{Start: 4, Count: 2}, []int32{4, 4}},
	} {
		got := make([]int32, c.axis.Count)
		must.Do(p.Read(t.Context(), nd.Region{Axes: []nd.Axis{c.axis}}, must.Get(nd.ViewOf(got, len(got)))))
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c.axis, got)
		}
	}
}

// randomPoints is randomSelection for single elements.
func randomPoints(r *rand.Rand, shape []int) (nd.Selection, []int) {
	offsets := make([]int, 1+r.IntN(6))
	coords := make([][]int, len(offsets))
	for _, n := range shape {
		for i := range offsets {
			coords[i] = append(coords[i], r.IntN(n))
			offsets[i] = offsets[i]*n + coords[i][len(coords[i])-1]
		}
	}
	return nd.Points(coords...), offsets
}
