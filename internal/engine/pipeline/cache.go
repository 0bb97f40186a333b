package pipeline

import (
	"reflect"
	"sync"
	"sync/atomic"
	"unique"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/internal/sys/lru"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Cache holds decoded chunks. place.go explains how writes make them stale.
type Cache struct {
	chunks *lru.Cache[chunkKey, *cachedChunk]
	bytes  int

	hits, misses atomic.Int64

	mu      sync.Mutex
	fetches map[chunkKey]*fetch
}

// NewCache returns a cache that holds at most the given bytes.
func NewCache(bytes int) *Cache {
	return &Cache{chunks: lru.New[chunkKey, *cachedChunk](bytes, nil), bytes: bytes, fetches: map[chunkKey]*fetch{}}
}

// Stats returns how many chunks were served without a fetch and with one, and the bytes that are held.
func (c *Cache) Stats() (hits, misses int64, bytes int) {
	return c.hits.Load(), c.misses.Load(), c.chunks.Cost()
}

// holdsChunksOf reports whether the largest chunk of an array would fit in the cache.
func (c *Cache) holdsChunksOf(p *Pipeline) bool {
	extents := p.innerGrid.Largest()
	for axis, n := range p.Shape {
		extents[axis] = max(min(extents[axis], n), 1)
	}
	f, err := newForm(extents, p.DType)
	return err == nil && f.bytes <= c.bytes
}

// cacheScope is what the pipelines that share their cached chunks have in common.
type cacheScope struct {
	place *place
	// store is the outermost, since a wrapper may refuse what the store within would give. It is nil for a bare folder.
	store  store.Store
	stamp  string
	strict bool
	// own is not 0 for a pipeline that shares with no other.
	own uint64
}

// chooseCacheScope decides whose cached chunks the pipeline uses.
func (p *Pipeline) chooseCacheScope() {
	scope := cacheScope{place: p.place, stamp: p.Stamp, strict: p.Strict}
	_, isLocal := p.store.(*store.LocalStore)
	switch {
	case p.Stamp == "" || !reflect.ValueOf(p.store).Comparable():
		scope.own = lastID.Add(1)
	case !isLocal:
		scope.store = p.store
	}
	p.scope = unique.Make(scope)
}

// Uncache makes the array's cached chunks stale, for every pipeline that shares them.
func (p *Pipeline) Uncache() {
	if p.place != nil {
		p.place.epoch.Add(1)
	}
}

type chunkKey struct {
	scope  unique.Handle[cacheScope]
	number int
}

// chunkNumber returns a chunk's place in the C order of a grid as large as the array.
func (p *Pipeline) chunkNumber(coords []int) (number int) {
	for axis, at := range coords {
		number = number*p.Shape[axis] + at
	}
	return number
}

// cachedChunk is the part of an innermost chunk that lies inside the array.
type cachedChunk struct {
	form
	values     strided.Elements
	counter    *atomic.Uint64
	generation uint64
	// key and version are those of the object that the values come from.
	key     string
	version store.Version
	// confirmed is nil unless that object was absent. It is set once the array is known to be there still.
	confirmed *atomic.Bool
}

// current returns the chunk that is held under a key, or nil if there is none or it is stale.
func (p *Pipeline) current(key chunkKey) *cachedChunk {
	c, ok := p.Cache.chunks.Get(key)
	if !ok || p.place.generation(c.counter) != c.generation || c.confirmed != nil && !c.confirmed.Load() {
		return nil
	}
	return c
}

// readCached is Read with a cache. If another process has replaced a shard, of
// which the cache holds only some chunks, it reads past the cache.
func (c *call) readCached(region nd.Region) error {
	err := c.readThroughCache()
	if err == nil && c.dropMixed() {
		err = c.readObjects()
	}
	return c.p.confirm(c.ctx, region, c.findings, err)
}

// dropMixed reports whether the read has met two versions of an object, and if so uncaches all that it has met.
func (j *job) dropMixed() bool {
	seen := j.findings.versions
	if seen == nil || !seen.mixed.Load() {
		return false
	}
	j.p.uncache(seen)
	j.findings.versions = nil
	return true
}

// uncache drops the chunks of the objects that a read has seen.
func (p *Pipeline) uncache(seen *versions) {
	p.Cache.chunks.DeleteFunc(func(k chunkKey, chunk *cachedChunk) bool {
		_, met := seen.byKey[chunk.key]
		return met && k.scope == p.scope
	})
}

func (c *call) readThroughCache() error {
	c.plan.Split(c.part, c.p.innerGrid)
	if c.findings.versions == nil && c.p.chain.shard != nil && c.plan.Len() > 1 {
		c.findings.versions = new(versions)
	}
	return c.eachPlanned(func(c *call, w *worker, _ int) error {
		chunk, err := c.cached(w.piece.Coords)
		if err == nil {
			c.deliver(w, &chunk.form, w.piece.Part, chunk.values, 0, false)
		}
		return err
	})
}

// cached returns the chunk at coords of the inner grid, and notes where it comes from.
func (j *job) cached(coords []int) (chunk *cachedChunk, err error) {
	key := chunkKey{j.p.scope, j.p.chunkNumber(coords)}
	if chunk = j.p.current(key); chunk != nil {
		j.p.Cache.hits.Add(1)
	} else if chunk, err = j.fetchOnce(key, coords); err != nil {
		return nil, err
	}
	j.findings.versions.note(chunk.key, chunk.version)
	return chunk, nil
}

// decodeForCache reads the chunk at coords of the inner grid, and caches it.
func (j *job) decodeForCache(key chunkKey, coords []int) (*cachedChunk, error) {
	j.p.Cache.misses.Add(1)
	start, extents := j.p.innerGrid.Box(coords, j.p.Shape)
	view, err := nd.New(j.p.DType, extents...)
	if err != nil {
		return nil, err
	}
	chunk := new(cachedChunk)
	if chunk.form, err = newForm(extents, j.p.DType); err != nil {
		return nil, err
	}
	if chunk.values, err = elementsOf(view); err != nil {
		return nil, err
	}
	part := grid.Whole(extents, chunk.strides)
	for axis := range part.Spans {
		part.Spans[axis].Start, part.Spans[axis].Extent = start[axis], j.p.Shape[axis]
	}
	var plan grid.Plan
	plan.Split(part, j.p.Grid)
	w := getWorker()
	defer w.release()
	plan.Piece(0, &w.piece)
	j.p.place.locate()
	chunk.counter = j.p.place.counter(w.piece.Coords)
	chunk.generation = j.p.place.generation(chunk.counter)
	chunk.key = j.p.Key(w.piece.Coords)
	reader := j.on(chunk.values)
	reader.findings = &findings{version: &chunk.version}
	err = j.p.checkFile(j.ctx, reader.readObject(w, w.piece.Coords, w.piece.Part))
	if reader.findings.absent.Load() != nil {
		chunk.confirmed = j.findings.noteAbsent()
	}
	if err != nil {
		return nil, err
	}
	j.p.Cache.chunks.Put(key, chunk, chunk.cost())
	return chunk, nil
}

func (c *cachedChunk) cost() int {
	cost := c.bytes + len(c.key) + entryOverhead
	for _, s := range c.values.Strings {
		cost += len(s)
	}
	for _, b := range c.values.Blobs {
		cost += len(b)
	}
	return cost
}
