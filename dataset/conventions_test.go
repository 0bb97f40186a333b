package dataset_test

import (
	"context"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// copyWarning copies a store's root, and returns the warnings, a line for each.
func copyWarning(t *testing.T, dst, src store.Store, opts ...dataset.Option) (warnings string) {
	t.Helper()
	opts = append(opts, dataset.Warn(func(message string) { warnings += message + "\n" }))
	succeed(t, dataset.Copy(t.Context(), dst, "", nodeAt(t, src, ""), opts...))
	return warnings
}

func requireDifferences(t *testing.T, a, b store.Store, want ...string) {
	t.Helper()
	found, err := dataset.Diff(t.Context(), nodeAt(t, a, ""), nodeAt(t, b, ""))
	succeed(t, err)
	var got []string
	for _, d := range found {
		got = append(got, string(d.Aspect)+" "+d.Path)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

func requireWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%s is not in %q", word, text)
		}
	}
}

func everyChunk(extent int) dataset.Option {
	return dataset.Layout(func(_ string, spec *zarr.Spec) error {
		spec.Chunks = slices.Repeat([]int{extent}, len(spec.Shape))
		return nil
	})
}

func omeSample() map[string]string {
	return map[string]string{
		".zgroup":              `{"zarr_format": 2}`,
		".zattrs":              `{"bioformats2raw.layout": 3}`,
		"OME/METADATA.ome.xml": "<OME/>",
		"0/.zgroup":            `{"zarr_format": 2}`,
		"0/.zattrs":            `{"multiscales": [{"version": "0.4", "axes": [{"name": "y"}, {"name": "x"}], "datasets": [{"path": "0"}, {"path": "1"}]}]}`,
		"0/0/.zarray":          `{"zarr_format": 2, "shape": [2, 4], "chunks": [2, 2], "dtype": "|u1", "fill_value": 0, "dimension_separator": "/"}`,
		"0/0/0/0":              "abcd",
		"0/1/.zarray":          `{"zarr_format": 2, "shape": [1, 2], "chunks": [1, 2], "dtype": "|u1", "fill_value": 0, "dimension_separator": "/"}`,
	}
}

func TestAnImageKeepsItsMeaningInEitherFormat(t *testing.T) {
	src, copied, migrated, back := restored(t, omeSample()), store.Memory(), restored(t, omeSample()), store.Memory()
	copyWarning(t, copied, src, dataset.Format(3))
	_, err := dataset.Migrate(t.Context(), nodeAt(t, migrated, ""))
	succeed(t, err)
	for _, st := range []*store.MemoryStore{copied, migrated} {
		if dims := nodeAt(t, st, "0/1").(*zarr.Array).Dims(); !slices.Equal(dims, []string{"y", "x"}) || nodeAt(t, st, "0").Attrs()["ome"] == nil {
			t.Errorf("the axes are %q, and the attributes %v", dims, nodeAt(t, st, "0").Attrs())
		}
		requireDifferences(t, src, st)
		if _, result := verifyFindings(t, st); result.Counts[dataset.ProblemInconsistent]+result.Counts[dataset.ProblemStray] > 0 {
			t.Error(result.Counts)
		}
	}
	copyWarning(t, back, copied, dataset.Format(2))
	if all := snapshot(t, back); all["0/0/0/0"] != "abcd" || all["0/0/0/1"] != "" || nodeAt(t, back, "0/0").(*zarr.Array).Fill().IsNull() {
		t.Errorf("a sparse image with nested keys became %q", all)
	}

	old := omeSample()
	old["0/.zattrs"] = strings.Replace(old["0/.zattrs"], "0.4", "0.2", 1)
	st := restored(t, old)
	if _, err := dataset.Migrate(t.Context(), nodeAt(t, st, "")); err == nil {
		t.Error("OME-Zarr 0.2 was migrated")
	}
	requireObjects(t, st, old)
}

func TestSideFilesAreCopiedAndCompared(t *testing.T) {
	side := map[string]string{"README": "", "0/0/notes/a.txt": "a", "0/0/2020": "b", "t.parquet/part.0": strings.Repeat("table", 1<<20)}
	left := map[string]string{"0/0/7/7": "stale", ".gozarr-stream": "", "0/.gozarr-x/zarr.json": "{"}
	all := omeSample()
	maps.Copy(all, side)
	maps.Copy(all, left)
	src, dst := restored(t, all), store.Memory()
	copyWarning(t, dst, src, everyChunk(1))
	got := snapshot(t, dst)
	for key := range all {
		value, copied := got[key]
		if _, wanted := side[key]; wanted && (!copied || value != side[key]) {
			t.Errorf("%s is not copied", key)
		}
		if _, unwanted := left[key]; unwanted && copied {
			t.Errorf("%s is copied", key)
		}
	}
	requireDifferences(t, src, dst)
	copyWarning(t, dst, src, everyChunk(1), dataset.Resume())

	changed := []byte(side["t.parquet/part.0"])
	changed[len(changed)-1]++
	succeed(t, dst.Put(t.Context(), "t.parquet/part.0", changed, store.Condition{}))
	succeed(t, dst.Delete(t.Context(), "README", store.Condition{}))
	requireDifferences(t, src, dst, "file README", "file t.parquet/part.0")
	failWith(t, dataset.Copy(t.Context(), dst, "", nodeAt(t, src, ""), everyChunk(1), dataset.Resume()), fs.ErrExist)
	requireWords(t, copyWarning(t, dst, restored(t, omeSample()), dataset.Overwrite()), "/0/0/notes/a.txt", "/t.parquet/part.0")
}

func TestWithoutAListingTheKnownFilesAreFetchedOrNamed(t *testing.T) {
	src, dst := restored(t, omeSample()), store.Memory()
	succeed(t, nodeAt(t, src, "").(*zarr.Group).Consolidate(t.Context()))
	copyWarning(t, dst, verifyPlain{inner: src})
	requireDifferences(t, src, dst)
	succeed(t, src.Delete(t.Context(), "OME/METADATA.ome.xml", store.Condition{}))
	requireWords(t, copyWarning(t, store.Memory(), verifyPlain{inner: src}), "METADATA.ome.xml")
}

func TestARechunkKeepsWhatNetCDFReads(t *testing.T) {
	src, dst := restored(t, map[string]string{
		".zgroup":   `{"zarr_format": 2, "_NCZARR_SUPERBLOCK": {}}`,
		"c/.zarray": `{"shape": [3], "chunks": [3], "dtype": ">S1", "fill_value": "z", "_NCZARR_ARRAY": {"dimrefs": ["/x"]}}`,
		"s/.zarray": `{"shape": [1], "chunks": [1], "dtype": "<i4", "_nczarr_array": {"dimrefs": [], "storage": "scalar"}}`,
	}), store.Memory()
	copyWarning(t, dst, src, everyChunk(2))
	requireWords(t, snapshot(t, dst)["c/.zarray"], `">S1"`, `"z"`, "dimrefs")
	if chunks := nodeAt(t, dst, "s").(*zarr.Array).ChunkShape(); chunks[0] != 1 {
		t.Errorf("a scalar has the chunks %v", chunks)
	}
	v3 := store.Memory()
	requireWords(t, copyWarning(t, v3, src, dataset.Format(3)), "netCDF-C", "_NCZARR_ARRAY")
	requireWords(t, snapshot(t, v3)["c/zarr.json"], "dimension_names")
}

func TestFillValuesBetweenFormats(t *testing.T) {
	raster := zarr.Attrs{"_CRS": zarr.Attrs{}}
	for _, c := range []struct {
		spec                    zarr.Spec
		fill, attribute, warned string
		chunks                  int
	}{
		{zarr.Spec{Format: 3, DType: nd.Uint8}, "null", "", "", 2},
		{zarr.Spec{Format: 3, DType: nd.Uint8, Fill: 255}, "null", "", "255", 2},
		{zarr.Spec{Format: 3, DType: nd.Uint8, Fill: 255, Attrs: zarr.Attrs{"missing_value": 255}}, "255", "missing_value", "", 0},
		{zarr.Spec{Format: 3, DType: nd.Int16, Fill: -9999, Attrs: raster}, "-9999", "_CRS", "nodata", 0},
		{zarr.Spec{Format: 2, DType: nd.Uint8, Attrs: raster}, "0", "_CRS", "nodata", 0},
		{zarr.Spec{Format: 2, DType: nd.Float32, Attrs: raster}, "NaN", "_CRS", "", 2},
		{zarr.Spec{Format: 2, DType: nd.String, Fill: "n/a"}, "n/a", "missing_value", "", 0},
		{zarr.Spec{Format: 2, DType: nd.Datetime("s", 1), Fill: 5}, "5", "", "missing", 0},
		{zarr.Spec{Format: 3, DType: nd.Uint8, Shape: []int{1e12}}, "null", "", "absent", 0},
	} {
		src, dst := store.Memory(), store.Memory()
		if c.spec.Shape == nil {
			c.spec.Shape = []int{4}
		}
		c.spec.Chunks, c.spec.Dims = []int{2}, []string{"x"}
		_, err := zarr.Create(t.Context(), src, "v", c.spec)
		succeed(t, err)
		warnings := copyWarning(t, dst, src, dataset.Format(5-c.spec.Format))
		a, chunks := nodeAt(t, dst, "v").(*zarr.Array), 0
		for object := range a.Objects(t.Context()) {
			chunks += len(object.Coords)
		}
		attributes := strings.Join(slices.Collect(maps.Keys(a.Attrs())), " ")
		if a.Fill().String() != c.fill || attributes != c.attribute || chunks != c.chunks || (warnings == "") != (c.warned == "") {
			t.Errorf("%+v: got the fill %v, the attributes %q, %d chunks and %q", c, a.Fill(), attributes, chunks, warnings)
		}
		requireWords(t, warnings, c.warned)
		requireDifferences(t, src, dst)
	}
}

func TestARechunkRenewsTheRegionIndex(t *testing.T) {
	src, want := store.Memory(), store.Memory()
	put := func(st store.Store, name string, dims []string, shape []int, values ...int32) {
		a, err := zarr.Create(t.Context(), st, name, zarr.Spec{Shape: shape, DType: nd.Int32, Dims: dims})
		succeed(t, err)
		succeed(t, zarr.Write(t.Context(), a, nd.Select(), values))
	}
	variants := []string{"variants"}
	put(src, "variant_contig", variants, []int{4}, 0, 0, 1, 1)
	put(src, "variant_position", variants, []int{4}, 10, 20, 5, 7)
	put(src, "variant_length", variants, []int{4}, 50, 1, 1, 2)
	put(src, "region_index", nil, []int{2, 6}, 0, 0, 10, 20, 59, 2, 0, 1, 5, 7, 8, 2)
	dst := store.Memory()
	copyWarning(t, dst, src, everyChunk(3))
	put(want, "region_index", nil, []int{3, 6}, 0, 0, 10, 20, 59, 2, 0, 1, 5, 5, 5, 1, 1, 1, 7, 7, 8, 1)
	requireValues(t, dst, want, "region_index")

	succeed(t, zarr.Delete(t.Context(), src, "variant_length"))
	requireWords(t, copyWarning(t, store.Memory(), src, everyChunk(3)), "region_index")
}

func TestAnOpaqueArrayStopsNoNeighbour(t *testing.T) {
	for _, change := range [][2]string{{`"uint8"`, `"x.interval"`}, {`"shape"`, `"storage_transformers": ["x.y"], "shape"`}, {`"regular"`, `"x.grid"`}} {
		sound := store.Memory()
		verifySample(t, sound, "plain", zarr.Spec{})
		verifySample(t, sound, "novel", zarr.Spec{Chunks: []int{6, 5}, Attrs: zarr.Attrs{"a": math.NaN()}})
		all := snapshot(t, sound)
		all["novel/zarr.json"] = strings.Replace(all["novel/zarr.json"], change[0], change[1], 1)
		src, dst := restored(t, all), store.Memory()
		if _, err := zarr.Open(t.Context(), src, "novel"); err == nil {
			t.Error("it opens")
		}
		if found, result := verifyFindings(t, src); !cmp.Equal(found, []string{"unreadable novel/zarr.json"}) || result.Arrays[1].Digest == "" {
			t.Errorf("%s: found %q", change[1], found)
		}
		requireWords(t, copyWarning(t, dst, src, everyChunk(4)), "/novel: ")
		requireDifferences(t, src, dst)
		copyWarning(t, dst, src, everyChunk(4), dataset.Resume())
		succeed(t, dst.Delete(t.Context(), "novel/c/0/0", store.Condition{}))
		succeed(t, dst.Delete(t.Context(), "plain/c/0/0", store.Condition{}))
		requireDifferences(t, src, dst, "unreadable novel", "values plain")
	}
}

func TestVerifyFindsAnAxisOfTwoLengths(t *testing.T) {
	st := store.Memory()
	for at, length := range map[string]int{"a": 3, "time": 2, "sub/v": 4, "own/time": 5, "own/v": 5} {
		seeded(t, st, at, zarr.Spec{Shape: []int{length}, DType: nd.Int64, Dims: []string{"time"}}, 1)
	}
	if found, _ := verifyFindings(t, st); !cmp.Equal(found, []string{"inconsistent a", "inconsistent sub/v"}) {
		t.Error(found)
	}
}

// meeting answers for no chunk until two have been asked for.
type meeting struct {
	*store.MemoryStore
	mu    sync.Mutex
	asked int
	met   chan struct{}
}

func (m *meeting) Traits() store.Traits { return store.Traits{Remote: true, Reads: 8} }

func (m *meeting) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if strings.Contains(key, "/c/") {
		m.mu.Lock()
		m.asked++
		if m.asked == 2 {
			close(m.met)
		}
		m.mu.Unlock()
		select {
		case <-m.met:
		case <-time.After(time.Minute):
			return nil, context.DeadlineExceeded
		}
	}
	return m.MemoryStore.Open(ctx, key, first)
}

func TestVerifyReadsArraysSideBySide(t *testing.T) {
	st := store.Memory()
	verifySample(t, st, "a", zarr.Spec{})
	verifySample(t, st, "b", zarr.Spec{})
	if found, result := verifyFindings(t, &meeting{MemoryStore: st, met: make(chan struct{})}); found != nil || result.Digest == "" {
		t.Error(found)
	}
}

// The samples are copies to the other format that the first release began. They must stay as they are.
func TestResumeOfFrozenCopiesThatKnewNoConventions(t *testing.T) {
	for name, format := range map[string]int{"to-v3": 3, "to-v2": 2} {
		dir := "testdata/unfinished-v1-conventions/" + name
		source := store.FS(os.DirFS(dir + "/source"))
		target := restored(t, snapshot(t, store.FS(os.DirFS(dir+"/target"))))
		requireWords(t, copyWarning(t, target, source, dataset.Format(format), dataset.Resume()), "earlier release")
		requireValues(t, target, source, "data/v")
	}
}
