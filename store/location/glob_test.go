package location

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/store"
)

func TestGlobOnDiskAndInAStore(t *testing.T) {
	t.Chdir(t.TempDir())
	bucket := store.Memory()
	for _, name := range []string{"a1.nc", "a2.nc", ".a3.nc", "a[1].nc", "d/2020/t.nc", "d/2021/t.nc", "d/2022/u.nc", "d/README", "e[x]/b.nc"} {
		err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, nil, 0o666), bucket.Put(t.Context(), name, nil, store.Condition{}))
		if err != nil {
			t.Fatal(err)
		}
	}
	for pattern, want := range map[string]string{
		"*.nc":       "a1.nc a2.nc a[1].nc",
		".*.nc":      ".a3.nc",
		"a[12].nc":   "a1.nc a2.nc",
		"a[1].nc":    "a[1].nc",
		"a?.nc/t2m":  "a1.nc/t2m a2.nc/t2m",
		"a1.nc/t[0]": "a1.nc/t[0]",
		"d/*/t.nc":   "d/2020/t.nc d/2021/t.nc",
		"d/202[01]/": "d/2020 d/2021",
		"e[x]/*":     "e[x]/b.nc",
	} {
		onDisk, diskErr := Glob(t.Context(), pattern)
		stored, storeErr := foldersOf(t.Context(), bucket).match(t.Context(), "", elementsOf(pattern))
		slices.Sort(stored)
		if strings.Join(onDisk, " ") != want || strings.Join(stored, " ") != want {
			t.Errorf("%s: got %q (%v) on disk and %q (%v) in a store, want %s", pattern, onDisk, diskErr, stored, storeErr, want)
		}
	}
	for pattern, want := range map[string]error{"b*.nc": fs.ErrNotExist, "gone/*": fs.ErrNotExist, "a[.nc": ErrInvalid} {
		if _, err := Glob(t.Context(), pattern); !errors.Is(err, want) || !strings.Contains(err.Error(), pattern) {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}
