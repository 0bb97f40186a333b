package dataset_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/internal/virtual/refstore"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

const references = `{"0": ["a.zarr/c/0", 0, 4], ".zattrs": {"_ARRAY_DIMENSIONS": ["x"]}, ".zarray": {"zarr_format": 2,
	"shape": [4], "chunks": [4], "dtype": "|u1", "fill_value": 0, "order": "C", "compressor": null, "filters": null}}`

// inBucket is a store that says it is remote.
type inBucket struct{ *store.MemoryStore }

func (inBucket) Traits() store.Traits { return store.Traits{Remote: true} }

func referredArray(t *testing.T, st store.Writer, path string) {
	_, err := zarr.Create(t.Context(), st, path, zarr.Spec{Shape: []int{4}, DType: nd.Uint8})
	succeed(t, err)
	succeed(t, st.Put(t.Context(), strings.TrimPrefix(path+"/c/0", "/"), []byte{1, 2, 3, 4}, store.Condition{}))
}

// overwriteIsRefused copies a source over a target alone and as part of a join.
func overwriteIsRefused(t *testing.T, target store.Writer, path string, source store.Store) {
	ctx := t.Context()
	alone, err := zarr.Open(ctx, source, "")
	succeed(t, err)
	open := func(context.Context) (store.Store, string, io.Closer, error) { return source, "", nil, nil }
	joined, closer, err := dataset.Concat(ctx, []dataset.Source{{Name: "refs", Open: open}}, "x")
	succeed(t, err)
	for _, node := range []zarr.Node{alone, joined} {
		if err := dataset.Copy(ctx, target, path, node, dataset.Overwrite()); !errors.Is(err, dataset.ErrOverlap) {
			t.Errorf("got %v", err)
		}
		values, err := zarr.Read[uint8](ctx, alone, nd.Select())
		if err != nil || string(values.Data) != "\x01\x02\x03\x04" {
			t.Fatalf("the source now reads as %v, %v", values.Data, err)
		}
	}
	succeed(t, closer.Close())
}

func TestOverwriteSparesWhatReferencesLeadTo(t *testing.T) {
	dir := t.TempDir()
	target := store.Local(filepath.Join(dir, "a.zarr"))
	referredArray(t, target, "")
	succeed(t, os.WriteFile(filepath.Join(dir, "refs.json"), []byte(references), 0o666))
	from, err := location.Open(t.Context(), filepath.Join(dir, "refs.json"))
	succeed(t, err)
	overwriteIsRefused(t, target, "", from.Store)
	succeed(t, from.Close())
}

func TestOverwriteSparesWhatReferencesLeadToInABucket(t *testing.T) {
	ctx, bucket := t.Context(), inBucket{store.Memory()}
	referredArray(t, bucket, "a.zarr")
	referredArray(t, bucket, "b.zarr")
	succeed(t, bucket.Put(ctx, "refs.json", []byte(references), store.Condition{}))
	file, err := virtual.OpenFile(ctx, bucket, "refs.json", "refs.json")
	succeed(t, err)
	resolve := func(_ context.Context, url string) (refstore.Target, error) {
		return refstore.Target{Store: bucket, Key: url, Name: url}, nil
	}
	source, err := refstore.OpenJSON(ctx, file, refstore.Targets{Resolve: resolve, Traits: bucket.Traits()})
	succeed(t, err)
	overwriteIsRefused(t, bucket, "a.zarr", source)

	node, err := zarr.Open(ctx, source, "")
	succeed(t, err)
	succeed(t, dataset.Copy(ctx, bucket, "b.zarr", node, dataset.Overwrite()))
}
