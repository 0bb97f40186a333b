package zarr_test

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

// countingPuts wraps a store.
func countingPuts(st store.Store, puts *atomic.Int64) store.Store {
	return store.Wrap(st, func(ctx context.Context, r store.Request, next func(context.Context) error) error {
		if r.Op == store.OpPut {
			puts.Add(1)
		}
		return next(ctx)
	})
}

func TestAWrappedFileIsCopiedAsTheBareOne(t *testing.T) {
	name := filepath.Join(t.TempDir(), "day.nc")
	data := must.Get(os.ReadFile("testdata/daily/2024-01-01.nc"))
	must.Do(os.WriteFile(name, data, 0o600))
	file := must.Get(location.Open(t.Context(), name))
	defer file.Close()
	wrapped := countingPuts(file.Store, new(atomic.Int64))
	copied := func(src store.Store) []zarr.Member {
		dst := store.Memory()
		must.Do(dataset.Copy(t.Context(), dst, "", must.Get(zarr.OpenNode(t.Context(), src, "")), dataset.Warn(func(string) {})))
		return must.Get(must.Get(zarr.OpenGroup(t.Context(), dst, "")).Walk(t.Context()))
	}
	if got, want := copied(wrapped), copied(file.Store); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	source := must.Get(zarr.OpenNode(t.Context(), wrapped, ""))
	must.Do(os.WriteFile(name, append(data, 0), 0o600))
	if dataset.Copy(t.Context(), store.Memory(), "", source, dataset.Warn(func(string) {})) == nil {
		t.Error("a file that has changed was copied")
	}
}

func TestCopyToAWrappedNumPyFile(t *testing.T) {
	src := must.Get(zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{3}, DType: nd.Int32, Fill: 7}))
	name := filepath.Join(t.TempDir(), "a.npy")
	file := must.Get(location.Open(t.Context(), name, location.Writable()))
	var puts atomic.Int64
	must.Do(dataset.Copy(t.Context(), countingPuts(file.Store, &puts), "", src))
	must.Do(file.Close())
	file = must.Get(location.Open(t.Context(), name))
	defer file.Close()
	got := must.Get(zarr.Read[int32](t.Context(), must.Get(zarr.Open(t.Context(), file.Store, "")), nd.Select())).Data
	if !slices.Equal(got, []int32{7, 7, 7}) || puts.Load() == 0 {
		t.Errorf("read %v after %d puts", got, puts.Load())
	}
}

func TestJobsDropOnlyTheCachedChunksOfTheirTargets(t *testing.T) {
	for _, st := range []store.Store{store.Memory(), store.Local(t.TempDir(), store.NoSync())} {
		cache := zarr.NewCache(1 << 20)
		spec := zarr.Spec{Shape: []int{1}, DType: nd.Int32}
		a := must.Get(zarr.Create(t.Context(), st, "a", spec, zarr.Cached(cache)))
		b := must.Get(zarr.Create(t.Context(), st, "b", spec, zarr.Cached(cache)))
		must.Do(zarr.Write(t.Context(), a, nd.Select(), []int32{7}))
		value := func(a *zarr.Array) int32 { return must.Get(zarr.Read[int32](t.Context(), a, nd.Select())).Data[0] }
		got := []int32{value(a), value(b)}
		must.Do(dataset.Copy(t.Context(), st, "b", a, dataset.Overwrite()))
		got = append(got, value(a), value(b))
		must.Do(zarr.Delete(t.Context(), st, "b"))
		got = append(got, value(a))
		if !slices.Equal(got, []int32{7, 0, 7, 7, 7}) || cache.Stats().Misses != 3 {
			t.Errorf("%T: read %v, with %+v", st, got, cache.Stats())
		}
	}
}
