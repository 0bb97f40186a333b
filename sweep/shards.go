package sweep

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/sys/lru"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const (
	// shardCacheBytes bounds the shards that one array keeps.
	shardCacheBytes = 64 << 20
	// A shard of [checkedShard] ends in an index, with an offset and a length for
	// each cell, and then the checksums of that index and of the whole.
	indexEntrySize, checksumSize = 16, 4
	tailSize                     = 2 * checksumSize
)

// shardCache is a shortcut for reading single cells of a packed sweep of objects,
// each of which would otherwise fetch and check a whole shard.
//
// A shard is kept with the mask of its cells, which was read before it. It serves a
// cell that was done then, as long as the stored shard has the same version and the
// same checksums; a version alone may recur, unless its file is held open. No cell goes
// back to missing, so the mask is not read again. Whatever is unusual is left to the general path.
type shardCache struct {
	// extents, strides and cells describe a shard on the swept axes.
	extents, strides []int
	cells            int

	checksum, compressor codec.BytesToBytes
	serializer           codec.ArrayToBytes

	// byFirst has the shards by the linear index of their first cell.
	byFirst *lru.Cache[int, *cachedShard]
}

type cachedShard struct {
	key     string
	version store.Version
	data    []byte
	held    *heldFile
	// missing is in the order of the index.
	missing []bool
}

func (s *cachedShard) size() int { return len(s.data) + len(s.missing) }

func (s *cachedShard) release() { s.held.release() }

// newShardCache returns nil unless the values are laid out by [checkedShard].
func newShardCache(t *table) *shardCache {
	spec := t.values.Spec()
	want := checkedShard(interleave(t.swept, slices.Repeat([]int{1}, len(t.shape)), t.inner))
	if !t.spec.Packed || t.spec.isTyped() || t.block == 0 || spec.Shards != nil || len(spec.Chunks) != len(t.swept) ||
		configText(map[string]any{"": spec.Codecs}) != configText(map[string]any{"": want}) {
		return nil
	}
	extents, inner := split(t.swept, spec.Chunks)
	if !slices.Equal(inner, t.inner) || (Spec{Shape: extents}).checkSize(ErrFormat) != nil {
		return nil
	}
	c := &shardCache{extents: extents, byFirst: lru.New[int](shardCacheBytes, (*cachedShard).release)}
	c.strides, c.cells = stridesOf(extents)
	chunk := codec.Input{Format: 3, Shape: []int{t.block}, DType: nd.Bytes}
	encoded := codec.Input{Format: 3, Shape: chunk.Shape, DType: nd.Bytes, Encoded: true, Size: -1}
	err := errors.Join(
		bind(&c.serializer, codec.Spec{Name: "vlen-bytes"}, chunk),
		bind(&c.compressor, pipefuncZstd, encoded),
		bind(&c.checksum, codec.Spec{Name: "crc32c"}, encoded))
	if err != nil || c.cells > shardCacheBytes/indexEntrySize {
		return nil
	}
	return c
}

// fetch returns the blobs of a cell, or none if it is missing. It reports false to leave the cell to the general path.
func (c *shardCache) fetch(ctx context.Context, t *table, cell int) (blobs [][]byte, ok bool) {
	first, place := cell, 0
	for axis, extent := range c.extents {
		offset := t.position(cell, axis) % extent
		first -= offset * t.strides[axis]
		place += offset * c.strides[axis]
	}
	shard, kept := c.byFirst.Get(first)
	if !kept || shard.missing[place] || !shard.isCurrent(ctx, t.values.Store()) {
		shard, ok = c.readMask(ctx, t, first)
		if !ok || shard.missing[place] {
			return nil, ok
		}
		if !c.readValues(ctx, t.values.Store(), shard) {
			return nil, false
		}
		c.byFirst.Put(first, shard, shard.size())
	}
	return c.decode(shard, place, t.block)
}

func (s *cachedShard) isCurrent(ctx context.Context, st store.Store) bool {
	if ctx.Err() == nil && s.held.isCurrent() {
		return true
	}
	object, err := st.Open(ctx, s.key, store.Range{Offset: -tailSize})
	if err != nil {
		return false
	}
	defer object.Close()
	tail, at := make([]byte, tailSize), len(s.data)-tailSize
	return object.Version() == s.version && object.Size() == int64(len(s.data)) &&
		object.ReadAt(ctx, tail, int64(at)) == nil && bytes.Equal(tail, s.data[at:])
}

// readMask returns the shard that begins with a cell, as yet without its values.
func (c *shardCache) readMask(ctx context.Context, t *table, first int) (*cachedShard, bool) {
	start := t.cell(first).Index
	coords, counts := make([]int, len(start)), make([]int, len(start))
	for axis, extent := range c.extents {
		coords[axis] = start[axis] / extent
		counts[axis] = min(extent, t.shape[axis]-start[axis])
	}
	chunk, err := t.values.ChunkAt(interleave(t.swept, coords, make([]int, len(t.inner))))
	if err != nil {
		return nil, false
	}
	shard := &cachedShard{key: chunk.Key, missing: make([]bool, c.cells)}
	view, err := nd.ViewOf(shard.missing, c.extents...)
	if err == nil {
		view, err = view.Slice(nd.Box(make([]int, len(start)), counts))
	}
	if err == nil {
		err = t.mask.Read(ctx, nd.Box(start, counts), view)
	}
	return shard, err == nil
}

// readValues reports whether it has read a shard with the right checksums.
func (c *shardCache) readValues(ctx context.Context, st store.Store, shard *cachedShard) bool {
	object, err := st.Open(ctx, shard.key, store.Range{})
	if err != nil {
		return false
	}
	shard.version = object.Version()
	shard.data, err = objects.ReadAll(ctx, object, shardCacheBytes-c.cells)
	if err != nil || !c.isSound(shard.data) {
		object.Close()
		return false
	}
	shard.held = holdOrClose(object)
	return true
}

func (c *shardCache) isSound(data []byte) bool {
	indexStart := len(data) - tailSize - c.cells*indexEntrySize
	if indexStart < 0 {
		return false
	}
	// The checksum codec returns a part of its source, so it needs no buffer.
	checked, err := c.checksum.Decode(nil, data)
	if err == nil {
		_, err = c.checksum.Decode(nil, checked[indexStart:])
	}
	return err == nil
}

// clear drops all shards. The cache may be nil.
func (c *shardCache) clear() {
	if c != nil {
		c.byFirst.DeleteFunc(func(int, *cachedShard) bool { return true })
	}
}

func (c *shardCache) decode(shard *cachedShard, place, block int) ([][]byte, bool) {
	end := uint64(len(shard.data) - tailSize - c.cells*indexEntrySize)
	entry := shard.data[end:][place*indexEntrySize:]
	offset, length := binary.LittleEndian.Uint64(entry), binary.LittleEndian.Uint64(entry[8:])
	if offset > end || length > end-offset {
		return nil, false // which includes a chunk that is absent
	}
	data, err := decompress(c.compressor, shard.data[offset:][:length])
	if err != nil {
		return nil, false
	}
	blobs := make([][]byte, block)
	return blobs, c.serializer.DecodeElements(nd.Elements{Blobs: blobs}, data) == nil
}
