package pipeline

import (
	"math"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/registry"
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

// workersWithin returns how many workers fit in a budget, if each needs scratch bytes,
// and the at most computing of them that are not waiting for the store need codecs bytes more.
func workersWithin(budget, scratch, codecs, computing int) int {
	if fit := budget / (scratch + codecs); fit < computing {
		return max(fit, 1)
	}
	return (budget - computing*codecs) / scratch
}
