package dataset_test

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func selecting(t *testing.T, text string) dataset.Option {
	t.Helper()
	sel, err := nd.ParseSelection(text)
	succeed(t, err)
	return dataset.Select(sel)
}

func requirePrints(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got %s, want %s", text, want)
	}
}

func valuesAt[T any](t *testing.T, st store.Store, at string) []T {
	t.Helper()
	a := nodeAt(t, st, at).(*zarr.Array)
	view, err := nd.New(a.DType(), a.Shape()...)
	succeed(t, err)
	succeed(t, a.Read(t.Context(), nd.Select(), view))
	values, err := nd.Data[T](view)
	succeed(t, err)
	return values
}

func copyQuietly(t *testing.T, dst, src store.Store, opts ...dataset.Option) error {
	return dataset.Copy(t.Context(), dst, "", nodeAt(t, src, ""), append(opts, dataset.Warn(func(string) {}))...)
}

func TestSubsetEqualsReadingTheSelection(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	indices := []string{":", "3", "-1", "2:9", "1::4", "::-3", "[7,1,2,7]", "[4]"}
	for round := range 120 {
		src, dst := store.Memory(), store.Memory()
		spec := zarr.Spec{Shape: []int{11, 9, 13}, DType: []nd.DType{nd.Int16, nd.String}[round%2], Chunks: []int{2, 3, 4}}
		switch round % 5 {
		case 0:
			spec.Shards = []int{4, 9, 8}
		case 1:
			spec.Chunks, spec.Edges = nil, [][]int{{5, 6}, {1, 8}, {3, 3, 7}}
		case 2:
			spec.Format = 2
		case 3:
			spec.Codecs = []codec.Spec{{Name: "transpose", Config: codec.Config{"order": []int{2, 0, 1}}}}
		}
		a := seeded(t, src, "", spec, uint64(round))
		text := indices[random.IntN(8)] + "," + indices[random.IntN(8)] + "," + indices[random.IntN(8)]
		sel, err := nd.ParseSelection(text)
		succeed(t, err)
		region, err := sel.Resolve(spec.Shape, nil)
		succeed(t, err)
		view, err := nd.New(spec.DType, region.Shape()...)
		succeed(t, err)
		succeed(t, a.Read(t.Context(), sel, view))
		want, err := view.Elements()
		succeed(t, err)

		opts := []dataset.Option{dataset.Select(sel)}
		if round%3 == 0 && spec.Shards == nil {
			opts = append(opts, everyChunk(5))
		}
		for part := range 2 {
			succeed(t, copyQuietly(t, dst, src, append(opts, dataset.Part(part, 2))...))
		}
		if !reflect.DeepEqual(elementsAt(t, dst, ""), want) {
			t.Fatalf("round %d: the values of %s differ", round, text)
		}
		succeed(t, copyQuietly(t, dst, src, append(opts, dataset.Resume())...))
	}
}

func TestSubsetResumesOnlyAsItself(t *testing.T) {
	for format := 2; format <= 3; format++ {
		src := timeSeries(t, format, 1, 2, 3, 4, 5, 6, 7)
		picks := dataset.Where("time=2..5,x=2")
		after := dieAtEachChange(t, nil, func(dst store.Store) error { return copyQuietly(t, dst, src, picks) },
			func(left *store.MemoryStore, after map[string]string) {
				succeed(t, copyQuietly(t, left, src, picks, dataset.Resume()))
				requireObjects(t, left, after)
			})
		done := restored(t, after)
		requirePrints(t, valuesAt[int32](t, done, "v"), "[22 32 42 52]")
		requirePrints(t, nodeAt(t, done, "v").Attrs(), "map[coordinates:x]")
		failWith(t, copyQuietly(t, done, src, dataset.Where("time=3..6,x=2"), dataset.Resume()), fs.ErrExist)

		begun := store.Memory()
		succeed(t, copyQuietly(t, begun, src, selecting(t, "time=::-1"), dataset.Only(dataset.StagePrepare)))
		failWith(t, copyQuietly(t, begun, src, dataset.Resume()), dataset.ErrMismatch)
		failWith(t, copyQuietly(t, begun, src, selecting(t, "x=::-1"), dataset.Resume()), dataset.ErrMismatch)
	}
}

func TestResumedSubsetNoticesAChangedChunk(t *testing.T) {
	src, dst := timeSeries(t, 3, 1, 2, 3, 4, 5, 6), store.Memory()
	picks := selecting(t, "time=4:,x=1")
	succeed(t, copyQuietly(t, dst, src, picks, dataset.Only(dataset.StageWrite)))
	chunks := snapshot(t, src)
	put(t, src, "v/c/1/2", chunks["v/c/0/2"])
	failWith(t, copyQuietly(t, dst, src, picks, dataset.Resume()), dataset.ErrMismatch)
}

// opening notes the chunks that are opened.
type opening struct {
	*store.MemoryStore
	chunks sync.Map
}

func (s *opening) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if strings.HasPrefix(key, "c/") {
		s.chunks.Store(key, true)
	}
	return s.MemoryStore.Open(ctx, key, first)
}

func TestSubsetOpensOnlyItsChunks(t *testing.T) {
	src, dst := &opening{MemoryStore: store.Memory()}, store.Memory()
	seeded(t, src.MemoryStore, "", zarr.Spec{Shape: []int{20, 20}, DType: nd.Int8, Chunks: []int{2, 2}}, 1)
	for range 2 {
		succeed(t, copyQuietly(t, dst, src, selecting(t, "5,3:16:6"), dataset.Overwrite()))
	}
	opened := map[string]bool{}
	for key := range src.chunks.Range {
		opened[key.(string)] = true
	}
	requirePrints(t, opened, "map[c/2/1:true c/2/4:true c/2/7:true]")
}

func TestSubsetOfAVastSparseArray(t *testing.T) {
	src, dst := store.Memory(), store.Memory()
	a, err := zarr.Create(t.Context(), src, "", zarr.Spec{Shape: []int{3, 1 << 40}, DType: nd.Int32, Chunks: []int{1, 16}})
	succeed(t, err)
	succeed(t, zarr.Write(t.Context(), a, nd.Box([]int{1, 1 << 39}, []int{1, 2}), []int32{7, 8}))
	succeed(t, copyQuietly(t, dst, src, selecting(t, "1,5:")))
	got := make([]int32, 4)
	view, err := nd.ViewOf(got, 4)
	succeed(t, err)
	succeed(t, nodeAt(t, dst, "").(*zarr.Array).Read(t.Context(), nd.Box([]int{1<<39 - 6}, []int{4}), view))
	requirePrints(t, got, "[0 7 8 0]")
}

func TestLoneArrayIsPickedByTheCoordinatesBesideIt(t *testing.T) {
	dst := store.Memory()
	succeed(t, dataset.Copy(t.Context(), dst, "", nodeAt(t, timeSeries(t, 3, 1, 2, 3), "v"), dataset.Where("time=2..")))
	requirePrints(t, valuesAt[int32](t, dst, ""), "[21 31 22 32]")
}

func TestLongitudesThatTheTypeCannotHoldAreRefused(t *testing.T) {
	src, dst := timeSeries(t, 3, 1), store.Memory()
	addVariable(t, src, "lon", zarr.Spec{Dims: []string{"lon"}, Attrs: zarr.Attrs{"units": "degrees_east"}}, uint16(0), 120, 240)
	failWith(t, copyQuietly(t, dst, src, dataset.Where("lon=-120..0")), nd.ErrType)
	requireObjects(t, dst, nil)
}

// arrayV2 returns the documents of an array of bytes without chunks.
func arrayV2(docs map[string]string, at, shape, attrs string) {
	docs[at+"/.zarray"] = `{"zarr_format": 2, "shape": ` + shape + `, "chunks": ` + shape + `, "dtype": "|u1", "fill_value": null}`
	docs[at+"/.zattrs"] = attrs
}

func groupV2(attrs string) map[string]string {
	return map[string]string{".zgroup": `{"zarr_format": 2}`, ".zattrs": attrs}
}

func TestSubsetMovesTheTransform(t *testing.T) {
	docs := groupV2(`{"geospatial_lat_min": 1, "time_coverage_end": "2020"}`)
	arrayV2(docs, "band", "[8, 6]", `{"_ARRAY_DIMENSIONS": ["y", "x"], "grid_mapping": "crs", "actual_range": [0, 9],
		"spatial:transform": [10, 0, 100, 0, -10, 500], "spatial:shape": [8, 6]}`)
	arrayV2(docs, "crs", "[]", `{"_ARRAY_DIMENSIONS": [], "GeoTransform": "100 10 0 500 0 -10"}`)
	src, dst := restored(t, docs), store.Memory()
	warnings := copyWarning(t, dst, src, selecting(t, "y=2:5,x=1::2"))
	requirePrints(t, nodeAt(t, dst, "crs").Attrs()["GeoTransform"], "105 20 0 480 0 -10")
	requirePrints(t, nodeAt(t, dst, "band").Attrs()["spatial:transform"], "[20.0 0.0 105.0 0.0 -10.0 480.0]")
	requirePrints(t, nodeAt(t, dst, "band").Attrs()["spatial:shape"], "[3 3]")
	requireWords(t, warnings, "actual_range", "geospatial_lat_min")
	if strings.Contains(warnings, "time_coverage_end") {
		t.Error(warnings)
	}
	requireWords(t, copyWarning(t, dst, src, selecting(t, "x=[0,1,5]"), dataset.Overwrite()), "GeoTransform is removed")
	requirePrints(t, nodeAt(t, dst, "crs").Attrs(), "map[]")
}

func TestSubsetOfAnImage(t *testing.T) {
	level := func(path, scale string) string {
		return `{"path": "` + path + `", "coordinateTransformations": [{"type": "scale", "scale": [1, ` + scale + `]}]}`
	}
	docs := groupV2(`{"omero": {"channels": [{"label": "red"}, {"label": "blue"}]}, "multiscales": [{"version": "0.4",
		"axes": [{"name": "c", "type": "channel"}, {"name": "x"}], "datasets": [` + level("0", "0.5") + `,` + level("1", "1") + `]}]}`)
	arrayV2(docs, "0", "[2, 8]", "{}")
	arrayV2(docs, "1", "[2, 4]", "{}")
	docs["notes.txt"], docs["1/notes.txt"] = "all", "level"
	src, dst := restored(t, docs), store.Memory()
	requireMention(t, copyQuietly(t, dst, src, selecting(t, "x=0:4")), "differ in length")
	requireMention(t, copyQuietly(t, dst, src, selecting(t, "c=0")), "cannot lose an axis")
	requireWords(t, copyWarning(t, dst, src, selecting(t, "c=1:,x=3::2"), dataset.Vars("0")), "/notes.txt: this file")
	attrs := nodeAt(t, dst, "").Attrs()
	requirePrints(t, attrs["omero"], "map[channels:[map[label:blue]]]")
	requirePrints(t, attrs["multiscales"].([]any)[0].(map[string]any)["datasets"],
		"[map[coordinateTransformations:[map[scale:[1.0 1.0] type:scale] map[translation:[0.0 1.5] type:translation]] path:0]]")
	for key := range snapshot(t, dst) {
		if strings.HasPrefix(key, "1/") {
			t.Errorf("%s is copied", key)
		}
	}
}

func TestSubsetOfNCZarr(t *testing.T) {
	docs := groupV2(`{"_nczarr_superblock": {"version": "2.0.0"}, "_nczarr_group": {"dimensions": {"x": 8}, "arrays": ["a", "b"], "groups": []}}`)
	for _, name := range []string{"a", "b"} {
		arrayV2(docs, name, "[8]", `{"_ARRAY_DIMENSIONS": ["x"], "_nczarr_array": {"dimension_references": ["/x"], "storage": "chunked"}}`)
	}
	src, dst := restored(t, docs), store.Memory()
	failWith(t, copyQuietly(t, dst, src, selecting(t, "x=1")), nd.ErrSelection)
	succeed(t, copyQuietly(t, dst, src, selecting(t, "x=1:4"), dataset.Drop("a")))
	requirePrints(t, nodeAt(t, dst, "").Attrs()["_nczarr_group"], "map[arrays:[b] dimensions:map[x:3] groups:[]]")
}

func TestSubsetRenewsTheRegionIndex(t *testing.T) {
	src, dst := store.Memory(), store.Memory()
	_, err := zarr.CreateGroup(t.Context(), src, "", zarr.GroupSpec{})
	succeed(t, err)
	variants := zarr.Spec{Dims: []string{"variants"}}
	addVariable(t, src, "variant_contig", variants, int32(0), 0, 0, 0)
	addVariable(t, src, "variant_position", variants, int32(10), 20, 30, 40)
	addVariable(t, src, "variant_length", variants, int32(1), 1, 1, 1)
	addVariable(t, src, "region_index", zarr.Spec{Shape: []int{2, 6}}, int32(0), 0, 10, 20, 20, 2, 1, 0, 30, 40, 40, 2)
	succeed(t, copyQuietly(t, dst, src, dataset.Where("variant_position=15..")))
	requirePrints(t, valuesAt[int32](t, dst, "region_index"), "[0 0 20 30 30 2 1 0 40 40 40 1]")
}

func TestRaggedArraysAreNotCut(t *testing.T) {
	docs := groupV2("{}")
	arrayV2(docs, "row_size", "[2]", `{"_ARRAY_DIMENSIONS": ["station"], "sample_dimension": "obs"}`)
	arrayV2(docs, "flow", "[9]", `{"_ARRAY_DIMENSIONS": ["obs"]}`)
	for _, sel := range []string{"obs=1:", "station=1:"} {
		requireMention(t, copyQuietly(t, store.Memory(), restored(t, docs), selecting(t, sel)), "sample_dimension")
	}
	succeed(t, copyQuietly(t, store.Memory(), restored(t, docs), selecting(t, "obs=1:"), dataset.Drop("row_size")))
}
