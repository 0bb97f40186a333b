package pipeline

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const (
	// batchBytes is how much decoded data one task takes on in a shard.
	batchBytes = 512 << 10
	// remoteBatchBytes is the most that one request fetches of a shard.
	remoteBatchBytes = 8 << 20
	// wholeFetchBytes is the largest shard, decoded, that is fetched in one request when all of it is needed.
	wholeFetchBytes = 64 << 20
)

// shard is the sharding codec: inner chunks in any order, and an index of them at one end.
type shard struct {
	inner, index *chain
	indexAtStart bool
	chunks       []int
	grid         grid.Grid
	// numbering has the strides that turn an inner chunk's coordinates into its place in the index.
	numbering []int
	// counts has the number of inner chunks on each axis, and count their product.
	counts []int
	count  int
}

func (b binder) bindShard(config codec.Config, in codec.Input, depth int) (*shard, error) {
	if depth == metadata.MaxShardDepth {
		return nil, fmt.Errorf("shards are nested beyond the depth limit of %d", metadata.MaxShardDepth)
	}
	parsed, err := metadata.ParseSharding(config)
	if err != nil {
		return nil, err
	}
	divides := func(outer, inner int) bool { return inner > 0 && outer%inner == 0 }
	if !slices.EqualFunc(in.Shape, parsed.Chunks, divides) {
		return nil, fmt.Errorf("chunk_shape %v does not divide the shard shape %v", parsed.Chunks, in.Shape)
	}
	s := &shard{indexAtStart: parsed.IndexAtStart, chunks: parsed.Chunks, grid: grid.Regular(parsed.Chunks)}
	counts := s.grid.Counts(in.Shape)
	s.counts = slices.Clone(counts)
	s.numbering = strided.Dense(make([]int, len(counts)), counts, 1)
	in.Shape = parsed.Chunks
	if s.inner, err = b.bind(parsed.Codecs, in, depth+1); err != nil {
		return nil, err
	}
	b.foldTransposes = false
	indexInput := codec.Input{Format: in.Format, Shape: append(counts, 2), DType: nd.Uint64}
	if s.index, err = b.bind(parsed.IndexCodecs, indexInput, metadata.MaxShardDepth); err != nil {
		return nil, fmt.Errorf("index_codecs: %w", err)
	}
	if s.index.storedSize < 0 {
		return nil, errors.New("index_codecs must give the index a fixed size")
	}
	s.count = s.index.count / 2
	return s, nil
}

// CheckEncode reports why the shard cannot be written, if it cannot.
func (s *shard) CheckEncode() error { return errors.Join(s.inner.cannotEncode, s.index.cannotEncode) }

func (s *shard) indexRange() store.Range {
	size := int64(s.index.storedSize)
	if s.indexAtStart {
		return store.Range{Length: size}
	}
	return store.Range{Offset: -size}
}

// index is a decoded shard index: an offset and a length for each inner chunk, as little-endian uint64s.
type index []byte

const (
	entryBytes  = 16
	absentEntry = math.MaxUint64
)

func (x index) get(n int) (off, size uint64) {
	entry := x[n*entryBytes:][:entryBytes]
	return binary.LittleEndian.Uint64(entry), binary.LittleEndian.Uint64(entry[8:])
}

func (x index) set(n int, off, size uint64) {
	entry := x[n*entryBytes:][:entryBytes]
	binary.LittleEndian.PutUint64(entry, off)
	binary.LittleEndian.PutUint64(entry[8:], size)
}

// readIndex returns the index of the shard in src, in w's scratch memory.
func (s *shard) readIndex(j *job, w *worker, src source) (index, error) {
	size := int64(s.index.storedSize)
	if src.size < size {
		return nil, damaged("the shard has %d bytes, fewer than the %d of its index", src.size, size)
	}
	if err := j.p.checkExpansion(src); err != nil {
		return nil, err
	}
	at := src.size - size
	if s.indexAtStart {
		at = 0
	}
	stored, err := src.sub(at, size).load(j.ctx, w)
	if err != nil {
		return nil, err
	}
	decoded, err := s.index.decode(j, w, strided.Elements{}, stored)
	if err != nil {
		return nil, fmt.Errorf("shard index: %w", err)
	}
	return decoded.Bytes, nil
}

// locate returns where inner chunk n lies in a shard of shardSize bytes, or the offset -1 if it is absent.
func (s *shard) locate(x index, n int, shardSize int64) (off, size int64, err error) {
	start, length := x.get(n)
	if start == absentEntry && length == absentEntry {
		return -1, 0, nil
	}
	lo, hi := uint64(0), uint64(shardSize)-uint64(s.index.storedSize)
	if s.indexAtStart {
		lo, hi = uint64(s.index.storedSize), uint64(shardSize)
	}
	if start < lo || start > hi || length > hi-start {
		return 0, 0, damaged("the index puts inner chunk number %d at offset %d with length %d, outside the data of a shard of %d bytes",
			n, start, length, shardSize)
	}
	return int64(start), int64(length), nil
}

// perBatch returns how many inner chunks one task takes on.
func (s *shard) perBatch(bytes int) int { return max(bytes/s.inner.bytes, 1) }

func inInnerChunk(coords []int, err error) error {
	return fmt.Errorf("inner chunk %v: %w", slices.Clone(coords), err)
}
