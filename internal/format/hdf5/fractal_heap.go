package hdf5

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/gozarr/zarr/internal/numeric/lookup3"
)

// fractalHeap holds dense links and attributes. Its blocks form a table whose
// first two rows have blocks of startSize, and each later row twice the size of the
// last. A block above maxDirect is itself such a table. It is not safe for concurrent use.
type fractalHeap struct {
	f                           *File
	at, root, hugeIndex         int64
	width, startSize, maxDirect int64
	rootRows                    int
	// offsetSize and lengthSize are those of the fields in an object's ID.
	idSize, offsetSize, lengthSize int
	hasChecksums                   bool
	// blocks holds the direct blocks that have been checked, by their address and size.
	blocks map[[2]int64][]byte
	// blockRoom and objectRoom bound the blocks that are read, and the objects that are handed out.
	blockRoom, objectRoom *budget
}

const fractalHeapName = "fractal heap"

func (f *File) fractalHeap(ctx context.Context, at int64) (*fractalHeap, error) {
	const checksumsFlag = 2
	c := f.read(ctx, fractalHeapName, at, 9)
	c.expect("FRHP")
	c.skip(3)
	if c.int(2) != 0 {
		return nil, unsupported("an HDF5 group whose links are compressed")
	}
	if c.err != nil {
		return nil, c.err
	}
	h := &fractalHeap{f: f, at: at, blocks: map[[2]int64][]byte{}}
	h.blockRoom, h.objectRoom = f.budget(fractalHeapName), f.budget(fractalHeapName)
	c = f.readChecked(ctx, fractalHeapName, "FRHP", at, int64(22+12*f.lengthSize+3*f.offsetSize))
	c.version(0, 0)
	h.idSize = c.int(2)
	c.skip(2)
	h.hasChecksums = c.int(1)&checksumsFlag != 0
	maxManaged := c.count(4)
	c.skip(f.lengthSize)
	h.hugeIndex = c.address()
	c.skip(9*f.lengthSize + f.offsetSize) // statistics, and the free space
	h.width = c.count(2)
	h.startSize, h.maxDirect = c.length(), c.length()
	offsetBits := c.int(2)
	c.skip(2)
	h.root, h.rootRows = c.address(), c.int(2)
	h.offsetSize = (offsetBits + 7) / 8
	h.lengthSize = min((log2(h.maxDirect)+7)/8, bytesFor(maxManaged))
	sound := isPowerOfTwo(h.width) && isPowerOfTwo(h.startSize) && isPowerOfTwo(h.maxDirect) && h.startSize <= h.maxDirect
	if !sound || h.maxDirect > maxBlockBytes || offsetBits > 64 || h.idSize < 2 {
		c.fail("has an impossible table of blocks")
	}
	return h, c.err
}

// object returns the bytes that an ID stands for.
func (h *fractalHeap) object(ctx context.Context, id []byte) (data []byte, err error) {
	const managed, huge, tiny, longTinyID = 0, 1, 2, 19
	c := h.f.cursor(fractalHeapName, h.at, id)
	switch first := c.int(1); first >> 4 {
	case managed:
		offset, size := c.count(h.offsetSize), c.count(h.lengthSize)
		if c.err == nil {
			data, err = h.managed(ctx, offset, size)
		}
	case huge:
		data, err = h.huge(ctx, c)
	case tiny:
		size := first & 15
		if h.idSize >= longTinyID {
			size = size<<8 | c.int(1)
		}
		data = c.take(size + 1)
	default:
		c.fail("has no objects of type %d", first>>4)
	}
	return data, cmp.Or(c.err, err, h.objectRoom.spend(len(data)))
}

func (h *fractalHeap) managed(ctx context.Context, offset, size int64) ([]byte, error) {
	f := h.f
	prefix := 5 + f.offsetSize + h.offsetSize
	at, rows, blockSize := h.root, h.rootRows, h.startSize
	// Each table has fewer rows than the one that it lies in, so this ends.
	for rows > 0 {
		row := log2(offset/(h.width*h.startSize)) + 1
		blockSize = h.startSize << max(row-1, 0)
		if row > 0 {
			offset -= h.width * blockSize
		}
		c := f.readChecked(ctx, fractalHeapName, "FHIB", at, int64(prefix)+int64(rows)*h.width*int64(f.offsetSize))
		c.skip(prefix - 4)
		c.skip((row*int(h.width) + int(offset/blockSize)) * f.offsetSize)
		at = c.address()
		if c.err != nil {
			return nil, c.err
		}
		offset %= blockSize
		rows = 0
		if blockSize > h.maxDirect {
			rows = row - log2(h.width)
		}
	}
	block, err := h.directBlock(ctx, at, blockSize, prefix)
	if err != nil {
		return nil, err
	}
	if offset+size > blockSize {
		return nil, damaged("an object of the HDF5 %s at offset %d lies outside its block", fractalHeapName, h.at)
	}
	return block[offset : offset+size], nil
}

// directBlock reads a block of objects. Its checksum follows a prefix, and covers the whole block with zeros in its own place.
func (h *fractalHeap) directBlock(ctx context.Context, at, size int64, prefix int) ([]byte, error) {
	key := [2]int64{at, size}
	if block, known := h.blocks[key]; known {
		return block, nil
	}
	c := h.f.read(ctx, fractalHeapName, at, size)
	block := c.data
	c.stop(h.blockRoom.spend(len(block)))
	c.expect("FHDB")
	c.skip(prefix - 4 + checksumSize)
	if c.err == nil && h.hasChecksums {
		summed := slices.Clone(block)
		clear(summed[prefix:][:checksumSize])
		if lookup3.Sum(summed, 0) != binary.LittleEndian.Uint32(block[prefix:]) {
			c.fail("has a wrong checksum")
		}
	}
	if c.err == nil {
		h.blocks[key] = block
	}
	return block, c.err
}

// huge reads an object that is too large for a block. The rest of its ID is at c.
func (h *fractalHeap) huge(ctx context.Context, c *cursor) ([]byte, error) {
	const hugeIndex = 1
	f := h.f
	placeSize := f.offsetSize + f.lengthSize
	// An ID that is too short for the address and the size is a key in a B-tree.
	if h.idSize-1 < placeSize {
		key := c.uint(min(h.idSize-1, 8))
		index, err := f.btree2(ctx, h.hugeIndex, hugeIndex, placeSize+f.lengthSize)
		if err != nil {
			return nil, err
		}
		record, err := index.find(ctx, func(record []byte) int {
			return cmp.Compare(littleEndian(record[placeSize:][:f.lengthSize]), key)
		})
		if err != nil {
			return nil, err
		}
		if record == nil {
			c.fail("lacks the huge object %d", key)
			return nil, c.err
		}
		c = f.cursor(fractalHeapName, h.at, record)
	}
	at, size := c.address(), c.length()
	if c.err == nil {
		c = f.read(ctx, fractalHeapName, at, size)
	}
	return c.data, c.err
}
