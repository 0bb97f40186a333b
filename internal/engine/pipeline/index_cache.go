package pipeline

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/sys/lru"
	"github.com/gozarr/zarr/internal/sys/quota"
	"github.com/gozarr/zarr/store"
)

// One cache serves the process, so that its memory and its open files are bounded
// however many arrays are open.
const (
	indexCacheBytes = 64 << 20
	maxPinnedFiles  = 128
	entryOverhead   = 256
)

type indexKey struct {
	owner uint64
	key   string
}

type cachedIndex struct {
	index   index
	version store.Version
	size    int64
	// pin is kept open where the store could otherwise give its version to another object.
	pin store.Object
}

var indexCache = lru.New[indexKey](indexCacheBytes, func(x *cachedIndex) {
	if x.pin != nil {
		x.pin.Close()
	}
})

// indexOwner tells one array's entries from another's.
type indexOwner struct {
	once sync.Once
	id   uint64
}

func (s *shared) indexKey(key string) indexKey {
	s.indexes.once.Do(func() {
		s.indexes.id = lastID.Add(1)
		runtime.AddCleanup(s, func(owner uint64) {
			indexCache.DeleteFunc(func(k indexKey, _ *cachedIndex) bool { return k.owner == owner })
		}, s.indexes.id)
	})
	return indexKey{s.indexes.id, key}
}

// closePinned closes the shards with matching keys that are kept open, by whichever array.
// The space of a deleted file comes back only then.
func closePinned(match func(key string) bool) {
	indexCache.DeleteFunc(func(k indexKey, x *cachedIndex) bool { return x.pin != nil && match(k.key) })
}

// readWithCachedIndex is readObject for part of a plain shard.
func (j *job) readWithCachedIndex(w *worker, c *chain, key string, part grid.Part) error {
	defer w.free()
	p, cacheKey := j.p, j.p.indexKey(key)
	indexed := func() {}
	if p.traits.Remote {
		cached, ok := indexCache.Get(cacheKey)
		if !ok {
			// Of several reads that need one index, the first fetches it.
			var err error
			if indexed, err = p.indexing.LockOrWait(j.ctx, key); err != nil {
				return err
			}
			defer indexed()
			cached, ok = indexCache.Get(cacheKey)
		}
		if ok && !p.traits.VersionsRecur {
			indexed()
			j.findings.found(key, true, cached.version)
			return j.readOptimistically(c, cacheKey, cached, w.permute(part, c.order))
		}
	}
	object, err := p.store.Open(p.opening(j.ctx), key, c.shard.indexRange())
	if errors.Is(err, fs.ErrNotExist) {
		indexCache.Delete(cacheKey)
		j.findings.found(key, false, "")
		return c.read(j, w, source{}, part)
	} else if err != nil {
		return err
	}
	src, version := objectSource(object), object.Version()
	j.findings.found(key, true, version)
	part = w.permute(part, c.order)
	if cached, ok := indexCache.Get(cacheKey); ok && cached.version == version && cached.size == src.size {
		defer object.Close()
		return c.shard.read(j, src, cached.index, part)
	}
	x, err := c.shard.readIndex(j, w, src)
	switch entry := (&cachedIndex{index: slices.Clone(x), version: version, size: src.size}); {
	case err != nil:
		object.Close()
		return err
	case version == "":
		defer object.Close()
	case p.traits.VersionsRecur:
		// The cache may close the object at any time, so it gets it last.
		entry.pin = object
		defer indexCache.Put(cacheKey, entry, max(len(x), indexCacheBytes/min(maxPinnedFiles, quota.Files().Cached)))
	default:
		defer object.Close()
		indexCache.Put(cacheKey, entry, len(x)+entryOverhead)
	}
	indexed()
	return c.shard.read(j, src, x, part)
}

// readOptimistically asks for the inner chunks straight away, and learns from
// the answers whether the cached index still holds.
func (j *job) readOptimistically(c *chain, key indexKey, cached *cachedIndex, part grid.Part) error {
	object := &presumedObject{p: j.p, key: key.key, version: cached.version, size: cached.size}
	err := c.shard.read(j, objectSource(object), cached.index, part)
	if !object.confirmed.Load() && !errors.Is(err, store.ErrConflict) {
		if stale := object.ReadAt(j.ctx, make([]byte, 1), 0); stale != nil {
			err = stale
		}
	}
	if errors.Is(err, store.ErrConflict) {
		indexCache.Delete(key)
	}
	return err
}

// presumedObject is the version of an object that was seen earlier. Each read
// opens the key afresh, and fails with a conflict if it finds another version.
type presumedObject struct {
	p         *Pipeline
	key       string
	version   store.Version
	size      int64
	confirmed atomic.Bool
}

func (o *presumedObject) Size() int64            { return o.size }
func (o *presumedObject) Version() store.Version { return o.version }
func (o *presumedObject) Close() error           { return nil }

func (o *presumedObject) ReadAt(ctx context.Context, p []byte, off int64) error {
	object, err := o.p.store.Open(o.p.opening(ctx), o.key, store.Range{Offset: off, Length: max(int64(len(p)), 1)})
	if errors.Is(err, fs.ErrNotExist) {
		return store.ErrConflict
	} else if err != nil {
		return err
	}
	defer object.Close()
	if object.Version() != o.version || object.Size() != o.size {
		return store.ErrConflict
	}
	o.confirmed.Store(true)
	return object.ReadAt(ctx, p, off)
}
