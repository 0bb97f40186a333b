// Package shmstore is a store in shared memory, which processes of one user
// attach to by name.
//
// It grows as needed and reuses the space of replaced and deleted objects, but
// returns memory to the system only when it is removed. A process may be killed
// at any moment: its unfinished write is undone and its space is reclaimed. One
// that is stopped in the middle of a call makes the others wait.
//
// Names and supported systems are those of package shm. Memory that is not a store,
// or that something else has written to, gives zarr.ErrDamaged. The package
// imports only package store and the system's shared memory.
package shmstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"sync"

	"github.com/gozarr/zarr/internal/sys/shmem"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/storeutil"
)

// smallValue is the most bytes that are copied under the lock.
const smallValue = 4 << 10

// Store is an attachment to a store in shared memory. It is a [store.Writer]
// and a [store.Lister]. An open object keeps its value through later writes.
type Store struct {
	name string
	region
	// copying is read-locked while a value is copied without the region's lock.
	copying sync.RWMutex
}

// Create makes an empty store, which outlives this process until [Remove].
// A name that is taken gives [fs.ErrExist].
func Create(name string) (*Store, error) {
	f, err := shmem.Create(name, format)
	return attach(name, f, err)
}

// Attach opens the store with a name, or fails with [fs.ErrNotExist].
func Attach(name string) (*Store, error) {
	f, err := shmem.Open(name)
	return attach(name, f, err)
}

// Remove removes a name. Processes that are attached keep the store, which is
// freed after the last of them.
func Remove(name string) error { return shmem.Remove(name) }

func format(f *os.File) error {
	r := region{file: f}
	if err := shmem.Grow(f, 0, firstSize); err != nil {
		return err
	}
	if err := r.cover(firstSize); err != nil {
		return err
	}
	r.write(atMagic, magic)
	r.extend(heapStart+blockHeader, firstSize)
	return errors.Join(r.rebuildTable(), r.unmap())
}

func attach(name string, f *os.File, err error) (*Store, error) {
	if err != nil {
		return nil, err
	}
	s := &Store{name: name, region: region{file: f}}
	err = s.cover(heapStart)
	if err == nil {
		err = s.register()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("attach to %s: %w", name, err), s.unmap(), f.Close())
	}
	return s, nil
}

// Name returns the name that other processes attach to.
func (s *Store) Name() string { return s.name }

// Close detaches, after the calls in progress. The store and its objects then
// fail with [fs.ErrClosed]. Later calls do nothing.
func (s *Store) Close() error {
	s.copying.Lock()
	defer s.copying.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lock == nil {
		return nil
	}
	return errors.Join(s.unmap(), s.file.Close())
}

// copyValue copies to or from a held record.
func (s *Store) copyValue(dst, src []byte) error {
	s.copying.RLock()
	defer s.copying.RUnlock()
	if s.lock == nil {
		return fs.ErrClosed
	}
	copy(dst, src)
	return nil
}

// request runs a transaction about one key.
func (s *Store) request(ctx context.Context, op, key string, change func() error) error {
	if err := store.CheckKey(key); err != nil {
		return err
	}
	if err := s.transact(ctx, change); err != nil {
		return &fs.PathError{Op: op, Path: key, Err: err}
	}
	return nil
}

// Open implements [store.Store].
func (s *Store) Open(ctx context.Context, key string, _ store.Range) (store.Object, error) {
	var obj *object
	hash := hashKey(key)
	err := s.request(ctx, "open", key, func() error {
		_, record := s.find(key, hash)
		if record == 0 {
			return fs.ErrNotExist
		}
		obj = &object{store: s, key: key, value: s.valueOf(record), version: s.get(record + recordVersion)}
		if len(obj.value) > smallValue {
			// Without room for a hold the value is copied, so that a full store can be read.
			if hold, err := s.newHold(); err == nil {
				s.retain(record)
				s.set(hold+holdRecord, record)
				obj.hold = hold
				return nil
			}
		}
		obj.value = bytes.Clone(obj.value)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return obj, nil
}

// Put implements [store.Writer].
func (s *Store) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	hash := hashKey(key)
	if len(value) > smallValue {
		return s.putLarge(ctx, key, hash, value, cond)
	}
	return s.request(ctx, "put", key, func() error {
		slot, err := s.slotFor(key, hash, cond)
		if err != nil {
			return err
		}
		record, err := s.newRecord(key, len(value))
		if err != nil {
			return err
		}
		copy(s.valueOf(record), value)
		s.publish(slot, hash, record)
		return nil
	})
}

// putLarge lets other calls go on while the value is copied.
func (s *Store) putLarge(ctx context.Context, key string, hash int64, value []byte, cond store.Condition) error {
	var hold, record int
	var target []byte
	err := s.request(ctx, "put", key, func() (err error) {
		hold, err = s.newHold()
		if err != nil {
			return err
		}
		record, err = s.newRecord(key, len(value))
		if err != nil {
			s.dropHold(hold)
			s.commit()
			return err
		}
		s.set(hold+holdRecord, record)
		target = s.valueOf(record)
		return nil
	})
	if err == nil {
		err = s.copyValue(target, value)
	}
	if err != nil {
		return err
	}
	// Giving up now would strand the hold.
	return s.request(context.WithoutCancel(ctx), "put", key, func() error {
		slot, err := s.slotFor(key, hash, cond)
		if err == nil {
			s.retain(record)
			s.publish(slot, hash, record)
		}
		s.dropHold(hold)
		s.commit()
		return err
	})
}

// slotFor returns the slot that a write of key goes to, if its condition holds.
func (s *Store) slotFor(key string, hash int64, cond store.Condition) (int, error) {
	slot, record := s.find(key, hash)
	if err := s.check(record, cond); err != nil || record != 0 || !s.crowded() {
		return slot, err
	}
	if err := s.rebuildTable(); err != nil {
		return 0, err
	}
	slot, _ = s.find(key, hash)
	return slot, nil
}

func (s *Store) check(record int, cond store.Condition) error {
	if cond.IfAbsent && record != 0 ||
		cond.IfVersion != "" && (record == 0 || cond.IfVersion != versionOf(s.get(record+recordVersion))) {
		return store.ErrConflict
	}
	return nil
}

// Delete implements [store.Writer].
func (s *Store) Delete(ctx context.Context, key string, cond store.Condition) error {
	hash := hashKey(key)
	return s.request(ctx, "delete", key, func() error {
		slot, record := s.find(key, hash)
		err := s.check(record, cond)
		if err == nil && record != 0 {
			s.remove(slot)
		}
		return err
	})
}

// List implements [store.Lister]. It shows the store as it was at one instant.
func (s *Store) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	return storeutil.List(ctx, dir, recursive, func(prefix string) (found []store.Entry, err error) {
		err = s.transact(ctx, func() error {
			for slot := range s.slots() {
				record := s.ref(slot + slotRecord)
				if key := s.keyOf(record); bytes.HasPrefix(key, []byte(prefix)) {
					version := versionOf(s.get(record + recordVersion))
					found = append(found, store.Entry{Key: string(key), Size: s.get(record + recordValueLen), Version: version})
				}
			}
			return nil
		})
		return found, err
	})
}
