package store_test

import (
	"maps"
	"os"
	"path/filepath"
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
