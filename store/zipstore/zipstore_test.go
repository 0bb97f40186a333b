package zipstore_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/storetest"
	"github.com/gozarr/zarr/store/zipstore"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// build zips pairs of a name and a value.
func build(t testing.TB, method uint16, pairs ...string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for i := 0; i < len(pairs); i += 2 {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: pairs[i], Method: method})
		must(t, err)
		_, err = io.WriteString(w, pairs[i+1])
		must(t, err)
	}
	must(t, archive.Close())
	return out.Bytes()
}

func holding(t testing.TB, archive []byte) *store.MemoryStore {
	base := store.Memory()
	must(t, base.Put(t.Context(), "x.zip", archive, store.Condition{}))
	return base
}

func open(t *testing.T, base store.Store) *zipstore.Reader {
	t.Helper()
	r, err := zipstore.Open(t.Context(), base, "x.zip")
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	return r
}

func edit(t *testing.T, base store.Writer) *zipstore.Writer {
	t.Helper()
	w, err := zipstore.Edit(t.Context(), base, "x.zip")
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	return w
}

func readAll(ctx context.Context, s store.Lister) (map[string]string, error) {
	all := map[string]string{}
	for entry, err := range s.List(ctx, "", true) {
		if err != nil {
			return nil, err
		}
		obj, err := s.Open(ctx, entry.Key, store.Range{})
		if err != nil {
			return nil, err
		}
		value := make([]byte, min(obj.Size(), 1<<20))
		if err := errors.Join(obj.ReadAt(ctx, value, 0), obj.Close()); err != nil {
			return nil, err
		}
		all[entry.Key] = string(value)
	}
	return all, nil
}

func wantAll(t *testing.T, s store.Lister, want map[string]string) {
	t.Helper()
	if got, err := readAll(t.Context(), s); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q (error %v), want %q", got, err, want)
	}
}

// distant is a store that says it is remote, and counts reads.
type distant struct {
	store.Store
	reads *int
}

func (distant) Traits() store.Traits { return store.Traits{Remote: true} }

func (d distant) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	obj, err := d.Store.Open(ctx, key, first)
	return countedObject{obj, d.reads}, err
}

type countedObject struct {
	store.Object
	reads *int
}

func (o countedObject) ReadAt(ctx context.Context, p []byte, off int64) error {
	if o.reads != nil {
		*o.reads++
	}
	return o.Object.ReadAt(ctx, p, off)
}

func TestReader(t *testing.T) {
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		for _, remote := range []bool{false, true} {
			t.Run(fmt.Sprint(method, remote), func(t *testing.T) {
				storetest.RunReading(t, func(t *testing.T, objects map[string][]byte) store.Store {
					var pairs []string
					for key, value := range objects {
						pairs = append(pairs, key, string(value))
					}
					var base store.Store = holding(t, build(t, method, pairs...))
					if remote {
						base = distant{Store: base}
					}
					return open(t, base)
				})
			})
		}
	}
}

func TestWriter(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Writer { return edit(t, store.Memory()) })
}

func TestCommitted(t *testing.T) {
	storetest.RunReading(t, func(t *testing.T, objects map[string][]byte) store.Store {
		base := store.Local(t.TempDir())
		w := edit(t, base)
		for key, value := range objects {
			must(t, w.Put(t.Context(), key, value, store.Condition{}))
		}
		must(t, w.Commit(t.Context()))
		return open(t, base)
	})
}

func TestOneRequestPerRemoteEntry(t *testing.T) {
	reads := 0
	r := open(t, distant{holding(t, build(t, zip.Store, "a", "1", "b", "2")), &reads})
	wantAll(t, r, map[string]string{"a": "1", "b": "2"})
	if reads != 3 {
		t.Errorf("%d reads, want one for the directory and one for each entry", reads)
	}
}

func TestSpellings(t *testing.T) {
	want := map[string]string{"zarr.json": "new", "c/0": "data"}
	for name, pairs := range map[string][]string{
		"duplicate":   {"zarr.json", "old", "c/0", "data", "zarr.json", "new"},
		"folder":      {"x.zarr/", "", "x.zarr/zarr.json", "new", "x.zarr/c/", "", "x.zarr/c/0", "data"},
		"deep folder": {"a/b/zarr.json", "new", "a/b/c/0", "data", "__MACOSX/a/._b", "litter"},
		"dot":         {"./zarr.json", "new", "./c/0", "data"},
		"backslash":   {`x\zarr.json`, "new", `x\c\0`, "data"},
		"escaping":    {"zarr.json", "new", "c/0", "data", "../outside", "no"},
	} {
		t.Run(name, func(t *testing.T) {
			base := holding(t, build(t, zip.Deflate, pairs...))
			wantAll(t, open(t, base), want)
			w := edit(t, base)
			must(t, w.Put(t.Context(), "c/1", []byte("more"), store.Condition{}))
			must(t, w.Commit(t.Context()))
			wantAll(t, open(t, base), map[string]string{"zarr.json": "new", "c/0": "data", "c/1": "more"})
		})
	}
}

func TestDamage(t *testing.T) {
	good := build(t, zip.Store, "key", "value")
	central := bytes.Index(good, []byte("PK\x01\x02"))
	for name, c := range map[string]struct {
		at    int
		value uint32
		want  error
	}{
		"data":       {33, 0, zip.ErrChecksum},
		"header":     {0, 0, zip.ErrFormat},
		"encryption": {central + 8, 1, errors.ErrUnsupported},
		"method":     {central + 10, 98, zip.ErrAlgorithm},
		"stored":     {central + 20, 1 << 31, zip.ErrFormat},
		"size":       {central + 24, 1 << 31, zip.ErrFormat},
		"offset":     {central + 42, 1 << 31, zip.ErrFormat},
	} {
		bad := bytes.Clone(good)
		binary.LittleEndian.PutUint32(bad[c.at:], c.value)
		if _, err := readAll(t.Context(), open(t, holding(t, bad))); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
	if _, err := zipstore.Edit(t.Context(), holding(t, good[:central]), "x.zip"); !errors.Is(err, zip.ErrFormat) {
		t.Errorf("editing half an archive: %v", err)
	}
}

func TestEditorsTakeTurnsLocally(t *testing.T) {
	dir, want := t.TempDir(), map[string]string{}
	var editors sync.WaitGroup
	for i := range 8 {
		key := fmt.Sprint(i)
		want[key] = key
		editors.Go(func() {
			w, err := zipstore.Edit(t.Context(), store.Local(dir, store.NoSync()), "x.zip")
			if err == nil {
				err = errors.Join(w.Put(t.Context(), key, []byte(key), store.Condition{}), w.Commit(t.Context()), w.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	editors.Wait()
	wantAll(t, open(t, store.Local(dir)), want)
}

func TestSecondCommitConflictsWithoutLocks(t *testing.T) {
	base := store.Memory()
	for _, value := range []string{"creating", "changing"} {
		first, second := edit(t, base), edit(t, base)
		must(t, first.Put(t.Context(), "a", []byte(value), store.Condition{}))
		must(t, second.Put(t.Context(), "b", nil, store.Condition{}))
		must(t, first.Commit(t.Context()))
		if err := second.Commit(t.Context()); !errors.Is(err, store.ErrConflict) {
			t.Errorf("%s: %v", value, err)
		}
		wantAll(t, open(t, base), map[string]string{"a": value})
	}
}

// TestWithPython changes a zip64 archive that Python wrote with every method,
// and has Python check the result.
func TestWithPython(t *testing.T) {
	dir := t.TempDir()
	archive, script := filepath.Join(dir, "x.zip"), filepath.Join("testdata", "peer.py")
	testenv.RunPython(t, "zarr", script, "write", archive)
	w := edit(t, store.Local(dir))
	for _, key := range []string{"stored", "deflated", "bzip2"} {
		obj, err := w.Open(t.Context(), key, store.Range{})
		must(t, err)
		value := make([]byte, obj.Size())
		must(t, obj.ReadAt(t.Context(), value, 0))
		must(t, w.Put(t.Context(), "温度/"+key, value, store.Condition{}))
	}
	must(t, w.Put(t.Context(), "repeated", []byte("go"), store.Condition{}))
	must(t, w.Commit(t.Context()))
	testenv.RunPython(t, "zarr", script, "check", archive)
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(build(f, zip.Store, "x/zarr.json", "{}", "x/c/0", "data"))
	f.Add(build(f, zip.Deflate, "zarr.json", "{}", "c/0", "datadatadatadata"))
	f.Fuzz(func(t *testing.T, archive []byte) {
		r, err := zipstore.Open(t.Context(), distant{Store: holding(t, archive)}, "x.zip")
		if err != nil {
			return
		}
		all, _ := readAll(t.Context(), r)
		for key := range all {
			must(t, store.CheckKey(key))
		}
	})
}

// The end record counts entries in 16 bits.
func TestMoreThan65535Entries(t *testing.T) {
	base, count := store.Memory(), 0
	for _, want := range []int{65535, 65536, 65537} {
		w := edit(t, base)
		for ; count < want; count++ {
			must(t, w.Put(t.Context(), fmt.Sprint("c/", count), fmt.Append(nil, count), store.Condition{}))
		}
		must(t, w.Commit(t.Context()))
		all, err := readAll(t.Context(), open(t, base))
		if last := fmt.Sprint(want - 1); err != nil || len(all) != want || all["c/"+last] != last {
			t.Errorf("%d entries came back as %d, with error %v", want, len(all), err)
		}
	}
}
