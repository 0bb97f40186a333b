package store

import (
	"bytes"
	"context"
	"io/fs"
	"iter"
	"strconv"
	"strings"
	"sync"
)

// MemoryStore keeps objects in memory. It is a [Writer] and a [Lister].
type MemoryStore struct {
	mu      sync.RWMutex
	objects map[string]*memoryObject
	writes  uint64
}

// Memory returns an empty store that lives in memory.
func Memory() *MemoryStore { return new(MemoryStore) }

// Open implements [Store].
func (m *MemoryStore) Open(ctx context.Context, key string, _ Range) (Object, error) {
	if err := checkRequest(ctx, key); err != nil {
		return nil, err
	}
	m.mu.RLock()
	obj := m.objects[key]
	m.mu.RUnlock()
	if obj == nil {
		return nil, &fs.PathError{Op: "open", Path: key, Err: fs.ErrNotExist}
	}
	return obj, nil
}

// Put implements [Writer].
func (m *MemoryStore) Put(ctx context.Context, key string, value []byte, cond Condition) error {
	if err := checkRequest(ctx, key); err != nil {
		return err
	}
	obj := &memoryObject{key: key, value: bytes.Clone(value)}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.check(key, cond); err != nil {
		return err
	}
	if m.objects == nil {
		m.objects = make(map[string]*memoryObject)
	}
	m.writes++
	obj.version = Version(strconv.FormatUint(m.writes, 10))
	m.objects[key] = obj
	return nil
}

// Delete implements [Writer].
func (m *MemoryStore) Delete(ctx context.Context, key string, cond Condition) error {
	if err := checkRequest(ctx, key); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.check(key, cond); err != nil {
		return err
	}
	delete(m.objects, key)
	return nil
}

func (m *MemoryStore) check(key string, cond Condition) error {
	if obj := m.objects[key]; obj != nil {
		return cond.check(key, true, obj.Version())
	}
	return cond.check(key, false, "")
}

// List implements [Lister].
func (m *MemoryStore) List(ctx context.Context, dir string, recursive bool) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if err := checkListing(ctx, dir); err != nil {
			yield(Entry{}, err)
			return
		}
		for entry := range m.snapshot(childKey(dir, ""), recursive) {
			if !yield(entry, nil) {
				return
			}
		}
	}
}

// snapshot lets the caller of List change the store while it iterates.
func (m *MemoryStore) snapshot(prefix string, recursive bool) map[Entry]struct{} {
	entries := make(map[Entry]struct{})
	m.mu.RLock()
	defer m.mu.RUnlock()
	for key, obj := range m.objects {
		rest, ok := strings.CutPrefix(key, prefix)
		if !ok {
			continue
		}
		entry := Entry{Key: key, Size: obj.Size(), Version: obj.version}
		if i := strings.IndexByte(rest, '/'); i >= 0 && !recursive {
			entry = Entry{Key: key[:len(prefix)+i], Folder: true}
		}
		entries[entry] = struct{}{}
	}
	return entries
}

// memoryObject is immutable, so every reader shares it.
type memoryObject struct {
	key     string
	value   []byte
	version Version
}

func (o *memoryObject) Size() int64      { return int64(len(o.value)) }
func (o *memoryObject) Version() Version { return o.version }
func (o *memoryObject) Close() error     { return nil }

func (o *memoryObject) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := checkRead(ctx, o.key, o.Size(), off, len(p)); err != nil {
		return err
	}
	copy(p, o.value[off:])
	return nil
}
