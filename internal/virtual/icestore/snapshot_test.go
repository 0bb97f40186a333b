package icestore

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/icechunk"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/store"
)

func TestParseRef(t *testing.T) {
	for text, want := range map[string]Ref{
		"v1":                            {Any, "v1"},
		"branch:team%2Ffix":             {Branch, "team/fix"},
		"tag:branch%3Ax":                {Tag, "branch:x"},
		"snapshot:1CECHNKREP0F1RSTCMT0": {SnapshotID, "1CECHNKREP0F1RSTCMT0"},
	} {
		if got, err := ParseRef(text); got != want || err != nil || got.String() != text {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "tag:", "100%", "snapshot:main", "snapshot:1CECHNKREP0F1RSTCMT1"} {
		if got, err := ParseRef(text); err == nil {
			t.Errorf("%q gives %v", text, got)
		}
	}
}

func TestNamesThatAreAbsentOrAmbiguous(t *testing.T) {
	if _, err := Open(t.Context(), store.Memory(), Options{}); !errors.Is(err, ErrNoRepository) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty store: %v", err)
	}
	for _, folder := range samples {
		r := must.Get(Open(t.Context(), store.Local(folder), Options{}))
		if _, err := r.Snapshot(t.Context(), Ref{Name: "both"}); err == nil || !strings.Contains(err.Error(), "@branch:both or @tag:both") {
			t.Errorf("a branch and a tag: %v", err)
		}
		for _, ref := range []Ref{{Any, "deleted"}, {Tag, "main"}, {Branch, "../tag.v1"}, {SnapshotID, "00000000000000000000"}} {
			if _, err := r.Snapshot(t.Context(), ref); !errors.Is(err, ErrNoVersion) {
				t.Errorf("%v: %v", ref, err)
			}
		}
		if got := must.Get(r.Snapshot(t.Context(), Ref{Name: "v1"})).Ref(); got != (Ref{Tag, "v1"}) {
			t.Errorf("v1 is %v", got)
		}
	}
}

func TestEachFolderListsWhatLiesInIt(t *testing.T) {
	for _, folder := range samples {
		s, plain := open(t, store.Local(folder), "main", Options{}), store.Memory()
		dirs := map[string]bool{"": true, "absent": true, "split/c/9": true, "split/c/01": true, "split/x": true}
		for _, key := range keysOf(t, s, "", true) {
			put(t, plain, key, nil)
			for ; key != "."; key = path.Dir(key) {
				dirs[key] = true
			}
		}
		for dir := range dirs {
			for _, recursive := range []bool{false, true} {
				if diff := cmp.Diff(keysOf(t, plain, dir, recursive), keysOf(t, s, dir, recursive)); diff != "" {
					t.Errorf("%q, recursive %v: %s", dir, recursive, diff)
				}
			}
		}
	}
}

func TestListedVersionsNameTheBytes(t *testing.T) {
	bytesOf := map[store.Version]string{}
	for _, version := range []string{"v1", "odd"} {
		s := open(t, store.Local(samples[1]), version, Options{})
		for entry := range s.List(t.Context(), "", true) {
			object := must.Get(s.Open(t.Context(), entry.Key, store.Range{}))
			object.Close()
			data := string(must.Get(read(t.Context(), s, entry.Key)))
			if known, seen := bytesOf[entry.Version]; entry.Version == "" || entry.Version != object.Version() || seen && known != data {
				t.Errorf("%s is listed as %q, and opens as %q", entry.Key, entry.Version, object.Version())
			}
			bytesOf[entry.Version] = data
		}
	}
}

func TestOddArrays(t *testing.T) {
	for _, folder := range samples {
		s := open(t, store.Local(folder), "main", Options{})
		for path, want := range map[string][]int{"no/parents/dotted": {0, 0, 8, 9}, "g-scalar": {1}, "shrunk": {1, 2}} {
			if got, err := values(t.Context(), s, path); !slices.Equal(got, want) {
				t.Errorf("%s: %v, %v", path, got, err)
			}
		}
		if diff := cmp.Diff([]string{"no/parents/", "no/zarr.json"}, keysOf(t, s, "no", false)); diff != "" {
			t.Error(diff)
		}
		for _, key := range []string{"split/c/0", "split/c/0/4294967296", "split/c/0/00", "split/0.0", "g/c/0", "no/parents/dotted/c/1", ".zgroup"} {
			if _, err := read(t.Context(), s, key); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: %v", key, err)
			}
		}
	}
}

func TestReferencesOutsideTheArrayAreHidden(t *testing.T) {
	s := open(t, store.Local(samples[1]), "v1", Options{})
	s.arrayAt("shrunk").Shape[0] = icechunk.Dimension{Length: 3, Chunks: 2}
	if _, err := read(t.Context(), s, "shrunk/c/2"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("beyond the end: %v", err)
	}
	if diff := cmp.Diff([]string{"shrunk/c/0", "shrunk/c/1"}, keysOf(t, s, "shrunk/c", true)); diff != "" {
		t.Error(diff)
	}
	whole := must.Get(s.Repository().Snapshot(t.Context(), Ref{Name: "v1"}))
	if diff := cmp.Diff([]string{"c/2"}, unshared(t, s, whole, "shrunk")); diff != "" {
		t.Error(diff)
	}
}

func TestManifestsAreLoadedOnceAndOnlyAsNeeded(t *testing.T) {
	var requests opens
	s := open(t, requests.of(store.Local(samples[1])), "v1", Options{})
	keysOf(t, s, "", false)
	keysOf(t, s, "split", false)
	if got := requests.take(""); len(got) != 2 {
		t.Errorf("opening and listing nodes took %v", got)
	}
	err := sched.Each(t.Context(), 16, 90, func(i int) error {
		_, err := read(t.Context(), s, fmt.Sprintf("split/c/%d/%d", i%3, i/30))
		return err
	})
	if got := requests.take("manifests/"); err != nil || len(got) != 1 {
		t.Errorf("one box took %v, %v", got, err)
	}
	keysOf(t, s, "split/c/4", true)
	if got := requests.take(""); len(got) != 2 {
		t.Errorf("listing one row took %v", got)
	}
}

func TestManifestsThatDoNotFitAreNotLoadedForEachChunk(t *testing.T) {
	var requests opens
	st := requests.of(store.Local(samples[0]))
	roomy, s := open(t, st, "main", Options{}), open(t, st, "main", Options{})
	m := s.repository.manifests
	for _, budget := range []int{0, 16 << 10, 64 << 10} {
		m.windows = newWindows(budget)
		loads := 0
		for i := range uint32(100) {
			want, _, _ := roomy.find(t.Context(), roomy.arrayAt("virtual"), []uint32{i})
			requests.take("")
			// Other manifests have pushed this one out.
			m.whole.DeleteFunc(func(icechunk.ID, *icechunk.Manifest) bool { return true })
			got, present, err := s.find(t.Context(), s.arrayAt("virtual"), []uint32{i})
			if err != nil || !present || !got.SameBytes(want) {
				t.Fatalf("chunk %d: %+v, %v; want %+v", i, got, err, want)
			}
			loads += len(requests.take(""))
		}
		if held := m.windows.held.Cost(); held > budget || budget == 64<<10 && loads > 10 {
			t.Errorf("%d loads, and %d bytes held of %d", loads, held, budget)
		}
	}
}

func TestWindowsAgreeWithTheirManifest(t *testing.T) {
	s := open(t, store.Local(samples[1]), "main", Options{})
	a := s.arrayAt("split")
	for _, ref := range a.Manifests {
		manifest := must.Get(s.repository.manifests.get(t.Context(), s.manifestFile(ref.ID)))
		for i := range uint32(900) {
			wanted, probe := []uint32{i % 6, i / 6 % 5}, []uint32{i / 30 % 6, i / 180}
			ws := newWindows(int(i%7+1) << 12)
			ws.keep(manifest, a, wanted)
			if ws.around(ref.ID, a, wanted) == nil {
				t.Fatalf("the window at %v lacks it", wanted)
			}
			if w := ws.around(ref.ID, a, probe); w != nil {
				got, present := w.find(probe)
				if want, exists, _ := search(manifest, a, probe); present != exists || !got.SameBytes(want) {
					t.Fatalf("the window at %v is wrong about %v", wanted, probe)
				}
			}
		}
	}
}

func unshared(t *testing.T, s, other *Snapshot, path string) (all []string) {
	t.Helper()
	keys, ok := s.Unshared(t.Context(), path, other, path)
	if !ok {
		t.Fatal("the arrays cannot be compared")
	}
	for key, err := range keys {
		all = append(all, must.Get(key, err))
	}
	slices.Sort(all)
	return all
}

func TestUnshared(t *testing.T) {
	for _, folder := range samples {
		var requests opens
		st := requests.of(store.Local(folder))
		old, now := open(t, st, "v1", Options{}), open(t, st, "main", Options{})
		if got := unshared(t, old, now, "g/sharded"); got != nil || len(requests.take("manifests/")) > 0 {
			t.Errorf("an unchanged array gives %v, or loads a manifest", got)
		}
		for _, got := range [][]string{unshared(t, old, now, "split"), unshared(t, now, old, "split")} {
			if diff := cmp.Diff([]string{"c/0/0", "c/4/3"}, got); diff != "" {
				t.Error(diff)
			}
		}
		if got := requests.take(""); len(got) > 4 {
			t.Errorf("two changed boxes took %v", got)
		}
		copied := open(t, inMemory(t, folder), "main", Options{})
		for path, other := range map[string]store.Store{"split": copied, "g/inline": store.Memory(), "g": now, "virtual": now} {
			if _, ok := old.Unshared(t.Context(), path, other, path); ok {
				t.Errorf("%s is compared with %T", path, other)
			}
		}
	}
}

// readAll returns the first error of reading all but the virtual chunks of the tag v1.
func readAll(t *testing.T, st store.Store) error {
	r, err := Open(t.Context(), st, Options{})
	if err != nil {
		return err
	}
	s, err := r.Snapshot(t.Context(), Ref{Tag, "v1"})
	for _, path := range []string{"split", "g/inline", "g/sharded", "g-scalar", "shrunk"} {
		if err == nil {
			_, err = values(t.Context(), s, path)
		}
	}
	return err
}

func TestAMissingOrDamagedFileIsNeverTheFillValue(t *testing.T) {
	for _, folder := range samples {
		var requests opens
		st := inMemory(t, folder)
		if err := readAll(t, requests.of(st)); err != nil {
			t.Fatal(err)
		}
		used := requests.take("")
		for _, key := range used {
			whole, err := read(t.Context(), st, key)
			if err != nil {
				continue
			}
			for how, data := range map[string][]byte{"empty": {}, "cut short": whole[:len(whole)-1], "missing": nil, "swapped": sibling(t, st, key)} {
				isNamed := key == icechunk.RepoKey || strings.HasPrefix(key, "refs/")
				if isNamed && data == nil || strings.Contains(key, "branch.main") || how == "swapped" && data == nil {
					continue
				}
				put(t, st, key, data)
				if data == nil {
					_ = st.Delete(t.Context(), key, store.Condition{})
				}
				if err := readAll(t, st); !errors.Is(err, errs.ErrDamaged) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), key) {
					t.Errorf("%s %s: %v", key, how, err)
				}
			}
			put(t, st, key, whole)
		}
	}
}

// sibling returns another manifest or snapshot than that of a key, or nil for other keys.
func sibling(t *testing.T, st store.Store, key string) []byte {
	if dir := path.Dir(key); dir == "manifests" || dir == "snapshots" {
		others := slices.DeleteFunc(keysOf(t, st, dir, true), func(other string) bool { return other == key })
		return must.Get(read(t.Context(), st, others[0]))
	}
	return nil
}

func TestRefresh(t *testing.T) {
	st := inMemory(t, samples[1])
	latest := must.Get(read(t.Context(), st, icechunk.RepoKey))
	// The backups' names count down.
	put(t, st, icechunk.RepoKey, must.Get(read(t.Context(), st, slices.Max(keysOf(t, st, "overwritten", true)))))
	r := must.Get(Open(t.Context(), st, Options{}))
	put(t, st, icechunk.RepoKey, latest)
	before := must.Get(r.Tags(t.Context()))
	if err := r.Refresh(t.Context()); err != nil || len(before) != 0 || len(must.Get(r.Tags(t.Context()))) != 3 {
		t.Errorf("tags %v before refreshing, and then %v", before, err)
	}
}

func TestALogThatGoesInACircle(t *testing.T) {
	r := must.Get(Open(t.Context(), store.Local(samples[1]), Options{}))
	for i := range r.info.Load().Snapshots {
		r.info.Load().Snapshots[i].Parent = 0
	}
	var last error
	for _, last = range r.Log(t.Context(), Ref{}) {
		continue
	}
	if !errors.Is(last, errs.ErrDamaged) {
		t.Errorf("it ends with %v", last)
	}
}

func TestAnOfflineRepositoryIsRefused(t *testing.T) {
	st := inMemory(t, samples[1])
	data := must.Get(read(t.Context(), st, icechunk.RepoKey))
	file := must.Get(icechunk.Unpack(data, icechunk.RepoFile, 1<<20))
	// Icechunk cannot set this status yet, so look for the byte that holds it.
	for at, old := range file.Body {
		file.Body[at] = byte(icechunk.Offline)
		if info, err := icechunk.ParseRepo(file); err == nil && info.Status.Availability == icechunk.Offline && old == byte(icechunk.ReadOnly) {
			break
		}
		file.Body[at] = old
	}
	put(t, st, icechunk.RepoKey, slices.Concat(data[:38], []byte{0}, file.Body))
	if _, err := Open(t.Context(), st, Options{}); err == nil || !strings.Contains(err.Error(), `offline, with the reason "frozen"`) {
		t.Errorf("got %v", err)
	}
}
