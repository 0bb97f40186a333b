package virtual

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/gozarr/zarr/internal/sys/keylock"
	"github.com/gozarr/zarr/internal/sys/lru"
)

const (
	localBlockBytes  = 16 << 10
	remoteBlockBytes = 64 << 10
	localCacheBytes  = 8 << 20
	remoteCacheBytes = 32 << 20
	// mostAheadBlocks bounds what one request fetches beyond the bytes that are wanted.
	mostAheadBlocks = 32
	// smallValueBytes is the longest read of values that is kept. Jobs read coordinates several times.
	smallValueBytes = 4 << 10
	// entryBytes is what the cache needs for an entry beside its bytes.
	entryBytes = 128
)

// extent is a run of a file's bytes.
type extent struct{ off, n int64 }

// cache keeps the blocks of a file that were used last.
//
// In a remote file it reads ahead by one block, since a structure is often read in two steps.
// That doubles for as long as each request begins where the last ended, as in a long header.
type cache struct {
	read             func(ctx context.Context, p []byte, off int64) error
	size, blockBytes int64
	limit            int64
	remote           bool
	held             *lru.Cache[extent, []byte]
	// fetching lets only one of the readers that lack a block ask for it.
	fetching keylock.Locks

	mu sync.Mutex
	// next is the block after the last that was fetched.
	next, ahead int64
}

func newCache(read func(context.Context, []byte, int64) error, size int64, remote bool) *cache {
	c := &cache{read: read, size: size, remote: remote, blockBytes: localBlockBytes, limit: localCacheBytes}
	if remote {
		c.blockBytes = remoteBlockBytes
		c.limit = remoteCacheBytes
	}
	c.held = lru.New[extent, []byte](int(c.limit), nil)
	return c
}

func (c *cache) extentOf(block int64) extent {
	off := block * c.blockBytes
	return extent{off, min(c.blockBytes, c.size-off)}
}

// bytes returns n bytes from off, which are inside the file.
func (c *cache) bytes(ctx context.Context, off, n int64) ([]byte, error) {
	if n == 0 {
		return nil, nil
	}
	if n > c.limit/4 { // it would push out much else
		p := make([]byte, n)
		return p, c.read(ctx, p, off)
	}
	first, last := off/c.blockBytes, (off+n-1)/c.blockBytes
	data, err := c.block(ctx, first, last)
	if err != nil {
		return nil, err
	}
	data = data[off%c.blockBytes:]
	if first == last {
		return slices.Clip(data[:n]), nil
	}
	p := make([]byte, n)
	done := copy(p, data)
	for block := first + 1; block <= last; block++ {
		data, err := c.block(ctx, block, last)
		if err != nil {
			return nil, err
		}
		done += copy(p[done:], data)
	}
	return p, nil
}

// block returns one block. If that takes a request, those up to last come with it.
func (c *cache) block(ctx context.Context, block, last int64) ([]byte, error) {
	if data, ok := c.held.Get(c.extentOf(block)); ok {
		return data, nil
	}
	unlock, err := c.fetching.Lock(ctx, strconv.FormatInt(block, 10))
	if err != nil {
		return nil, err
	}
	defer unlock()
	if data, ok := c.held.Get(c.extentOf(block)); ok {
		return data, nil
	}
	end := last + 1 + c.readAhead(block)
	for end-1 > block && c.has(end-1) {
		end--
	}
	return c.fetch(ctx, block, end)
}

func (c *cache) has(block int64) bool {
	_, ok := c.held.Get(c.extentOf(block))
	return ok
}

// readAhead returns how many unwanted blocks to add to a request that begins at a block.
func (c *cache) readAhead(block int64) int64 {
	if !c.remote {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if block != c.next {
		c.ahead = 0
	}
	c.ahead = min(max(2*c.ahead, 1), mostAheadBlocks)
	return c.ahead
}

// fetch reads and keeps the blocks from first up to end, as far as the file has them. It returns the first.
func (c *cache) fetch(ctx context.Context, first, end int64) ([]byte, error) {
	off := first * c.blockBytes
	all := make([]byte, min((end-first)*c.blockBytes, c.size-off))
	if err := c.read(ctx, all, off); err != nil {
		return nil, err
	}
	for data := range slices.Chunk(all, int(c.blockBytes)) {
		if len(data) < len(all) {
			data = bytes.Clone(data) // so that one block does not keep the others in memory
		}
		c.held.Put(extent{off, int64(len(data))}, data, len(data)+entryBytes)
		off += c.blockBytes
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.next = end
	return all[:min(int64(len(all)), c.blockBytes)], nil
}

// readValues fills p from the blocks that are held, and fetches exactly the rest.
func (c *cache) readValues(ctx context.Context, p []byte, off int64) error {
	for len(p) > 0 {
		data, ok := c.held.Get(c.extentOf(off / c.blockBytes))
		if !ok {
			break
		}
		n := copy(p, data[off%c.blockBytes:])
		p = p[n:]
		off += int64(n)
	}
	if len(p) == 0 {
		return ctx.Err()
	}
	rest := extent{off, int64(len(p))}
	if data, ok := c.held.Get(rest); ok {
		copy(p, data)
		return ctx.Err()
	}
	err := c.read(ctx, p, off)
	if err == nil && len(p) <= smallValueBytes {
		c.held.Put(rest, bytes.Clone(p), len(p)+entryBytes)
	}
	return err
}
