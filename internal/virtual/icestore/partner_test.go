package icestore

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/icechunk"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func partner(t testing.TB, args ...string) []byte {
	t.Helper()
	return testenv.RunPython(t, "icechunk", append([]string{"-B", "testdata/partner.py"}, args...)...)
}

// inspection is what Icechunk says of the branch main.
type inspection struct {
	Values     map[string][]int
	Operations []string
	Diffs      map[string][]string
	Sizes      map[string]int
	Inline     int
}

// inspect also checks that we read the same values as zarr-python.
func inspect(t *testing.T, dir string, o Options) inspection {
	t.Helper()
	found := decode[inspection](t, partner(t, "inspect", dir))
	s := open(t, store.Local(dir), "main", o)
	checkManifests(t, s)
	for path, want := range found.Values {
		if got, err := values(t.Context(), s, path); err != nil || !cmp.Equal(got, want, cmpopts.EquateEmpty()) {
			t.Errorf("%s: %v, %v; want %v", path, got, err, want)
		}
	}
	return found
}

func counting(n int) (values []int32) {
	for i := range n {
		values = append(values, int32(i+1))
	}
	return values
}

func create(t testing.TB, tx *Transaction, path string, spec zarr.Spec) {
	t.Helper()
	spec.DType = nd.Int32
	a, err := zarr.Create(t.Context(), tx, path, spec)
	check(t, err)
	size := 1
	for _, n := range spec.Shape {
		size *= n
	}
	check(t, a.Write(t.Context(), nd.Select(), must.Get(nd.ViewOf(counting(size), spec.Shape...))))
}

func commitAs(t testing.TB, tx *Transaction, message string) string {
	t.Helper()
	return must.Get(tx.Commit(t.Context(), message, nil))
}

var richMetadata = map[string]any{
	"text": strings.Repeat("π", 200), "none": nil, "flag": true, "": 1.5,
	"nested": map[string]any{"b": []any{1, -300, uint64(math.MaxUint64), "x", 2.0, []any{}}, "a": map[string]any{}, "é": false},
}

// writeHistory uses all that a writer can do. The virtual chunks lie in a file with the bytes 1 to 4.
func writeHistory(t testing.TB, r *Repository, file VirtualChunk) {
	ctx := t.Context()
	configure(t, r, `{"inline_chunk_threshold_bytes":40,"num_updates_per_repo_info_file":3,"manifest":{"splitting":{"split_sizes":
		[[{"name_matches":{"regex":"split"}},[{"condition":{"Axis":0},"num_chunks":2}]]]}}}`)
	tx := begin(t, r)
	create(t, tx, "split", zarr.Spec{Shape: []int{5, 8}, Chunks: []int{1, 2}})
	create(t, tx, "g/sharded", zarr.Spec{Shape: []int{8, 8}, Chunks: []int{2, 2}, Shards: []int{4, 8}})
	create(t, tx, "g-scalar", zarr.Spec{})
	create(t, tx, "empty", zarr.Spec{Shape: []int{0, 3}, Chunks: []int{2, 2}})
	create(t, tx, "doomed", zarr.Spec{Shape: []int{3}})
	create(t, tx, "xarray/t", zarr.Spec{Shape: []int{3, 2}, Chunks: []int{2, 2}, Dims: []string{"y", "x"}})
	must.Get(tx.Commit(ctx, "first", richMetadata))
	check(t, errors.Join(r.CreateTag(ctx, "v1", Ref{}), r.CreateTag(ctx, "deleted", Ref{}), r.DeleteTag(ctx, "deleted")))

	split := must.Get(zarr.Open(ctx, tx, "split"))
	check(t, split.Write(ctx, nd.Select(nd.Span(4, 5), nd.Span(5, 8)), must.Get(nd.ViewOf([]int32{9, 0, 0}, 1, 3))))
	check(t, zarr.Delete(ctx, tx, "doomed"))
	do(t, tx, "virtual/zarr.json="+arrayDoc(4))
	for i, key := range []string{"virtual/c/3", "virtual/c/2", "virtual/c/1"} {
		file.Offset, file.Length = int64(i), 1
		check(t, tx.PutVirtual(ctx, key, file))
	}
	commitAs(t, tx, "second")
	commitAs(t, do(t, tx, "g>moved", "moved/zarr.json="+withNote(groupDoc, "1"), "virtual/c/0=\x05"), "third")
	check(t, errors.Join(r.CreateBranch(ctx, "team/fix", Ref{}), r.ResetBranch(ctx, "team/fix", Ref{Tag, "v1"}),
		r.CreateBranch(ctx, "gone", Ref{}), r.DeleteBranch(ctx, "gone")))
}

func TestIcechunkWorksOnOurRepository(t *testing.T) {
	t.Parallel()
	dir, files := t.TempDir(), t.TempDir()
	put(t, store.Local(files), "a b/c d.bin", []byte{1, 2, 3, 4})
	o := below("file://"+files+"/", store.Local(files))
	r := must.Get(Init(t.Context(), store.Local(dir), o))
	writeHistory(t, r, VirtualChunk{URL: "file://" + files + "/a%20b/c%20d.bin", Modified: time.Now()})

	described := decode[[]description](t, peer(t, "describe", dir))[0]
	compare(t, store.Local(dir), o, described)
	if got := described.Snapshots[described.Tags["v1"]].Metadata; !jsondoc.Equal(must.Get(jsondoc.Parse([]byte(got))), must.Get(jsondoc.Normalize(richMetadata))) {
		t.Errorf("Icechunk reads the metadata as %s", got)
	}
	got := inspect(t, dir, o)
	want := inspection{
		Values: map[string][]int{"virtual": {5, 3, 2, 1}, "g-scalar": {1}, "xarray/t": {1, 2, 3, 4, 5, 6}, "empty": {},
			"split": got.Values["split"], "moved/sharded": got.Values["moved/sharded"]},
		Operations: []string{"BranchDeleted", "BranchCreated", "BranchReset", "BranchCreated", "NewCommit", "NewCommit", "ConfigChanged",
			"TagDeleted", "TagCreated", "TagCreated", "NewCommit", "ConfigChanged", "RepoInitialized"},
		Diffs: map[string][]string{"first": got.Diffs["first"],
			"second": {"chunks /split 2", "chunks /virtual 3", "deleted_arrays /doomed", "new_arrays /virtual"},
			"third":  {"chunks /virtual 1", "moved /g /moved", "moved /g/sharded /moved/sharded", "updated_groups /moved"}},
		Sizes: map[string]int{"y": 3, "x": 2}, Inline: 40,
	}
	if diff := cmp.Diff(want, got); diff != "" || !slices.Equal(got.Values["split"][35:], []int{36, 37, 9, 0, 0}) || got.Values["moved/sharded"][63] != 64 {
		t.Errorf("%s in %v", diff, got.Values)
	}
	if n := len(open(t, store.Local(dir), "main", o).nodes["split"].array.Manifests); n != 3 {
		t.Errorf("%d manifests, where the configuration asks for 3", n)
	}

	// These begin on a base that is then expired and collected. Only the last has put a chunk by then.
	apart, overlapping, collected := begin(t, r), begin(t, r), begin(t, r)
	do(t, apart, "new/zarr.json="+arrayDoc(1), "new/c/0=x")
	do(t, overlapping, "split/c/0/0=x")
	must.Get(do(t, collected, "virtual/c/0="+strings.Repeat("x", 100)).TakeChanges())
	partner(t, "extend", dir)
	check(t, r.DeleteTag(t.Context(), "theirs"))
	commitAs(t, do(t, begin(t, r), "virtual/c/1=\x07"), "fourth")
	if n := decode[map[string]int](t, partner(t, "collect", dir)); n["Expired"] == 0 || n["Chunks"] == 0 {
		t.Errorf("Icechunk removed only %v", n)
	}
	for tx, reason := range map[*Transaction]string{overlapping: `chunk [0 0] of "/split"`, collected: "garbage"} {
		if _, err := tx.Commit(t.Context(), "", nil); !errors.Is(err, store.ErrConflict) || !strings.Contains(err.Error(), reason) {
			t.Errorf("%v; want %s", err, reason)
		}
	}
	commitAs(t, apart, "fifth")
	got = inspect(t, dir, o)
	if v := got.Values; v["split"][0] != -1 || v["split"][37] != 9 || v["moved/sharded"][63] != 64 || v["virtual"][1] != 7 || v["new"][0] != 'x' || got.Sizes["y"] != 4 {
		t.Errorf("in the end there is %+v", got)
	}
	if !slices.ContainsFunc(r.info.Load().Snapshots, func(s icechunk.SnapshotInfo) bool { return len(s.PrunedLogs) > 0 }) {
		t.Error("the logs of the expired snapshots were forgotten")
	}
}

func TestWeCommitOnIcechunksRepository(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	peer(t, "write", parent)
	ctx, dir, o := t.Context(), filepath.Join(parent, "v2"), below("file://"+parent+"/", store.Local(parent))
	r := must.Get(Open(ctx, store.Local(dir), o))
	tx, before := begin(t, r), must.Get(r.Config(ctx))
	for _, path := range []string{"split", "moved/sharded", "xarray/t", "rectilinear"} {
		a := must.Get(zarr.Open(ctx, tx, path))
		check(t, a.Write(ctx, nd.Points([]int{2, 3}), map[bool]nd.View{false: must.Get(nd.ViewOf([]int32{-7}, 1)), true: must.Get(nd.ViewOf([]int64{-7}, 1))}[path == "xarray/t"]))
	}
	check(t, must.Get(zarr.Open(ctx, tx, "virtual/unchecked")).Write(ctx, nd.Points([]int{5}), must.Get(nd.ViewOf([]int32{-7}, 1))))
	// Icechunk has left chunks beyond this array's edge.
	do(t, tx, "shrunk/zarr.json="+strings.Replace(contents(t, tx)["shrunk/zarr.json"], "[2]", "[6]", 1))
	check(t, r.CreateBranch(ctx, "far", Ref{}))
	commitAs(t, tx, "ours")

	// Nothing reads these.
	far := do(t, must.Get(r.Begin(ctx, "far")), "far/zarr.json="+arrayDoc(9))
	check(t, errors.Join(far.AddContainer(icechunk.Container{Prefix: "s3://b/", Region: "r", Endpoint: "http://127.0.0.1:1"}),
		far.AddContainer(icechunk.Container{Prefix: "az://b/", Account: "a"})))
	for i, url := range []string{"s3://b/x/f", "s3://c/x/y/f", "s3://c/x/z/f", "az://b/f", "gs://b/f", "http://127.0.0.1:1/d/f?a=/b"} {
		check(t, far.PutVirtual(ctx, "far/c/"+string(rune('0'+i)), VirtualChunk{URL: url, Length: 1, ETag: "e"}))
	}
	commitAs(t, far, "far")
	after, prefixes := must.Get(r.Config(ctx)), []string{}
	for _, c := range after.Containers {
		prefixes = append(prefixes, c.Prefix)
	}
	if want := []string{"az://b/", before.Containers[0].Prefix, "gs://b/", "http://127.0.0.1:1/d/", "s3://b/", "s3://c/x/"}; !slices.Equal(prefixes, want) ||
		!cmp.Equal(before.Settings["manifest"], after.Settings["manifest"]) || after.Containers[1] != before.Containers[0] || after.Containers[4].Region != "r" {
		t.Errorf("the configuration became %+v", after)
	}

	got := inspect(t, dir, o)
	v := got.Values
	if v["split"][19] != -7 || v["moved/sharded"][19] != -7 || v["xarray/t"][11] != -7 || v["rectilinear"][11] != -7 ||
		!slices.Equal(v["virtual/unchecked"][3:9], []int{3, 4, -7, 6, 7, 8}) || !slices.Equal(v["shrunk"], []int{1, 2, 0, 0, 0, 0}) || got.Inline != 20 {
		t.Errorf("Icechunk finds %+v", got)
	}
	if n := len(tx.Base().nodes["split"].array.Manifests); n != 4 {
		t.Errorf("%d manifests, where the configuration asks for 4", n)
	}
}
