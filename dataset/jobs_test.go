package dataset_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"path"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/lease"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failWith(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// seeded returns an array whose values do not compress and depend on the seed.
func seeded(t testing.TB, st store.Store, at string, spec zarr.Spec, seed uint64) *zarr.Array {
	t.Helper()
	a, err := zarr.Create(t.Context(), st, at, spec)
	succeed(t, err)
	values, err := nd.New(spec.DType, spec.Shape...)
	succeed(t, err)
	e, err := values.Elements()
	succeed(t, err)
	random := rand.New(rand.NewPCG(seed, 1))
	for i := range e.Bytes {
		e.Bytes[i] = byte(random.Uint32())
	}
	for i := range e.Strings {
		e.Strings[i] = fmt.Sprint(random.IntN(1000))[1:]
	}
	for i := range e.Blobs {
		e.Blobs[i] = fmt.Append(nil, random.IntN(1000))
	}
	succeed(t, a.Write(t.Context(), nd.Select(), values))
	return a
}

func nodeAt(t testing.TB, st store.Store, at string) zarr.Node {
	t.Helper()
	node, err := zarr.OpenNode(t.Context(), st, at)
	succeed(t, err)
	return node
}

func elementsAt(t testing.TB, st store.Store, at string) nd.Elements {
	t.Helper()
	a := nodeAt(t, st, at).(*zarr.Array)
	values, err := nd.New(a.DType(), a.Shape()...)
	succeed(t, err)
	succeed(t, a.Read(t.Context(), nd.Select(), values))
	e, err := values.Elements()
	succeed(t, err)
	return e
}

func requireValues(t testing.TB, got, want store.Store, paths ...string) {
	t.Helper()
	for _, at := range paths {
		if !reflect.DeepEqual(elementsAt(t, got, at), elementsAt(t, want, at)) {
			t.Fatalf("the values of %q differ", at)
		}
	}
}

func snapshot(t testing.TB, st store.Lister) map[string]string {
	t.Helper()
	all := map[string]string{}
	for entry, err := range st.List(t.Context(), "", true) {
		succeed(t, err)
		data, err := objects.Read(t.Context(), st, entry.Key, 1<<30)
		succeed(t, err)
		all[entry.Key] = string(data)
	}
	return all
}

func restored(t testing.TB, all map[string]string) *store.MemoryStore {
	t.Helper()
	st := store.Memory()
	for key, value := range all {
		succeed(t, st.Put(t.Context(), key, []byte(value), store.Condition{}))
	}
	return st
}

func requireObjects(t testing.TB, st store.Lister, want map[string]string) {
	t.Helper()
	got := snapshot(t, st)
	for key := range got {
		if value, ok := want[key]; !ok || value != got[key] {
			t.Fatalf("%s should be absent or other: %.300q", key, got[key])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d objects, want %d", len(got), len(want))
	}
}

var errDied = errors.New("the process has died")

// watched counts what passes to a store. After so many changes it takes no more, as if the process had died.
type watched struct {
	*store.MemoryStore
	mu            sync.Mutex
	changesLeft   int
	puts          map[string]int
	read, written int
}

func watch(st *store.MemoryStore, changes int) *watched {
	return &watched{MemoryStore: st, changesLeft: changes, puts: map[string]int{}}
}

const immortal = 1 << 30

func (w *watched) change(key string, do func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The claim goes with the process, as a lock does.
	if strings.Contains(key, lease.Folder) {
		return do()
	}
	if w.changesLeft--; w.changesLeft < 0 {
		return errDied
	}
	return do()
}

func (w *watched) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	return w.change(key, func() error {
		if w.puts[key]++; path.Ext(key) != ".json" {
			w.written += len(value)
		}
		return w.MemoryStore.Put(ctx, key, value, cond)
	})
}

func (w *watched) Delete(ctx context.Context, key string, cond store.Condition) error {
	return w.change(key, func() error { return w.MemoryStore.Delete(ctx, key, cond) })
}

func (w *watched) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	object, err := w.MemoryStore.Open(ctx, key, first)
	if err != nil {
		return nil, err
	}
	return watchedObject{object, w}, nil
}

type watchedObject struct {
	store.Object
	store *watched
}

func (o watchedObject) ReadAt(ctx context.Context, p []byte, off int64) error {
	o.store.mu.Lock()
	o.store.read += len(p)
	o.store.mu.Unlock()
	return o.Object.ReadAt(ctx, p, off)
}

// dieAtEachChange runs a job on copies of a store, each time for one change
// longer, and has what is left checked. It returns the objects that the whole job leaves.
func dieAtEachChange(t *testing.T, before map[string]string, job func(store.Store) error, check func(left *store.MemoryStore, after map[string]string)) map[string]string {
	t.Helper()
	whole := restored(t, before)
	succeed(t, job(whole))
	after := snapshot(t, whole)
	for changes := 0; ; changes++ {
		st := restored(t, before)
		err := job(watch(st, changes))
		if err == nil && changes > 0 {
			return after
		}
		failWith(t, err, errDied)
		check(st, after)
	}
}

type listingWriter interface {
	store.Writer
	store.Lister
}

// heedless hides the claims of other jobs, as if each had lost its lease.
type heedless struct{ listingWriter }

func (s heedless) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	if path.Base(dir) == lease.Folder {
		return func(func(store.Entry, error) bool) {}
	}
	return s.listingWriter.List(ctx, dir, recursive)
}
