package zarr

import (
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/handle"
)

// Option changes how a node is created, opened or used. An option that has no
// bearing on a call is ignored.
type Option func(*handle.Options)

func applyOptions(o handle.Options, list []Option) handle.Options {
	for _, option := range list {
		option(&o)
	}
	return o
}

// Workers bounds how many goroutines decode or encode for one call.
// The default, or a number below 1, is one for each processor.
func Workers(n int) Option { return func(o *handle.Options) { o.Workers = min(max(n, 0), 1<<16) } }

// MaxMemory bounds the scratch memory of one call, by running fewer workers.
// One always runs, and needs about three chunks and the memory of its codecs.
// The default is 1 GiB, or less under a limit on the process's memory.
func MaxMemory(bytes int) Option { return func(o *handle.Options) { o.Memory = bytes } }

// MaxChunkBytes sets the largest decoded chunk or shard index that is accepted,
// so that metadata cannot claim all memory. The default is 16 GiB.
func MaxChunkBytes(bytes int) Option {
	return func(o *handle.Options) { o.MaxChunkBytes = min(bytes, 1<<44) }
}

// Strict makes a read fail with [ErrAbsent] where a chunk is not stored, instead
// of giving the fill value.
func Strict() Option { return func(o *handle.Options) { o.Strict = true } }

// KeepFill stores chunks that hold only the fill value, which are otherwise left out.
func KeepFill() Option { return func(o *handle.Options) { o.KeepFill = true } }

// Overwrite lets [Create] and [CreateGroup] replace a node, which they remove as [Delete] does.
func Overwrite() Option { return func(o *handle.Options) { o.Overwrite = true } }

// IgnoreConsolidated makes a group on a remote store list its members' own
// metadata, which is slower than consolidated metadata but never out of date.
func IgnoreConsolidated() Option { return func(o *handle.Options) { o.IgnoreConsolidated = true } }

// Convert lets a read in host memory give numbers as another type: any bool, integer or
// float as any other, and complex as complex. A float gets the nearest value. Otherwise a
// value that does not fit, such as a fraction or NaN for an integer, or a finite number
// beyond a type's range, fails the read with [nd.ErrType]. Writes never convert.
func Convert() Option { return func(o *handle.Options) { o.Convert = true } }

// Cache holds decoded chunks for any number of arrays, dropping the least recently
// used. A chunk is fetched once however many reads ask for it together, and no read
// sees the error or the cancellation of another.
//
// Handles share chunks if they were opened on the same metadata, in one store value or
// in one local folder. [Array.With] keeps that sharing.
//
// It never serves values from before a write that this process made, by whichever
// handle or store. Writes to other arrays drop nothing, unless nothing tells the two apart:
// their types and chunk shapes are equal, and their stores are different values that are
// not both folders, both buckets or both memory.
// One read never mixes two versions of a shard. It sees the writes of other processes
// after [Node.Reload], and by opening the array again only if its metadata has changed.
type Cache struct{ chunks *pipeline.Cache }

// NewCache returns a cache that holds at most the given bytes.
func NewCache(bytes int) *Cache { return &Cache{pipeline.NewCache(bytes)} }

// CacheStats count chunks, from the making of a cache on.
type CacheStats struct {
	// Hits were served from memory, or by another read's fetch. Misses were fetched.
	Hits, Misses int64
	// Bytes is what the cache holds now.
	Bytes int
}

// Stats returns the cache's counts.
func (c *Cache) Stats() CacheStats {
	hits, misses, bytes := c.chunks.Stats()
	return CacheStats{hits, misses, bytes}
}

// Cached makes an array read through a cache, unless one chunk is larger than the cache.
func Cached(cache *Cache) Option {
	return func(o *handle.Options) {
		o.Cache = nil
		if cache != nil {
			o.Cache = cache.chunks
		}
	}
}
