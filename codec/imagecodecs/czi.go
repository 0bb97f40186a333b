package imagecodecs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/compress/lz4"
	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/compress/zstd"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// This file has the two formats of Zeiss's CZI files. Their "hilo" is a shuffle of bytes.

const maxItemSize = 1 << 20

// cziCoder compresses a block, after shuffling its items if they have several bytes.
type cziCoder struct {
	useLZ4          bool
	level, itemSize int
}

func (c cziCoder) bound(n int) int {
	if c.useLZ4 {
		return lz4.Bound(n)
	}
	return zstd.Bound(n)
}

func (c cziCoder) appendBlock(dst, src []byte) []byte {
	if c.itemSize > 1 {
		planes := mem.Borrow(len(src))
		defer planes.Release()
		kernel.Shuffle(planes.B, src, c.itemSize)
		src = planes.B
	}
	dst = slices.Grow(dst, c.bound(len(src)))
	room := dst[len(dst):cap(dst)]
	if c.useLZ4 {
		return dst[:len(dst)+lz4.Encode(room, src, 1)]
	}
	return dst[:len(dst)+len(zstd.Encode(room, src, c.zstdOptions()))]
}

func (c cziCoder) zstdOptions() zstd.Options {
	return zstd.Options{Level: c.level, Checksum: true, Shuffled: c.itemSize > 1}
}

func (c cziCoder) decodeBlock(dst, src []byte) (int, error) {
	decode := zstd.Decode
	if c.useLZ4 {
		decode = lz4.Decode
	}
	if c.itemSize <= 1 {
		return decode(dst, src)
	}
	planes := mem.Borrow(len(dst))
	defer planes.Release()
	n, err := decode(planes.B, src)
	if err == nil {
		kernel.Unshuffle(dst[:n], planes.B[:n], c.itemSize)
	}
	return n, err
}

// memory counts that of zstd's encoder, which grows with the level.
func (c cziCoder) memory(size int, encoding bool) int {
	if encoding {
		return 2*size + zstd.EncodeMemory(size, c.zstdOptions())
	}
	return size + 1<<20
}

// The header of zstd1 is its own size and then, if it is longer, the tag 1 and flags.
const (
	zstd1Plain    = "\x01"
	zstd1Shuffled = "\x03\x01\x01"
	zstdMagic     = "\x28\xb5\x2f\xfd"
)

func newZstd1(o *adapter.Options) any {
	itemSize := max(o.In.DType.Size(), 1)
	if o.In.Format == 2 {
		// The default is 1 here and the size of the type in v3, so a chunk must not pass from there to here without it.
		if itemSize > 1 {
			require(o, "itemsize")
		}
		itemSize = 1
	}
	itemSize = o.Int("itemsize", itemSize, 1, maxItemSize)
	samples := o.Int("samples", 1, 1, 4)
	if samples == 2 {
		o.Fail(o.Unsupported("samples"))
	} else if samples > 1 {
		o.PythonMisreads(`"samples" above 1, for which it swaps red and blue only when decoding`)
	}
	coder, shuffle := cziCoder{level: o.Level("level", 0, -1<<17, 22)}, o.Flag("hilo", true)
	t := &adapter.Transform{Options: o, Bound: func(n int) int { return len(zstd1Shuffled) + zstd.Bound(n) }}
	t.Encoder = func(dst, src []byte) ([]byte, error) {
		if !shuffle || itemSize == 1 || len(src)%itemSize != 0 {
			return coder.appendBlock(append(dst, zstd1Plain...), src), nil
		}
		return cziCoder{level: coder.level, itemSize: itemSize}.appendBlock(append(dst, zstd1Shuffled...), src), nil
	}
	t.Decoder = func(dst, src []byte) ([]byte, error) { return decodeZstd1(dst, src, itemSize, samples) }
	t.Memory = coder.memory
	return t
}

func decodeZstd1(dst, src []byte, itemSize, samples int) ([]byte, error) {
	var coder cziCoder
	if !bytes.HasPrefix(src, []byte(zstdMagic)) {
		if len(src) == 0 || src[0] == 0 || src[0] == 2 || int(src[0]) >= len(src) {
			return nil, errors.New("zstd1: bad header")
		}
		if src[0] > 2 && src[1] == 1 && src[2]&1 != 0 {
			coder.itemSize = itemSize
		}
		src = src[src[0]:]
	}
	if coder.itemSize == 1 {
		return nil, errors.New(`zstd1: the bytes are shuffled, but "itemsize" is 1`)
	}
	n, err := coder.decodeBlock(dst, src)
	if err != nil {
		return nil, err
	}
	if (coder.itemSize > 1 || samples > 1) && n%(samples*itemSize) != 0 {
		return nil, errors.New("zstd1: the stream ends inside a pixel")
	}
	for at := 0; samples > 1 && at < n; at += samples * itemSize {
		pixel := dst[at:]
		for i := range itemSize {
			pixel[i], pixel[2*itemSize+i] = pixel[2*itemSize+i], pixel[i]
		}
		if samples == 4 && itemSize == 1 {
			pixel[3] = 0xff // the fourth byte of BGRA is padding
		}
	}
	return dst[:n], nil
}

// The header of chunked is a list of fields, each after its tag and its size. The blocks follow.
const (
	chunkedEnd = iota
	chunkedStoredSizes
	chunkedCompressor // 0 for zstd, 1 for LZ4
	chunkedDecodedSizes
	chunkedShuffle // 1 if the blocks are shuffled as items of two bytes
)

var errChunkedHeader = errors.New("chunked: bad header")

func newChunked(o *adapter.Options) any {
	coder := cziCoder{level: o.Level("level", 0, 0, 22), useLZ4: o.Enum("codec", 0, map[string]int{"zstd": 0, "lz4": 1}) == 1}
	if itemSize := o.Int("itemsize", 1, 1, maxItemSize); o.Flag("hilo", false) && itemSize > 1 {
		coder.itemSize = 2
	}
	// Up to these limits the sizes in the header are plain varints.
	const maxBlockSize, maxFieldSize = 1 << 27, 1<<21 - 1
	blockSize := o.Level("chunksize", 1<<16, 1, maxBlockSize)
	t := &adapter.Transform{Options: o, Decoder: decodeChunked}
	t.Bound = func(n int) int { return 32 + (n/blockSize+1)*(4+coder.bound(min(n, blockSize))) }
	t.Encoder = func(dst, src []byte) ([]byte, error) {
		var stored []byte
		for part := range slices.Chunk(src, blockSize) {
			start := len(dst)
			dst = coder.appendBlock(dst, part)
			stored = binary.AppendUvarint(stored, uint64(len(dst)-start))
		}
		if len(stored) > maxFieldSize {
			return nil, tooLarge(len(src))
		}
		decoded := binary.AppendUvarint(nil, uint64(min(len(src), blockSize)))
		if len(src) > blockSize && len(src)%blockSize != 0 {
			decoded = binary.AppendUvarint(decoded, uint64(len(src)%blockSize))
		}
		header := append(binary.AppendUvarint([]byte{chunkedStoredSizes}, uint64(len(stored))), stored...)
		header = append(append(header, chunkedDecodedSizes, byte(len(decoded))), decoded...)
		if coder.useLZ4 {
			header = append(header, chunkedCompressor, 1, 1)
		}
		if coder.itemSize > 1 {
			header = append(header, chunkedShuffle, 1, 1)
		}
		return slices.Insert(dst, 0, append(header, chunkedEnd)...), nil
	}
	t.Memory = coder.memory
	return t
}

// takeVarint takes a varint of at most limit bytes, the last of which has 8 bits of the value.
func takeVarint(src []byte, limit int) (value int, rest []byte, ok bool) {
	for i, b := range src {
		if b < 0x80 || i == limit-1 {
			return value | int(b)<<(7*i), src[i+1:], true
		}
		value |= int(b&0x7f) << (7 * i)
	}
	return 0, nil, false
}

// takeSizes returns the sizes in a field, if there are at most limit.
func takeSizes(field []byte, limit int) (sizes []int32, ok bool) {
	for len(field) > 0 {
		var size int
		if size, field, ok = takeVarint(field, 4); !ok || len(sizes) == limit {
			return nil, false
		}
		sizes = append(sizes, int32(size))
	}
	return sizes, true
}

// takeChunkedHeader returns the fields by their tags, and the blocks.
func takeChunkedHeader(src []byte) (fields [chunkedShuffle + 1][]byte, blocks []byte, err error) {
	for len(src) > 0 && src[0] != chunkedEnd {
		size, rest, ok := takeVarint(src[1:], 3)
		if !ok || size > len(rest) || src[0] > chunkedShuffle {
			return fields, nil, errChunkedHeader
		}
		fields[src[0]], src = rest[:size], rest[size:]
	}
	if len(src) == 0 {
		return fields, nil, io.ErrUnexpectedEOF
	}
	return fields, src[1:], nil
}

func decodeChunked(dst, src []byte) ([]byte, error) {
	fields, blocks, err := takeChunkedHeader(src)
	if err != nil {
		return nil, err
	}
	isSet := func(tag int) bool {
		if field := fields[tag]; field != nil && (len(field) != 1 || field[0] > 1) {
			err = errChunkedHeader
		}
		return bytes.Equal(fields[tag], []byte{1})
	}
	coder := cziCoder{useLZ4: isSet(chunkedCompressor)}
	if isSet(chunkedShuffle) {
		coder.itemSize = 2
	}
	stored, storedOK := takeSizes(fields[chunkedStoredSizes], math.MaxInt)
	decoded, decodedOK := takeSizes(fields[chunkedDecodedSizes], max(len(stored), 1))
	if !storedOK || !decodedOK || len(decoded) == 0 || err != nil {
		return nil, errChunkedHeader
	}
	n := 0
	for i, storedSize := range stored {
		// The decoded sizes are those of the last blocks. Any before have the last size but one.
		size := decoded[max(len(decoded)-2, 0)]
		if listed := i - (len(stored) - len(decoded)); listed >= 0 {
			size = decoded[listed]
		}
		if int(storedSize) > len(blocks) {
			return nil, io.ErrUnexpectedEOF
		}
		part, err := whole.Room(dst[n:], int(size))
		if err != nil {
			return nil, err
		}
		if err := fillWith(coder.decodeBlock, part, blocks[:storedSize]); err != nil {
			return nil, err
		}
		n, blocks = n+len(part), blocks[storedSize:]
	}
	return dst[:n], checkLength(src, len(src)-len(blocks))
}
