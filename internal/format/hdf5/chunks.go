package hdf5

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
)

// indexKind is a kind of chunk index, with the number that files give it.
type indexKind int

const (
	btree1Index indexKind = iota
	singleIndex
	implicitIndex
	fixedArrayIndex
	extensibleArrayIndex
	btree2Index
)

// Chunk is where a stored chunk lies.
type Chunk struct {
	// Address is Undefined for a chunk that has not been written.
	Address, Size int64
	// Skipped has bit i set if filter i was not applied.
	Skipped uint32
}

var absent = Chunk{Address: Undefined}

// visitor is called with a chunk and its place in the grid, which it must not keep.
type visitor = func(coords []int, c Chunk) error

// chunkIndex is one kind of index. It may visit absent chunks, and chunks outside the shape.
type chunkIndex interface {
	find(ctx context.Context, coords []int) (Chunk, error)
	each(ctx context.Context, visit visitor) error
}

// ChunkIndex finds the chunks of a dataset, reading only the nodes on the way. It is safe for concurrent use.
type ChunkIndex struct {
	d *Dataset
	// grid has the number of chunks along each axis.
	grid []int
	// index is nil if there are no chunks.
	index chunkIndex
}

// ChunkIndex reads the header of a Chunked dataset's index.
func (d *Dataset) ChunkIndex(ctx context.Context) (x *ChunkIndex, err error) {
	x = &ChunkIndex{d: d, grid: d.chunksIn(d.Shape)}
	if d.Address == Undefined || slices.Contains(d.Shape, 0) {
		return x, nil
	}
	switch d.index {
	case btree1Index:
		x.index = newBtree1Chunks(d)
	case btree2Index:
		x.index, err = openBtree2Chunks(ctx, d)
	default:
		x.index, err = openLinearChunks(ctx, d)
	}
	return x, err
}

// chunksIn returns how many chunks cover each of some lengths. Unlimited stays as it is.
func (d *Dataset) chunksIn(shape []int) []int {
	counts := slices.Clone(shape)
	for axis, n := range shape {
		if n > 0 {
			counts[axis] = (n-1)/d.ChunkShape[axis] + 1
		}
	}
	return counts
}

// Find returns the chunk at coords. Those outside the dataset's shape are absent.
func (x *ChunkIndex) Find(ctx context.Context, coords []int) (Chunk, error) {
	if x.index == nil || !x.inside(coords) {
		return absent, nil
	}
	c, err := x.index.find(ctx, coords)
	if err != nil || c.Address == Undefined {
		return absent, err
	}
	return x.finish(coords, c)
}

// Each visits the stored chunks inside the dataset's shape, until visit fails. It must not keep coords.
func (x *ChunkIndex) Each(ctx context.Context, visit func(coords []int, c Chunk) error) error {
	if x.index == nil {
		return nil
	}
	return x.index.each(ctx, func(coords []int, c Chunk) error {
		if c.Address == Undefined || !x.inside(coords) {
			return nil
		}
		c, err := x.finish(coords, c)
		if err != nil {
			return err
		}
		return visit(coords, c)
	})
}

func (x *ChunkIndex) inside(coords []int) bool {
	for axis, n := range x.grid {
		if coords[axis] >= n {
			return false
		}
	}
	return true
}

// finish checks a stored chunk, and leaves in Skipped exactly the dataset's filters that were skipped.
func (x *ChunkIndex) finish(coords []int, c Chunk) (Chunk, error) {
	d := x.d
	for axis, at := range coords {
		if d.unfilteredEdges && at >= d.Shape[axis]/d.ChunkShape[axis] {
			c.Skipped = math.MaxUint32
		}
	}
	c.Skipped &= 1<<len(d.Filters) - 1
	if c.Size == 0 {
		return c, damaged("the HDF5 chunk at offset %d has no bytes", c.Address)
	}
	return c, d.f.r.Check(c.Address, c.Size)
}

// entry takes the record of a chunk in an index that is newer than the version 1
// B-tree. Only a filtered chunk has a size and a mask, in the rest of the record.
func (d *Dataset) entry(record []byte) (Chunk, error) {
	c := cursor{f: d.f, what: "chunk index", at: d.Address, data: record}
	chunk := Chunk{Address: c.address(), Size: int64(d.ChunkBytes)}
	if len(d.Filters) > 0 {
		chunk.Size = c.count(min(len(c.data)-4, 8))
		chunk.Skipped = uint32(c.uint(4))
	}
	if len(c.data) > 0 {
		c.fail("has entries of %d bytes", len(record))
	}
	return chunk, c.err
}

// compareCoords orders two lists of 8-byte numbers.
func compareCoords(a, b []byte) int {
	for ; len(a) >= 8; a, b = a[8:], b[8:] {
		x, y := binary.LittleEndian.Uint64(a), binary.LittleEndian.Uint64(b)
		if x != y {
			return cmp.Compare(x, y)
		}
	}
	return 0
}

// btree1Chunks has keys of a chunk's size, its mask, the position of its first element, and a zero.
type btree1Chunks struct {
	d    *Dataset
	tree btree1
}

const positionInKey = 8

func newBtree1Chunks(d *Dataset) btree1Chunks {
	end := positionInKey + 8*len(d.Shape)
	compare := func(a, b []byte) int { return compareCoords(a[positionInKey:end], b[positionInKey:end]) }
	return btree1Chunks{d, btree1{f: d.f, root: d.Address, kind: chunkTree, keySize: end + 8, compare: compare}}
}

// parse returns the chunk of a leaf's entry, and sets coords.
func (x btree1Chunks) parse(key []byte, at int64, coords []int) (Chunk, error) {
	c := cursor{f: x.d.f, what: "chunk index", at: x.d.Address, data: key}
	chunk := Chunk{Address: at, Size: c.count(4), Skipped: uint32(c.uint(4))}
	for axis, length := range x.d.ChunkShape {
		position := c.count(8)
		if position%int64(length) != 0 {
			c.fail("has a chunk that is not on the grid")
		}
		coords[axis] = int(min(position/int64(length), math.MaxInt))
	}
	return chunk, c.err
}

func (x btree1Chunks) find(ctx context.Context, coords []int) (Chunk, error) {
	target := make([]byte, positionInKey, x.tree.keySize)
	for axis, at := range coords {
		target = binary.LittleEndian.AppendUint64(target, uint64(at)*uint64(x.d.ChunkShape[axis]))
	}
	key, at, err := x.tree.floor(ctx, target)
	if key == nil || err != nil {
		return absent, err
	}
	var room [maxRank]int
	found := room[:len(coords)]
	chunk, err := x.parse(key, at, found)
	if !slices.Equal(found, coords) {
		return absent, err
	}
	return chunk, err
}

func (x btree1Chunks) each(ctx context.Context, visit visitor) error {
	coords := make([]int, len(x.d.Shape))
	return x.tree.each(ctx, func(key []byte, at int64) error {
		chunk, err := x.parse(key, at, coords)
		if err != nil {
			return err
		}
		return visit(coords, chunk)
	})
}

// btree2Chunks has records of an entry and then the chunk's place in the grid.
type btree2Chunks struct {
	d         *Dataset
	tree      *btree2
	entrySize int
}

func openBtree2Chunks(ctx context.Context, d *Dataset) (chunkIndex, error) {
	const plainChunks, filteredChunks = 10, 11
	kind, coordsSize := plainChunks, 8*len(d.Shape)
	if len(d.Filters) > 0 {
		kind = filteredChunks
	}
	tree, err := d.f.btree2(ctx, d.Address, kind, d.f.offsetSize+coordsSize)
	if err != nil {
		return nil, err
	}
	return btree2Chunks{d, tree, tree.recordSize - coordsSize}, nil
}

func (x btree2Chunks) find(ctx context.Context, coords []int) (Chunk, error) {
	target := make([]byte, 0, 8*len(coords))
	for _, at := range coords {
		target = binary.LittleEndian.AppendUint64(target, uint64(at))
	}
	record, err := x.tree.find(ctx, func(record []byte) int { return compareCoords(record[x.entrySize:], target) })
	if record == nil || err != nil {
		return absent, err
	}
	return x.d.entry(record[:x.entrySize])
}

func (x btree2Chunks) each(ctx context.Context, visit visitor) error {
	coords := make([]int, len(x.d.Shape))
	return x.tree.each(ctx, func(record []byte) error {
		chunk, err := x.d.entry(record[:x.entrySize])
		if err != nil {
			return err
		}
		for axis := range coords {
			coords[axis] = int(min(binary.LittleEndian.Uint64(record[x.entrySize+8*axis:]), math.MaxInt))
		}
		return visit(coords, chunk)
	})
}
