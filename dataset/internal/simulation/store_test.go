package simulation

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/gozarr/zarr/internal/engine/lease"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/store"
)

// A versioning gives a value its version. writes counts the store's writes.
type versioning func(value []byte, writes int) store.Version

func byGeneration(_ []byte, writes int) store.Version { return store.Version(fmt.Sprint(writes)) }
func byContent(value []byte, _ int) store.Version {
	return store.Version(fmt.Sprint(xxhash.Sum64(value)))
}

// service is a store that answers at once, and lists in order.
type service struct {
	version versioning
	mu      sync.Mutex
	objects map[string]object
	writes  int
}

func newService(version versioning) *service {
	return &service{version: version, objects: map[string]object{}}
}

type object struct {
	value   []byte
	version store.Version
}

func (o object) Size() int64            { return int64(len(o.value)) }
func (o object) Version() store.Version { return o.version }
func (o object) Close() error           { return nil }

func (o object) ReadAt(_ context.Context, p []byte, off int64) error {
	copy(p, o.value[off:][:len(p)])
	return nil
}

func (s *service) Open(_ context.Context, key string, _ store.Range) (store.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o, found := s.objects[key]; found {
		return o, nil
	}
	return nil, fs.ErrNotExist
}

func (s *service) change(key string, cond store.Condition, apply func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, found := s.objects[key]
	if cond.IfAbsent && found || cond.IfVersion != "" && cond.IfVersion != old.version {
		return store.ErrConflict
	}
	s.writes++
	apply()
	return nil
}

func (s *service) Put(_ context.Context, key string, value []byte, cond store.Condition) error {
	return s.change(key, cond, func() { s.objects[key] = object{bytes.Clone(value), s.version(value, s.writes)} })
}

func (s *service) Delete(_ context.Context, key string, cond store.Condition) error {
	return s.change(key, cond, func() { delete(s.objects, key) })
}

func (s *service) keys() []string { return slices.Sorted(maps.Keys(s.objects)) }

func (s *service) entries(dir string, recursive bool) (entries []store.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, o := range s.objects {
		if key == dir || !keypath.IsWithin(key, dir) {
			continue
		}
		entry := store.Entry{Key: key, Size: o.Size(), Version: o.version}
		if name, _, deeper := strings.Cut(keypath.Relative(dir, key), "/"); deeper && !recursive {
			entry = store.Entry{Key: keypath.Join(dir, name), Folder: true}
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) })
	return slices.Compact(entries)
}

func (s *service) List(_ context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	return listing(s.entries(dir, recursive), nil)
}

func listing(entries []store.Entry, err error) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		if err != nil {
			yield(store.Entry{}, err)
			return
		}
		for _, entry := range entries {
			if !yield(entry, nil) {
				return
			}
		}
	}
}

// relabelled gives every object one version.
type relabelled struct {
	store.Store
	version store.Version
}

func (r relabelled) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	o, err := r.Store.Open(ctx, key, first)
	if err != nil {
		return nil, err
	}
	return object{o.(object).value, r.version}, nil
}

func (r relabelled) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		for entry, err := range objects.List(ctx, r.Store, dir, recursive) {
			entry.Version = r.version
			if !yield(entry, err) {
				return
			}
		}
	}
}

// webServer cannot list.
type webServer struct{ store.Store }

// bucket is the simulated store as one process sees it: each request waits for the scheduler.
type bucket struct{ *process }

func (bucket) Traits() store.Traits { return store.Traits{Remote: true, Reads: 2, Writes: 2} }

func (b bucket) Open(ctx context.Context, key string, first store.Range) (o store.Object, err error) {
	err = b.request(ctx, "open", key, func() (err error) {
		o, err = b.sim.service.Open(ctx, key, first)
		return err
	})
	if err != nil {
		return nil, err
	}
	return o, nil
}

func (b bucket) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	return b.request(ctx, "put", key, func() error { return b.changed(key, b.sim.service.Put(ctx, key, value, cond)) })
}

func (b bucket) Delete(ctx context.Context, key string, cond store.Condition) error {
	return b.request(ctx, "delete", key, func() error { return b.changed(key, b.sim.service.Delete(ctx, key, cond)) })
}

func (b bucket) changed(key string, err error) error {
	b.wrote = b.wrote || err == nil && !strings.Contains(key, lease.Folder)
	return err
}

func (b bucket) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	var entries []store.Entry
	err := b.request(ctx, "list", dir, func() error {
		if !b.sim.withoutOwners || !strings.HasSuffix(dir, lease.Folder) {
			entries = b.sim.service.entries(dir, recursive)
		}
		return nil
	})
	return listing(entries, err)
}

// disk also has locks, which are freed when their process ends.
type disk struct{ bucket }

func (disk) Traits() store.Traits { return store.Traits{} }

func (d disk) TryLock(ctx context.Context, key string) (unlock func() error, err error) {
	unlock = func() error {
		return d.request(context.WithoutCancel(ctx), "unlock", key, func() error {
			delete(d.sim.locks, key)
			return nil
		})
	}
	err = d.request(ctx, "lock", key, func() error {
		if holder := d.sim.locks[key]; holder != nil && !holder.dead && !holder.ended {
			return store.ErrConflict
		}
		d.sim.locks[key] = d.process
		return nil
	})
	if err != nil {
		return nil, err
	}
	return unlock, nil
}
