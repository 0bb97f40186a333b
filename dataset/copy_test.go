package dataset_test

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func chunked(chunks ...int) dataset.Option {
	return dataset.Layout(func(_ string, spec *zarr.Spec) error {
		if len(spec.Shape) == len(chunks) {
			spec.Chunks, spec.Shards = chunks, nil
		}
		return nil
	})
}

// cutAtRandom gives a spec any grid and codecs.
func cutAtRandom(random *rand.Rand, spec *zarr.Spec) {
	spec.Chunks, spec.Shards, spec.Edges = []int{}, nil, nil
	kind := random.IntN(4)
	for _, extent := range spec.Shape {
		size := []int{1, 1 + random.IntN(extent+1), extent + 1}[random.IntN(3)]
		switch spec.Chunks = append(spec.Chunks, size); kind {
		case 0:
			spec.Shards = append(spec.Shards, size*(1+random.IntN(3)))
		case 1:
			edges := []int{size}
			for sum := size; sum < extent; sum += edges[len(edges)-1] {
				edges = append(edges, 1+random.IntN(5))
			}
			spec.Edges = append(spec.Edges, edges)
		}
	}
	if spec.Edges != nil {
		spec.Chunks = nil
	}
	spec.Codecs = [][]codec.Spec{{}, {codec.Zstd(1)}, {codec.Transpose(), codec.Blosc("lz4", 1, "shuffle")}}[random.IntN(3)]
}

func TestCopyBetweenRandomLayouts(t *testing.T) {
	methods := map[dataset.Method]int{}
	for seed := range uint64(250) {
		random, ctx := rand.New(rand.NewPCG(seed, 2)), t.Context()
		from := zarr.Spec{DType: []nd.DType{nd.Uint8, nd.Float64, nd.Raw(3), nd.String, nd.Bytes}[random.IntN(5)]}
		for range random.IntN(4) {
			from.Shape = append(from.Shape, random.IntN(14))
		}
		to := from
		cutAtRandom(random, &from)
		if cutAtRandom(random, &to); seed%10 == 0 {
			to = from
		} else if seed%3 == 0 {
			from.Shape, from.Chunks, from.Shards, from.Edges = []int{29, 7, 11}, []int{1 + random.IntN(2), 7, 11}, nil, nil
			to.Shape, to.Chunks, to.Shards, to.Edges = from.Shape, []int{29, 1, 1 + random.IntN(3)}, nil, nil
		}
		source := store.Memory()
		src := seeded(t, source, "a", from, seed)
		opts := []dataset.Option{dataset.Layout(func(_ string, spec *zarr.Spec) error {
			if seed%10 != 0 {
				*spec, spec.Format = to, 3
			}
			return nil
		})}
		_, err := dataset.PlanCopy(ctx, store.Memory(), "a", src, append(opts, dataset.MaxMemory(1))...)
		if tight, ok := errors.AsType[*dataset.BudgetError](err); ok {
			_, err = dataset.PlanCopy(ctx, store.Memory(), "a", src, append(opts, dataset.MaxMemory(tight.Least-1))...)
			failWith(t, err, zarr.ErrLimit)
			opts = append(opts, dataset.MaxMemory(tight.Least<<random.IntN(3)))
		}
		plan, err := dataset.PlanCopy(ctx, store.Memory(), "a", src, opts...)
		succeed(t, err)
		if a := plan.Arrays[0]; a.MovedBytes > 3*a.Bytes {
			t.Fatalf("seed %d moves %d bytes for %d", seed, a.MovedBytes, a.Bytes)
		}
		methods[plan.Arrays[0].Method]++

		parts, stages := 1+random.IntN(3), []dataset.Stage{""}
		if random.IntN(2) == 0 {
			stages = []dataset.Stage{dataset.StageSpread, dataset.StageWrite, dataset.StageFinish}
		}
		target := store.Memory()
		for _, stage := range stages {
			for _, part := range random.Perm(parts) {
				if err := dataset.Copy(ctx, target, "a", src, append(opts, dataset.Part(part, parts), dataset.Only(stage))...); err != nil {
					t.Fatalf("seed %d, stage %q, part %d of %d: %v", seed, stage, part, parts, err)
				}
			}
		}
		requireValues(t, target, source, "a")
		for key := range snapshot(t, target) {
			if strings.Contains(key, ".gozarr") {
				t.Fatalf("seed %d left %s", seed, key)
			}
		}

		existing := store.Memory()
		succeed(t, dataset.CopyValues(ctx, seeded(t, existing, "a", to, seed+1), src))
		requireValues(t, existing, source, "a")
	}
	for _, method := range []dataset.Method{dataset.MethodRaw, dataset.MethodDirect, dataset.MethodSpread} {
		if methods[method] < 20 {
			t.Errorf("method %q was tried only %d times", method, methods[method])
		}
	}
}

// mapsSpec is 2 MiB in chunks of one map.
var mapsSpec = zarr.Spec{Shape: []int{128, 64, 64}, DType: nd.Uint32, Chunks: []int{1, 64, 64}}

func TestRechunkMovesLittleWhateverTheBudget(t *testing.T) {
	const size = 2 << 20
	source := store.Memory()
	seeded(t, source, "", mapsSpec, 0)
	for budget, most := range map[int]float64{128 << 10: 3.3, 512 << 10: 3.1, 2 << 20: 2.1, 4 << 20: 1.1} {
		for _, valuesOnly := range []bool{false, true} {
			from, temp, target := watch(source, 0), watch(store.Memory(), immortal), store.Memory()
			var last [2]int64
			opts := []dataset.Option{chunked(128, 4, 4), dataset.MaxMemory(budget), dataset.Temp(temp), dataset.Progress(func(done, total int64) {
				if done < last[0] || done > total {
					t.Errorf("progress went from %v to %d of %d", last, done, total)
				}
				last = [2]int64{done, total}
			})}
			if valuesOnly {
				dst, err := zarr.Create(t.Context(), target, "", zarr.Spec{Shape: mapsSpec.Shape, DType: nd.Uint32, Chunks: []int{128, 4, 4}})
				succeed(t, err)
				succeed(t, dataset.CopyValues(t.Context(), dst, nodeAt(t, from, "").(*zarr.Array), opts[1:]...))
			} else {
				succeed(t, dataset.Copy(t.Context(), target, "", nodeAt(t, from, ""), opts...))
			}
			requireValues(t, target, source, "")
			requireObjects(t, temp, nil)
			if moved := float64(from.read+temp.written+temp.read) / size; moved > most || last[0] != last[1] || last[0] < size/2 {
				t.Errorf("budget %d: moved %.2f times the data, want at most %v; progress ended at %v", budget, moved, most, last)
			}
		}
	}
}

func TestCopyOfAVastSparseArray(t *testing.T) {
	ctx, far := t.Context(), 1<<29+3
	src, err := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{1 << 30, 1 << 12}, DType: nd.Uint8, Chunks: []int{1, 1 << 12}, Fill: 9})
	succeed(t, err)
	succeed(t, zarr.Write(ctx, src, nd.Select(nd.At(far), nd.Span(5, 7)), []uint8{1, 2}))
	for method, opts := range map[dataset.Method][]dataset.Option{
		dataset.MethodRaw:    nil,
		dataset.MethodDirect: {chunked(64, 64), dataset.MaxMemory(1 << 20)},
		dataset.MethodSpread: {chunked(1<<10, 8), dataset.MaxMemory(1 << 18)},
	} {
		target := store.Memory()
		plan, err := dataset.PlanCopy(ctx, target, "", src, opts...)
		succeed(t, err)
		succeed(t, dataset.Copy(ctx, target, "", src, opts...))
		got, err := zarr.Read[uint8](ctx, nodeAt(t, target, "").(*zarr.Array), nd.Select(nd.Span(far-1, far+1), nd.Span(4, 7)))
		succeed(t, err)
		if !slices.Equal(got.Data, []uint8{9, 9, 9, 9, 1, 2}) || len(snapshot(t, target)) != 2 || plan.Arrays[0].Method != method {
			t.Errorf("%s: got %v in %d objects by method %s", method, got.Data, len(snapshot(t, target)), plan.Arrays[0].Method)
		}
	}
}

func TestCopyKeepsWhatItDoesNotKnow(t *testing.T) {
	source := map[string]string{
		".zarray": `{"zarr_format":2,"shape":[4,2],"chunks":[2,2],"dtype":"<i2","order":"C","fill_value":1,"filters":null,"compressor":{"id":"unheard-of"},"extra":1.50}`,
		"1/0":     strings.Repeat("opaque", 1<<20),
	}
	target := store.Local(t.TempDir(), store.NoSync())
	succeed(t, dataset.Copy(t.Context(), target, "", nodeAt(t, restored(t, source), "")))
	if got := snapshot(t, target); len(got) != 2 || got["1.0"] != source["1/0"] || !strings.Contains(got[".zarray"], `"extra": 1.50`) {
		t.Errorf("got %d objects, and %s", len(got), got[".zarray"])
	}
	failWith(t, dataset.Copy(t.Context(), store.Memory(), "", nodeAt(t, target, ""), chunked(1, 1)), codec.ErrUnsupported)
}

// The missing value becomes v2's fill value, so chunks that were absent must now be stored.
func TestCopyToV2StoresChunksWhoseFillChanges(t *testing.T) {
	source, target := store.Memory(), store.Memory()
	src, err := zarr.Create(t.Context(), source, "", zarr.Spec{
		Shape: []int{5000}, DType: nd.Int16, Chunks: []int{1}, Dims: []string{"x"}, Attrs: zarr.Attrs{"_FillValue": -1}, Codecs: []codec.Spec{},
	})
	succeed(t, err)
	succeed(t, dataset.Copy(t.Context(), target, "", src, dataset.Format(2)))
	requireValues(t, target, source, "")
	if got := nodeAt(t, target, "").(*zarr.Array); got.Fill().Value() != int64(-1) || len(got.Attrs()) != 0 {
		t.Errorf("got fill %v and attributes %v", got.Fill(), got.Attrs())
	}
}

func TestCopyToV2DropsWhatV2Lacks(t *testing.T) {
	sharding := codec.Spec{Name: "sharding_indexed", Config: codec.Config{"chunk_shape": []int{1, 2, 2}, "codecs": []codec.Spec{codec.Gzip(1)}, "index_location": "start"}}
	for _, spec := range []zarr.Spec{
		{Edges: [][]int{{1, 3}, {2}, {4}}},
		{Chunks: []int{2, 4, 4}, Codecs: []codec.Spec{sharding}},
		{Codecs: []codec.Spec{codec.Transpose(1, 0, 2)}},
	} {
		source, target := store.Memory(), store.Memory()
		spec.Shape, spec.DType = []int{4, 4, 4}, nd.Int16
		succeed(t, dataset.Copy(t.Context(), target, "", seeded(t, source, "", spec, 0), dataset.Format(2)))
		if requireValues(t, target, source, ""); nodeAt(t, target, "").Format() != 2 {
			t.Errorf("%v stayed in v3", spec)
		}
	}
}

func TestCopyRefusals(t *testing.T) {
	ctx, st := t.Context(), store.Memory()
	src := seeded(t, st, "in/a", zarr.Spec{Shape: []int{4}, DType: nd.Uint8, Chunks: []int{2}}, 0)
	other := seeded(t, st, "out", zarr.Spec{Shape: []int{4}, DType: nd.Uint8, Chunks: []int{2}}, 1)
	succeed(t, st.Put(ctx, "junk/c/0", []byte("x"), store.Condition{}))
	before := snapshot(t, st)
	for want, errs := range map[error][]error{
		dataset.ErrOverlap: {dataset.Copy(ctx, st, "in/b", nodeAt(t, st, "in")), dataset.Copy(ctx, st, "in", src, dataset.Overwrite())},
		fs.ErrExist:        {dataset.Copy(ctx, st, "out", src), dataset.Copy(ctx, st, "out", src, dataset.Resume()), dataset.Copy(ctx, st, "junk", src, dataset.Overwrite())},
		zarr.ErrNodeType:   {dataset.Copy(ctx, st, "out/x", src)},
		nd.ErrShape: {
			dataset.Copy(ctx, st, "out", src, dataset.Overwrite(), chunked(0)),
			dataset.CopyValues(ctx, other, seeded(t, store.Memory(), "", zarr.Spec{Shape: []int{5}, DType: nd.Uint8}, 0)),
		},
		nd.ErrType:            {dataset.CopyValues(ctx, other, seeded(t, store.Memory(), "", zarr.Spec{Shape: []int{4}, DType: nd.Int8}, 0))},
		store.ErrInvalidKey:   {dataset.Copy(ctx, st, "../x", src)},
		dataset.ErrUnfinished: {dataset.Copy(ctx, st, "x", src, dataset.Only(dataset.StageFinish))},
		fs.ErrInvalid: {
			dataset.Copy(ctx, st, "x", src, dataset.Part(2, 2)), dataset.Copy(ctx, st, "x", src, dataset.Part(0, 2), dataset.Overwrite()),
			dataset.Copy(ctx, st, "x", src, dataset.Format(4)), dataset.Copy(ctx, st, "x", src, dataset.DryRun()),
		},
	} {
		for _, err := range errs {
			failWith(t, err, want)
		}
	}
	requireObjects(t, st, before)

	succeed(t, src.WriteChunk(ctx, []int{1}, []byte("damaged")))
	err := dataset.Copy(ctx, st, "x", src, chunked(4))
	if e, ok := errors.AsType[*zarr.ChunkError](err); !ok || e.Key != "in/a/c/1" {
		t.Errorf("got %v, want an error in the damaged chunk", err)
	}
}

func TestOverwriteOfADamagedNodeSparesNumberedFiles(t *testing.T) {
	target := restored(t, map[string]string{"zarr.json": `{"node_type": "gro`, "2020": "notes", "c/0": "chunk"})
	succeed(t, dataset.Copy(t.Context(), target, "", nodeAt(t, timeSeries(t, 3, 1), ""), dataset.Overwrite()))
	if left := snapshot(t, target); left["2020"] != "notes" || left["c/0"] != "" {
		t.Errorf("2020 holds %q, and c/0 %q", left["2020"], left["c/0"])
	}
}

func TestOverwriteSparesASourceInAnotherStoreOfTheSamePlace(t *testing.T) {
	dir := t.TempDir()
	at := func(path string) store.Lister { return store.Local(dir+"/"+path, store.NoSync()) }
	seeded(t, at(""), "g/a", zarr.Spec{Shape: []int{4}, DType: nd.Uint8}, 0)
	before := snapshot(t, at(""))
	for _, pair := range [][2]string{{"g/a", "g/a"}, {"", "g"}, {"", "g/a"}, {"g/a", ""}} {
		failWith(t, dataset.Copy(t.Context(), at(pair[0]), "", nodeAt(t, at(pair[1]), ""), dataset.Overwrite()), dataset.ErrOverlap)
		requireObjects(t, at(""), before)
	}
}

func TestOverwriteSparesAMemberThatTheSourceLinksTo(t *testing.T) {
	for _, link := range [][2]string{{"src/a", "dst/b"}, {"dst/b", "src/a"}} {
		dir := t.TempDir()
		all := store.Local(dir, store.NoSync())
		for _, at := range []string{"src/own", "dst/own", link[0]} {
			seeded(t, all, at, zarr.Spec{Shape: []int{4}, DType: nd.Uint8}, 0)
		}
		succeed(t, all.Put(t.Context(), "dst/zarr.json", []byte(`{"zarr_format":3,"node_type":"group","attributes":{"a":1}}`), store.Condition{}))
		if err := os.Symlink(filepath.Join(dir, link[0]), filepath.Join(dir, link[1])); err != nil {
			t.Skip(err)
		}
		source := store.Local(filepath.Join(dir, "src"))
		before := snapshot(t, source)
		err := dataset.Copy(t.Context(), all, "dst", nodeAt(t, all, "src"), dataset.Overwrite())
		if link[0] == "src/a" {
			succeed(t, err) // the target loses only its link
		} else {
			failWith(t, err, dataset.ErrOverlap)
		}
		requireObjects(t, source, before)
	}
}
