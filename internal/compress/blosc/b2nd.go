package blosc

import (
	"encoding/binary"
	"slices"

	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// In b2nd an array is cut into chunks, and each chunk into blocks. Chunks, blocks and the elements of a
// block are in C order, and all are padded to their full size.

const (
	maxRank = 16
	// The blocks of an array may hold maxPadding times its bytes, and freePadding more.
	maxPadding  = 32
	freePadding = 16 << 20
)

// Array describes the array in a frame.
type Array struct {
	Shape []int
	// DType is NumPy's name for the type, or empty if none is stated.
	DType string

	chunkShape, blockShape []int
}

// readArray reads the metalayer of b2nd, or that of its forerunner Caterva, which has no type.
func (f *Frame) readArray(layer []byte) error {
	const fixArray, int32Tag, int64Tag, str32Tag = 0x90, 0xd2, 0xd3, 0xdb
	errLayer := corrupt("the frame's description of its array is not valid")
	if len(layer) < 3 || layer[1] != 0 || layer[2] > maxRank {
		return errLayer
	}
	hasType, rank, rest := layer[0] == fixArray+7, int(layer[2]), layer[3:]
	var shapes [3][]int
	for i, tag := range []byte{int64Tag, int32Tag, int32Tag} {
		width := map[byte]int{int64Tag: 8, int32Tag: 4}[tag]
		if len(rest) < 1+rank*(1+width) {
			return errLayer
		}
		for field := range slices.Chunk(rest[1:][:rank*(1+width)], 1+width) {
			var word [8]byte
			copy(word[8-width:], field[1:])
			length := binary.BigEndian.Uint64(word[:])
			if field[0] != tag || length > mem.MaxBytes {
				return errLayer
			}
			shapes[i] = append(shapes[i], int(length))
		}
		rest = rest[1+rank*(1+width):]
	}
	a := &Array{Shape: shapes[0], chunkShape: shapes[1], blockShape: shapes[2]}
	if hasType && len(rest) >= 6 && rest[0] == 0 && rest[1] == str32Tag {
		a.DType = string(rest[6:][:min(uint64(binary.BigEndian.Uint32(rest[2:])), uint64(len(rest)-6))])
	}
	size, fits := mem.Product(f.ItemSize, a.Shape...)
	if !fits || size > 0 && (slices.Contains(a.chunkShape, 0) || slices.Contains(a.blockShape, 0)) {
		return errLayer
	}
	f.Array = a
	f.Size = size
	return nil
}

// An arrayDecoder puts the blocks of an array in their places.
type arrayDecoder struct {
	*Array
	dst []byte
	// strides are in bytes, and end with the size of an element.
	strides, blockStrides []int
	blockCounts           []int // of a chunk
	blockSize, chunkSize  int
	// budget is how many more bytes may be decoded.
	budget int64
	block  *mem.Scratch
}

// cuts returns how many parts it takes to cover each axis of a shape.
func cuts(shape, part []int) []int {
	counts := make([]int, len(shape))
	for axis := range shape {
		counts[axis] = (shape[axis]-1)/part[axis] + 1
	}
	return counts
}

func stridesOf(shape []int, itemSize int) []int {
	strides := make([]int, len(shape))
	for axis := len(shape) - 1; axis >= 0; axis-- {
		strides[axis] = itemSize
		itemSize *= shape[axis]
	}
	return strides
}

// advance steps to the next position of a grid in C order, and reports false after the last.
func advance(position, counts []int) bool {
	for axis := len(counts) - 1; axis >= 0; axis-- {
		position[axis]++
		if position[axis] < counts[axis] {
			return true
		}
		position[axis] = 0
	}
	return false
}

func (f *Frame) decodeArray(dst, index []byte) error {
	a := arrayDecoder{Array: f.Array, dst: dst, budget: maxPadding*int64(len(dst)) + freePadding}
	a.blockCounts = cuts(a.chunkShape, a.blockShape)
	var blockFits, chunkFits bool
	a.blockSize, blockFits = mem.Product(f.ItemSize, a.blockShape...)
	a.chunkSize, chunkFits = mem.Product(a.blockSize, a.blockCounts...)
	if !blockFits || !chunkFits || a.blockSize-freePadding > 2*len(dst) {
		return corrupt("blocks of shape %v are far larger than their array of shape %v", a.blockShape, a.Shape)
	}
	counts := cuts(a.Shape, a.chunkShape)
	if size, _ := mem.Product(offsetSize, counts...); size != len(index) {
		return corrupt("%d chunks of shape %v do not make an array of shape %v", len(index)/offsetSize, a.chunkShape, a.Shape)
	}
	a.strides = stridesOf(a.Shape, f.ItemSize)
	a.blockStrides = stridesOf(a.blockShape, f.ItemSize)
	a.block = mem.Borrow(a.blockSize)
	defer a.block.Release()
	position := make([]int, len(counts))
	for entry := range slices.Chunk(index, offsetSize) {
		d, err := f.open(entry, a.chunkSize)
		if err != nil {
			return err
		}
		err = a.decodeChunk(d, position)
		d.close()
		if err != nil {
			return err
		}
		advance(position, counts)
	}
	return nil
}

// decodeChunk decodes those blocks of the chunk at a position that lie in the array.
func (a *arrayDecoder) decodeChunk(d *decoder, chunk []int) error {
	if d.size != a.chunkSize {
		return corrupt("a chunk of the array holds %d bytes instead of %d", d.size, a.chunkSize)
	}
	cost := a.blockSize
	if d.special == notSpecial && !d.stored() {
		cost = max(cost, d.blockSize)
	}
	var room [4][maxRank]int
	rank := len(chunk)
	inside, counts, position, extent := room[0][:rank], room[1][:rank], room[2][:rank], room[3][:rank]
	for axis, at := range chunk {
		inside[axis] = min(a.chunkShape[axis], a.Shape[axis]-at*a.chunkShape[axis])
		counts[axis] = (inside[axis]-1)/a.blockShape[axis] + 1
	}
	for more := true; more; more = advance(position, counts) {
		a.budget -= int64(cost)
		if a.budget < 0 || cost-freePadding > 2*len(a.dst) {
			return corrupt("blocks of %d bytes hold far more than their array of shape %v", cost, a.Shape)
		}
		number, at := 0, 0
		for axis := range chunk {
			start := position[axis] * a.blockShape[axis]
			extent[axis] = min(a.blockShape[axis], inside[axis]-start)
			number = number*a.blockCounts[axis] + position[axis]
			at += (chunk[axis]*a.chunkShape[axis] + start) * a.strides[axis]
		}
		if err := a.decodeBlock(d, number*a.blockSize, at, extent); err != nil {
			return err
		}
	}
	return nil
}

// decodeBlock puts the first elements along each axis of a block, which is at off in its chunk, at an offset of the array.
func (a *arrayDecoder) decodeBlock(d *decoder, off, at int, extent []int) error {
	// The trailing axes that are whole in both make one run.
	run, outer := a.blockSize, len(extent)
	for whole := true; whole && outer > 0; {
		outer--
		run = extent[outer] * a.strides[outer]
		whole = extent[outer] == a.Shape[outer] && extent[outer] == a.blockShape[outer]
	}
	if !slices.ContainsFunc(extent[:outer], func(n int) bool { return n > 1 }) {
		return d.decodeAt(a.dst[at:][:run], off)
	}
	if err := d.decodeAt(a.block.B, off); err != nil {
		return err
	}
	a.scatter(a.dst[at:], a.block.B, extent[:outer], 0, run)
	return nil
}

// scatter copies runs of a block, along the axes of extent from one on.
func (a *arrayDecoder) scatter(dst, block []byte, extent []int, axis, run int) {
	if axis == len(extent)-1 {
		kernel.CopyRows(dst, a.strides[axis], block, a.blockStrides[axis], extent[axis], run)
		return
	}
	for i := range extent[axis] {
		a.scatter(dst[i*a.strides[axis]:], block[i*a.blockStrides[axis]:], extent, axis+1, run)
	}
}
