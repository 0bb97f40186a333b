// Package objects reads and updates whole objects in a store.
// It imports the interfaces of the stores, and knows nothing of Zarr.
package objects

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Writer returns st as a store that can be changed.
func Writer(st store.Store) (store.Writer, error) {
	if w, ok := st.(store.Writer); ok {
		return w, nil
	}
	return nil, errs.ErrReadOnly
}

// List is store.Lister.List for any store. One that cannot list yields ErrCannotList.
func List(ctx context.Context, st store.Store, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	if lister, ok := st.(store.Lister); ok {
		return lister.List(ctx, dir, recursive)
	}
	return func(yield func(store.Entry, error) bool) { yield(store.Entry{}, errs.ErrCannotList) }
}

// Exists reports whether the store has a key. Its error names the key.
func Exists(ctx context.Context, st store.Store, key string) (bool, error) {
	object, err := st.Open(ctx, key, store.Range{Length: 1})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, errs.In(key, err)
	}
	object.Close()
	return true, nil
}

// Read returns the value of key, which may have at most limit bytes.
func Read(ctx context.Context, st store.Store, key string, limit int) (value []byte, err error) {
	err = Retry(ctx, func() error {
		object, err := st.Open(ctx, key, store.Range{})
		if err != nil {
			return err
		}
		defer object.Close()
		value, err = ReadAll(ctx, object, limit)
		return err
	})
	return value, err
}

// ReadAll returns the bytes of an object, of which there may be at most limit.
func ReadAll(ctx context.Context, object store.Object, limit int) ([]byte, error) {
	if object.Size() > int64(limit) {
		return nil, fmt.Errorf("%d bytes are %w of %d", object.Size(), errs.ErrLimit, limit)
	}
	value := make([]byte, object.Size())
	return value, object.ReadAt(ctx, value, 0)
}

// OpenForUpdate opens key, and returns the condition under which a value
// derived from it may be stored. The object is nil if the key is absent; it
// must stay open until the write is done.
func OpenForUpdate(ctx context.Context, st store.Store, key string, first store.Range) (store.Object, store.Condition, error) {
	object, err := st.Open(ctx, key, first)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, store.Condition{IfAbsent: true}, nil
	case err != nil:
		return nil, store.Condition{}, err
	case object.Version() == "":
		object.Close()
		return nil, store.Condition{}, errors.New("the store gives objects no version, so a partial write could undo another writer's")
	}
	return object, store.Condition{IfVersion: object.Version()}, nil
}

// Update replaces the value of key with what change makes of it, trying again
// if another writer gets in between. change is given nil for an absent key, and
// returns nil to leave the key as it is.
func Update(ctx context.Context, st store.Writer, key string, limit int, change func(old []byte) ([]byte, error)) error {
	return Retry(ctx, func() error {
		object, cond, err := OpenForUpdate(ctx, st, key, store.Range{})
		if err != nil {
			return err
		}
		var value []byte
		if object != nil {
			defer object.Close()
			if value, err = ReadAll(ctx, object, limit); err != nil {
				return err
			}
		}
		if value, err = change(value); err != nil || value == nil {
			return err
		}
		return st.Put(ctx, key, value, cond)
	})
}

// Each conflict means that some other writer succeeded, so the attempts run
// out only on a store whose versions never match.
const (
	maxAttempts = 1000
	firstPause  = 200 * time.Microsecond
	maxPause    = 250 * time.Millisecond
)

// Retry calls attempt until it ends with anything but store.ErrConflict.
func Retry(ctx context.Context, attempt func() error) error {
	var pause time.Duration
	for n := 1; ; n++ {
		err := attempt()
		if !errors.Is(err, store.ErrConflict) || n == maxAttempts {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rand.N(pause + 1)):
		}
		pause = min(max(2*pause, firstPause), maxPause)
	}
}

// CannotList reports whether a listing failed because the store has none, or forbids it.
func CannotList(err error) bool {
	return errors.Is(err, errs.ErrCannotList) || errors.Is(err, fs.ErrPermission)
}

// DeleteAll removes some keys, several at a time.
func DeleteAll(ctx context.Context, st store.Writer, keys []string) error {
	return sched.Each(ctx, store.TraitsOf(st).Writes, len(keys), func(i int) error {
		return errs.In(keys[i], st.Delete(ctx, keys[i], store.Condition{}))
	})
}

// IsFull reports whether a write failed for lack of room on a disk or in a quota.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// IsReadOnly reports whether a write failed because it is not allowed there.
func IsReadOnly(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}
