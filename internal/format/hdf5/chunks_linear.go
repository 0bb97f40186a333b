package hdf5

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// linearChunks is an index that numbers the chunks in C order. It counts them in the
// dataset's maximum shape, with the unlimited axis first, so that none moves when it grows.
type linearChunks struct {
	d *Dataset
	// axes are in the order of counting, and strides has the step of each axis.
	axes, strides []int
	// end follows the number of the last chunk inside the shape.
	end int64
	// locate returns the run that has a number. It is nil if the chunks simply follow each other.
	locate    func(ctx context.Context, number int64) (run, error)
	entrySize int
}

// run is a range of chunks whose entries lie together.
type run struct {
	first, count int64
	// entries is nil if none of the chunks has been written.
	entries []byte
}

func openLinearChunks(ctx context.Context, d *Dataset) (_ chunkIndex, err error) {
	x := &linearChunks{d: d, strides: make([]int, len(d.Shape)), end: 1}
	grid, counts := d.chunksIn(d.Shape), d.chunksIn(d.Max)
	if d.index == singleIndex {
		counts = grid
	}
	for axis, n := range counts {
		if n == Unlimited {
			x.axes = slices.Insert(x.axes, 0, axis)
		} else {
			x.axes = append(x.axes, axis)
		}
	}
	if len(x.axes) > 0 {
		counts[x.axes[0]] = grid[x.axes[0]]
	}
	stride := 1
	for _, axis := range slices.Backward(x.axes) {
		x.strides[axis] = stride
		x.end += int64(grid[axis]-1) * int64(stride)
		next, ok := mem.Product(stride, max(counts[axis], 0))
		if !ok || next == 0 || int64(next) > maxCount {
			return nil, damaged("the HDF5 chunk index at offset %d does not fit the maximum shape %v", d.Address, d.Max)
		}
		stride = next
	}
	switch d.index {
	case fixedArrayIndex:
		err = x.openFixedArray(ctx)
	case extensibleArrayIndex:
		err = x.openExtensibleArray(ctx)
	case singleIndex:
		if x.end != 1 {
			err = damaged("the single HDF5 chunk at offset %d does not cover the shape %v", d.Address, d.Shape)
		}
	case implicitIndex:
		if x.end > d.f.r.Size()/int64(d.ChunkBytes) {
			err = damaged("the HDF5 chunks at offset %d are larger than the file", d.Address)
		}
	}
	return x, err
}

func (x *linearChunks) find(ctx context.Context, coords []int) (Chunk, error) {
	var number int64
	for axis, at := range coords {
		number += int64(at) * int64(x.strides[axis])
	}
	r, err := x.run(ctx, number)
	if err != nil {
		return absent, err
	}
	return x.chunk(r, number)
}

func (x *linearChunks) run(ctx context.Context, number int64) (run, error) {
	if x.locate == nil {
		return run{count: x.end, entries: []byte{}}, nil
	}
	return x.locate(ctx, number)
}

func (x *linearChunks) chunk(r run, number int64) (Chunk, error) {
	switch d := x.d; {
	case d.index == singleIndex:
		return d.single, nil
	case d.index == implicitIndex:
		size := int64(d.ChunkBytes)
		return Chunk{Address: d.Address + number*size, Size: size}, nil
	case r.entries == nil:
		return absent, nil
	}
	return x.d.entry(r.entries[int(number-r.first)*x.entrySize:][:x.entrySize])
}

func (x *linearChunks) each(ctx context.Context, visit visitor) error {
	coords := make([]int, len(x.axes))
	room := x.d.f.budget("chunk index")
	for next := int64(0); next < x.end; {
		r, err := x.run(ctx, next)
		if err != nil {
			return err
		}
		// A page that was never written still has its room in the file.
		if err := room.spend(max(len(r.entries), 1)); err != nil {
			return err
		}
		next = min(r.first+r.count, x.end)
		for number := r.first; number < next && r.entries != nil; number++ {
			chunk, err := x.chunk(r, number)
			if err != nil {
				return err
			}
			rest := int(number)
			for _, axis := range x.axes {
				coords[axis] = rest / x.strides[axis]
				rest %= x.strides[axis]
			}
			if err := visit(coords, chunk); err != nil {
				return err
			}
		}
	}
	return nil
}

// maxPageBits bounds the entries of a page. HDF5 writes 10.
const maxPageBits = 24

// dataBlock is the part of a fixed or an extensible array that holds entries.
// If it is paged, its prefix has a checksum of its own, and so has each page.
type dataBlock struct {
	signature string
	at        int64
	// prefix is the number of bytes before the entries or, if it is paged, before the first checksum.
	prefix int64
	// first and count are the entries that it holds.
	first, count int64
	pageEntries  int64
}

func (b dataBlock) pages() int64 {
	if b.count <= b.pageEntries {
		return 0
	}
	return (b.count + b.pageEntries - 1) / b.pageEntries
}

// readRun reads the block, or the page of it, that has a number. A page has been written
// if its bit in written is set. The bit of the first page is firstBit, counted from the highest.
func (x *linearChunks) readRun(ctx context.Context, b dataBlock, number int64, written []byte, firstBit int64) (run, error) {
	const what = "block of the chunk index"
	size := int64(x.entrySize)
	r := run{first: b.first, count: b.count}
	if b.at == Undefined {
		return r, nil
	}
	if b.pages() == 0 {
		c := x.d.f.readChecked(ctx, what, b.signature, b.at, b.prefix+b.count*size)
		c.skip(int(b.prefix) - len(b.signature))
		r.entries = c.data
		return r, c.err
	}
	page := (number - b.first) / b.pageEntries
	r.first += page * b.pageEntries
	r.count = min(b.pageEntries, b.count-page*b.pageEntries)
	bit := firstBit + page
	if bit/8 >= int64(len(written)) {
		return r, damaged("the HDF5 %s at offset %d has no list of its pages", what, b.at)
	}
	if written[bit/8]<<(bit%8)&0x80 == 0 {
		return r, nil
	}
	at := b.at + b.prefix + checksumSize + page*(b.pageEntries*size+checksumSize)
	c := x.d.f.readChecked(ctx, what, "", at, r.count*size)
	r.entries = c.data
	return r, c.err
}

func (x *linearChunks) openFixedArray(ctx context.Context) error {
	const what = "fixed array"
	f := x.d.f
	c := f.readChecked(ctx, what, "FAHD", x.d.Address, int64(8+f.lengthSize+f.offsetSize))
	c.version(0, 0)
	c.skip(1)
	x.entrySize = c.int(1)
	pageBits := c.int(1)
	block := dataBlock{signature: "FADB", count: c.length(), at: c.address(), pageEntries: 1 << pageBits}
	if pageBits > maxPageBits || block.count < x.end || x.entrySize < f.offsetSize {
		c.fail("does not fit its dataset")
	}
	if c.err != nil {
		return c.err
	}
	bitmapSize := (block.pages() + 7) / 8
	block.prefix = int64(6+f.offsetSize) + bitmapSize
	var written []byte
	if bitmapSize > 0 && block.at != Undefined {
		c = f.readChecked(ctx, what, block.signature, block.at, block.prefix)
		c.skip(2 + f.offsetSize)
		written = slices.Clone(c.data)
	}
	x.locate = func(ctx context.Context, number int64) (run, error) {
		return x.readRun(ctx, block, number, written, 0)
	}
	return c.err
}

// extensibleArray keeps its first entries in its index block. The rest are in levels,
// each with twice the entries of the last: in turn the data blocks get twice as large and
// twice as many. The index block points to the data blocks of the first levels, and to
// a super block for each of the others.
type extensibleArray struct {
	*linearChunks
	// inline is the number of entries in the index block.
	inline, minBlockEntries, pageEntries int64
	levels, directLevels                 int
	// prefix is the size of what begins a super block or a data block.
	prefix int64
	// entries and pointers are the parts of the index block.
	entries, pointers []byte
}

const extensibleArrayName = "extensible array"

func (x *linearChunks) openExtensibleArray(ctx context.Context) error {
	f := x.d.f
	a := &extensibleArray{linearChunks: x}
	c := f.readChecked(ctx, extensibleArrayName, "EAHD", x.d.Address, int64(12+6*f.lengthSize+f.offsetSize))
	c.version(0, 0)
	c.skip(1)
	x.entrySize = c.int(1)
	numberBits := c.int(1)
	a.inline, a.minBlockEntries = c.count(1), c.count(1)
	minPointers, pageBits := c.count(1), c.int(1)
	c.skip(6 * f.lengthSize) // statistics
	indexBlock := c.address()
	a.pageEntries = 1 << pageBits
	a.levels = 1 + numberBits - log2(a.minBlockEntries)
	a.directLevels = 2 * log2(minPointers)
	a.prefix = int64(6 + f.offsetSize + (numberBits+7)/8)
	sound := isPowerOfTwo(a.minBlockEntries) && isPowerOfTwo(minPointers) && a.directLevels <= a.levels
	if !sound || numberBits > 64 || pageBits > maxPageBits || x.entrySize < f.offsetSize {
		c.fail("has impossible parameters")
	}
	if c.err != nil || indexBlock == Undefined {
		x.locate = func(context.Context, int64) (run, error) { return run{count: x.end}, nil }
		return c.err
	}
	entries := int(a.inline) * x.entrySize
	pointers := (a.blocksBefore(a.directLevels) + a.levels - a.directLevels) * f.offsetSize
	c = f.readChecked(ctx, extensibleArrayName, "EAIB", indexBlock, int64(6+f.offsetSize+entries+pointers))
	c.skip(2 + f.offsetSize)
	a.entries = slices.Clone(c.take(entries))
	a.pointers = slices.Clone(c.data)
	x.locate = a.locate
	return c.err
}

// blocksBefore returns the number of data blocks in the levels before one.
func (*extensibleArray) blocksBefore(level int) (blocks int) {
	for earlier := range level {
		blocks += 1 << (earlier / 2)
	}
	return blocks
}

func (a *extensibleArray) locate(ctx context.Context, number int64) (run, error) {
	if number < a.inline {
		return run{count: a.inline, entries: a.entries}, nil
	}
	f := a.d.f
	level := log2((number-a.inline)/a.minBlockEntries + 1)
	first := a.inline + (1<<level-1)*a.minBlockEntries
	blocks := int64(1) << (level / 2)
	block := dataBlock{signature: "EADB", prefix: a.prefix, count: a.minBlockEntries << ((level + 1) / 2), pageEntries: a.pageEntries}
	i := (number - first) / block.count
	block.first = first + i*block.count

	var written []byte
	c := f.cursor(extensibleArrayName, a.d.Address, a.pointers)
	if level < a.directLevels {
		c.skip(a.blocksBefore(level) * f.offsetSize)
	} else {
		c.skip((a.blocksBefore(a.directLevels) + level - a.directLevels) * f.offsetSize)
		super := c.address()
		if c.err != nil || super == Undefined {
			return run{first: first, count: blocks * block.count}, c.err
		}
		bitmapSize := blocks * ((block.pages() + 7) / 8)
		c = f.readChecked(ctx, extensibleArrayName, "EASB", super, a.prefix+bitmapSize+blocks*int64(f.offsetSize))
		c.skip(int(a.prefix) - 4)
		written = c.take(int(bitmapSize))
	}
	c.skip(int(i) * f.offsetSize)
	block.at = c.address()
	if c.err != nil {
		return run{}, c.err
	}
	return a.readRun(ctx, block, number, written, i*block.pages())
}
