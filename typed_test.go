package zarr_test

import (
	"errors"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestPaddedStructsMapByName(t *testing.T) {
	type written struct {
		Flag uint8   `zarr:"flag"`
		ID   int64   `zarr:"id"`
		X    float32 `zarr:"x"`
	}
	type read struct {
		X    float32
		Seen int16 `zarr:"-"`
		ID   int64
		Flag uint8
	}
	spec := zarr.Spec{Shape: []int{5}, DType: must.Get(nd.TypeOf[written]()), Chunks: []int{2}, Shards: []int{4}, Fill: written{1, -1, 0.5}}
	a := must.Get(zarr.Create(t.Context(), store.Memory(), "", spec))
	if got := a.DType().Size(); got != 13 {
		t.Errorf("an element takes %d bytes, want 13", got)
	}
	must.Do(zarr.Write(t.Context(), a, nd.Select(nd.Span(0, 3)), []written{{2, 3, 4}, {5, 6, 7}, {8, 9, 10}}))
	got := []read{{Seen: 1}, {Seen: 2}, {Seen: 3}, {Seen: 4}, {Seen: 5}}
	must.Do(zarr.ReadInto(t.Context(), a, all, got))
	must.Equal(t, got, []read{{4, 1, 3, 2}, {7, 2, 6, 5}, {10, 3, 9, 8}, {0.5, 4, -1, 1}, {0.5, 5, -1, 1}})

	_, err := zarr.Read[struct{ X, ID, Flag int64 }](t.Context(), a, all)
	must.Fail(t, err, nd.ErrType, `"flag"`, "uint8", "int64")
}

func TestStringsHoldFixedText(t *testing.T) {
	a := must.Get(zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{3}, DType: nd.FixedString(2)}))
	must.Do(zarr.Write(t.Context(), a, all, []string{"é", "", "中文"}))
	must.Fail(t, zarr.Write(t.Context(), a, all, []string{"a", "abc", "c"}), nd.ErrType, "element 1", "U2")
	must.Equal(t, must.Get(zarr.Read[string](t.Context(), a, all)).Data, []string{"é", "", "中文"})
	must.Equal(t, must.Get(zarr.Read[[2]rune](t.Context(), a, nd.Select(nd.At(0)))).Data, [][2]rune{{'é', 0}})
}

func TestMistakesInACallAreNamed(t *testing.T) {
	a := filled(t, store.Memory(), zarr.Spec{Shape: []int{3, 4}, DType: nd.Int32})
	_, err := zarr.Read[float32](t.Context(), a, all)
	must.Fail(t, err, nd.ErrType, "int32", "float32")
	must.Fail(t, a.Read(t.Context(), all, must.Get(nd.New(nd.Uint32, 3, 4))), nd.ErrType, "uint32")
	must.Fail(t, a.Read(t.Context(), all, nd.View{}), nil)
	must.Fail(t, a.Write(t.Context(), all, nd.View{}), nd.ErrType)
	must.Fail(t, a.Read(t.Context(), all, must.Get(nd.New(nd.Int32, 4, 3))), nd.ErrShape, "[3 4]", "[4 3]")
	must.Fail(t, a.Read(t.Context(), all, must.Get(nd.New(nd.Int32, 3, 4)).ReadOnly()), nd.ErrReadOnly)
	must.Fail(t, zarr.Write(t.Context(), a, all, counting[int32](11)), nd.ErrShape)
	_, err = a.Append(t.Context(), 0, must.Get(nd.New(nd.Int32, 1, 5)))
	must.Fail(t, err, nd.ErrShape)
	must.Equal(t, a.Shape(), []int{3, 4})
	_, err = zarr.Read[int32](t.Context(), a, nd.Select(nd.All(), nd.Take(0, 4)))
	if e, ok := errors.AsType[*nd.IndexError](err); !ok || *e != (nd.IndexError{Axis: 1, Index: 4, Extent: 4}) {
		t.Errorf("got %v, want an index error on axis 1", err)
	}
}

func TestWindowsReadOnlyTheBytesTheyNeed(t *testing.T) {
	window := nd.Select(nd.Span(100, 102), nd.Span(8, 12))
	for name, c := range map[string]struct {
		spec         zarr.Spec
		traits       store.Traits
		opens, bytes int
	}{
		"raw":          {zarr.Spec{Chunks: []int{-1, -1}, Codecs: []codec.Spec{}}, store.Traits{}, 1, 32},
		"raw, remote":  {zarr.Spec{Chunks: []int{-1, -1}, Codecs: []codec.Spec{}}, remoteTraits, 1, 4112},
		"shard":        {zarr.Spec{Chunks: []int{1, 16}, Shards: []int{-1, -1}, Codecs: []codec.Spec{}}, store.Traits{}, 1, 32},
		"shard remote": {zarr.Spec{Chunks: []int{2, 16}, Shards: []int{-1, -1}, Codecs: []codec.Spec{}}, remoteTraits, 1, 80},
	} {
		st := &spyStore{fullStore: store.Memory(), traits: c.traits}
		c.spec.Shape, c.spec.DType = []int{128, 1024}, nd.Int32
		a := filled(t, st, c.spec)
		must.Get(zarr.Read[int32](t.Context(), a, nd.Select(nd.At(0), nd.At(0)))) // fetches a shard's index
		st.take("")
		got := must.Get(zarr.Read[int32](t.Context(), a, window)).Data
		must.Equal(t, got, []int32{102409, 102410, 102411, 102412, 103433, 103434, 103435, 103436})
		if opens, bytes := st.take("open"); len(opens) != c.opens || bytes != c.bytes {
			t.Errorf("%s: %d opens and %d bytes, want %d and %d", name, len(opens), bytes, c.opens, c.bytes)
		}
	}
}

// Shards and chunks of several batches and slabs take paths that the small random arrays do not.
func TestLargeChunksAndShards(t *testing.T) {
	const rows, columns = 700, 1000
	start := codec.Spec{Name: "sharding_indexed", Config: codec.Config{
		"chunk_shape": []int{50, 100}, "codecs": []codec.Spec{codec.Zstd(1)}, "index_location": "start",
	}}
	cast := codec.Spec{Name: "cast_value", Config: codec.Config{"data_type": "int64"}}
	for name, spec := range map[string]zarr.Spec{
		"raw":            {Chunks: []int{600, 900}, Codecs: []codec.Spec{}},
		"transposed":     {Chunks: []int{600, 900}, Codecs: []codec.Spec{codec.Transpose()}},
		"blosc":          {Chunks: []int{600, 900}, Codecs: []codec.Spec{codec.Blosc("lz4", 5, "shuffle")}},
		"raw shard":      {Chunks: []int{20, 30}, Shards: []int{600, 900}, Codecs: []codec.Spec{}},
		"index first":    {Chunks: []int{600, 900}, Codecs: []codec.Spec{start}},
		"filtered shard": {Chunks: []int{600, 900}, Codecs: []codec.Spec{cast, start}},
	} {
		t.Run(name, func(t *testing.T) {
			spec.Shape, spec.DType = []int{rows, columns}, nd.Int32
			a := filled(t, store.Local(t.TempDir(), store.NoSync()), spec, zarr.Workers(4))
			serial := filled(t, store.Memory(), spec, zarr.Workers(1))
			must.Equal(t, must.Get(a.ReadChunk(t.Context(), []int{0, 0})), must.Get(serial.ReadChunk(t.Context(), []int{0, 0})))

			want := must.Get(nd.ViewOf(counting[int32](rows*columns), rows, columns))
			patch, marker := nd.Select(nd.Span(123, 456), nd.Span(890, 910)), must.Get(nd.NewFill(nd.Int32, -1))
			must.Do(must.Get(want.Slice(patch)).Fill(marker))
			must.Do(a.Write(t.Context(), patch, must.Get(marker.View(nd.Int32))))
			for _, text := range []string{"", "400:470,880:", "::-7,::3", "5,:", ":,5"} {
				sel := must.Get(nd.ParseSelection(text))
				must.Equal(t, must.Get(zarr.Read[int32](t.Context(), a, sel)).Data, must.Get(nd.Data[int32](must.Get(must.Get(want.Slice(sel)).Clone()))))
			}
		})
	}
}

// A result of this size is written past the processor's cache.
func TestAResultLargerThanTheCache(t *testing.T) {
	const rows, columns = 4100, 4096
	spec := zarr.Spec{Shape: []int{rows, columns}, DType: nd.Int32, Chunks: []int{1000, 1008}, Codecs: []codec.Spec{}}
	got := must.Get(zarr.Read[int32](t.Context(), filled(t, store.Memory(), spec), all)).Data
	for i, value := range got {
		if value != int32(i+1) {
			t.Fatalf("element %d is %d", i, value)
		}
	}
}
