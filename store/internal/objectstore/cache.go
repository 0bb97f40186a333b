package objectstore

import (
	"bytes"
	"math"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/gozarr/zarr/internal/sys/lru"
	"github.com/gozarr/zarr/store"
)

// spanOverhead is what a span is taken to cost beside its bytes and its name.
const spanOverhead = 256

// cache holds runs of objects' bytes, and evicts the least recently used. A nil
// cache holds nothing.
type cache struct {
	limit int64

	mu      sync.Mutex
	objects map[string]*cachedObject
	// recent is used only under mu, since a span that it drops is taken out of objects.
	recent *lru.Cache[*span, *span]
	// epoch counts drops. What was asked for before one may be out of date.
	epoch uint64
}

type cachedObject struct {
	name    string
	size    int64
	version store.Version
	stamp   store.Stamp
	spans   []*span // in order; none lies inside another
}

type span struct {
	segment
	owner *cachedObject
}

func (s *span) cost() int { return len(s.data) + len(s.owner.name) + spanOverhead }

func newCache(limit int64) *cache {
	if limit <= 0 {
		return nil
	}
	c := &cache{limit: limit, objects: make(map[string]*cachedObject)}
	c.recent = lru.New[*span](int(min(limit, math.MaxInt)), c.forget)
	return c
}

// describe gives o its size and version, if they are known.
func (c *cache) describe(o *object) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	o.epoch = c.epoch
	known := c.objects[o.name]
	if known != nil {
		o.size, o.version, o.stamp = known.size, known.version, known.stamp
	}
	return known != nil
}

// after returns the index of the first span that starts after off.
func (k *cachedObject) after(off int64) int {
	return sort.Search(len(k.spans), func(i int) bool { return k.spans[i].off > off })
}

// read fills p if all of it is held.
func (c *cache) read(o *object, p []byte, off int64) bool {
	if c == nil {
		return false
	}
	parts := c.find(o, off, off+int64(len(p)))
	for _, part := range parts { // spans never change, so this needs no lock
		n := copy(p, part.data[off-part.off:])
		p, off = p[n:], off+int64(n)
	}
	return parts != nil
}

// find returns segments that cover from start to end, or nil.
func (c *cache) find(o *object, start, end int64) (parts []segment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.objects[o.name]
	if known == nil || known.version != o.version {
		return nil
	}
	for start < end {
		i := known.after(start) - 1
		if i < 0 || known.spans[i].end() <= start {
			return nil
		}
		c.recent.Get(known.spans[i]) // marks it as used
		parts = append(parts, known.spans[i].segment)
		start = known.spans[i].end()
	}
	return parts
}

// add keeps a copy of p.
func (c *cache) add(o *object, p []byte, off int64) {
	if c == nil || o.version == "" || int64(len(p)) > c.limit/2 {
		return
	}
	added := &span{segment: segment{off, bytes.Clone(p)}}
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.objects[o.name]
	if known == nil && o.epoch == c.epoch {
		known = &cachedObject{name: o.name, size: o.size, version: o.version, stamp: o.stamp}
	}
	if known == nil || known.version != o.version {
		return
	}
	i := known.after(off)
	if i > 0 && known.spans[i-1].end() >= added.end() {
		return
	}
	for i = known.after(off - 1); i < len(known.spans) && known.spans[i].end() <= added.end(); {
		c.recent.Delete(known.spans[i])
	}
	added.owner = known
	known.spans = slices.Insert(known.spans, i, added)
	c.objects[o.name] = known
	c.recent.Put(added, added, added.cost())
}

// forget takes a span that recent has dropped out of its object.
func (c *cache) forget(s *span) {
	known := s.owner
	i := known.after(s.off) - 1
	known.spans = slices.Delete(known.spans, i, i+1)
	if len(known.spans) == 0 {
		delete(c.objects, known.name)
	}
}

// drop forgets an object that has changed, or may have.
func (c *cache) drop(name string) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.epoch++
	if known := c.objects[name]; known != nil {
		c.removeAll(known)
	}
}

// dropFolder forgets the objects whose names begin with prefix. It follows each
// read of metadata, so that no chunk is older than the metadata that describes it.
func (c *cache) dropFolder(prefix string) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.epoch++
	for name, known := range c.objects {
		if strings.HasPrefix(name, prefix) {
			c.removeAll(known)
		}
	}
}

func (c *cache) removeAll(known *cachedObject) {
	for len(known.spans) > 0 {
		c.recent.Delete(known.spans[len(known.spans)-1])
	}
}
