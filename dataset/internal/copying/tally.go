package copying

import (
	"context"
	"sync"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/store"
)

// A journal outlives the chunks that it speaks of: a scratch disk purges old
// files, and "rm -r target/*" spares hidden ones. An absent chunk may also be one
// of fill values that was rightly left out. So a journal keeps a tally of the
// chunks that its tasks stored, and is believed only while a listing of the target
// gives the same tally.

// tallyingStore is the target of one array. It notes the size of each object that is stored.
type tallyingStore struct {
	objects.Wrapper
	writer store.Writer
	mu     sync.Mutex
	sizes  map[string]int64
}

func newTallyingStore(st store.Writer) *tallyingStore {
	return &tallyingStore{Wrapper: objects.Wrapper{Store: st}, writer: st, sizes: map[string]int64{}}
}

func (s *tallyingStore) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	if err := s.writer.Put(ctx, key, value, cond); err != nil {
		return err
	}
	s.note(key, int64(len(value)))
	return nil
}

// ForwardCopy implements objects.CopyForwarder.
func (s *tallyingStore) ForwardCopy(ctx context.Context, key string, from objects.Original) error {
	if err := objects.Copy(ctx, s.writer, key, from); err != nil {
		return err
	}
	s.note(key, from.Size)
	return nil
}

func (s *tallyingStore) Delete(ctx context.Context, key string, cond store.Condition) error {
	return s.writer.Delete(ctx, key, cond)
}

func (s *tallyingStore) note(key string, size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sizes[key] = size
}

// take returns the size of the object at key, if it was stored, and forgets it.
func (s *tallyingStore) take(key string) (size int64, stored bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	size, stored = s.sizes[key]
	delete(s.sizes, key)
	return size, stored
}

func (s *tallyingStore) Stage(ctx context.Context, key string) (store.Staged, error) {
	staged, err := objects.Stage(ctx, s.writer, key)
	if err != nil {
		return nil, err
	}
	return &tallyingStaged{Staged: staged, store: s, key: key}, nil
}

type tallyingStaged struct {
	store.Staged
	store *tallyingStore
	key   string

	mu   sync.Mutex
	size int64
}

func (s *tallyingStaged) WriteAt(p []byte, off int64) (int, error) {
	s.mu.Lock()
	s.size = max(s.size, off+int64(len(p)))
	s.mu.Unlock()
	return s.Staged.WriteAt(p, off)
}

func (s *tallyingStaged) Commit(ctx context.Context, cond store.Condition) error {
	if err := s.Staged.Commit(ctx, cond); err != nil {
		return err
	}
	s.store.note(s.key, s.size)
	return nil
}
