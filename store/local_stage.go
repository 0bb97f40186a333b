package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
)

// Stage implements [Stager]. The value grows in a temporary file beside the
// key's, and the key is locked only during the commit.
func (l *LocalStore) Stage(ctx context.Context, key string) (Staged, error) {
	return l.stage(ctx, key, nil)
}

// StageExclusive is [LocalStore.Stage], but makes all other writers of the key
// wait until the commit or the close. Callers that hold several keys at once
// must take them in one order, or they may deadlock.
func (l *LocalStore) StageExclusive(ctx context.Context, key string) (Staged, error) {
	if _, err := l.path(ctx, key); err != nil {
		return nil, err
	}
	lock, err := l.lock(ctx, key)
	if err != nil {
		return nil, err
	}
	staged, err := l.stage(ctx, key, &lock)
	if err != nil {
		return nil, lock.release(err)
	}
	return staged, nil
}

func (l *LocalStore) stage(ctx context.Context, key string, lock *heldFile) (Staged, error) {
	path, err := l.path(ctx, key)
	if err != nil {
		return nil, err
	}
	old, err := l.find(path)
	if err != nil && !isGone(err) {
		return nil, path.fail("stat", err)
	}
	if err := l.addACL(&old, path); err != nil {
		return nil, err
	}
	value, err := l.temporary(ctx, key, permissionsBeside(old))
	if err != nil {
		return nil, err
	}
	return &localStaged{value: value, old: old, lock: lock}, nil
}

type localStaged struct {
	mu       sync.RWMutex // shared by writes, so that none outlives the file
	value    heldFile
	old      fileInfo  // what the key had when staging began
	lock     *heldFile // nil until the key is locked
	released bool

	failure  sync.Once
	writeErr error // a value with a hole must never be published
}

func (s *localStaged) WriteAt(p []byte, off int64) (int, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.released {
		return 0, s.value.target().fail("write", fs.ErrClosed)
	}
	n, err := s.value.writeAt(p, off)
	if err != nil {
		s.failure.Do(func() { s.writeErr = fmt.Errorf("not committed: %w", err) })
	}
	return n, err
}

func (s *localStaged) Commit(ctx context.Context, cond Condition) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.released {
		return s.value.target().fail("commit", fs.ErrClosed)
	}
	return s.release(s.commit(ctx, cond))
}

func (s *localStaged) commit(ctx context.Context, cond Condition) error {
	if err := errors.Join(s.writeErr, ctx.Err()); err != nil {
		return err
	}
	if s.lock == nil {
		lock, err := s.value.store.lock(ctx, s.value.path.key)
		if err != nil {
			return err
		}
		s.lock = &lock
	}
	old, err := s.lock.check(cond)
	if err != nil {
		return err
	}
	if err := s.value.store.addACL(&old, s.value.target()); err != nil {
		return err
	}
	if old.kind != kindRegular {
		old = s.old
	}
	return s.value.publish(ctx, old)
}

func (s *localStaged) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.released {
		return nil
	}
	return s.release(nil)
}

// release frees the files. It returns err, or else its own error.
func (s *localStaged) release(err error) error {
	s.released = true
	err = s.value.release(err)
	if s.lock != nil {
		err = s.lock.release(err)
	}
	return err
}
