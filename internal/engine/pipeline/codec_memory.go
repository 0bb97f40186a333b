package pipeline

import (
	"math"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// CodecMemory estimates the bytes that the codecs need to encode or decode one chunk, beside the
// chunk and its encoded form. Each worker that computes needs that much. Since a write may decode
// too, the figure for encoding is never the smaller. It is 0 for an unbound pipeline.
func (p *Pipeline) CodecMemory(encoding bool) int {
	switch {
	case p.shared == nil || p.chain == nil:
		return 0
	case encoding:
		return max(p.chain.memory.encode, p.chain.memory.decode)
	}
	return p.chain.memory.decode
}

// codecMemory is the working memory of a chain's codecs, in bytes.
// They run in turn, but each keeps its memory in a pool, so their needs add up.
type codecMemory struct{ encode, decode int }

// add counts a bound codec whose input has size bytes.
func (m *codecMemory) add(name string, bound any, size int) {
	const most = math.MaxInt / 64 // keeps the estimates from overflowing
	var own codecMemory
	if s, ok := bound.(*shard); ok {
		own = s.inner.memory
	} else if !metadata.IsEngineCodec(name) {
		own.encode = registry.Memory(name, bound, min(size, most), true)
		own.decode = registry.Memory(name, bound, min(size, most), false)
	}
	m.encode = min(m.encode+own.encode, most)
	m.decode = min(m.decode+own.decode, most)
}

// workersWithin returns how many workers fit in a budget, and how many of them may compute at once,
// up to wanted. Each needs scratch bytes, and codecs bytes more while it computes. One always fits.
func workersWithin(budget, scratch, codecs, wanted int) (total, computing int) {
	computing = max(min(budget/(scratch+codecs), wanted), 1)
	return max((budget-computing*codecs)/scratch, 1), computing
}

// helpersWithin returns how many goroutines, up to wanted, can join in other workers' chunks
// with the bytes that are left of a budget. Each needs only the codecs' bytes.
func helpersWithin(left, codecs, wanted int) int { return max(min(left/max(codecs, 1), wanted), 0) }

// WrappedShardBytes returns the size of the largest shard that is held in memory whole, since codecs stand around it, or 0.
func (p *Pipeline) WrappedShardBytes() int {
	if p.chain == nil {
		return 0
	}
	return p.chain.wrappedShardBytes()
}

func (c *chain) wrappedShardBytes() int {
	switch {
	case c.shard == nil:
		return 0
	case c.isPlainShard():
		return c.shard.inner.wrappedShardBytes()
	}
	return min(c.bytes, mem.MaxBytes)
}
