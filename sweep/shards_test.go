package sweep_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
)

// oneVersion counts the objects that are opened, and gives them all one version, as
// a file system may that reuses an inode.
type oneVersion struct {
	store.Store
	opened atomic.Int64
}

type objectOfOneVersion struct{ store.Object }

func (objectOfOneVersion) Version() store.Version { return "1" }

func (s *oneVersion) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	s.opened.Add(1)
	object, err := s.Store.Open(ctx, key, first)
	if err != nil {
		return nil, err
	}
	return objectOfOneVersion{object}, nil
}

// Reading many cells at once takes the general path.
func TestOnePackedCellEqualsTheGeneralPath(t *testing.T) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	st := store.Memory()
	spec := sweep.Spec{Shape: []int{5, 7}, InternalShape: []int{2}, ShapeMask: []bool{true, true, false}, Packed: true, CellsPerFile: 3}
	writer := must.Get(sweep.OpenOrCreate[float64](ctx, st, "", spec))
	counted := &oneVersion{Store: st}
	reader := must.Get(sweep.Open[float64](ctx, counted, "", sweep.Spec{}))
	for range 60 {
		dumped := random.IntN(writer.Size())
		must.Do(writer.DumpIndex(ctx, dumped, random.Float64(), random.Float64()))
		all := must.Get(writer.Get(ctx, nd.Select()))
		for n := range reader.Size() {
			values, err := reader.GetIndex(ctx, n)
			equal(t, errors.Is(err, sweep.ErrMissing), all.Missing[2*n])
			if !all.Missing[2*n] {
				equal(t, values, all.Data[2*n:2*n+2])
			}
		}
		before := counted.opened.Load()
		must.Get(reader.GetIndex(ctx, dumped))
		equal(t, counted.opened.Load()-before, int64(1))
	}
}

func TestOnePackedCellIsChecked(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	st := store.Local(dir, store.NoSync())
	a := must.Get(sweep.OpenOrCreate[float64](ctx, st, "", sweep.Spec{Shape: []int{4}, Packed: true}))
	must.Do(a.DumpIndex(ctx, 0, 1.5))
	must.Do(a.Close())
	path := filepath.Join(dir, "array/c/0")
	shard := must.Get(os.ReadFile(path))
	for i := range shard {
		shard[i] ^= 1
		must.Do(os.WriteFile(path, shard, 0o666))
		_, err := must.Get(sweep.Open[float64](ctx, st, "", sweep.Spec{})).GetIndex(ctx, 0)
		refused(t, err, zarr.ErrDamaged, "checksum")
		shard[i] ^= 1
	}
}

// The shards have one size and follow each other within a tick of the clock, so their versions may recur.
func TestOnePackedCellFollowsAnotherWriter(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	writer := must.Get(sweep.OpenOrCreate[int](ctx, store.Local(dir, store.NoSync()), "", sweep.Spec{Shape: []int{2}, Packed: true}))
	reader := must.Get(sweep.Open[int](ctx, store.Local(dir), "", sweep.Spec{}))
	for value := range 90 {
		must.Do(writer.DumpIndex(ctx, 0, value))
		must.Do(writer.Flush(ctx))
		if value%2 == 0 {
			equal(t, must.Get(reader.GetIndex(ctx, 0)), []int{value})
			equal(t, must.Get(reader.GetIndex(ctx, 0)), []int{value})
		}
	}
	must.Do(reader.Close())
	descriptors, _ := filepath.Glob("/proc/self/fd/*") // there are none but on Linux
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, dir) {
			t.Errorf("%s is still open", target)
		}
	}
}
