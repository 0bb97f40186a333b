package blosc

import (
	"fmt"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/sys/sched"
)

// Options say how to compress, with the meanings that they have in c-blosc.
type Options struct {
	// Compressor is blosclz, lz4, lz4hc, snappy, zlib or zstd.
	Compressor string
	// Level runs from 0, which stores the bytes as they are, to 9.
	Level   int
	Shuffle Shuffle
	// TypeSize is the bytes per element. Outside 1 to 255 it counts as 1.
	TypeSize int
	// BlockSize is a wish, and 0 leaves the choice to Encode.
	BlockSize int
}

// Bound returns the capacity that Encode needs for n bytes of input. A chunk is at most 16 bytes larger than its
// input; the rest is room to work in.
func Bound(n int) int { return n + headerSize + wordSize*(1+maxStreams) }

// An encoding says how the blocks of one chunk are compressed.
type encoding struct {
	header
	compressor compressor
	level      int
}

type encoder struct {
	encoding
	shuffled, packed scratch
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func newEncoder(how encoding) *encoder {
	e := encoders.Get().(*encoder)
	e.encoding = how
	return e
}

// Encode compresses src into dst[:0], whose first Bound(len(src)) bytes it may overwrite.
// It allocates only if cap(dst) is less than that.
func Encode(dst, src []byte, o Options) ([]byte, error) { return EncodeParallel(nil, dst, src, o) }

// EncodeParallel is Encode, with the blocks as tasks of loop unless that is nil.
// The chunk is the same however the loop runs them.
func EncodeParallel(loop sched.Loop, dst, src []byte, o Options) ([]byte, error) {
	c, err := o.check(len(src), MaxInput)
	if err != nil {
		return nil, err
	}
	h := newHeader(len(src), c, o, c.format != formatZstd, false)
	return encoding{h, c, o.Level}.encode(loop, dst, src, src)
}

// check returns the compressor for n bytes, of which a chunk can hold limit.
func (o Options) check(n, limit int) (c compressor, err error) {
	c, known := compressors[o.Compressor]
	switch {
	case !known:
		err = fmt.Errorf("blosc: unknown compressor %q", o.Compressor)
	case o.Level < 0 || o.Level > 9:
		err = fmt.Errorf("blosc: level %d is not between 0 and 9", o.Level)
	case o.Shuffle < None || o.Shuffle > Bit:
		err = fmt.Errorf("blosc: unknown shuffle %d", o.Shuffle)
	case o.BlockSize < 0:
		err = fmt.Errorf("blosc: block size %d is negative", o.BlockSize)
	case n > limit:
		err = fmt.Errorf("blosc: %d bytes are more than the %d that a chunk can hold", n, limit)
	}
	return c, err
}

// encode writes the chunk of src. Its blocks are those of filtered, which is src after any delta filter.
func (h encoding) encode(loop sched.Loop, dst, src, filtered []byte) ([]byte, error) {
	bound := Bound(len(src)) + h.extra
	if cap(dst) < bound {
		dst = make([]byte, bound)
	}
	dst = dst[:bound]

	size := 0
	switch {
	case h.level == 0 || len(src) < minStream:
	case loop != nil && h.blocks() > h.blocksIn(encodeTaskBytes):
		var err error
		if size, err = encodeTasks(loop, dst, filtered, h); err != nil {
			return nil, err
		}
	default:
		e := newEncoder(h)
		size = e.encodeBlocks(dst, h.tableEnd(), dst[h.length():], filtered)
		encoders.Put(e)
	}
	if size == 0 || size >= h.length()+len(src) {
		h.flags |= flagStored
		size = h.length() + copy(dst[h.length():], src)
	}
	h.put(dst, size)
	return dst[:size], nil
}

// newHeader lays out a chunk of n bytes. Its blocks are as large as c-blosc's, so that chunks come out alike in size.
// Blocks that are split are larger, unless keepSize is set.
func newHeader(n int, c compressor, o Options, split, keepSize bool) header {
	const kib, maxBlock = 1 << 10, 1 << 29
	h := header{
		flags:    byte(c.format)<<formatShift | [...]byte{Byte: flagByteShuffle, Bit: flagBitShuffle}[o.Shuffle],
		typeSize: o.TypeSize,
		size:     n,
	}
	if h.typeSize < 1 || h.typeSize > 255 {
		h.typeSize = 1
	}
	size := [...]int{8, 16, 32, 64, 128, 128, 256, 256, 256, 256}[o.Level] * kib
	switch {
	case o.BlockSize > 0:
		size = min(max(o.BlockSize, minStream, h.typeSize), maxBlock)
	case c.thorough && o.Level == 9:
		size *= 4
	case c.thorough:
		size *= 2
	}
	if split && !keepSize && splittable(size, h.typeSize) {
		size = min(max(min(size, 256*kib)*h.typeSize, 64*kib), 1024*kib)
	}
	size = max(min(size, n), 1)
	if o.Shuffle == Bit && size > 8*h.typeSize {
		size -= size % (8 * h.typeSize) // or else the block would not be shuffled
	} else if size > h.typeSize {
		size -= size % h.typeSize
	}
	if h.blockSize = size; !split || !splittable(size, h.typeSize) {
		h.flags |= flagUnsplit
	}
	return h
}

// encodeBlocks writes the blocks of src to dst from the offset at on, and where each starts
// to table. It returns where they end, or 0 if they do not fit.
func (e *encoder) encodeBlocks(dst []byte, at int, table, src []byte) int {
	for block := range slices.Chunk(src, e.blockSize) {
		if at > len(dst) {
			return 0
		}
		putWord(table, at)
		table = table[wordSize:]
		n := e.encodeBlock(dst[at:], block)
		if n == 0 {
			return 0
		}
		at += n
	}
	return at
}

// encodeBlock returns the bytes written, or 0 if they do not fit.
func (e *encoder) encodeBlock(dst, block []byte) int {
	count := e.streams(len(block))
	size := len(block) / count
	streams, stride := block, size
	switch shuffle := e.shuffle(len(block)); {
	case shuffle == Byte && count > 1 && len(dst) >= count*(wordSize+size):
		// The low bytes of numbers come first and seldom compress, so each stream goes straight to where it
		// belongs if all before it are stored. What is written later never reaches a stream that is yet to be read.
		streams, stride = dst[wordSize:], wordSize+size
		kernel.Transpose(streams, stride, block, count, size, count, 1)
	case shuffle == Byte:
		streams = e.shuffled.take(len(block))
		kernel.Shuffle(streams, block, e.typeSize)
	case shuffle == Bit:
		streams = e.shuffled.take(len(block))
		n := len(block) - len(block)%(8*e.typeSize)
		kernel.BitShuffle(streams[:n], block[:n], e.typeSize)
		copy(streams[n:], block[n:])
	}
	o := streamOptions{level: e.level, elemSize: e.typeSize}
	if e.shuffle(len(block)) != None {
		o.elemSize, o.shuffled = 1, true
	}
	at := 0
	for i := range count {
		stream := streams[i*stride:][:size]
		if e.blosc2 {
			if n := putRun(dst[at:], stream); n > 0 {
				at += n
				continue
			}
		}
		// A stream that barely shrinks is stored, which is far quicker to read.
		if packed := e.compressor.encode(&e.packed, stream, o); len(packed) > 0 && len(packed) < size-size/64 {
			stream = packed
		}
		if wordSize+len(stream) > len(dst)-at {
			return 0
		}
		putWord(dst[at:], len(stream))
		if at += wordSize; &dst[at] != &stream[0] {
			copy(dst[at:], stream)
		}
		at += len(stream)
	}
	return at
}
