package zarr_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/store"
)

func counting[T int16 | int32 | uint16 | float32](n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(i + 1)
	}
	return values
}

func documentOf(format int) string { return map[int]string{2: ".zarray", 3: "zarr.json"}[format] }

func stored(t testing.TB, st store.Store, key string) []byte {
	object := must.Get(st.Open(t.Context(), key, store.Range{}))
	defer object.Close()
	data := make([]byte, object.Size())
	must.Do(object.ReadAt(t.Context(), data, 0))
	return data
}

func chunkKeys(t *testing.T, a *zarr.Array) (keys []string) {
	for object, err := range a.Objects(t.Context()) {
		if must.Do(err); object.Coords != nil {
			keys = append(keys, object.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

type fullStore interface {
	store.Writer
	store.Lister
}

// spyStore records what is asked of a store, and can change its traits or make it fail.
type spyStore struct {
	fullStore
	traits store.Traits
	// before, unless nil, is called with each request and may fail it.
	before func(verb, key string) error

	mu       sync.Mutex
	requests []string
	bytes    int
}

func (s *spyStore) Traits() store.Traits { return s.traits }

func (s *spyStore) note(verb, key string, bytes int) error {
	s.mu.Lock()
	s.requests, s.bytes = append(s.requests, verb+" "+key), s.bytes+bytes
	s.mu.Unlock()
	if s.before == nil {
		return nil
	}
	return s.before(verb, key)
}

// take returns and forgets the requests that begin with prefix, and the bytes read.
func (s *spyStore) take(prefix string) (requests []string, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests = slices.DeleteFunc(s.requests, func(r string) bool { return !strings.HasPrefix(r, prefix) })
	bytes, s.requests, s.bytes = s.bytes, nil, 0
	return requests, bytes
}

func (s *spyStore) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if err := s.note("open", key, 0); err != nil {
		return nil, err
	}
	object, err := s.fullStore.Open(ctx, key, first)
	if err != nil {
		return nil, err
	}
	return spyObject{object, s, key}, nil
}

func (s *spyStore) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	if err := s.note("put", key, 0); err != nil {
		return err
	}
	return s.fullStore.Put(ctx, key, value, cond)
}

func (s *spyStore) Delete(ctx context.Context, key string, cond store.Condition) error {
	if err := s.note("delete", key, 0); err != nil {
		return err
	}
	return s.fullStore.Delete(ctx, key, cond)
}

type spyObject struct {
	store.Object
	store *spyStore
	key   string
}

func (o spyObject) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := o.store.note("read", o.key, len(p)); err != nil {
		return err
	}
	return o.Object.ReadAt(ctx, p, off)
}

var remoteTraits = store.Traits{Remote: true, Reads: 8, Writes: 8, MergeGap: 1 << 10}
