package objectstore

import (
	"context"
	"sync"
	"sync/atomic"
)

// Renewable holds credentials, or a client that has them, and finds them anew
// when a service says that they have expired. Finding them from the start, and
// not only asking the SDK for a new token, also sees a file that was replaced.
type Renewable[T any] struct {
	find    func(context.Context) (*T, error)
	mu      sync.Mutex
	current atomic.Pointer[T]
}

// NewRenewable calls find for the first time.
func NewRenewable[T any](ctx context.Context, find func(context.Context) (*T, error)) (*Renewable[T], error) {
	found, err := find(ctx)
	if err != nil {
		return nil, err
	}
	r := &Renewable[T]{find: find}
	r.current.Store(found)
	return r, nil
}

// Current returns what was found last.
func (r *Renewable[T]) Current() *T { return r.current.Load() }

// Renew replaces rejected, unless another request already has.
func (r *Renewable[T]) Renew(ctx context.Context, rejected *T) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current.Load() != rejected {
		return nil
	}
	found, err := r.find(ctx)
	if err != nil {
		return NoCredentials(err)
	}
	r.current.Store(found)
	return nil
}
