package joining

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/sys/lru"
	"github.com/gozarr/zarr/internal/sys/quota"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/store"
)

// mostCached bounds the sources that stay open while nobody reads them, since each holds its metadata in memory.
const mostCached = 128

// errChanged wraps neither fs.ErrNotExist, which would read as the fill value, nor store.ErrConflict, which would be retried.
var errChanged = errors.New("it has changed since the sources were checked")

// cache keeps the sources open that were used last. It is safe for concurrent use.
type cache struct {
	mu     sync.Mutex
	recent *lru.Cache[*input, *opened]
	closed bool
	// closeErr is the first failure to close a source.
	closeErr error
}

// opened is a source while it is open.
type opened struct {
	store  store.Store
	path   string
	closer io.Closer
	// users counts the cache too. The cache's lock guards it.
	users int

	mu     sync.Mutex
	arrays map[*array]*job.Survey
}

func newCache() *cache {
	c := new(cache)
	c.recent = lru.New[*input](min(quota.Files().Cached, mostCached), c.leave)
	return c
}

// acquire returns a source that stays open until it is released.
func (c *cache) acquire(ctx context.Context, in *input) (*opened, error) {
	in.opening.Lock()
	defer in.opening.Unlock()
	if o, err := c.find(in); o != nil || err != nil {
		return o, err
	}
	st, path, closer, err := in.Open(ctx)
	if err != nil {
		return nil, err
	}
	o := &opened{store: st, path: path, closer: closer, users: 1, arrays: map[*array]*job.Survey{}}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		o.users++
		c.recent.Put(in, o, 1)
	}
	return o, nil
}

// find is acquire for a source that is open, and returns nil for any other.
func (c *cache) find(in *input) (*opened, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, fs.ErrClosed
	}
	o, found := c.recent.Get(in)
	if found {
		o.users++
	}
	return o, nil
}

func (c *cache) release(o *opened) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leave(o)
}

// leave is release under the lock.
func (c *cache) leave(o *opened) {
	o.users--
	if o.users > 0 || o.closer == nil {
		return
	}
	if err := o.closer.Close(); c.closeErr == nil {
		c.closeErr = err
	}
}

// close closes each source once nobody reads it.
func (c *cache) close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	return c.flush()
}

// flush is close for a cache that stays in use.
func (c *cache) flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.DeleteFunc(func(*input, *opened) bool { return true })
	return c.closeErr
}

// withArray calls use with an array of a source, which must be as it was surveyed.
func (c *cache) withArray(ctx context.Context, in *input, a *array, use func(*job.Survey) error) error {
	o, err := c.acquire(ctx, in)
	if err != nil {
		return err
	}
	defer c.release(o)
	survey, err := o.array(ctx, in, a)
	if err != nil {
		return err
	}
	return use(survey)
}

// array opens an array, which must be as it was surveyed.
func (o *opened) array(ctx context.Context, in *input, a *array) (*job.Survey, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if survey := o.arrays[a]; survey != nil {
		return survey, nil
	}
	n, err := handle.Open(ctx, o.store, keypath.Join(o.path, a.path), handle.Defaults())
	if err != nil {
		return nil, err
	}
	if n.Array == nil {
		return nil, errChanged
	}
	survey, stamp, err := inspect(ctx, n)
	if err != nil {
		return nil, err
	}
	if stamp != a.in(in).stamp {
		return nil, errChanged
	}
	o.arrays[a] = survey
	return survey, nil
}

// keep saves opening an array that has just been surveyed.
func (o *opened) keep(a *array, survey *job.Survey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.arrays[a] = survey
}

// inspect returns an array ready to be read, and its stamp.
func inspect(ctx context.Context, n *handle.Node) (_ *job.Survey, stamp uint64, err error) {
	survey := job.Unsurveyed(n)
	if _, isForeign := store.As[virtual.Foreign](n.Store); isForeign {
		// The version of such a document is that of the whole file.
		document, err := n.Store.Open(ctx, keypath.Join(n.Path, n.Name()), store.Range{Length: 1})
		if err != nil {
			return nil, 0, err
		}
		defer document.Close()
		if document.Version() != "" {
			return survey, xxhash.Sum64String(string(document.Version())), nil
		}
	} else if survey, err = job.TakeSurvey(ctx, n); err != nil {
		return nil, 0, err
	}
	if survey.ListsVersions() {
		survey.Stored.RefuseGrowth()
		for i, cell := range survey.Stored.Cells {
			stamp += job.Tally(cell, survey.Stored.Versions[i])
		}
	}
	fingerprint, err := job.Fingerprint([]metadata.Member{{Node: n.Node}}, survey.Digest)
	return survey, stamp + xxhash.Sum64String(fingerprint), err
}

// inSource names the source of an error that the join's store returns. See errChanged for what it must not wrap.
func inSource(in *input, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, store.ErrConflict):
		return in.named(fmt.Errorf("%w: %s", errChanged, err.Error()))
	}
	return in.named(err)
}
