package pipeline

import (
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func randomExtents(r *rand.Rand, rank, most int) []int {
	extents := make([]int, rank)
	for i := range extents {
		extents[i] = 1 + r.IntN(most)
	}
	return extents
}

// randomSpec returns an array of int32 with up to two levels of shards, each level perhaps transposed or compressed.
func randomSpec(r *rand.Rand) metadata.Spec {
	rank := 1 + r.IntN(3)
	oneOf := func(specs ...codec.Spec) []codec.Spec {
		at := r.IntN(len(specs) + 1)
		return append([]codec.Spec{}, specs[at:min(at+1, len(specs))]...)
	}
	s := metadata.Spec{DType: nd.Int32, Fill: r.IntN(2), Shape: randomExtents(r, rank, 12), Chunks: randomExtents(r, rank, 4)}
	s.Codecs = append(oneOf(codec.Transpose(r.Perm(rank)...)), oneOf(codec.Spec{Name: "bytes", Config: codec.Config{"endian": "big"}})...)
	s.Codecs = append(s.Codecs, oneOf(codec.Zstd(1), codec.Blosc("lz4", 5, "shuffle"), codec.Gzip(1))...)
	for range r.IntN(3) {
		config := codec.Config{"chunk_shape": s.Chunks, "codecs": s.Codecs, "index_location": []string{"start", "end"}[r.IntN(2)]}
		s.Codecs = append([]codec.Spec{{Name: metadata.ShardingName, Config: config}}, oneOf(codec.Zstd(1))...)
		shard := randomExtents(r, rank, 3)
		for i := range shard {
			shard[i] *= s.Chunks[i]
		}
		s.Chunks = shard
	}
	return s
}

// randomSelection also returns the offsets in a C-order array of the elements that it picks.
func randomSelection(r *rand.Rand, shape []int) (nd.Selection, []int) {
	var indices []nd.Index
	offsets := []int{0}
	for _, n := range shape {
		start := r.IntN(n)
		step := []int{1, 1, 2, -1, -3}[r.IntN(5)]
		if r.IntN(2) == 0 {
			start, step = 0, 1
		}
		var positions []int
		for i := start; i >= 0 && i < n; i += step {
			positions = append(positions, i)
		}
		index := nd.From(start).Step(step)
		if r.IntN(5) == 0 {
			positions = []int{r.IntN(n), r.IntN(n), r.IntN(n)}
			index = nd.Take(positions...)
		}
		indices = append(indices, index)
		var longer []int
		for _, offset := range offsets {
			for _, i := range positions {
				longer = append(longer, offset*n+i)
			}
		}
		offsets = longer
	}
	return nd.Select(indices...), offsets
}

func TestEveryPathReadsWhatAnyPathWrote(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		spec := randomSpec(r)
		paths := everyPath(store.Memory())
		names := slices.Sorted(maps.Keys(paths))
		pipelines := map[string]*Pipeline{}
		for name, v := range paths {
			pipelines[name] = must.Get(New(v.store, "", layoutOf(spec), v.settings))
		}
		fill := int32(spec.Fill.(int))
		model := slices.Repeat([]int32{fill}, must.Get(nd.New(nd.Int32, spec.Shape...)).Len())
		for range 6 {
			sel, offsets := randomSelection(r, spec.Shape)
			values := slices.Repeat([]int32{fill}, len(offsets))
			erases := r.IntN(4) == 0
			for i, offset := range offsets {
				if !erases {
					values[i] = r.Int32()
				}
				model[offset] = values[i]
			}
			write(t, pipelines[names[r.IntN(len(names))]], sel, values...)

			sel, offsets = randomSelection(r, spec.Shape)
			for name, p := range pipelines {
				for i, got := range read[int32](t, p, sel) {
					if want := model[offsets[i]]; got != want {
						t.Fatalf("seed %d, %s: element %d is %d, want %d, in %+v", seed, name, offsets[i], got, want, spec)
					}
				}
			}
		}
	}
}

// deltaThenShard is an array of eight int32 in one shard, whose inner chunks hold differences.
func deltaThenShard(indexLocation string) metadata.Spec {
	return metadata.Spec{Shape: []int{8}, DType: nd.Int32, Fill: 1, Codecs: []codec.Spec{
		{Name: "delta", Config: codec.Config{"dtype": "<i4"}},
		{Name: "sharding_indexed", Config: codec.Config{"chunk_shape": []int{4}, "codecs": []codec.Spec{}, "index_location": indexLocation}},
	}}
}

func TestValuesThatAFilterTurnsIntoTheFillAreKept(t *testing.T) {
	for _, location := range []string{"start", "end"} {
		p := create(deltaThenShard(location), usual)
		counting := []int32{1, 2, 3, 4, 5, 6, 7, 8}
		write(t, p, all, counting...)
		must.Equal(t, read[int32](t, p, all), counting)
		write(t, p, all, slices.Repeat([]int32{1}, 8)...)
		_, err := p.ReadStored(t.Context(), []int{0})
		must.Fail(t, err, fs.ErrNotExist)
	}
}

func TestStrictDoesNotHinderAWrite(t *testing.T) {
	p := create(deltaThenShard("end"), usual)
	write[int32](t, p, all, 5, 9, 2, 3, 4, 5, 6, 7)
	strict := usual
	strict.Strict = true
	write[int32](t, must.Get(New(p.store, "", p.Layout, strict)), nd.Select(nd.At(0)), 0)
	must.Equal(t, read[int32](t, p, all), []int32{0, 9, 2, 3, 4, 5, 6, 7})
}

func TestAListReachesTheEndOfTheLongestAxis(t *testing.T) {
	p := create(metadata.Spec{Shape: []int{math.MaxInt}, DType: nd.Uint8, Chunks: []int{1000}}, usual)
	write[uint8](t, p, nd.Select(nd.Take(-1, -3)), 1, 3)
	must.Equal(t, read[uint8](t, p, nd.Select(nd.From(-3))), []uint8{3, 0, 1})
}

func TestWritesFollowUndeclaredNesting(t *testing.T) {
	const text = `{"zarr_format": 2, "shape": [2, 1], "chunks": [1, 1], "dtype": "|u1", "fill_value": 0, "order": "C"}`
	n := must.Get(metadata.Parse("", metadata.Docs{".zarray": must.Get(metadata.DecodeDoc(".zarray", []byte(text)))}))
	st := store.Memory()
	must.Do(st.Put(t.Context(), "0/0", []byte{5}, store.Condition{}))
	write[uint8](t, must.Get(New(st, "", n.Array.Layout, usual)), nd.Select(nd.At(1)), 6)
	must.Equal(t, must.Get(objects.Read(t.Context(), st, "1/0", 1)), []byte{6})
}
