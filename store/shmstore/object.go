package shmstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"sync"

	"github.com/gozarr/zarr/store"
)

// object has either a copy of its value, or a hold on the record that value aliases.
type object struct {
	store   *Store
	key     string
	value   []byte
	version int64
	hold    int

	mu     sync.RWMutex
	closed bool
}

func versionOf(n int64) store.Version { return store.Version(strconv.FormatInt(n, 10)) }

func (o *object) Size() int64 { return int64(len(o.value)) }

func (o *object) Version() store.Version { return versionOf(o.version) }

func (o *object) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if off < 0 || off > o.Size()-int64(len(p)) {
		return fmt.Errorf("read %d bytes at %d of %s, which has %d: %w", len(p), off, o.key, o.Size(), io.ErrUnexpectedEOF)
	}
	o.mu.RLock()
	defer o.mu.RUnlock()
	if o.closed || o.store.copyValue(p, o.value[off:]) != nil {
		return &fs.PathError{Op: "read", Path: o.key, Err: fs.ErrClosed}
	}
	return nil
}

func (o *object) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	held := o.hold != 0 && !o.closed
	o.closed = true
	if !held {
		return nil
	}
	err := o.store.transact(context.Background(), func() error {
		o.store.dropHold(o.hold)
		return nil
	})
	if errors.Is(err, fs.ErrClosed) {
		return nil // the hold lapsed with the attachment
	}
	return err
}
