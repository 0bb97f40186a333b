package store_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/zarr/store"
)

// withLinks returns a new folder with a file at each of the keys, and with
// symbolic links given as name and target.
func withLinks(t *testing.T, keys []string, links map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for _, key := range keys {
		must(t, store.Local(dir, store.NoSync()).Put(t.Context(), key, []byte(key), always))
	}
	for name, target := range links {
		if err := os.Symlink(filepath.FromSlash(target), filepath.Join(dir, name)); err != nil {
			t.Skip(err)
		}
	}
	return dir
}

func TestListingsNameTheOutermostLink(t *testing.T) {
	dir := withLinks(t, []string{"a/k"}, map[string]string{"a/inner": "k", "outer": "a"})
	for _, s := range []store.Lister{store.Local(dir), store.FS(os.DirFS(dir))} {
		for _, c := range []struct {
			dir       string
			recursive bool
			want      map[string]string
		}{
			{"", true, map[string]string{"a/k": "", "a/inner": "a/inner", "outer/k": "outer", "outer/inner": "outer"}},
			{"", false, map[string]string{"a": "", "outer": "outer"}},
			{"outer", true, map[string]string{"outer/k": "", "outer/inner": "outer/inner"}},
		} {
			got := map[string]string{}
			for entry, err := range s.List(t.Context(), c.dir, c.recursive) {
				must(t, err)
				got[entry.Key] = entry.Link
			}
			if !maps.Equal(got, c.want) {
				t.Errorf("%T, folder %q: got %v, want %v", s, c.dir, got, c.want)
			}
		}
	}
}

func listingError(t *testing.T, s store.Lister, dir string, recursive bool) error {
	for _, err := range s.List(t.Context(), dir, recursive) {
		if err != nil {
			return err
		}
	}
	return nil
}

// wantCause requires an error that names a cause and would not read as the fill value.
func wantCause(t *testing.T, what string, err error, cause string) {
	t.Helper()
	if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), cause) {
		t.Errorf("%s: got error %v, want one with %q", what, err, cause)
	}
}

func TestBrokenLinksAreNeverAbsent(t *testing.T) {
	for _, target := range []string{"nowhere", "c"} {
		dir := withLinks(t, []string{"a/k"}, map[string]string{"a/c": target})
		local := store.Local(dir)
		for _, s := range []store.Lister{local, store.FS(os.DirFS(dir))} {
			for _, key := range []string{"a/c", "a/c/0", "a/c/0/1/2"} {
				wantCause(t, "Open "+key, readFile(t.Context(), s, key, nil), "symbolic link")
				wantCause(t, "List "+key, listingError(t, s, key, true), "symbolic link")
			}
			wantCause(t, "List all", listingError(t, s, "", true), "symbolic link")
			wantCause(t, "List a", listingError(t, s, "a", false), "symbolic link")
			for _, key := range []string{"a/d/0", "a/k/0", "b"} {
				if err := readFile(t.Context(), s, key, nil); !errors.Is(err, fs.ErrNotExist) {
					t.Errorf("Open %s: %v", key, err)
				}
			}
		}
		wantCause(t, "Put", local.Put(t.Context(), "a/c/0/0", nil, always), "symbolic link")
		wantCause(t, "Delete", local.Delete(t.Context(), "a/c/0/0", always), "symbolic link")
		for _, root := range []string{"a/c", "a/c/", "a/c/below"} {
			s := store.Local(dir + "/" + root)
			wantCause(t, "Open in "+root, readFile(t.Context(), s, "k", nil), "symbolic link")
			wantCause(t, "List in "+root, listingError(t, s, "", true), "symbolic link")
		}
	}
}

func TestVanishedRootIsNotAbsent(t *testing.T) {
	dir := withLinks(t, []string{"root/a/k"}, nil)
	root := filepath.Join(dir, "root")
	local := store.Local(root)
	stores := []store.Lister{local, store.FS(os.DirFS(root))}
	for _, s := range stores {
		must(t, readFile(t.Context(), s, "a/k", nil))
	}
	must(t, os.Rename(root, root+".moved"))
	for _, s := range stores {
		wantCause(t, "Open", readFile(t.Context(), s, "a/k", nil), "moved")
		wantCause(t, "List", listingError(t, s, "a", true), "moved")
	}
	wantCause(t, "Put", local.Put(t.Context(), "a/k", nil, always), "moved")

	must(t, os.Mkdir(root, 0o777)) // as unmounting leaves it
	wantCause(t, "Open", readFile(t.Context(), local, "a/k", nil), "unmounted")
	wantCause(t, "List", listingError(t, local, "", true), "unmounted")

	must(t, errors.Join(os.Remove(root), os.Rename(root+".moved", root)))
	if err := readFile(t.Context(), local, "b", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with the folder back: %v", err)
	}
}

func TestTidyingStopsAtALink(t *testing.T) {
	dir := withLinks(t, []string{"other/0/k"}, map[string]string{"c": "other"})
	must(t, store.Local(dir).Delete(t.Context(), "c/0/k", always))
	_, err := os.Stat(filepath.Join(dir, "c", "0"))
	must(t, err)
}
