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
// has been read, in however many pieces, or sooner if the rest is cheap to read.
// Opening a symbolic link is an error, and so is listing one that may stand for
// nodes or chunks.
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
	// base holds the archive under key.
	base store.Store
	key  string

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
	c.dir, err = readDirectory(ctx, archive)
	if err != nil {
		return errors.Join(fmt.Errorf("open %s: %w", key, err), archive.Close())
	}
	c.archive = archive
	c.base = base
	c.key = key
	return nil
}

// Folder returns the folder of the archive that is the store's root. It is ""
// unless a Zarr node was zipped from outside, so that one folder encloses it all.
func (c *contents) Folder() string { return strings.TrimSuffix(c.dir.folder, "/") }

// Traits says how the store is best used.
func (c *contents) Traits() store.Traits { return c.traits }

// Open implements [store.Store].
func (c *contents) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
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
	return &object{entry: e, in: c, key: key, remote: c.traits.Remote, fromStart: first.Offset == 0}, nil
}

// List implements [store.Lister].
func (c *contents) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	return storeutil.List(ctx, dir, recursive, func(prefix string) (found []store.Entry, err error) {
		c.mu.RLock()
		defer c.mu.RUnlock()
		if err := c.dir.checkNoLink(dir); err != nil {
			return nil, err
		}
		for key, e := range c.dir.entries {
			rest, below := strings.CutPrefix(key, prefix)
			if !below {
				continue
			}
			listed := store.Entry{Key: key, Size: int64(e.UncompressedSize64), Version: e.version()}
			if c.dir.links && e.isLink() && (recursive || !strings.Contains(rest, "/")) {
				if c.dir.mayHoldData(key) && !c.dir.leadsToFile(ctx, key) {
					return nil, linkError(key)
				}
				listed.Version = ""
			}
			found = append(found, listed)
		}
		return found, nil
	})
}
