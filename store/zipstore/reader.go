// Package zipstore keeps a store in a zip archive, which is itself an object of
// any other store.
package zipstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"strings"
	"sync"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/storeutil"
)

// Reader is a read-only store of an archive's files. It is a [store.Lister].
//
// Of entries with one name, the last counts. Stored entries are read by ranges,
// and compressed ones whole. An entry's CRC is checked as soon as all of it
// has been read, in however many pieces. A symbolic link is an error.
type Reader struct{ contents }

// Open reads the directory of the archive that base holds under key.
func Open(ctx context.Context, base store.Store, key string) (*Reader, error) {
	r := new(Reader)
	if err := r.load(ctx, base, key); err != nil {
		return nil, err
	}
	return r, nil
}

// Close closes the archive.
func (r *Reader) Close() error { return r.archive.Close() }

// contents is the reading side of both a Reader and a Writer.
type contents struct {
	archive store.Object // nil if there is none yet
	traits  store.Traits

	mu  sync.RWMutex
	dir directory
}

func (c *contents) load(ctx context.Context, base store.Store, key string) error {
	traits := store.TraitsOf(base)
	c.traits = store.Traits{Remote: traits.Remote, Reads: traits.Reads, MergeGap: traits.MergeGap}
	archive, err := base.Open(ctx, key, store.Range{Offset: -tailSize})
	if err != nil {
		return err
	}
	if c.dir, err = readDirectory(ctx, archive); err != nil {
		return errors.Join(fmt.Errorf("open %s: %w", key, err), archive.Close())
	}
	c.archive = archive
	return nil
}

// Folder returns the folder of the archive that is the store's root. It is ""
// unless a Zarr node was zipped from outside, so that one folder encloses it all.
func (c *contents) Folder() string { return strings.TrimSuffix(c.dir.folder, "/") }

// Traits says how the store is best used.
func (c *contents) Traits() store.Traits { return c.traits }

// Open implements [store.Store].
func (c *contents) Open(ctx context.Context, key string, _ store.Range) (store.Object, error) {
	if err := storeutil.CheckRequest(ctx, key); err != nil {
		return nil, err
	}
	c.mu.RLock()
	e := c.dir.entries[key]
	err := c.dir.checkNoLink(key)
	c.mu.RUnlock()
	switch {
	case err != nil:
	case e == nil:
		err = fs.ErrNotExist
	default:
		err = e.checkReadable()
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open zip entry", Path: key, Err: err}
	}
	return &object{entry: e, key: key, remote: c.traits.Remote}, nil
}

// List implements [store.Lister].
func (c *contents) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		prefix, err := storeutil.ListPrefix(ctx, dir)
		if err != nil {
			yield(store.Entry{}, err)
			return
		}
		entries, err := c.below(prefix, recursive)
		if err != nil {
			yield(store.Entry{}, err)
			return
		}
		for found := range entries {
			if !yield(found, nil) {
				return
			}
		}
	}
}

func (c *contents) below(prefix string, recursive bool) (map[store.Entry]bool, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if err := c.dir.checkNoLink(strings.TrimSuffix(prefix, "/")); err != nil {
		return nil, err
	}
	found := make(map[store.Entry]bool)
	for key, e := range c.dir.entries {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			if name, _, nested := strings.Cut(rest, "/"); nested && !recursive {
				found[store.Entry{Key: key[:len(prefix)+len(name)], Folder: true}] = true
			} else if c.dir.links && e.isLink() {
				return nil, linkError(key) // it may stand for a folder of chunks or nodes
			} else {
				found[store.Entry{Key: key, Size: int64(e.UncompressedSize64), Version: e.version()}] = true
			}
		}
	}
	return found, nil
}
