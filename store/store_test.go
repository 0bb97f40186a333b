package store_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/storetest"
)

func TestMemory(t *testing.T) {
	storetest.Run(t, func(*testing.T) store.Writer { return store.Memory() })
}

func TestLocal(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Writer { return store.Local(filepath.Join(t.TempDir(), "new", "root")) })
}

func TestLocalNoSync(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Writer { return store.Local(t.TempDir(), store.NoSync()) })
}

// streamFS hides every ability of its files but Read.
type streamFS struct{ fstest.MapFS }

func (s streamFS) Open(name string) (fs.File, error) {
	file, err := s.MapFS.Open(name)
	return struct{ fs.File }{file}, err
}

func TestFS(t *testing.T) {
	for name, wrap := range map[string]func(*testing.T, fstest.MapFS) fs.FS{
		"map":    func(_ *testing.T, files fstest.MapFS) fs.FS { return files },
		"stream": func(_ *testing.T, files fstest.MapFS) fs.FS { return streamFS{files} },
		"folder": func(t *testing.T, files fstest.MapFS) fs.FS {
			dir := t.TempDir()
			if err := os.CopyFS(dir, files); err != nil {
				t.Fatal(err)
			}
			return os.DirFS(dir)
		},
	} {
		t.Run(name, func(t *testing.T) {
			storetest.RunReading(t, func(t *testing.T, objects map[string][]byte) store.Store {
				files := fstest.MapFS{}
				for key, value := range objects {
					files[key] = &fstest.MapFile{Data: value}
				}
				return store.FS(wrap(t, files))
			})
		})
	}
}
