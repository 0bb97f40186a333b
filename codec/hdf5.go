package codec

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/compress/lz4"
	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/compress/zstd"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// This file has the HDF5 filters whose framing no Zarr codec shares. Compressed data
// begins with its decoded size in 8 bytes and that of a block in 4. Each block follows
// its own size in 4 bytes. All are big-endian.
const (
	hdf5HeaderSize = 12
	hdf5SizeField  = 4
)

// hdf5Only refuses to write arrays. Encode works all the same, since the store
// of an HDF5 file needs it for a chunk that skipped the filter.
type hdf5Only struct{ plainBytes }

func (hdf5Only) CheckEncode() error {
	return fmt.Errorf("%w for writing: it is a filter of HDF5, which other Zarr libraries cannot read", ErrUnsupported)
}

func appendHDF5Header(dst []byte, size, blockSize int) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(size))
	return binary.BigEndian.AppendUint32(dst, uint32(blockSize))
}

// takeHDF5Header returns the part of dst that src decodes to, the size of a block, and the blocks.
func takeHDF5Header(dst, src []byte) (out []byte, blockSize int, blocks []byte, err error) {
	if len(src) < hdf5HeaderSize {
		return nil, 0, nil, io.ErrUnexpectedEOF
	}
	out, err = whole.Room(dst, int(min(binary.BigEndian.Uint64(src), math.MaxInt)))
	blockSize = int(min(binary.BigEndian.Uint32(src[8:]), math.MaxInt32))
	return out, blockSize, src[hdf5HeaderSize:], err
}

func appendHDF5Block(dst, block []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(block)))
	return append(dst, block...)
}

func takeHDF5Block(src []byte) (block, rest []byte, err error) {
	if len(src) < hdf5SizeField {
		return nil, nil, io.ErrUnexpectedEOF
	}
	size, src := binary.BigEndian.Uint32(src), src[hdf5SizeField:]
	if uint64(size) > uint64(len(src)) {
		return nil, nil, io.ErrUnexpectedEOF
	}
	return src[:size], src[size:], nil
}

// fillBlock decompresses a block that must fill dst.
func fillBlock(dst, block []byte, decode func(dst, src []byte) (int, error)) error {
	if n, err := decode(dst, block); err != nil || n != len(dst) {
		return fmt.Errorf("a block does not decode to the %d bytes that the header states", len(dst))
	}
	return nil
}

// hdf5LZ4 is filter 32004. A block that is as large as its contents is not compressed.
type hdf5LZ4 struct{ hdf5Only }

func newHDF5LZ4(Config, Input) (any, error) { return hdf5LZ4{}, nil }

func (hdf5LZ4) WorkingMemory(int, bool) int { return 0 }

func (hdf5LZ4) EncodedBound(n int) (int, bool) { return hdf5HeaderSize + n + n/2 + slack, false }

// Encode stores the blocks as they are, since they are about to be decoded.
func (hdf5LZ4) Encode(dst, src []byte) ([]byte, error) {
	dst = appendHDF5Header(dst[:0], len(src), mib)
	for block := range slices.Chunk(src, mib) {
		dst = appendHDF5Block(dst, block)
	}
	return dst, nil
}

func (hdf5LZ4) Decode(dst, src []byte) ([]byte, error) {
	dst, blockSize, src, err := takeHDF5Header(dst, src)
	if err != nil {
		return nil, err
	}
	for part := range slices.Chunk(dst, max(blockSize, 1)) {
		var block []byte
		block, src, err = takeHDF5Block(src)
		if err != nil {
			return nil, err
		}
		if len(block) == len(part) {
			copy(part, block)
		} else if err := fillBlock(part, block, lz4.Decode); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// hdf5Bitshuffle is filter 32008. Each block has a multiple of 8 elements, and
// the few that are left over follow as they are. Without a compressor there is no framing.
type hdf5Bitshuffle struct {
	hdf5Only
	elementSize, blockSize int
	compress               func(src []byte) []byte
	decompress             func(dst, src []byte) (int, error)
}

func newHDF5Bitshuffle(config Config, _ Input) (any, error) {
	size, err := config.intIn("elementsize", 1, 1, math.MaxInt32/128)
	if err != nil {
		return nil, err
	}
	count, err := config.intIn("blocksize", 0, 0, math.MaxInt32/size)
	if err != nil || count%8 != 0 {
		return nil, badSetting("blocksize", config["blocksize"], "a multiple of 8")
	}
	if count == 0 {
		count = max(8192/size&^7, 128)
	}
	c := &hdf5Bitshuffle{elementSize: size, blockSize: count * size}
	compressor, err := config.choice("compressor", "none", "none", "lz4", "zstd")
	switch compressor {
	case 1:
		c.decompress = lz4.Decode
		c.compress = func(src []byte) []byte {
			dst := make([]byte, lz4.Bound(len(src)))
			return dst[:lz4.Encode(dst, src, 1)]
		}
	case 2:
		c.decompress = zstd.Decode
		c.compress = func(src []byte) []byte { return zstd.Encode(nil, src, zstd.Options{Level: 1}) }
	}
	return c, err
}

func (c *hdf5Bitshuffle) WorkingMemory(size int, _ bool) int { return min(size, c.blockSize) + mib }

func (c *hdf5Bitshuffle) EncodedBound(n int) (int, bool) {
	if c.compress == nil {
		return n, true
	}
	const perBlock = 32
	return hdf5HeaderSize + n + n/64 + (n/c.blockSize+1)*perBlock + slack, false
}

// split returns the bytes that are in blocks, and those that are left over.
func (c *hdf5Bitshuffle) split(data []byte) (shuffled, leftover []byte) {
	n := len(data) - len(data)%(8*c.elementSize)
	return data[:n], data[n:]
}

func (c *hdf5Bitshuffle) Encode(dst, src []byte) ([]byte, error) {
	dst = dst[:0]
	if c.compress != nil {
		dst = appendHDF5Header(dst, len(src), c.blockSize)
	}
	shuffled, leftover := c.split(src)
	scratch := make([]byte, min(c.blockSize, len(shuffled)))
	for part := range slices.Chunk(shuffled, c.blockSize) {
		block := scratch[:len(part)]
		kernel.BitShuffle(block, part, c.elementSize)
		if c.compress != nil {
			dst = appendHDF5Block(dst, c.compress(block))
		} else {
			dst = append(dst, block...)
		}
	}
	return append(dst, leftover...), nil
}

func (c *hdf5Bitshuffle) Decode(dst, src []byte) (_ []byte, err error) {
	blockSize := c.blockSize
	if c.decompress == nil {
		dst, err = whole.Room(dst, len(src))
	} else {
		dst, blockSize, src, err = takeHDF5Header(dst, src)
	}
	if err != nil {
		return nil, err
	}
	if blockSize == 0 {
		blockSize = c.blockSize
	}
	if blockSize%(8*c.elementSize) != 0 {
		return nil, fmt.Errorf("a block of %d bytes is no multiple of 8 elements", blockSize)
	}
	shuffled, leftover := c.split(dst)
	scratch := mem.Borrow(min(blockSize, len(shuffled)))
	defer scratch.Release()
	for part := range slices.Chunk(shuffled, blockSize) {
		var block []byte
		block, src, err = c.takeBlock(scratch.B[:len(part)], src)
		if err != nil {
			return nil, err
		}
		kernel.BitUnshuffle(part, block, c.elementSize)
	}
	if copy(leftover, src) < len(leftover) {
		return nil, io.ErrUnexpectedEOF
	}
	return dst, nil
}

// takeBlock returns the next block, which is as large as scratch and still shuffled.
func (c *hdf5Bitshuffle) takeBlock(scratch, src []byte) (block, rest []byte, err error) {
	if c.decompress == nil {
		return src[:len(scratch)], src[len(scratch):], nil
	}
	block, rest, err = takeHDF5Block(src)
	if err != nil {
		return nil, nil, err
	}
	return scratch, rest, fillBlock(scratch, block, c.decompress)
}
