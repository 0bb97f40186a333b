package pipeline

import (
	"context"
	"fmt"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/sys/expansion"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/quota"
)

// A sizeBound is the most bytes that this project's encoders make of a chunk, at some point of
// a chain. It keeps a few stored bytes from expanding to more than their chunk can need.
type sizeBound int

// unbounded is the bound of variable-length elements, and of whatever exceeds all memory.
const unbounded sizeBound = mem.MaxBytes

// limit returns the most bytes that are accepted. Other encoders
// compress worse, pad their output, and add names and comments to it.
func (b sizeBound) limit() int { return 2*int(b) + 1<<20 }

// firstBound returns the bound of a chunk that has just become bytes: size of them, or -1 if that varies.
func (c *chain) firstBound(size int) sizeBound {
	// An image or JSON takes at most this.
	const perByte, perElement, header = 8, 32, 1 << 20
	switch f := c.serial; {
	case size >= 0:
		return min(sizeBound(size), unbounded)
	case c.shard != nil:
		return sumBound(c.shard.count, int(c.shard.inner.bound), c.shard.index.storedSize)
	case f.dtype.Size() == 0:
		return unbounded
	default:
		return sumBound(f.count, perByte*f.dtype.Size()+perElement, header)
	}
}

// sumBound returns the bound of count items of some size, and extra bytes.
func sumBound(count, size, extra int) sizeBound {
	if size > int(unbounded)/count {
		return unbounded
	}
	return min(sizeBound(count*size+extra), unbounded)
}

// after returns the bound of what a stage makes of its input.
func (b sizeBound) after(s stage) sizeBound {
	if b == unbounded {
		return unbounded
	}
	most, _ := s.EncodedBound(int(b))
	if most < 0 {
		return unbounded
	}
	return min(sizeBound(most), unbounded)
}

// expansionLimit returns the most that a store may decompress for one object.
func (c *chain) expansionLimit() int {
	limit := c.bound.limit()
	if c.isPlainShard() {
		limit += trustedBytes // writers that update a shard in place leave gaps
	}
	if c.bound == unbounded {
		return min(limit, quota.Whole())
	}
	return limit
}

// opening returns the context in which to open an object of the array.
func (p *Pipeline) opening(ctx context.Context) context.Context {
	if !p.traits.Remote || p.chain == nil {
		return ctx
	}
	return expansion.WithLimit(ctx, p.chain.expansionLimit())
}

// checkExpansion refuses a shard that its store would decompress to far more than the chunks in it can take.
func (p *Pipeline) checkExpansion(shard source) error {
	lazy, ok := shard.object.(expansion.Lazy)
	if !ok || !lazy.Expands() {
		return nil
	}
	if limit := p.chain.expansionLimit(); shard.size > int64(limit) {
		return fmt.Errorf("the store would decompress it to %d bytes, which is %w of %d", shard.size, errs.ErrLimit, limit)
	}
	return nil
}
