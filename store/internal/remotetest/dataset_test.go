package remotetest

import (
	"crypto/rand"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// sampleDataset is consolidated, and has a plain and a sharded array.
func sampleDataset(t *testing.T) *store.MemoryStore {
	st := store.Memory()
	root, err := zarr.CreateGroup(t.Context(), st, "", zarr.GroupSpec{Attrs: zarr.Attrs{"title": "sample"}})
	must(t, err)
	for path, shards := range map[string][]int{"plain": nil, "g/a+b": {300, 1000}} {
		a, err := zarr.Create(t.Context(), st, path, zarr.Spec{Shape: []int{600, 1000}, DType: nd.Uint8, Chunks: []int{150, 250}, Shards: shards})
		must(t, err)
		must(t, zarr.Write(t.Context(), a, nd.Select(), noise(byte(len(path)), 600*1000)))
	}
	must(t, root.Consolidate(t.Context()))
	return st
}

func copyAll(t *testing.T, dst, src store.Store, opts ...dataset.Option) {
	t.Helper()
	root, err := zarr.OpenNode(t.Context(), src, "")
	must(t, err)
	must(t, dataset.Copy(t.Context(), dst, "", root, opts...))
}

func wantSameObjects(t *testing.T, got, want store.Lister) {
	t.Helper()
	keys := slices.Sorted(slices.Values(list(t, want, "", true)))
	if found := slices.Sorted(slices.Values(list(t, got, "", true))); !slices.Equal(found, keys) {
		t.Fatalf("the copy holds %q, want %q", found, keys)
	}
	for _, key := range keys {
		value, _, err := read(t.Context(), want, key)
		must(t, err)
		wantValue(t, got, key, value)
	}
}

func TestDatasetUpAndBackThroughFaults(t *testing.T) {
	rechunk := dataset.Layout(func(_ string, spec *zarr.Spec) error {
		spec.Chunks, spec.Shards = []int{600, 50}, []int{600, 200}
		return nil
	})
	eachService(t, func(t *testing.T, s service) {
		t.Parallel()
		var failures atomic.Int64
		original, bucket := sampleDataset(t), s.at(t, proxy(t, s.endpoint(t), oneInFive(&failures)), rand.Text())
		copyAll(t, bucket, original)
		back := store.Memory()
		copyAll(t, back, bucket)
		wantSameObjects(t, back, original)

		// A change of layout decodes, and reads by ranges.
		got, want := store.Memory(), store.Memory()
		copyAll(t, got, bucket, rechunk)
		copyAll(t, want, original, rechunk)
		wantSameObjects(t, got, want)
		if failures.Load() < 15 {
			t.Errorf("only %d requests failed", failures.Load())
		}
	})
}
