// Package blosc reads and writes the chunks of Blosc 1 and Blosc2, and reads the frames and arrays of Blosc2.
// Every function is safe for concurrent use.
//
// A chunk is a 16-byte header, a table of where each block starts, and the blocks in any order. A block is
// shuffled and then held as one stream, or split into one stream per byte of the element. A stream is its size and
// its compressed bytes; one that has the size of its output is stored as it is. A chunk that does not compress is
// the header and the plain bytes.
//
// Of the project it imports only the other compressors and the packages kernel, mem and sched.
package blosc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// ErrCorrupt is wrapped by every error that blames the compressed bytes.
var ErrCorrupt = errors.New("blosc: corrupt input")

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrCorrupt, fmt.Errorf(format, args...))
}

const (
	headerSize = 16
	// wordSize is the size of a block's start in the table, and of a stream's size.
	wordSize = 4

	formatVersion     = 2
	compressorVersion = 1

	// MaxInput is the most bytes that one chunk can hold.
	MaxInput = math.MaxInt32 - headerSize

	// Blocks are split only into at most maxStreams streams of at least minStream bytes.
	maxStreams = 16
	minStream  = 128
)

// The flags of a header. The top three bits are the format of the streams.
const (
	flagByteShuffle = 1 << iota
	flagStored
	flagBitShuffle
	flagReserved
	flagUnsplit
	formatShift = iota
)

// Shuffle says how the bytes of a block are reordered before they are compressed.
type Shuffle int

// The shuffles, numbered as in c-blosc.
const (
	None Shuffle = iota
	Byte
	Bit
)

type header struct {
	flags     byte
	typeSize  int
	size      int // decoded
	blockSize int
	extension
}

// A parser is parseHeader or parseHeader2.
type parser func(b []byte, chunkSize int) (header, error)

// parseHeader reads the header b of a chunk of chunkSize bytes and checks that it is plausible.
func parseHeader(b []byte, chunkSize int) (header, error) {
	if len(b) < headerSize {
		return header{}, corrupt("%d bytes are too few for a header", len(b))
	}
	h := header{flags: b[2], typeSize: int(b[3]), size: word(b[4:]), blockSize: word(b[8:])}
	var err error
	switch stated := word(b[12:]); {
	case b[0] != formatVersion:
		err = corrupt("format version %d is not that of Blosc 1", b[0])
	case stated != chunkSize:
		err = corrupt("the header states %d stored bytes, but there are %d", stated, chunkSize)
	case h.flags&flagReserved != 0:
		err = corrupt("unknown flags %#x", h.flags)
	case h.size < 0 || h.size > MaxInput:
		err = corrupt("decoded size %d is out of range", uint32(h.size))
	case h.stored():
		if h.size != chunkSize-headerSize {
			err = corrupt("an uncompressed chunk states %d bytes, but holds %d", h.size, chunkSize-headerSize)
		}
	case h.format() >= formatCount || b[1] != compressorVersion:
		err = corrupt("unknown compressor %d, version %d", h.format(), b[1])
	case h.typeSize == 0 || h.blockSize <= 0 || h.blockSize%h.streams(h.blockSize) != 0:
		err = corrupt("block size %d does not suit type size %d", h.blockSize, h.typeSize)
	case h.blocks() > (chunkSize-headerSize)/(2*wordSize) || h.size/maxRatio[h.format()] > chunkSize:
		err = corrupt("%d stored bytes cannot hold %d in blocks of %d", chunkSize, h.size, h.blockSize)
	}
	return h, err
}

func (h header) put(b []byte, chunkSize int) {
	b[0], b[1], b[2], b[3] = formatVersion, compressorVersion, h.flags, byte(h.typeSize)
	putWord(b[4:], h.size)
	putWord(b[8:], h.blockSize)
	putWord(b[12:], chunkSize)
	if h.blosc2 {
		h.putExtension(b)
	}
}

func (h header) stored() bool   { return h.flags&flagStored != 0 || h.size == 0 }
func (h header) format() format { return format(h.flags >> formatShift) }
func (h header) blocks() int    { return h.blocksIn(h.size) }
func (h header) length() int    { return headerSize + h.extra }
func (h header) tableEnd() int  { return h.length() + wordSize*h.blocks() }

// blocksIn returns how many blocks it takes to hold n bytes, where n is positive.
func (h header) blocksIn(n int) int { return (n-1)/h.blockSize + 1 }

// streams returns the number of streams in a block of n bytes. A short last block is never split.
func (h header) streams(n int) int {
	if h.flags&flagUnsplit == 0 && n == h.blockSize && (h.blosc2 || splittable(n, h.typeSize)) {
		return h.typeSize
	}
	return 1
}

func splittable(blockSize, typeSize int) bool {
	return typeSize <= maxStreams && blockSize/typeSize >= minStream
}

// shuffle returns the shuffle that applies to a block of n bytes.
func (h header) shuffle(n int) Shuffle {
	switch elements := n / h.typeSize; {
	case elements == 0:
		return None
	case h.flags&flagByteShuffle != 0 && h.typeSize > 1:
		return Byte
	case h.flags&flagBitShuffle != 0 && (elements%8 == 0 || h.blosc2 && elements > 8): // Blosc2 leaves only the rest as it is
		return Bit
	}
	return None
}

func word(b []byte) int       { return int(int32(binary.LittleEndian.Uint32(b))) }
func putWord(b []byte, n int) { binary.LittleEndian.PutUint32(b, uint32(n)) }

// A scratch is memory that is reused from call to call.
type scratch []byte

// take returns n bytes of any content, and ends the life of those that it last returned.
func (s *scratch) take(n int) []byte {
	if n > len(*s) {
		*s = make([]byte, n)
	}
	return (*s)[:n:n]
}
