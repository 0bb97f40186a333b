package icestore

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/httpstore"
)

// description is what Icechunk reads from a repository.
type description struct {
	Version        int
	Branches, Tags map[string]string
	Snapshots      map[string]struct {
		Parent, Message, Metadata string
		Time                      time.Time
		// Objects are digests by key. That of a virtual chunk in a bucket is empty.
		Objects map[string]string
	}
}

func peer(t testing.TB, args ...string) []byte {
	t.Helper()
	return testenv.RunPython(t, "icechunk", append([]string{"testdata/peer.py"}, args...)...)
}

func decode[T any](t testing.TB, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func digests(t *testing.T, s *Snapshot) map[string]string {
	found := map[string]string{}
	for entry, err := range s.List(t.Context(), "", true) {
		if err != nil {
			t.Fatal(err)
		}
		data, err := read(t.Context(), s, entry.Key)
		if err != nil && strings.Contains(err.Error(), "not allowed") {
			found[entry.Key] = ""
			continue
		}
		if err != nil || int64(len(data)) != entry.Size {
			t.Fatalf("%s has %d bytes, and is listed with %d: %v", entry.Key, len(data), entry.Size, err)
		}
		// Icechunk shows no implied groups, and only its own keys.
		if sum := sha256.Sum256(data); string(data) != string(impliedGroup.Document) {
			found[strings.Replace(entry.Key, "dotted/1", "dotted/c/1", 1)] = hex.EncodeToString(sum[:6])
		}
	}
	return found
}

func compare(t *testing.T, st store.Store, o Options, want description) {
	r := must.Get(Open(t.Context(), st, o))
	if r.Version() != want.Version {
		t.Errorf("version %d, want %d", r.Version(), want.Version)
	}
	for kind, named := range map[RefKind]map[string]string{Branch: want.Branches, Tag: want.Tags} {
		for name, id := range named {
			if got := must.Get(r.Snapshot(t.Context(), Ref{kind, name})).ID(); got != id {
				t.Errorf("%s %s is at %s, want %s", kind, name, got, id)
			}
		}
		all, err := r.named(t.Context(), kind)
		if _, lists := st.(store.Lister); !lists && want.Version == 1 && errors.Is(err, errs.ErrCannotList) {
			continue
		}
		got := map[string]string{}
		for _, n := range must.Get(all, err) {
			got[n.Name] = n.ID
		}
		if diff := cmp.Diff(named, got); diff != "" {
			t.Errorf("%s: %s", kind, diff)
		}
	}
	for id, snapshot := range want.Snapshots {
		if diff := cmp.Diff(snapshot.Objects, digests(t, must.Get(r.Snapshot(t.Context(), Ref{Name: id})))); diff != "" {
			t.Errorf("snapshot %s: %s", id, diff)
		}
		next := id
		for commit, err := range r.Log(t.Context(), Ref{SnapshotID, id}) {
			c := want.Snapshots[next]
			same := jsondoc.Equal(commit.Metadata, must.Get(jsondoc.Parse([]byte(c.Metadata))))
			if err != nil || !same || !cmp.Equal(commit, Commit{next, c.Parent, c.Message, c.Time, commit.Metadata}) {
				t.Fatalf("commit %+v, %v; want %+v", commit, err, c)
			}
			next = c.Parent
		}
		if next != "" {
			t.Errorf("the log of %s ends before %s", id, next)
		}
	}
}

// serve returns a folder as a store on a web server, which records its requests.
func serve(t testing.TB, folder string, requests *opens) (store.Store, string) {
	files := http.FileServer(http.Dir(folder))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.add(r.URL.Path)
		w.Header().Set("ETag", `"abc"`)
		files.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return must.Get(httpstore.Open(t.Context(), server.URL)), server.URL
}

func TestFrozenSamples(t *testing.T) {
	for _, folder := range samples {
		want := decode[description](t, must.Get(os.ReadFile(folder+".json")))
		web, _ := serve(t, folder, new(opens))
		t.Run(folder, func(t *testing.T) { compare(t, store.Local(folder), Options{}, want) })
		t.Run(folder+" over HTTP", func(t *testing.T) { compare(t, web, Options{}, want) })
		t.Run(folder+" without room", func(t *testing.T) { compare(t, store.Local(folder), Options{ManifestBytes: 1}, want) })
	}
}

func TestIcechunksOwnRepositories(t *testing.T) {
	t.Parallel()
	data := filepath.Join(testenv.Prefix(t, "icechunk"), "../sources/icechunk/icechunk-python/tests/data")
	folders := must.Get(filepath.Glob(filepath.Join(data, "*-repo-*")))
	if len(folders) < 11 {
		testenv.Missing(t, "the eleven repositories in "+data)
	}
	for i, want := range decode[[]description](t, peer(t, append([]string{"describe"}, folders...)...)) {
		t.Run(filepath.Base(folders[i]), func(t *testing.T) { compare(t, store.Local(folders[i]), Options{}, want) })
	}

	// The virtual chunk is not shipped, but is known to be a copy of another.
	for _, folder := range must.Get(filepath.Glob(filepath.Join(data, "test-repo-*"))) {
		bucket := store.Local(t.TempDir())
		s := open(t, store.Local(folder), "main", below("s3://testbucket/", bucket))
		want := must.Get(read(t.Context(), s, "group1/big_chunks/c/0/1"))
		put(t, bucket, "can_read_old/chunk-1", want)
		if got, err := read(t.Context(), s, "group1/big_chunks/c/0/0"); err != nil || string(got) != string(want) {
			t.Errorf("%s: the virtual chunk differs: %v", folder, err)
		}
	}
}

func TestRepositoriesThatIcechunkWrites(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	peer(t, "write", dir)
	folders := []string{filepath.Join(dir, "v1"), filepath.Join(dir, "v2")}
	options := below("file://"+dir+"/", store.Local(dir))
	for i, want := range decode[[]description](t, peer(t, "describe", folders[0], folders[1])) {
		compare(t, store.Local(folders[i]), options, want)
		s := open(t, store.Local(folders[i]), "main", options)
		for path, want := range decode[map[string][]int](t, must.Get(os.ReadFile(folders[i]+".json"))) {
			if got, err := values(t.Context(), s, path); err != nil || !cmp.Equal(got, want, cmpopts.EquateEmpty()) {
				t.Errorf("%s: %v, %v; want %v", path, got, err, want)
			}
		}
	}

	later := time.Now().Add(time.Hour)
	if err := os.Chtimes(filepath.Join(dir, "files-v2", "a b#%.bin"), later, later); err != nil {
		t.Fatal(err)
	}
	s := open(t, store.Local(folders[1]), "main", options)
	for path, changed := range map[string]bool{"virtual/etag": true, "virtual/time": true, "virtual/unchecked": false} {
		if _, err := values(t.Context(), s, path); errors.Is(err, errs.ErrChanged) != changed || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s, after its file was touched: %v", path, err)
		}
	}
}

func TestOnePointOfAMillionChunks(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	peer(t, "million", dir)
	var requests opens
	web, url := serve(t, dir, &requests)
	if got := strings.TrimSpace(string(peer(t, "point", url))); got != "8641969" {
		t.Fatalf("Icechunk read %s", got)
	}
	theirs := requests.take("")

	a := must.Get(zarr.Open(t.Context(), open(t, web, "main", Options{}), "split"))
	if got := must.Get(zarr.Read[int32](t.Context(), a, nd.Points([]int{999, 7999}))); got.Data[0] != 8641969 {
		t.Errorf("read %v", got.Data)
	}
	ours := requests.take("")
	t.Logf("our requests: %v; Icechunk's: %v", ours, theirs)
	if len(ours) != 4 || len(ours) > len(theirs) {
		t.Error("want one each for the repository, the snapshot, a manifest and the chunk, and no more than Icechunk")
	}
}

func BenchmarkAMillionChunks(b *testing.B) {
	dir := b.TempDir()
	peer(b, "million", dir)
	b.Run("point", func(b *testing.B) {
		for b.Loop() {
			must.Get(read(b.Context(), open(b, store.Local(dir), "main", Options{}), "split/c/999/999"))
		}
	})
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			for entry, err := range open(b, store.Local(dir), "main", Options{}).List(b.Context(), "", true) {
				must.Get(entry, err)
			}
		}
	})
}
