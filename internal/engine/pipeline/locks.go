package pipeline

import (
	"context"
	"sync"
)

// keyLocks lets goroutines take turns on a key. It only saves work and requests:
// the store's conditions are what keeps writes safe.
type keyLocks struct {
	mu   sync.Mutex
	held map[string]*keyLock
}

type keyLock struct {
	turn  chan struct{} // full while the lock is held
	users int
}

// lock waits for the key, and reports whether it was free at once.
func (l *keyLocks) lock(ctx context.Context, key string) (unlock func(), free bool, err error) {
	l.mu.Lock()
	k := l.held[key]
	if free = k == nil; free {
		if l.held == nil {
			l.held = map[string]*keyLock{}
		}
		k = &keyLock{turn: make(chan struct{}, 1)}
		k.turn <- struct{}{}
		l.held[key] = k
	}
	k.users++
	l.mu.Unlock()
	leave := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if k.users--; k.users == 0 {
			delete(l.held, key)
		}
	}
	if !free {
		select {
		case k.turn <- struct{}{}:
		case <-ctx.Done():
			leave()
			return nil, false, ctx.Err()
		}
	}
	return func() { <-k.turn; leave() }, free, nil
}

// leadOrWait takes a free key until done is first called, or else waits for its holder to be done.
func (l *keyLocks) leadOrWait(ctx context.Context, key string) (done func(), err error) {
	unlock, free, err := l.lock(ctx, key)
	if err != nil {
		return nil, err
	}
	if done = sync.OnceFunc(unlock); !free {
		done()
	}
	return done, nil
}
