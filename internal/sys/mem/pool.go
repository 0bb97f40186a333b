package mem

import (
	"sync"
	"weak"
)

// Pool holds idle values that take much memory, until the collector takes them. The zero Pool is empty.
//
// It never has more values than were in use at once. A sync.Pool hides one for each
// processor from the others, which then make their own: more than a memory budget allows.
type Pool[T any] struct {
	mu   sync.Mutex
	idle []weak.Pointer[T]
}

// Get returns the value that was put last, or nil if there is none.
func (p *Pool[T]) Get() (value *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for last := len(p.idle) - 1; last >= 0 && value == nil; last-- {
		value = p.idle[last].Value()
		p.idle = p.idle[:last]
	}
	return value
}

// Put gives the pool a value that its user is done with.
func (p *Pool[T]) Put(value *T) {
	idle := weak.Make(value)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, idle)
}
