package sweep_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testproc"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
)

func TestBackendsLeaveTheSameBytes(t *testing.T) {
	ctx := t.Context()
	var first map[string][]byte
	for _, backend := range []string{sweep.Files, sweep.Memory, sweep.SharedMemory} {
		where := sweep.Storage{Backend: backend, Folder: t.TempDir(), Name: testproc.SharedName(t), NoSync: true}
		a := must.Get(sweep.OpenOrCreateIn[float64](ctx, where, layouts["plain"]))
		must.Do(a.Dump(ctx, nd.Select(nd.At(1)), 2.5))
		must.Do(a.Persist(ctx))
		must.Do(a.Close())
		files := map[string][]byte{}
		for _, key := range keys(t, store.Local(where.Folder)) {
			files[key] = must.Get(objects.Read(ctx, store.Local(where.Folder), key, 1<<20))
		}
		if first == nil {
			first = files
		}
		equal(t, len(files), 3+2*3)
		equal(t, files, first)
	}
}

func TestLinkedMasksStayIndependent(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	a := must.Get(sweep.OpenOrCreateIn[float64](ctx, sweep.Storage{Folder: dir, NoSync: true}, layouts["plain"]))
	for _, n := range []int{0, 1, 2, 2} {
		must.Do(a.DumpIndex(ctx, n, 1))
	}
	must.Do(os.Remove(filepath.Join(dir, "mask/c/0/2"))) // the next link's source
	for n := 3; n < 6; n++ {
		must.Do(a.DumpIndex(ctx, n, 1))
	}
	if !os.SameFile(must.Get(os.Stat(filepath.Join(dir, "mask/c/1/0"))), must.Get(os.Stat(filepath.Join(dir, "mask/c/1/2")))) {
		t.Error("the masks are not linked")
	}
	mask := must.Get(zarr.Open(ctx, store.Local(dir), "mask", zarr.KeepFill()))
	must.Do(zarr.Write(ctx, mask, nd.Select(nd.At(1), nd.At(0)), []bool{true}))
	equal(t, must.Get(a.MaskLinear(ctx)), []bool{false, false, true, true, false, false})
}

func TestPersistAndLoadMerge(t *testing.T) {
	ctx := t.Context()
	for name, spec := range layouts {
		t.Run(name, func(t *testing.T) {
			where := sweep.Storage{Backend: sweep.Memory, Folder: t.TempDir(), NoSync: true}
			a, b := must.Get(sweep.OpenOrCreateIn[float64](ctx, where, spec)), must.Get(sweep.OpenOrCreateIn[float64](ctx, where, spec))
			row := func(a *sweep.Array[float64]) []float64 { return must.Get(a.Get(ctx, nd.Select(nd.At(0)))).Data }
			must.Do(a.Dump(ctx, nd.Select(nd.At(0), nd.Span(0, 2)), 1))
			must.Do(b.Dump(ctx, nd.Select(nd.At(0), nd.Span(1, 3)), 2))
			must.Do(a.Persist(ctx))
			equal(t, row(b), []float64{0, 2, 2})
			must.Do(b.Persist(ctx))
			must.Do(a.DumpIndex(ctx, 2, 3))
			must.Do(a.Load(ctx))
			equal(t, row(a), []float64{1, 2, 2})
			equal(t, row(must.Get(sweep.OpenOrCreateIn[float64](ctx, where, spec))), []float64{1, 2, 2})
		})
	}
}

func TestPersistSparesWhatOthersStoredSince(t *testing.T) {
	ctx := t.Context()
	for name, spec := range layouts {
		t.Run(name, func(t *testing.T) {
			where := sweep.Storage{Backend: sweep.Memory, Folder: t.TempDir(), NoSync: true}
			folder := must.Get(sweep.OpenOrCreate[float64](ctx, store.Local(where.Folder, store.NoSync()), "", spec))
			must.Do(folder.Dump(ctx, nd.Select(nd.At(0)), 1))
			must.Do(folder.Flush(ctx))
			a := must.Get(sweep.OpenOrCreateIn[float64](ctx, where, spec))
			must.Do(folder.DumpIndex(ctx, 0, 2))
			must.Do(folder.Flush(ctx))
			must.Do(a.DumpIndex(ctx, 1, 3))
			must.Do(a.Persist(ctx))
			equal(t, must.Get(folder.Get(ctx, nd.Select(nd.At(0)))).Data, []float64{2, 3, 1})
		})
	}
}

func TestCloseLosesNoDump(t *testing.T) {
	ctx := t.Context()
	for _, backend := range []string{sweep.Files, sweep.Memory, sweep.SharedMemory} {
		where := sweep.Storage{Backend: backend, Folder: t.TempDir(), Name: testproc.SharedName(t), NoSync: true}
		for _, value := range []float64{1, 2} {
			a := must.Get(sweep.OpenOrCreateIn[float64](ctx, where, layouts["packed"]))
			must.Do(a.DumpIndex(ctx, 0, value))
			must.Do(a.Close())
			refused(t, a.DumpIndex(ctx, 1, value), fs.ErrClosed, "closed")
			must.Do(a.Close())
			folder := must.Get(sweep.Open[float64](ctx, store.Local(where.Folder), "", sweep.Spec{}))
			equal(t, must.Get(folder.GetIndex(ctx, 0)), []float64{value})
		}
	}
}

func TestAttachingKeepsNewerValues(t *testing.T) {
	ctx := t.Context()
	where := sweep.Storage{Backend: sweep.SharedMemory, Folder: t.TempDir(), Name: testproc.SharedName(t), NoSync: true}
	a := must.Get(sweep.OpenOrCreateIn[float64](ctx, where, layouts["plain"]))
	defer a.Close()
	must.Do(a.DumpIndex(ctx, 0, 1))
	must.Do(a.Persist(ctx))
	must.Do(a.DumpIndex(ctx, 0, 2))
	b := must.Get(sweep.OpenOrCreateIn[float64](ctx, where, layouts["plain"]))
	defer b.Close()
	equal(t, must.Get(b.GetIndex(ctx, 0)), []float64{2})
	_, err := sweep.OpenOrCreateIn[float64](ctx, sweep.Storage{Backend: where.Backend, Name: where.Name}, sweep.Spec{Shape: []int{1}})
	refused(t, err, sweep.ErrMismatch, "shape")
}

func TestRegistry(t *testing.T) {
	ctx := t.Context()
	for words, where := range map[string]sweep.Storage{
		`"zarr_file_array" "zarr_memory" "zarr_shared_memory"`: {Backend: "unknown"},
		"needs a Folder": {},
		"needs a Name":   {Backend: sweep.SharedMemory},
	} {
		_, err := sweep.OpenOrCreateIn[int](ctx, where, sweep.Spec{})
		refused(t, err, sweep.ErrSpec, words)
	}
	for range 2 {
		st := store.Memory()
		sweep.Register("mine", sweep.Backend{Open: func(context.Context, sweep.Storage) (store.Writer, error) { return st, nil }})
		must.Do(must.Get(sweep.OpenOrCreateIn[int](ctx, sweep.Storage{Backend: "mine"}, sweep.Spec{})).Dump(ctx, nd.Select(), 1))
		equal(t, keys(t, st), []string{"array/c", "array/zarr.json", "mask/c", "mask/zarr.json", "zarr.json"})
	}
}
