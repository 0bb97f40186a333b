package zarr_test

import (
	"slices"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func fuzzSpecs() []zarr.Spec {
	nested := codec.Spec{Name: "sharding_indexed", Config: codec.Config{
		"chunk_shape": []int{1, 2}, "codecs": []codec.Spec{}, "index_codecs": []codec.Spec{}, "index_location": "start",
	}}
	outer := codec.Spec{Name: "sharding_indexed", Config: codec.Config{
		"chunk_shape": []int{2, 2}, "codecs": []codec.Spec{nested}, "index_codecs": []codec.Spec{},
	}}
	specs := []zarr.Spec{
		{DType: nd.Int16, Codecs: []codec.Spec{outer}},
		{DType: nd.String, Codecs: []codec.Spec{nested}},
		{DType: nd.Bytes, Format: 2, Fill: "x"},
		{DType: nd.Complex64, Codecs: []codec.Spec{codec.Transpose(), codec.Blosc("lz4", 5, "shuffle")}},
		{DType: must(nd.ParseDType("{a:U2,b:{c:M8[ms]}}")), Codecs: []codec.Spec{codec.Gzip(1)}},
		{DType: must(nd.ParseDType("{a:f4[2,3],b:S2}")), Format: 2, Dims: []string{"y", "x"}},
		{DType: nd.Float16, Edges: [][]int{{1, 1, 2}, {4}}, Attrs: zarr.Attrs{"a": []any{1.5, "é"}}},
	}
	for i := range specs {
		specs[i].Shape = []int{4, 4}
	}
	return specs
}

// exercise reads and writes a corner of the array. Errors are expected; panics are not.
func exercise(t *testing.T, a *zarr.Array) {
	extents := a.Shape()
	for i := range extents {
		extents[i] = min(extents[i], 3)
	}
	if len(extents) > 6 || a.DType().Size() > 1<<10 {
		return
	}
	corner, v := nd.Box(make([]int, len(extents)), extents), must(nd.New(a.DType(), extents...))
	readErr := a.Read(t.Context(), corner, v)
	if err := a.Write(t.Context(), corner, v); err == nil && readErr == nil {
		if err := a.Read(t.Context(), corner, v); err != nil {
			t.Fatalf("cannot read what was written: %v", err)
		}
	}
}

func FuzzMetadata(f *testing.F) {
	for _, spec := range fuzzSpecs() {
		st := store.Memory()
		a := must(zarr.Create(f.Context(), st, "", spec))
		f.Add(a.Format() == 2, slices.DeleteFunc(stored(f, st, documentOf(a.Format())), func(c byte) bool { return c <= ' ' }))
	}
	f.Fuzz(func(t *testing.T, v2 bool, doc []byte) {
		st := withFiles(t, map[bool]string{true: ".zarray", false: "zarr.json"}[v2], string(doc))
		a, err := zarr.Open(t.Context(), st, "", zarr.MaxChunkBytes(1<<20), zarr.KeepFill())
		if err != nil {
			return
		}
		exercise(t, a)
		if b, err := zarr.Create(t.Context(), store.Memory(), "", a.Spec()); err == nil && (b.DType() != a.DType() || !slices.Equal(b.Shape(), a.Shape())) {
			t.Fatalf("%v %v became %v %v", a.Shape(), a.DType(), b.Shape(), b.DType())
		}
	})
}

// FuzzStoredObject covers shard indexes, which here have no checksum, and variable-length data.
func FuzzStoredObject(f *testing.F) {
	specs := fuzzSpecs()
	for i, spec := range specs {
		a := must(zarr.Create(f.Context(), store.Memory(), "", spec, zarr.KeepFill()))
		check(a.Write(f.Context(), all, must(nd.New(a.DType()))))
		f.Add(uint8(i), must(a.ReadChunk(f.Context(), []int{0, 0})))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		a := must(zarr.Create(t.Context(), store.Memory(), "", specs[int(which)%len(specs)], zarr.MaxChunkBytes(1<<20)))
		check(a.WriteChunk(t.Context(), []int{0, 0}, data))
		exercise(t, a)
	})
}
