package zarr_test

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const littleEndianCodec = `{"name": "bytes", "configuration": {"endian": "little"}}`

// arrayWith returns a store with an array of four int16 in a format, whose document has the given fields instead of its own.
func arrayWith(t *testing.T, format int, fields string) fullStore {
	if format == 3 {
		return withFiles(t, "zarr.json", strings.TrimSuffix(sampleV3, "}")+", "+fields+"}")
	}
	return withFiles(t, ".zarray", `{"zarr_format": 2, "shape": [4], "chunks": [2], "dtype": "<i2", "fill_value": 7, `+fields+"}")
}

func TestOtherWritersSpellingsAreWrittenToAndStandardized(t *testing.T) {
	for _, c := range []struct {
		format       int
		fields, want string
	}{
		{2, `"compressor": {"id": "lzma", "preset": 6, "delta": 1}`, `{"id":"lzma","preset":6}`},
		{2, `"compressor": {"id": "blosc", "shuffle": "BIT", "nthreads": 2}`, `{"id":"blosc","shuffle":2}`},
		{2, `"compressor": {"id": "zstd", "checksum": "NO"}`, `{"checksum":false,"id":"zstd"}`},
		{2, `"compressor": {"id": "zlib", "level": "12"}`, `{"id":"zlib","level":9}`},
		{2, `"compressor": {"id": "lz4", "header": "YES"}`, `{"id":"lz4"}`},
		{2, `"compressor": {"type": "gzip", "useZlib": true}`, `{"id":"zlib"}`},
		{2, `"compressor": {"id": "raw"}`, `"compressor":null`},
		{2, `"filters": [{"id": "shuffle", "elementsize": "0"}]`, `"elementsize":2`},
		{2, `"order": "C"`, `"filters":null`},
		{2, `"fill_value": [7]`, `"fill_value":7`},
		{3, `"attributes": {"_ARRAY_DIMENSIONS": ["x"]}`, `"dimension_names":["x"]`},
		{3, `"codecs": [` + littleEndianCodec + `, "bz2"]`, `"numcodecs.bz2"`},
		{3, `"codecs": [{"name": "endian", "endian": "big"}]`, `{"configuration":{"endian":"big"},"name":"bytes"}`},
		{3, `"codecs": [{"name": "x.hint", "must_understand": false}, ` + littleEndianCodec + `]`, `"x.hint"`},
		{3, `"storage_transformers": [{"name": "x.hint", "must_understand": false}]`, `"x.hint"`},
		{3, `"chunk_key_encoding": {"name": "default", "configuration": {"hint": {"must_understand": false}}}`, `"hint"`},
		{3, `"codecs": [{"name": "sharding_indexed", "configuration": {"chunk_shape": [1], "codecs": [` + littleEndianCodec +
			`, {"name": "blosc", "configuration": {"shuffle": "byteshuffle"}}]}}]`, `"shuffle":"shuffle"`},
	} {
		t.Run(c.fields, func(t *testing.T) {
			st := arrayWith(t, c.format, c.fields)
			a := must.Get(zarr.Open(t.Context(), st, ""))
			must.Do(zarr.Write(t.Context(), a, all, counting[int16](4)))
			must.Get(zarr.Create(t.Context(), store.Memory(), "", a.Spec()))

			n := must.Get(metadata.Standardize("", must.Get(hierarchy.Load(t.Context(), st, ""))))
			doc := must.Get(jsondoc.Format(n.Docs[n.Name()], ""))
			if !strings.Contains(string(doc), c.want) {
				t.Errorf("%s is not in %s", c.want, doc)
			}
			must.Do(st.Put(t.Context(), n.Name(), doc, store.Condition{}))
			must.Equal(t, must.Get(zarr.Read[int16](t.Context(), must.Get(zarr.Open(t.Context(), st, "")), all)).Data, counting[int16](4))
		})
	}
}

func TestAnUnknownSettingIsRefusedByName(t *testing.T) {
	const odd = `"configuration": {"odd": 1}`
	shards := func(settings string) string {
		return `"codecs": [{"name": "sharding_indexed", "configuration": {"chunk_shape": [1], "codecs": [` + littleEndianCodec + `], ` + settings + `}}]`
	}
	for format, cases := range map[int][]string{
		2: {
			`"filters": [{"id": "delta", "dtype": "<i2", "odd": 1}]`,
			`"filters": [{"id": "shuffle", "odd": 1}]`,
			`"compressor": {"id": "fletcher32", "odd": 1}`,
			`"compressor": {"id": "lzma", "format": 3, "filters": [{"id": 33}], "odd": 1}`,
		},
		3: {
			`"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2], "odd": 1}}`,
			`"chunk_grid": {"name": "rectilinear", "configuration": {"kind": "inline", "chunk_shapes": [2], "odd": 1}}`,
			`"chunk_key_encoding": {"name": "v2", ` + odd + `}`,
			`"chunk_key_encoding": {"name": "default", "odd": 1}`,
			`"data_type": {"name": "int16", ` + odd + `}`,
			`"data_type": {"name": "struct", "configuration": {"fields": [{"name": "a", "data_type": "int16", "odd": 1}]}}`,
			`"codecs": [{"name": "bytes", "configuration": {"endian": "little", "odd": 1}}]`,
			`"codecs": [{"name": "transpose", "configuration": {"order": [0], "odd": 1}}, ` + littleEndianCodec + `]`,
			shards(`"odd": 1`),
			shards(`"index_codecs": [` + littleEndianCodec + `, {"name": "crc32c", ` + odd + `}]`),
		},
	} {
		for _, fields := range cases {
			a, err := zarr.Open(t.Context(), arrayWith(t, format, fields), "")
			if err == nil {
				_, err = zarr.Create(t.Context(), store.Memory(), "", a.Spec())
				must.Fail(t, err, nil, `"odd"`)
				err = a.Check()
			}
			must.Fail(t, err, nil, `"odd"`)
		}
	}
	headless := must.Get(zarr.Open(t.Context(), arrayWith(t, 2, `"compressor": {"id": "lz4", "header": "NO"}`), ""))
	must.Fail(t, headless.Check(), codec.ErrUnsupported, `"header"`)
}

func TestConsolidatedMetadataOfOtherWriters(t *testing.T) {
	const group = `{"node_type": "group"}`
	for _, files := range [][]string{
		{".zgroup", "{}", ".zmetadata", `{"metadata": {"a\\.zgroup": {}, "a\\b\\.zgroup": {}}}`},
		{".zgroup", "{}", "zmetadata", `{"zarr_consolidated_format": 1, "metadata": {"a/b/.zgroup": {}}}`},
		{"zarr.json", `{"node_type": "group", "consolidated_metadata": {"metadata": {"a": ` + group + `, "a\\b": ` + group + `}}}`},
	} {
		st := withFiles(t, files...)
		must.Get(zarr.CreateGroup(t.Context(), st, "c", zarr.GroupSpec{}))
		g := must.Get(zarr.OpenGroup(t.Context(), readOnly{st}, ""))
		must.Equal(t, paths(must.Get(g.Walk(t.Context()))), []string{"a", "a/b", "c"})
	}
	st := withFiles(t, ".zgroup", "{}", ".zmetadata", `{"metadata": {"a/.zarray": "{}"}}`)
	_, err := must.Get(zarr.OpenGroup(t.Context(), readOnly{st}, "")).Walk(t.Context())
	must.Fail(t, err, nil, "a/.zarray")
}

func TestConsolidateRestoresTheOnlyDescriptionOfAnArray(t *testing.T) {
	eachFormat(t, func(t *testing.T, format int) {
		st := store.Memory()
		g := must.Get(zarr.CreateGroup(t.Context(), st, "", zarr.GroupSpec{Format: format}))
		spec := zarr.Spec{Shape: []int{4}, DType: nd.Int16, Attrs: zarr.Attrs{"units": "mm"}}
		must.Do(zarr.Write(t.Context(), must.Get(zarr.Create(t.Context(), st, "sub/rain", spec)), all, counting[int16](4)))
		must.Get(zarr.Create(t.Context(), st, "gone", spec))
		must.Do(g.Consolidate(t.Context()))
		for _, dir := range []string{"sub/rain/", "gone/"} {
			for _, name := range []string{"zarr.json", ".zarray", ".zattrs"} {
				must.Do(st.Delete(t.Context(), dir+name, store.Condition{}))
			}
		}
		must.Get(zarr.Create(t.Context(), st, "sub/snow", spec))
		must.Do(must.Get(zarr.OpenGroup(t.Context(), st, "sub")).UpdateAttrs(t.Context(), set("a", true)))
		must.Do(g.Consolidate(t.Context()))

		listed := must.Get(must.Get(zarr.OpenGroup(t.Context(), readOnly{st}, "")).Walk(t.Context()))
		must.Equal(t, paths(listed), []string{"sub", "sub/rain", "sub/snow"})
		rain := must.Get(zarr.Open(t.Context(), st, "sub/rain"))
		must.Equal(t, must.Get(zarr.Read[int16](t.Context(), rain, all)).Data, counting[int16](4))
		if rain.Attrs()["units"] != "mm" {
			t.Errorf("the attributes are %v", rain.Attrs())
		}
	})
}

// forbiddenFolder is a store in which one folder may not be listed.
type forbiddenFolder struct {
	store.Lister
	dir string
}

func (f forbiddenFolder) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	if dir == f.dir {
		return func(yield func(store.Entry, error) bool) { yield(store.Entry{}, fs.ErrPermission) }
	}
	return f.Lister.List(ctx, dir, recursive)
}

func TestOnlyAGroupsOwnForbiddenListingCountsAsNone(t *testing.T) {
	st := withFiles(t, ".zgroup", "{}", "private/notes", "x")
	_, err := hierarchy.Walk(t.Context(), forbiddenFolder{st, ""}, "", 2, true)
	must.Fail(t, err, zarr.ErrCannotList)
	_, err = hierarchy.Walk(t.Context(), forbiddenFolder{st, "private"}, "", 2, true)
	must.Fail(t, err, fs.ErrPermission)
	if errors.Is(err, zarr.ErrCannotList) {
		t.Errorf("got %v", err)
	}
}

func TestRoundingSparesTheFillValue(t *testing.T) {
	eachFormat(t, func(t *testing.T, format int) {
		for _, filter := range []codec.Spec{
			{Name: "numcodecs.bitround", Config: codec.Config{"keepbits": 7}},
			{Name: "quantize", Config: codec.Config{"digits": 0, "dtype": "<f4"}},
		} {
			spec := zarr.Spec{Shape: []int{2}, DType: nd.Float32, Format: format, Fill: -9999.25, Codecs: []codec.Spec{filter}}
			a := must.Get(zarr.Create(t.Context(), store.Memory(), "", spec))
			must.Do(zarr.Write(t.Context(), a, nd.Select(nd.At(0)), []float32{1.001}))
			must.Equal(t, must.Get(zarr.Read[float32](t.Context(), a, all)).Data, []float32{1, -9999.25})
		}
	})
}
