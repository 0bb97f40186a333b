package npystore_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/internal/virtual/arrayfile"
	"github.com/gozarr/zarr/internal/virtual/npystore"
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
	_, err = zarr.Open(ctx, archive, "x")
	must(err)

	file, err := virtual.OpenFile(ctx, folder, "a.npy", "a.npy")
	must(err)
	defer file.Close()
	old, err := npystore.Open(ctx, file)
	must(err)
	writer := arrayfile.NewWriter(npystore.Target, folder, "a.npy", dir, old, true)

	for name, check := range map[string]func(context.Context) error{"a.npz": archive.CheckUnchanged, "a.npy": writer.CheckUnchanged} {
		must(check(ctx))
		must(os.WriteFile(filepath.Join(dir, name), make([]byte, 1000), 0o600))
		if err := check(ctx); !errors.Is(err, zarr.ErrChanged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
