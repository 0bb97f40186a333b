package zarr_test

import (
	"bytes"
	"io/fs"
	"testing"
	"time"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestShardsDoNotSlipIntoAV2Group(t *testing.T) {
	st := store.Memory()
	must.Get(zarr.CreateGroup(t.Context(), st, "", zarr.GroupSpec{Format: 2}))
	_, err := zarr.Create(t.Context(), st, "a", zarr.Spec{Shape: []int{4}, DType: nd.Int8, Shards: []int{4}})
	must.Fail(t, err, codec.ErrUnsupported, "parent group", "no shards")
}

func TestAVariableLengthFilterOverridesAFixedType(t *testing.T) {
	open := func(dtype, filter string) *zarr.Array {
		doc := `{"zarr_format": 2, "shape": [3], "chunks": [2], "fill_value": "", "order": "C", "compressor": null,
			"dtype": "` + dtype + `", "filters": [{"id": "` + filter + `"}]}`
		return must.Get(zarr.Open(t.Context(), withFiles(t, ".zarray", doc, "0", "\x02\x00\x00\x00\x02\x00\x00\x00ab\x01\x00\x00\x00c"), ""))
	}
	for _, dtype := range []string{"<U5", "<U0"} {
		must.Equal(t, must.Get(zarr.Read[string](t.Context(), open(dtype, "vlen-utf8"), all)).Data, []string{"ab", "c", ""})
	}
	blobs := must.Get(zarr.Read[[]byte](t.Context(), open("|S5", "vlen-bytes"), all)).Data
	must.Equal(t, bytes.Join(blobs, []byte(",")), []byte("ab,c,"))
	must.Fail(t, open("<U5", "vlen-bytes").Check(), codec.ErrUnsupported, "vlen-bytes")
}

func TestAnEmptyListIsNoAttributes(t *testing.T) {
	for _, files := range [][]string{
		{".zgroup", `{"zarr_format": 2}`, ".zattrs", "[]"},
		{".zgroup", `{"zarr_format": 2}`, ".zattrs", "null"},
		{"zarr.json", `{"zarr_format": 3, "node_type": "group", "attributes": []}`},
	} {
		st := withFiles(t, files...)
		must.Do(must.Get(zarr.OpenGroup(t.Context(), st, "")).UpdateAttrs(t.Context(), set("a", true)))
		if attrs := must.Get(zarr.OpenGroup(t.Context(), st, "")).Attrs(); len(attrs) != 1 || attrs["a"] != true {
			t.Errorf("%q: got %v", files, attrs)
		}
	}
	_, err := zarr.OpenGroup(t.Context(), withFiles(t, ".zgroup", "{}", ".zattrs", "[1]"), "")
	must.Fail(t, err, nil, ".zattrs", "not a JSON object")
}

func TestAttributesOfADeletedNodeAreNotStored(t *testing.T) {
	eachFormat(t, func(t *testing.T, format int) {
		st := store.Memory()
		a := must.Get(zarr.Create(t.Context(), st, "a", zarr.Spec{Shape: []int{1}, DType: nd.Int8, Format: format}))
		must.Do(zarr.Delete(t.Context(), st, "a"))
		must.Fail(t, a.UpdateAttrs(t.Context(), set("old", true)), fs.ErrNotExist)
	})
}

func TestConsolidatedMetadataImpliesTheGroupsAboveItsMembers(t *testing.T) {
	for _, files := range [][]string{
		{".zgroup", "{}", ".zmetadata", `{"metadata": {"a/b/c/.zgroup": {}}}`},
		{"zarr.json", `{"node_type": "group", "consolidated_metadata": {"metadata": {"a/b/c": {"node_type": "group"}}}}`},
	} {
		g := must.Get(zarr.OpenGroup(t.Context(), readOnly{withFiles(t, files...)}, ""))
		must.Equal(t, paths(must.Get(g.Members(t.Context()))), []string{"a"})
		must.Equal(t, paths(must.Get(g.Walk(t.Context()))), []string{"a", "a/b", "a/b/c"})
	}
}

func TestADurationSuitsOnlyNanoseconds(t *testing.T) {
	spec := zarr.Spec{Shape: []int{1}, DType: nd.Timedelta("s", 1), Fill: time.Second}
	_, err := zarr.Create(t.Context(), store.Memory(), "", spec)
	must.Fail(t, err, nd.ErrType, "time.Duration", "timedelta64[s]")
	spec.DType = nd.Timedelta("ns", 1)
	a := must.Get(zarr.Create(t.Context(), store.Memory(), "", spec))
	must.Equal(t, must.Get(zarr.Read[time.Duration](t.Context(), a, all)).Data, []time.Duration{time.Second})
}

func TestEmptyStringsAreStoredUnderTheFillZero(t *testing.T) {
	doc := `{"zarr_format": 2, "shape": [2], "chunks": [1], "dtype": "|O", "fill_value": 0, "filters": [{"id": "vlen-utf8"}]}`
	a := must.Get(zarr.Open(t.Context(), withFiles(t, ".zarray", doc), ""))
	must.Do(zarr.Write(t.Context(), a, nd.Select(nd.At(0)), []string{""}))
	must.Equal(t, chunkKeys(t, a), []string{"0"})
	must.Equal(t, must.Get(zarr.Read[string](t.Context(), a, all)).Data, []string{"", ""})
}
