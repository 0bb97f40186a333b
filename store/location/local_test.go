package location_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, text string, opts ...location.Option) *location.Location {
	t.Helper()
	l, err := location.Open(t.Context(), text, opts...)
	must(t, err)
	t.Cleanup(func() { must(t, l.Discard()) })
	return l
}

func put(t *testing.T, s store.Store, key, value string) {
	t.Helper()
	must(t, s.(store.Writer).Put(t.Context(), key, []byte(value), store.Condition{}))
}

func get(t *testing.T, s store.Store, key string) (string, error) {
	t.Helper()
	obj, err := s.Open(t.Context(), key, store.Range{})
	if err != nil {
		return "", err
	}
	value := make([]byte, obj.Size())
	err = obj.ReadAt(t.Context(), value, 0)
	return string(value), errors.Join(err, obj.Close())
}

// enterSampleFolder makes a working folder with a few hierarchies and links.
func enterSampleFolder(t *testing.T) string {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, key := range []string{
		"v3/zarr.json", "v3/g/zarr.json", "v3/g/a/zarr.json", "v2/.zgroup", "v2/a b/.zarray",
		"x.zarr/implicit/a/.zarray", "plain/a/zarr.json", "folder.zip/zarr.json", "notes.txt",
		"v3/g/copy/.gozarr-copy/record.json", "begun/.gozarr-copy/record.json", "begun/g/a/c/0",
	} {
		put(t, store.Local(dir, store.NoSync()), key, "{}")
	}
	if err := os.Symlink(filepath.Join("v3", "g", "a"), "link"); err != nil {
		t.Skip(err)
	}
	return dir
}

func TestLocalRoot(t *testing.T) {
	dir := enterSampleFolder(t)
	for _, c := range []struct{ text, root, path string }{
		{"v3", "v3", ""},
		{"v3/", "v3", ""},
		{"v3/g/a", "v3", "g/a"},
		{"./v3//g/a/zarr.json", "v3", "g/a"},
		{"v3/g/new/deep", "v3", "g/new/deep"},
		{"v3/g/a/inside", "v3", "g/a/inside"},
		{"v2/a b/.zarray", "v2", "a b"},
		{"file:///" + strings.TrimPrefix(filepath.ToSlash(dir), "/") + "/v2/a%20b", "v2", "a b"},
		{"x.zarr/implicit/a", "x.zarr", "implicit/a"},
		{"out/new.zarr/a/b", "out/new.zarr", "a/b"},
		{"out/other", "out/other", ""},
		{"plain/a", "plain/a", ""},
		{"folder.zip/a", "folder.zip", "a"},
		{"begun/g/a", "begun", "g/a"},
		{"begun/new.zarr", "begun", "new.zarr"},
		{"v3/g/copy/a", "v3", "g/copy/a"},
		{"link", "v3", "g/a"},
		{"link/../b", "v3", "g/b"},
	} {
		l := open(t, c.text, location.Local(store.NoSync()))
		put(t, l.Store, "probe", c.text)
		if got, _ := os.ReadFile(filepath.Join(c.root, "probe")); string(got) != c.text || l.Path != c.path {
			t.Errorf("%s: path %q, want %q under %s", c.text, l.Path, c.path, c.root)
		}
	}
}

func TestRefused(t *testing.T) {
	enterSampleFolder(t)
	for _, text := range []string{"", "notes.txt", "notes.txt/a", "file://host/x", "file:///%zz", "ftp://user:secret@host/x"} {
		_, err := location.Open(t.Context(), text)
		if !errors.Is(err, location.ErrInvalid) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", text, err)
		}
	}
	if _, err := location.Open(t.Context(), "missing.zip/a"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing zip: %v", err)
	}
}

func TestContains(t *testing.T) {
	enterSampleFolder(t)
	for _, c := range []struct {
		outer, inner string
		want         bool
	}{
		{"v3", "v3/", true}, {"v3", "v3/g/new", true}, {"v3/g", "link/new", true}, {"link", "v3/g/a/zarr.json", true},
		{"new", "new/a", true}, {"v3/g", "v3", false}, {"v3/g", "v3/g2", false}, {"v3", "v2", false},
	} {
		if got := open(t, c.outer).Contains(open(t, c.inner)); got != c.want {
			t.Errorf("%s contains %s: %v", c.outer, c.inner, got)
		}
	}
}

func TestZip(t *testing.T) {
	t.Chdir(t.TempDir())
	l := open(t, "new/x.zip/g/a", location.Writable())
	put(t, l.Store, "zarr.json", "kept")
	must(t, l.Close())

	l = open(t, "new/x.zip", location.Writable())
	put(t, l.Store, "zarr.json", "discarded")
	must(t, l.Discard())
	must(t, l.Close())

	must(t, os.Rename("new/x.zip", "new/x.ozx"))
	l = open(t, "new/x.ozx/g/a/zarr.json")
	if got, err := get(t, l.Store, "zarr.json"); got != "kept" || l.Path != "g/a" {
		t.Errorf("got %q, %v at %q", got, err, l.Path)
	}
	if _, writable := l.Store.(store.Writer); writable {
		t.Error("a zip is writable without being asked")
	}
	if !open(t, "new/x.ozx/g").Contains(l) || open(t, "new/x.ozx/h").Contains(l) || !open(t, "new").Contains(l) {
		t.Error("wrong containment in a zip")
	}
	if left, _ := os.ReadDir("new"); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
}

func TestZipWithEnclosingFolder(t *testing.T) {
	archive := testenv.Shared(t, "reports", "zip-top-folder.zip")
	for _, node := range []string{"a", "cube.zarr/a"} {
		l := open(t, filepath.Join(archive, node))
		_, err := get(t, l.Store, l.Path+"/.zarray")
		must(t, err)
	}
}
