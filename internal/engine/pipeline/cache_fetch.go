package pipeline

import "sync/atomic"

// fetch is the reading of one chunk for the cache, for which other reads may wait.
// It runs in the context of the read that began it, whose errors no other read sees.
type fetch struct {
	done chan struct{}
	// These are set once done is closed. chunk is nil after a failure.
	chunk     *cachedChunk
	cancelled bool
}

// fetchOnce returns the chunk at coords of the inner grid, which the cache has just lacked.
// Of the reads that ask together, one fetches it. If that is cancelled, another takes over.
func (j *job) fetchOnce(key chunkKey, coords []int) (*cachedChunk, error) {
	cache := j.p.Cache
	// A fetch that is under way may have begun before a write that this read must see.
	least := j.p.place.generation(j.p.counterOfInner(coords))
	for {
		f, isOwn := cache.joinFetch(key)
		if isOwn {
			return j.runFetch(f, key, coords)
		}
		select {
		case <-f.done:
		case <-j.ctx.Done():
			return nil, j.ctx.Err()
		}
		switch {
		case f.chunk == nil && !f.cancelled:
			// Taking turns would make each read wait for all the failures before its own.
			return j.decodeForCache(key, coords)
		case f.chunk != nil && f.chunk.generation >= least:
			if f.chunk.confirmed != nil {
				j.findings.noteAbsent()
			}
			cache.hits.Add(1)
			return f.chunk, nil
		}
	}
}

// counterOfInner returns the counter of the object that holds the chunk at coords of the inner grid.
func (p *Pipeline) counterOfInner(coords []int) *atomic.Uint64 {
	object, _ := p.innerGrid.Box(coords, p.Shape)
	for axis, position := range object {
		object[axis], _, _ = p.Grid[axis].Locate(position)
	}
	return p.place.counter(object)
}

// joinFetch returns the fetch of a chunk. If it is the caller's own, the caller must run it.
func (c *Cache) joinFetch(key chunkKey) (f *fetch, isOwn bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f, ok := c.fetches[key]; ok {
		return f, false
	}
	f = &fetch{done: make(chan struct{})}
	c.fetches[key] = f
	return f, true
}

func (j *job) runFetch(f *fetch, key chunkKey, coords []int) (_ *cachedChunk, err error) {
	cache := j.p.Cache
	defer func() {
		cache.mu.Lock()
		defer cache.mu.Unlock()
		delete(cache.fetches, key)
		f.cancelled = j.ctx.Err() != nil
		close(f.done)
	}()
	// Another fetch may have ended since the cache was asked.
	if f.chunk = j.p.current(key); f.chunk != nil {
		cache.hits.Add(1)
		return f.chunk, nil
	}
	f.chunk, err = j.decodeForCache(key, coords)
	return f.chunk, err
}
