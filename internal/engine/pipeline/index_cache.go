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
	// id stands for the version. Unlike a version, it never recurs.
	id      uint64
	index   index
	version store.Version
	size    int64
	// pin is kept open where the store could otherwise give its version to another object.
	pin store.Object
	// pinUsers counts the cache, and the read that opened pin.
	pinUsers atomic.Int32
}

// unpin closes the pinned object when its last user is done.
func (x *cachedIndex) unpin() {
	if x.pin != nil && x.pinUsers.Add(-1) == 0 {
		x.pin.Close()
	}
}

var indexCache = lru.New[indexKey](indexCacheBytes, (*cachedIndex).unpin)

// indexOwner tells one array's entries from another's.
type indexOwner struct {
	once sync.Once
	id   uint64
	// adding makes reads that miss at the same time agree on one entry.
	adding sync.Mutex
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
func (j *job) readWithCachedIndex(w *worker, c *chain, coords []int, key string, part grid.Part) error {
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
		j.active.refuseShard(coords)
		j.findings.found(key, false, "")
		return c.read(j, w, source{}, part)
	} else if err != nil {
		return err
	}
	src, version := objectSource(object), object.Version()
	j.findings.found(key, true, version)
	entry, pinned := cachedIndexOf(cacheKey, version, src.size), false
	if entry == nil {
		x, err := c.shard.readIndex(j, w, src)
		if err != nil {
			object.Close()
			return err
		}
		entry, pinned = p.cacheIndex(cacheKey, object, x)
	}
	if pinned {
		defer entry.unpin()
	} else {
		defer object.Close()
	}
	indexed()
	shared := shardVersion{coords, entry.id}
	if j.active == nil || entry.version == "" || !j.active.accepts(shared) {
		j.active.refuseShard(coords)
		shared = shardVersion{}
	}
	return c.shard.read(j, src, entry.index, w.permute(part, c.order), shared)
}

// cachedIndexOf returns the entry for a version of a shard, or nil. That version must be open, since it may recur otherwise.
func cachedIndexOf(key indexKey, version store.Version, size int64) *cachedIndex {
	entry, ok := indexCache.Get(key)
	if !ok || entry.version != version || entry.size != size {
		return nil
	}
	return entry
}

// cacheIndex returns the entry for an open shard whose index is x. It caches a new one only if the shard
// has a version. If it reports that the object is pinned, the caller must unpin the entry and not close the object.
func (p *Pipeline) cacheIndex(key indexKey, object store.Object, x index) (entry *cachedIndex, pinned bool) {
	entry = &cachedIndex{id: lastID.Add(1), index: slices.Clone(x), version: object.Version(), size: object.Size()}
	if entry.version == "" {
		return entry, false
	}
	p.indexes.adding.Lock()
	defer p.indexes.adding.Unlock()
	if earlier := cachedIndexOf(key, entry.version, entry.size); earlier != nil {
		return earlier, false
	}
	if !p.traits.VersionsRecur {
		indexCache.Put(key, entry, len(x)+entryOverhead)
		return entry, false
	}
	entry.pin = object
	entry.pinUsers.Store(2)
	indexCache.Put(key, entry, max(len(x), indexCacheBytes/min(maxPinnedFiles, quota.Files().Cached)))
	return entry, true
}

// readOptimistically asks for the inner chunks straight away, and learns from
// the answers whether the cached index still holds.
func (j *job) readOptimistically(c *chain, key indexKey, cached *cachedIndex, part grid.Part) error {
	object := &presumedObject{p: j.p, key: key.key, version: cached.version, size: cached.size}
	err := c.shard.read(j, objectSource(object), cached.index, part, shardVersion{})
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
