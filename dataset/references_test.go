package dataset_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

func TestOverwriteSparesWhatReferencesLeadTo(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	target := store.Local(filepath.Join(dir, "a.zarr"))
	_, err := zarr.Create(ctx, target, "", zarr.Spec{Shape: []int{4}, DType: nd.Uint8})
	succeed(t, err)
	succeed(t, target.Put(ctx, "c/0", []byte{1, 2, 3, 4}, store.Condition{}))
	const references = `{"0": ["a.zarr/c/0", 0, 4], ".zarray": {"zarr_format": 2, "shape": [4], "chunks": [4],
		"dtype": "|u1", "fill_value": 0, "order": "C", "compressor": null, "filters": null}}`
	succeed(t, os.WriteFile(filepath.Join(dir, "refs.json"), []byte(references), 0o666))
	from, err := location.Open(ctx, filepath.Join(dir, "refs.json"))
	succeed(t, err)
	source, err := zarr.Open(ctx, from.Store, from.Path)
	succeed(t, err)

	if err := dataset.Copy(ctx, target, "", source, dataset.Overwrite()); !errors.Is(err, dataset.ErrOverlap) {
		t.Errorf("got %v", err)
	}
	_, err = os.Stat(filepath.Join(dir, "a.zarr", "c", "0"))
	succeed(t, errors.Join(err, from.Close()))
}
