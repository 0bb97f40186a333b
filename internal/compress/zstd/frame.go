package zstd

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

const (
	frameMagic     = 0xFD2FB528
	skippableMagic = 0x184D2A50 // its low four bits are free
	maxBlockSize   = 128 << 10

	blockHeaderSize = 3
	checksumSize    = 4

	flagChecksum      = 1 << 2
	flagReserved      = 1 << 3
	flagSingleSegment = 1 << 5
)

// Types of block.
const (
	blockRaw = iota
	blockRLE
	blockCompressed
)

var (
	le = binary.LittleEndian

	errTruncated = fmt.Errorf("%w: %w", ErrCorrupt, io.ErrUnexpectedEOF)
)

func corrupt(what string) error { return fmt.Errorf("%w: %s", ErrCorrupt, what) }

type frameHeader struct {
	skippable   bool
	hasSize     bool
	hasChecksum bool
	size        uint64
	dictionary  uint64
}

// readFrameHeader returns what follows the header, or what follows the whole
// frame if that is skippable. The window size is ignored: the output is the window.
func readFrameHeader(src []byte) (h frameHeader, rest []byte, err error) {
	if len(src) < 5 {
		return h, nil, errTruncated
	}
	magic := le.Uint32(src)
	if magic&^15 == skippableMagic {
		if len(src) < 8 || uint64(le.Uint32(src[4:])) > uint64(len(src)-8) {
			return h, nil, errTruncated
		}
		return frameHeader{skippable: true}, src[8:][le.Uint32(src[4:]):], nil
	}
	if magic != frameMagic {
		return h, nil, corrupt("no Zstandard magic number")
	}
	flags := src[4]
	if flags&flagReserved != 0 {
		return h, nil, corrupt("reserved bit set in the frame header")
	}
	at, dictBytes, sizeBytes := 5, 1<<(flags&3)>>1, 1<<(flags>>6)
	if flags&flagSingleSegment == 0 {
		at++
		sizeBytes &^= 1
	}
	if len(src) < at+dictBytes+sizeBytes {
		return h, nil, errTruncated
	}
	h = frameHeader{
		hasSize:     sizeBytes > 0,
		hasChecksum: flags&flagChecksum != 0,
		size:        littleEndian(src[at+dictBytes:][:sizeBytes]),
		dictionary:  littleEndian(src[at:][:dictBytes]),
	}
	if sizeBytes == 2 {
		h.size += 256
	}
	return h, src[at+dictBytes+sizeBytes:], nil
}

// littleEndian reads an integer of up to eight bytes.
func littleEndian(b []byte) (v uint64) {
	for i, c := range b {
		v |= uint64(c) << (8 * i)
	}
	return v
}

type block struct {
	kind int
	last bool
	size int // of the output for a raw or RLE block, of body otherwise
	body []byte
}

func readBlock(src []byte) (b block, rest []byte, err error) {
	if len(src) < blockHeaderSize {
		return b, nil, errTruncated
	}
	h := int(src[0]) | int(src[1])<<8 | int(src[2])<<16
	src = src[blockHeaderSize:]
	b = block{last: h&1 != 0, kind: h >> 1 & 3, size: h >> 3}
	if b.kind > blockCompressed || b.size > maxBlockSize {
		return b, nil, corrupt("bad block header")
	}
	n := b.size
	if b.kind == blockRLE {
		n = 1
	}
	if n > len(src) {
		return b, nil, errTruncated
	}
	b.body = src[:n]
	return b, src[n:], nil
}

// DecodedSize returns the total size that the frames of src state. It reports
// false if one states none, or more than its blocks could hold, or is malformed.
func DecodedSize(src []byte) (n int, ok bool) {
	for {
		h, rest, err := readFrameHeader(src)
		if err != nil {
			return 0, false
		}
		if !h.skippable {
			var most uint64
			most, rest, err = skipBlocks(rest, h.hasChecksum)
			if err != nil || !h.hasSize || h.size > most || h.size > uint64(math.MaxInt-n) {
				return 0, false
			}
			n += int(h.size)
		}
		if src = rest; len(src) == 0 {
			return n, true
		}
	}
}

// skipBlocks passes over the rest of a frame and returns the most it could decode to.
func skipBlocks(src []byte, hasChecksum bool) (most uint64, rest []byte, err error) {
	for b := (block{}); !b.last; {
		if b, src, err = readBlock(src); err != nil {
			return 0, nil, err
		}
		if b.kind == blockCompressed {
			b.size = maxBlockSize
		}
		most += uint64(b.size)
	}
	if !hasChecksum {
		return most, src, nil
	}
	if len(src) < checksumSize {
		return 0, nil, errTruncated
	}
	return most, src[checksumSize:], nil
}
