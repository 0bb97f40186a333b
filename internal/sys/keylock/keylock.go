// Package keylock is a mutex for each key, whose wait ends with a context. The
// keyed mutexes of other modules cannot stop waiting, or share a lock among keys.
// It imports nothing of the project.
package keylock

import (
	"context"
	"sync"
)

// Locks holds memory only for the keys in use. The zero Locks is ready.
type Locks struct {
	mu   sync.Mutex
	keys map[string]*lock
}

type lock struct {
	held  chan struct{} // full while the lock is held
	users int           // the holder and the waiters
}

// Lock waits until it holds the key. Waiters get it in the order in which they came.
func (l *Locks) Lock(ctx context.Context, key string) (unlock func(), err error) {
	unlock, _, err = l.acquire(ctx, key)
	return unlock, err
}

// LockOrWait locks a free key until done is first called. If the key is held, it
// only waits for the holder, and done does nothing. So of several goroutines that
// need one result, the first makes it, and the others then go on together.
func (l *Locks) LockOrWait(ctx context.Context, key string) (done func(), err error) {
	unlock, waited, err := l.acquire(ctx, key)
	if err != nil {
		return nil, err
	}
	if waited {
		unlock()
		return func() {}, nil
	}
	return sync.OnceFunc(unlock), nil
}

func (l *Locks) acquire(ctx context.Context, key string) (unlock func(), waited bool, err error) {
	k, isHeld := l.enter(key)
	if isHeld {
		select {
		case k.held <- struct{}{}:
		case <-ctx.Done():
			l.leave(key, k)
			return nil, false, ctx.Err()
		}
	}
	return func() {
		<-k.held
		l.leave(key, k)
	}, isHeld, nil
}

// enter counts a user of the key, who holds the lock at once unless it has other users.
func (l *Locks) enter(key string) (k *lock, hasOthers bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	k, hasOthers = l.keys[key]
	if !hasOthers {
		if l.keys == nil {
			l.keys = map[string]*lock{}
		}
		k = &lock{held: make(chan struct{}, 1)}
		k.held <- struct{}{}
		l.keys[key] = k
	}
	k.users++
	return k, hasOthers
}

func (l *Locks) leave(key string, k *lock) {
	l.mu.Lock()
	defer l.mu.Unlock()
	k.users--
	if k.users == 0 {
		delete(l.keys, key)
	}
}
