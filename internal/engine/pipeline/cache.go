package pipeline

import (
	"sync/atomic"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/internal/sys/lru"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// generations count the changes that this process has made to stored objects.
// An object's counter depends only on its coordinates, since two handles on one
// array may share nothing else. Objects that share a counter merely cost each
// other a read.
var generations [1 << generationBits]atomic.Uint64

const generationBits = 12

func generationOf(coords []int) *atomic.Uint64 {
	hash := uint64(len(coords))
	for _, n := range coords {
		hash = (hash + uint64(n)) * 0x9e3779b97f4a7c15
	}
	return &generations[hash>>(64-generationBits)]
}

// changed must follow every attempt to change an object. A reader notes the
// generation before it reads, so what it read before the change is then stale.
func (p *Pipeline) changed(coords []int, key string) {
	generationOf(coords).Add(1)
	if p.traits.VersionsRecur && p.chain != nil && p.chain.isPlainShard() {
		indexCache.Delete(p.indexKey(key))
	}
}

// ChangedAll makes every cached chunk stale, and closes the shards that are kept open.
func ChangedAll() {
	closePinned(func(string) bool { return true })
	for i := range generations {
		generations[i].Add(1)
	}
}

// Cache holds decoded chunks.
type Cache struct {
	chunks *lru.Cache[chunkKey, *cachedChunk]
	bytes  int
}

// NewCache returns a cache that holds at most the given bytes.
func NewCache(bytes int) *Cache { return &Cache{lru.New[chunkKey, *cachedChunk](bytes, nil), bytes} }

// holdsChunksOf reports whether the largest chunk of an array would fit in the cache.
func (c *Cache) holdsChunksOf(p *Pipeline) bool {
	extents := p.innerGrid.Largest()
	for axis, n := range p.Shape {
		extents[axis] = max(min(extents[axis], n), 1)
	}
	f, err := newForm(extents, p.DType)
	return err == nil && f.bytes <= c.bytes
}

type chunkKey struct {
	pipeline uint64
	// number is the chunk's place in the C order of a grid as large as the array.
	number int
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

func (c *cachedChunk) isCurrent() bool {
	return c.counter.Load() == c.generation && (c.confirmed == nil || c.confirmed.Load())
}

// readCached is Read with a cache. If another process has replaced a shard, of
// which the cache holds only some chunks, it reads past the cache.
func (c *call) readCached(region nd.Region) error {
	err := c.readThroughCache()
	if seen := c.findings.versions; err == nil && seen != nil && seen.mixed.Load() {
		c.p.uncache(seen)
		c.findings.versions = nil
		err = c.readObjects()
	}
	return c.p.confirm(c.ctx, region, c.findings, err)
}

// uncache drops the chunks of the objects that a read has seen.
func (p *Pipeline) uncache(seen *versions) {
	p.Cache.chunks.DeleteFunc(func(k chunkKey, chunk *cachedChunk) bool {
		_, met := seen.byKey[chunk.key]
		return met && k.pipeline == p.id
	})
}

func (c *call) readThroughCache() error {
	c.plan.Split(c.part, c.p.innerGrid)
	if c.findings.versions == nil && c.p.chain.shard != nil && c.plan.Len() > 1 {
		c.findings.versions = new(versions)
	}
	return c.eachPlanned(func(c *call, w *worker, _ int) (err error) {
		key := chunkKey{pipeline: c.p.id}
		for axis, at := range w.piece.Coords {
			key.number = key.number*c.p.Shape[axis] + at
		}
		chunk, ok := c.p.Cache.chunks.Get(key)
		if !ok || !chunk.isCurrent() {
			if chunk, err = c.decodeForCache(w.piece.Coords); err != nil {
				return err
			}
			c.p.Cache.chunks.Put(key, chunk, chunk.cost())
		}
		c.findings.versions.note(chunk.key, chunk.version)
		c.deliver(w, &chunk.form, w.piece.Part, chunk.values, 0, false)
		return nil
	})
}

func (j *job) decodeForCache(coords []int) (*cachedChunk, error) {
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
	chunk.counter = generationOf(w.piece.Coords)
	chunk.generation = chunk.counter.Load()
	chunk.key = j.p.Key(w.piece.Coords)
	reader := j.on(chunk.values)
	reader.findings = &findings{version: &chunk.version}
	err = reader.readObject(w, w.piece.Coords, w.piece.Part)
	if reader.findings.absent.Load() != nil {
		chunk.confirmed = j.findings.noteAbsent()
	}
	return chunk, err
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
