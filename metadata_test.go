package zarr_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const sampleV3 = `{"zarr_format": 3, "node_type": "array", "shape": [4], "data_type": "int16", "fill_value": 7,
 "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2]}}, "chunk_key_encoding": {"name": "default"},
 "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}], "attributes": {"units": "°C"}}`

func withFiles(t *testing.T, files ...string) fullStore {
	st := store.Memory()
	for i := 0; i < len(files); i += 2 {
		must.Do(st.Put(t.Context(), files[i], []byte(files[i+1]), store.Condition{}))
	}
	return st
}

func set(key string, value any) func(zarr.Attrs) error {
	return func(attrs zarr.Attrs) error { attrs[key] = value; return nil }
}

func paths(members []zarr.Member) (paths []string) {
	for _, m := range members {
		paths = append(paths, m.Path)
	}
	return paths
}

func eachFormat(t *testing.T, test func(t *testing.T, format int)) {
	t.Run("v2", func(t *testing.T) { test(t, 2) })
	t.Run("v3", func(t *testing.T) { test(t, 3) })
}

func TestACodecThatCannotBeBoundNamesItsField(t *testing.T) {
	_, err := zarr.Open(t.Context(), withFiles(t, "a/zarr.json", strings.Replace(sampleV3, "little", "middle", 1)), "a")
	if e, ok := errors.AsType[*zarr.MetadataError](err); !ok || e.Key != "a/zarr.json" || e.Field != "codecs" {
		t.Errorf("got %v, want an error in the codecs", err)
	}
}

func TestAnUnknownCodecStopsOnlyTheValues(t *testing.T) {
	st := withFiles(t, "zarr.json", strings.Replace(sampleV3, `}}],`, `}}, {"name": "nonesuch"}],`, 1), "c/0", "data")
	a := must.Get(zarr.Open(t.Context(), st, ""))
	must.Equal(t, a.ChunkShape(), []int{2})
	must.Equal(t, must.Get(a.ReadChunk(t.Context(), []int{0})), []byte("data"))
	_, err := zarr.Read[int16](t.Context(), a, all)
	must.Fail(t, err, codec.ErrUnsupported, "nonesuch")
	must.Fail(t, zarr.Write(t.Context(), a, all, counting[int16](4)), codec.ErrUnsupported, "nonesuch")
}

func TestARewriteKeepsWhatItDoesNotUnderstand(t *testing.T) {
	kept := []string{`"text": "NaN"`, `"number": NaN`, `"low": -Infinity`, `"id": 18446744073709551615`, `"ratio": 1.10`, `"half": "\ud83d"`}
	extension := `"future": {"must_understand": false, "n": 1e400}, "attributes": {`
	st := withFiles(t, "zarr.json", strings.Replace(sampleV3, `"attributes": {`, extension+strings.Join(kept, ",")+",", 1))
	a := must.Get(zarr.Open(t.Context(), st, ""))
	must.Do(a.UpdateAttrs(t.Context(), set("new", []any{int64(math.MaxInt64), 2.0, float32(0.1), math.Inf(1)})))
	must.Do(a.Resize(t.Context(), []int{9}))
	text := strings.Join(strings.Fields(string(stored(t, st, "zarr.json"))), " ")
	for _, want := range append(kept, `"n": 1e400`, `[ 9223372036854775807, 2.0, 0.1, Infinity ]`, `"\u00b0C"`) {
		if !strings.Contains(text, want) {
			t.Errorf("%s is not in %s", want, text)
		}
	}
	must.Fail(t, a.UpdateAttrs(t.Context(), set("bad", make(chan int))), nil, "attributes")
}

func TestAxisNamesOfV2SurviveAnAttributeUpdate(t *testing.T) {
	st := store.Memory()
	a := must.Get(zarr.Create(t.Context(), st, "", zarr.Spec{Shape: []int{2, 3}, DType: nd.Int32, Format: 2, Dims: []string{"y", "x"}}))
	must.Do(a.UpdateAttrs(t.Context(), set("units", "K")))
	var attrs map[string]any
	must.Do(json.Unmarshal(stored(t, st, ".zattrs"), &attrs))
	if diff := cmp.Diff(map[string]any{"_ARRAY_DIMENSIONS": []any{"y", "x"}, "units": "K"}, attrs); diff != "" {
		t.Error(diff)
	}
	must.Equal(t, must.Get(zarr.Read[int32](t.Context(), a, nd.Select(nd.At(0).On("x")))).Shape, []int{2})
}

func TestCreateMakesMissingParentsOnly(t *testing.T) {
	eachFormat(t, func(t *testing.T, format int) {
		dir := t.TempDir()
		st := store.Local(dir, store.NoSync())
		must.Get(zarr.CreateGroup(t.Context(), st, "a", zarr.GroupSpec{Format: format, Attrs: zarr.Attrs{"keep": true}}))
		array := must.Get(zarr.Create(t.Context(), st, "/a/b/温度 5%/", zarr.Spec{Shape: []int{1}, DType: nd.Int8}))
		must.Get(os.Stat(filepath.Join(dir, "a", "b", "温度 5%")))
		must.Do(os.WriteFile(filepath.Join(dir, "a", "README"), nil, 0o666))
		must.Do(os.MkdirAll(filepath.Join(dir, "a", "figures", "old"), 0o777))

		root := must.Get(zarr.OpenGroup(t.Context(), st, ""))
		members := must.Get(root.Walk(t.Context()))
		must.Equal(t, paths(members), []string{"a", "a/b", "a/b/温度 5%"})
		must.Equal(t, paths(must.Get(root.Members(t.Context()))), []string{"a"})
		must.Equal(t, []int{root.Format(), members[1].Format, array.Format()}, []int{format, format, format})
		if members[0].Attrs["keep"] != true {
			t.Error("the existing parent lost its attributes")
		}
		_, err := zarr.CreateGroup(t.Context(), st, array.Path()+"/x", zarr.GroupSpec{})
		must.Fail(t, err, zarr.ErrNodeType)
		_, err = zarr.Open(t.Context(), st, "a")
		must.Fail(t, err, zarr.ErrNodeType, "group")
		_, err = zarr.Open(t.Context(), st, "a/../../etc")
		must.Fail(t, err, store.ErrInvalidKey)
	})
}

// readOnly hides every ability but reading, like plain HTTP.
type readOnly struct{ store.Store }

func TestConsolidatedMetadataFollowsEveryChange(t *testing.T) {
	eachFormat(t, func(t *testing.T, format int) {
		st, ctx := store.Memory(), t.Context()
		spec := zarr.Spec{Shape: []int{1}, DType: nd.Int8, Format: format}
		consolidated := func() []zarr.Member { return must.Get(must.Get(zarr.OpenGroup(ctx, readOnly{st}, "")).Walk(ctx)) }
		a := must.Get(zarr.Create(ctx, st, "g/a", spec))
		_, err := must.Get(zarr.OpenGroup(ctx, readOnly{st}, "")).Walk(ctx)
		must.Fail(t, err, zarr.ErrCannotList, "consolidated")

		// The child's consolidated metadata goes stale behind the library's back, and must not be reused.
		must.Do(must.Get(zarr.OpenGroup(ctx, st, "g")).Consolidate(ctx))
		name := documentOf(format)
		must.Do(st.Put(ctx, "g/unseen/"+name, stored(t, st, "g/a/"+name), store.Condition{}))
		must.Do(must.Get(zarr.OpenGroup(ctx, st, "")).Consolidate(ctx))
		must.Equal(t, paths(consolidated()), []string{"g", "g/a", "g/unseen"})

		must.Do(a.Resize(ctx, []int{5}))
		must.Do(a.UpdateAttrs(ctx, set("units", "K")))
		must.Get(zarr.Create(ctx, st, "h/i/b", spec))
		must.Do(zarr.Delete(ctx, st, "g/unseen"))
		members := consolidated()
		must.Equal(t, paths(members), []string{"g", "g/a", "h", "h/i", "h/i/b"})
		if m := members[1]; m.Array.Shape[0] != 5 || m.Attrs["units"] != "K" {
			t.Errorf("the consolidated metadata has %+v", m.Array)
		}
		remote := &spyStore{fullStore: st, traits: remoteTraits}
		root := must.Get(zarr.OpenGroup(ctx, remote, ""))
		remote.take("")
		must.Get(root.Walk(ctx))
		if opened, _ := remote.take("open"); len(opened) > 1 {
			t.Errorf("listing took %q", opened)
		}
	})
}

func TestImpossibleSpecsStoreNothing(t *testing.T) {
	for want, s := range map[string]zarr.Spec{
		"DType":          {Shape: []int{4}, DType: nd.FixedString(-1)},
		"negative":       {Shape: []int{-1}},
		"too large":      {Shape: []int{1 << 40, 1 << 40}},
		"axes":           {Shape: []int{4}, Chunks: []int{2, 2}},
		"divide":         {Shape: []int{4}, Chunks: []int{3}, Shards: []int{4}},
		"v2":             {Shape: []int{4}, Shards: []int{4}, Format: 2},
		"neither 2 nor":  {Shape: []int{4}, Format: 4},
		"fill":           {Shape: []int{4}, Fill: "x"},
		"names":          {Shape: []int{4}, Dims: []string{"x", "y"}},
		"zsdt":           {Shape: []int{4}, Codecs: []codec.Spec{{Name: "zsdt"}}},
		"level":          {Shape: []int{4}, Codecs: []codec.Spec{codec.Gzip(99)}},
		"permutation":    {Shape: []int{4}, Codecs: []codec.Spec{codec.Transpose(1)}},
		"over the limit": {Shape: []int{1 << 40}, Chunks: []int{-1}},
		"cover":          {Shape: []int{9}, Edges: [][]int{{1, 2}}},
	} {
		if want != "DType" {
			s.DType = nd.Int32
		}
		st := &spyStore{fullStore: store.Memory()}
		_, err := zarr.Create(t.Context(), st, "g/a", s)
		must.Fail(t, err, nil, want)
		written, _ := st.take("put")
		must.Equal(t, written, nil)
	}
}

func TestAFileSystemIsReadOnly(t *testing.T) {
	st := store.FS(fstest.MapFS{"zarr.json": {Data: []byte(sampleV3)}, "c/1": {Data: []byte{1, 0, 2, 0}}})
	a := must.Get(zarr.Open(t.Context(), st, ""))
	must.Equal(t, must.Get(zarr.Read[int16](t.Context(), a, all)).Data, []int16{7, 7, 1, 2})
	must.Fail(t, zarr.Write(t.Context(), a, all, counting[int16](4)), zarr.ErrReadOnly)
	must.Fail(t, a.Resize(t.Context(), []int{1}), zarr.ErrReadOnly)
	_, err := a.ReadChunk(t.Context(), []int{0})
	must.Fail(t, err, fs.ErrNotExist, "c/0")
}

func TestAnAbsentNodeNamesItsFolder(t *testing.T) {
	dir := t.TempDir()
	_, err := zarr.Open(t.Context(), store.Local(dir), "t2m")
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), strconv.Quote(filepath.Join(dir, "t2m"))) {
		t.Errorf("got %v", err)
	}
}

func TestAShuffleOfSizeZeroIsNeverGuessed(t *testing.T) {
	// The chunk is netCDF-C's. Its version 4.9 quotes the size, and 4.10 does not.
	open := func(size, attrs string) *zarr.Array {
		doc := `{"shape": [4], "chunks": [4], "dtype": "<i2", "filters": [{"id": "shuffle", "elementsize": ` + size + `}]}`
		return must.Get(zarr.Open(t.Context(), withFiles(t, ".zarray", doc, ".zattrs", attrs, "0", "\x01\x02\x03\x2c\x00\x00\x00\x01"), ""))
	}
	for _, a := range []*zarr.Array{open(`"0"`, "{}"), open("0", `{"_nczarr_array": {}}`)} {
		must.Equal(t, must.Get(zarr.Read[int16](t.Context(), a, all)).Data, []int16{1, 2, 3, 300})
	}
	must.Fail(t, open("0", "{}").Check(), codec.ErrUnsupported, "netCDF-C", "put 2")
	for size, want := range map[string]int{`"0"`: 2, "null": 4} {
		must.Equal(t, []int{must.Get(open(size, "{}").Spec().Codecs[1].Config.Int("elementsize", 0))}, []int{want})
	}
}

func TestANewNodeAdoptsNoOrphanedDocument(t *testing.T) {
	ctx, spec := t.Context(), zarr.Spec{Format: 2, Shape: []int{4}, DType: nd.Int32}
	st := withFiles(t, "a/.zattrs", `{"scale_factor": 10}`, "g/.zmetadata", `{"metadata": {}}`)
	_, err := zarr.Create(ctx, st, "a", spec)
	must.Fail(t, err, fs.ErrExist, "a/.zattrs")
	_, err = zarr.CreateGroup(ctx, st, "g", zarr.GroupSpec{Format: 2})
	must.Fail(t, err, fs.ErrExist, "g/.zmetadata")
	must.Get(zarr.Create(ctx, st, "a", spec, zarr.Overwrite()))
	if attrs := must.Get(zarr.Open(ctx, st, "a")).Attrs(); len(attrs) > 0 {
		t.Errorf("the new array has the attributes %v", attrs)
	}
}

func TestCreatingSparesAttributesThatAreSetMeanwhile(t *testing.T) {
	ctx, st := t.Context(), withFiles(t)
	spy := &spyStore{fullStore: st}
	spy.before = func(verb, key string) error {
		if verb != "put" || key != ".zattrs" {
			return nil
		}
		spy.before = nil
		return must.Get(zarr.OpenGroup(ctx, st, "")).UpdateAttrs(ctx, set("second", true))
	}
	must.Get(zarr.CreateGroup(ctx, spy, "", zarr.GroupSpec{Format: 2, Attrs: zarr.Attrs{"first": true}}))
	if attrs := must.Get(zarr.OpenGroup(ctx, st, "")).Attrs(); len(attrs) != 2 {
		t.Errorf("the attributes are %v", attrs)
	}
}
