package pipeline

import (
	"slices"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func fuzzSpecs() []metadata.Spec {
	nested := codec.Spec{Name: "sharding_indexed", Config: codec.Config{
		"chunk_shape": []int{1, 2}, "codecs": []codec.Spec{}, "index_codecs": []codec.Spec{}, "index_location": "start",
	}}
	outer := codec.Spec{Name: "sharding_indexed", Config: codec.Config{
		"chunk_shape": []int{2, 2}, "codecs": []codec.Spec{nested}, "index_codecs": []codec.Spec{},
	}}
	specs := []metadata.Spec{
		{DType: nd.Int16, Codecs: []codec.Spec{outer}},
		{DType: nd.String, Codecs: []codec.Spec{nested}},
		{DType: nd.Bytes, Format: 2, Fill: "x"},
		{DType: nd.Complex64, Codecs: []codec.Spec{codec.Transpose(), codec.Blosc("lz4", 5, "shuffle")}},
		{DType: must.Get(nd.ParseDType("{a:U2,b:{c:M8[ms]}}")), Codecs: []codec.Spec{codec.Gzip(1)}},
		{DType: must.Get(nd.ParseDType("{a:f4[2,3],b:S2}")), Format: 2, Dims: []string{"y", "x"}},
		{DType: nd.Float16, Edges: [][]int{{1, 1, 2}, {4}}, Attrs: metadata.Doc{"a": []any{1.5, "é"}}},
	}
	for i := range specs {
		specs[i].Shape = []int{4, 4}
		if specs[i].Format == 0 {
			specs[i].Format = 3
		}
	}
	return specs
}

var small = Settings{Memory: 1 << 30, MaxChunkBytes: 1 << 20, KeepFill: true}

// exercise reads and writes a corner of the array. Errors are expected; panics are not.
func exercise(t *testing.T, p *Pipeline) {
	extents := slices.Clone(p.Shape)
	for i := range extents {
		extents[i] = min(extents[i], 3)
	}
	if len(extents) > 6 || p.DType.Size() > 1<<10 {
		return
	}
	corner := p.resolve(nd.Box(make([]int, len(extents)), extents))
	v := must.Get(nd.New(p.DType, extents...))
	readErr := p.Read(t.Context(), corner, v)
	if p.CheckEncode() != nil {
		return
	}
	if err := p.Write(t.Context(), corner, v, true); err == nil && readErr == nil {
		if err := p.Read(t.Context(), corner, v); err != nil {
			t.Fatalf("cannot read what was written: %v", err)
		}
	}
}

// FuzzMetadata binds and uses whatever codecs a document names.
func FuzzMetadata(f *testing.F) {
	for _, spec := range fuzzSpecs() {
		n := must.Get(spec.Node(""))
		doc := must.Get(metadata.EncodeDoc(n.Name(), n.Docs[n.Name()]))
		f.Add(n.Format == 2, slices.DeleteFunc(doc, func(c byte) bool { return c <= ' ' }))
	}
	f.Fuzz(func(t *testing.T, v2 bool, data []byte) {
		st := store.Memory()
		must.Do(st.Put(t.Context(), map[bool]string{true: ".zarray", false: "zarr.json"}[v2], data, store.Condition{}))
		n, err := hierarchy.Load(t.Context(), st, "")
		if err != nil || n.Array == nil {
			return
		}
		if p, err := New(st, "", n.Array.Layout, small); err == nil {
			exercise(t, p)
		}
	})
}

// FuzzStoredObject covers shard indexes, which here have no checksum, and variable-length data.
func FuzzStoredObject(f *testing.F) {
	specs, origin := fuzzSpecs(), []int{0, 0}
	for i, spec := range specs {
		p := create(spec, small)
		must.Do(p.Write(f.Context(), p.resolve(all), must.Get(nd.New(p.DType, p.Shape...)), true))
		f.Add(uint8(i), must.Get(p.ReadStored(f.Context(), origin)))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		settings := small
		settings.KeepFill = false
		p := create(specs[int(which)%len(specs)], settings)
		must.Do(p.WriteStored(t.Context(), origin, data))
		if data != nil {
			if _, err := verify(t, p, origin); err == nil {
				read := p.Read(t.Context(), p.resolve(nd.Box(origin, []int{1, 1})), must.Get(nd.New(p.DType, 1, 1)))
				if read != nil {
					t.Fatalf("an object that was verified does not read: %v", read)
				}
			}
		}
		exercise(t, p)
	})
}
