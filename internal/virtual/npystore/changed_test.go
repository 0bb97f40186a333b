package npystore_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/internal/virtual/arrayfile"
	"github.com/gozarr/zarr/internal/virtual/npystore"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/zipstore"
)

func TestARewriteInPlaceIsNoticed(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	folder := store.Local(dir)
	npy := []byte("\x93NUMPY\x01\x00\x38\x00{'descr': '|u1', 'fortran_order': False, 'shape': (1,)}\n\x07")
	must(folder.Put(ctx, "a.npy", npy, store.Condition{}))
	edited, err := zipstore.Edit(ctx, folder, "a.npz")
	must(err)
	must(errors.Join(edited.Put(ctx, "x.npy", npy, store.Condition{}), edited.Commit(ctx), edited.Close()))

	entries, err := zipstore.Open(ctx, folder, "a.npz")
	must(err)
	defer entries.Close()
	archive, err := npystore.OpenArchive(ctx, entries)
	must(err)
	defer archive.Close()

	file, err := virtual.OpenFile(ctx, folder, "a.npy", "a.npy")
	must(err)
	defer file.Close()
	old, err := npystore.Open(ctx, file)
	must(err)
	writer := arrayfile.NewWriter(npystore.Target, folder, "a.npy", dir, old, true)

	reads := map[string][]func() error{}
	for _, at := range []struct {
		name, path string
		st         store.Store
	}{{"a.npz", "x", archive}, {"a.npy", "", writer}, {"a.npy", "", old}} {
		for _, options := range [][]zarr.Option{nil, {zarr.Cached(zarr.NewCache(1 << 20))}} {
			array, err := zarr.Open(ctx, at.st, at.path, options...)
			must(err)
			values, err := nd.New(nd.Uint8, 1)
			must(err)
			read := func() error { return array.Read(ctx, nd.Select(), values) }
			if options == nil {
				must(read())
			}
			// The second read must not find the first one's values in the cache.
			reads[at.name] = append(reads[at.name], read, read)
		}
	}
	for name, each := range reads {
		must(os.WriteFile(filepath.Join(dir, name), make([]byte, 1000), 0o600))
		for i, read := range each {
			if err := read(); !errors.Is(err, zarr.ErrChanged) {
				t.Errorf("%s, read %d: got %v", name, i, err)
			}
		}
	}
}
