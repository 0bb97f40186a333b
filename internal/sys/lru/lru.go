// Package lru is a map that is bounded by the cost of its values.
// It imports nothing of the project.
package lru

import "sync"

// Cache drops the values that were used least recently. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[K, V]
	ring    entry[K, V] // next is the most recent entry, prev the least
	room    int
	limit   int
	dropped func(V)
}

type entry[K comparable, V any] struct {
	key        K
	value      V
	cost       int
	prev, next *entry[K, V]
}

// New returns a cache whose costs add up to at most limit. It calls dropped,
// unless that is nil, once for each value that was put and is no longer held.
func New[K comparable, V any](limit int, dropped func(V)) *Cache[K, V] {
	if dropped == nil {
		dropped = func(V) {}
	}
	c := &Cache[K, V]{entries: map[K]*entry[K, V]{}, room: limit, limit: limit, dropped: dropped}
	c.ring.prev, c.ring.next = &c.ring, &c.ring
	return c
}

// Get returns the value of key.
func (c *Cache[K, V]) Get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[key]
	if !ok {
		return value, false
	}
	e.unlink()
	c.pushFront(e)
	return e.value, true
}

// Put sets the value of key. A value that costs more than the limit is dropped at once.
func (c *Cache[K, V]) Put(key K, value V, cost int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(c.entries[key])
	if cost > c.limit {
		c.dropped(value)
		return
	}
	for cost > c.room {
		c.remove(c.ring.prev)
	}
	e := &entry[K, V]{key: key, value: value, cost: cost}
	c.entries[key], c.room = e, c.room-cost
	c.pushFront(e)
}

// Cost returns what the values that are held cost together.
func (c *Cache[K, V]) Cost() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.limit - c.room
}

// Delete drops the value of key, if it has one.
func (c *Cache[K, V]) Delete(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(c.entries[key])
}

// DeleteFunc drops the values that match.
func (c *Cache[K, V]) DeleteFunc(match func(K, V) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, e := range c.entries {
		if match(key, e.value) {
			c.remove(e)
		}
	}
}

func (c *Cache[K, V]) remove(e *entry[K, V]) {
	if e == nil {
		return
	}
	e.unlink()
	delete(c.entries, e.key)
	c.room += e.cost
	c.dropped(e.value)
}

func (c *Cache[K, V]) pushFront(e *entry[K, V]) {
	e.prev, e.next = &c.ring, c.ring.next
	e.prev.next, e.next.prev = e, e
}

func (e *entry[K, V]) unlink() { e.prev.next, e.next.prev = e.next, e.prev }
