package zarr_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

var oneChunk = zarr.Spec{Shape: []int{1}, DType: nd.Int32, Codecs: []codec.Spec{}}

func holding(t *testing.T, st store.Store, path string, value int32) *zarr.Array {
	a := must.Get(zarr.Create(t.Context(), st, path, oneChunk, zarr.Overwrite()))
	must.Do(zarr.Write(t.Context(), a, all, []int32{value}))
	return a
}

func wantHeld(t *testing.T, a *zarr.Array, value int32) {
	t.Helper()
	must.Equal(t, must.Get(zarr.Read[int32](t.Context(), a, all)).Data, []int32{value})
}

// gate holds up each read of a chunk's bytes until it is given that read's outcome.
type gate struct {
	outcomes chan error
	fetches  atomic.Int32
}

func (g *gate) hook(ctx context.Context, r store.Request, next func(context.Context) error) error {
	if r.Op != store.OpRead || !strings.HasPrefix(r.Key, "c/") {
		return next(ctx)
	}
	g.fetches.Add(1)
	select {
	case err := <-g.outcomes:
		return errors.Join(err, next(ctx))
	case <-ctx.Done():
		return ctx.Err()
	}
}

type answer struct {
	value int32
	err   error
}

// crowd reads through handles of its own, one after another, on an array that holds 7.
type crowd struct {
	gate
	writer *zarr.Array
	store  store.Store
	cache  *zarr.Cache
}

func newCrowd(t *testing.T) *crowd {
	st := store.Memory()
	c := &crowd{gate: gate{outcomes: make(chan error)}, writer: holding(t, st, "", 7), cache: zarr.NewCache(1 << 20)}
	c.store = store.Wrap(st, c.hook)
	return c
}

// ask returns once the read has ended or waits.
func (c *crowd) ask(ctx context.Context) <-chan answer {
	a := must.Get(zarr.Open(ctx, c.store, "", zarr.Cached(c.cache)))
	done := make(chan answer, 1)
	go func() {
		var value [1]int32
		err := zarr.ReadInto(ctx, a, all, value[:])
		done <- answer{value[0], err}
	}()
	synctest.Wait()
	return done
}

func TestCacheFetchesOnceForAllWhoAsk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		var answers []<-chan answer
		for range 20 {
			answers = append(answers, c.ask(t.Context()))
		}
		c.outcomes <- nil
		for _, done := range append(answers, c.ask(t.Context())) {
			must.Equal(t, []answer{<-done}, []answer{{7, nil}})
		}
		if stats := c.cache.Stats(); c.fetches.Load() != 1 || stats.Hits != 20 || stats.Misses != 1 || stats.Bytes < 4 {
			t.Errorf("%d fetches, %+v", c.fetches.Load(), stats)
		}
	})
}

func TestCacheKeepsACancellationToItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		fetching, cancelFetching := context.WithCancel(t.Context())
		waiting, cancelWaiting := context.WithCancel(t.Context())
		first, second, third, fourth := c.ask(fetching), c.ask(waiting), c.ask(t.Context()), c.ask(t.Context())
		cancelWaiting()
		must.Fail(t, (<-second).err, context.Canceled)
		cancelFetching()
		must.Fail(t, (<-first).err, context.Canceled)
		c.outcomes <- nil
		must.Equal(t, []answer{<-third, <-fourth, {c.fetches.Load(), nil}}, []answer{{7, nil}, {7, nil}, {2, nil}})
	})
}

func TestCacheKeepsAFailureToItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		first, second := c.ask(t.Context()), c.ask(t.Context())
		c.outcomes <- os.ErrPermission
		must.Fail(t, (<-first).err, os.ErrPermission)
		c.outcomes <- nil
		must.Equal(t, []answer{<-second}, []answer{{7, nil}})
	})
}

func TestCacheSharesNoFetchFromBeforeAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		before := c.ask(t.Context())
		must.Do(zarr.Write(t.Context(), c.writer, all, []int32{8}))
		after := c.ask(t.Context())
		close(c.outcomes)
		must.Equal(t, []answer{<-before, <-after}, []answer{{7, nil}, {8, nil}})
	})
}

func TestCacheIsSharedByTheHandlesOfAFolder(t *testing.T) {
	dir, cache := t.TempDir(), zarr.NewCache(1<<20)
	holding(t, store.Local(dir, store.NoSync()), "a", 7)
	first := must.Get(zarr.Open(t.Context(), store.Local(dir), "a", zarr.Cached(cache)))
	second := must.Get(zarr.Open(t.Context(), store.Local(filepath.Join(dir, "a")), "", zarr.Cached(cache)))
	for _, a := range []*zarr.Array{first, second, must.Get(first.With(zarr.Convert()))} {
		wantHeld(t, a, 7)
	}
	if stats := cache.Stats(); stats.Hits != 2 || stats.Misses != 1 {
		t.Errorf("got %+v", stats)
	}
}

func TestCacheGivesNoHandleWhatItsOwnReadWouldNot(t *testing.T) {
	st, cached := store.Memory(), zarr.Cached(zarr.NewCache(1<<20))
	must.Get(zarr.Create(t.Context(), st, "", oneChunk))
	wantHeld(t, must.Get(zarr.Open(t.Context(), st, "", cached)), 0)
	must.Fail(t, errorOf(zarr.Read[int32](t.Context(), must.Get(zarr.Open(t.Context(), st, "", cached, zarr.Strict())), all)), zarr.ErrAbsent)
	refusing := store.Wrap(st, func(ctx context.Context, r store.Request, next func(context.Context) error) error {
		if r.Key == "c/0" {
			return os.ErrPermission
		}
		return next(ctx)
	})
	must.Fail(t, errorOf(zarr.Read[int32](t.Context(), must.Get(zarr.Open(t.Context(), refusing, "", cached)), all)), os.ErrPermission)
}

func TestCacheSeesOtherProcessesAfterReloadOrNewMetadata(t *testing.T) {
	st, cached := store.Memory(), zarr.Cached(zarr.NewCache(1<<20))
	holding(t, st, "", 7)
	a := must.Get(zarr.Open(t.Context(), st, "", cached))
	wantHeld(t, a, 7)
	must.Do(st.Put(t.Context(), "c/0", []byte{8, 0, 0, 0}, store.Condition{}))
	wantHeld(t, a, 7)
	must.Do(a.Reload(t.Context()))
	wantHeld(t, a, 8)
	must.Do(st.Put(t.Context(), "c/0", []byte{9, 0, 0, 0}, store.Condition{}))
	must.Do(st.Put(t.Context(), "zarr.json", stored(t, st, "zarr.json"), store.Condition{}))
	wantHeld(t, must.Get(zarr.Open(t.Context(), st, "", cached)), 9)
}

func TestCacheOutlivesWritesToOtherArrays(t *testing.T) {
	local := func() store.Store { return store.Local(t.TempDir(), store.NoSync()) }
	memory, folder, spied := store.Memory(), local(), &spyStore{fullStore: store.Memory()}
	for name, stores := range map[string][2]store.Store{
		"one memory": {memory, memory}, "two memories": {store.Memory(), store.Memory()}, "a store of one's own": {spied, spied},
		"one folder": {folder, folder}, "two folders": {local(), local()}, "folder and memory": {local(), store.Memory()},
	} {
		cache := zarr.NewCache(1 << 20)
		a := must.Get(holding(t, stores[0], "a", 7).With(zarr.Cached(cache)))
		wantHeld(t, a, 7)
		holding(t, stores[1], "ab", 8)
		holding(t, stores[1], "ab", 9)
		wantHeld(t, a, 7)
		if stats := cache.Stats(); stats.Misses != 1 {
			t.Errorf("%s: got %+v", name, stats)
		}
	}
}

func TestCacheSeesWritesByAnyWayToTheSamePlace(t *testing.T) {
	dir := t.TempDir()
	holding(t, store.Local(dir, store.NoSync()), "g/a", 1)
	if err := os.Symlink(filepath.Join(dir, "g"), filepath.Join(dir, "link")); err != nil {
		t.Skip(err)
	}
	local := func(elements ...string) *store.LocalStore {
		return store.Local(filepath.Join(dir, filepath.Join(elements...)), store.NoSync())
	}
	ways := []struct {
		store store.Store
		path  string
	}{
		{local(), "g/a"}, {local(), "link/a"}, {local("g"), "a"}, {local("link", "a"), ""}, {store.Wrap(local("g"), passOn), "a"},
		{&spyStore{fullStore: local("g")}, "a"}, {store.FS(os.DirFS(dir)), "g/a"},
	}
	cached, value := zarr.Cached(zarr.NewCache(1<<20)), int32(1)
	var readers []*zarr.Array
	for _, way := range ways {
		readers = append(readers, must.Get(zarr.Open(t.Context(), way.store, way.path, cached)))
	}
	wantAll := func() {
		t.Helper()
		for _, a := range readers {
			wantHeld(t, a, value)
		}
	}
	wantAll()
	for _, way := range ways[:len(ways)-1] {
		value++
		must.Do(zarr.Write(t.Context(), must.Get(zarr.Open(t.Context(), way.store, way.path)), all, []int32{value}))
		wantAll()
	}
	must.Get(zarr.CreateGroup(t.Context(), local(), "g", zarr.GroupSpec{}, zarr.Overwrite()))
	must.Get(zarr.Create(t.Context(), local(), "g/a", oneChunk))
	value = 0
	wantAll()
	value++
	must.Do(zarr.Write(t.Context(), readers[1], all, []int32{value}))
	wantAll()
}

// inBucket is a folder of a store, which names its objects as a bucket does.
type inBucket struct {
	bucket store.Writer
	prefix string
}

func (b inBucket) ObjectName(key string) string { return strings.TrimSuffix(b.prefix+key, "/") }

func (b inBucket) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	return b.bucket.Open(ctx, b.prefix+key, first)
}

func (b inBucket) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	return b.bucket.Put(ctx, b.prefix+key, value, cond)
}

func (b inBucket) Delete(ctx context.Context, key string, cond store.Condition) error {
	return b.bucket.Delete(ctx, b.prefix+key, cond)
}

func TestCacheTellsArraysApartByTheirNamesInABucket(t *testing.T) {
	bucket, cache := store.Memory(), zarr.NewCache(1<<20)
	holding(t, bucket, "g/a", 1)
	holding(t, bucket, "g/b", 1)
	a := must.Get(zarr.Open(t.Context(), inBucket{bucket, "g/"}, "a", zarr.Cached(cache)))
	wantHeld(t, a, 1)
	must.Do(zarr.Write(t.Context(), must.Get(zarr.Open(t.Context(), inBucket{bucket, "g/b/"}, "")), all, []int32{2}))
	wantHeld(t, a, 1)
	must.Do(zarr.Write(t.Context(), must.Get(zarr.Open(t.Context(), inBucket{bucket, "g/a/"}, "")), all, []int32{3}))
	wantHeld(t, a, 3)
	if stats := cache.Stats(); stats.Hits != 1 {
		t.Errorf("got %+v", stats)
	}
}
