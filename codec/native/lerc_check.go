package native

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/gozarr/zarr/nd"
)

// The library trusts a band whose checksum is right: it overruns buffers or aborts if the counts in it
// disagree. So the counts are followed here first. No values are decoded.

var errLercBody = errors.New("the LERC blob is invalid")

// lercCursor reads the body of a band. Once it has failed it gives nothing.
type lercCursor struct {
	rest   []byte
	failed bool
}

func (c *lercCursor) require(ok bool) {
	if !ok {
		c.rest, c.failed = nil, true
	}
}

func (c *lercCursor) take(n int) []byte {
	if n < 0 || n > len(c.rest) {
		c.require(false)
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

// number reads an unsigned little-endian number of size bytes.
func (c *lercCursor) number(size int) (n int) {
	for i, b := range c.take(size) {
		n |= int(b) << (8 * i)
	}
	return n
}

// checkBodies must follow the check of the raster's size, since it allocates a mask.
func (b lercBlob) checkBodies() error {
	var mask []byte
	for rest := b.data; len(rest) > 0; {
		band, err := parseLercBand(rest)
		if err != nil {
			return err
		}
		rest = rest[band.size:]
		c := &lercCursor{rest: band.body}
		switch {
		case band.validPixels == 0 || band.validPixels == band.pixels():
			c.require(band.maskSize == 0)
			mask = nil
		case band.maskSize > 0:
			mask = expandLercMask(c.take(band.maskSize), band.pixels())
			fallthrough
		default: // the mask of the band before
			c.require(mask != nil && countBits(mask, 0, band.pixels()) == band.validPixels)
		}
		if !c.failed {
			band.skipValues(c, mask)
		}
		// The library seeks the next band where it has stopped.
		if c.failed || len(c.rest) > 0 && len(rest) > 0 {
			return errLercBody
		}
	}
	return nil
}

// expandLercMask returns a bit for each pixel, from the highest on, and 8 spare bytes. It returns nil if the runs do not fit.
func expandLercMask(runs []byte, pixels int) []byte {
	const end = -1 << 15
	size := (pixels + 7) / 8
	mask, c := make([]byte, 0, size+8), lercCursor{rest: runs}
	for {
		count := int(int16(c.number(2)))
		switch {
		case count == end && len(mask) == size:
			return mask[:size+8]
		case c.failed || count == end || len(mask)+max(count, -count) > size:
			return nil
		case count > 0:
			mask = append(mask, c.take(count)...)
		default:
			repeated := byte(c.number(1))
			for range -count {
				mask = append(mask, repeated)
			}
		}
	}
}

func countBits(mask []byte, from, n int) (count int) {
	const most = 56
	for ; n > 0; from, n = from+most, n-most {
		count += bits.OnesCount64(binary.BigEndian.Uint64(mask[from>>3:]) << (from & 7) >> (64 - min(n, most)))
	}
	return count
}

// skipValues passes what follows the mask.
func (b lercBand) skipValues(c *lercCursor, mask []byte) {
	const inBlocks, inPlanes = 0, 3
	if b.validPixels == 0 || b.lowest == b.highest {
		return
	}
	pixelSize := b.depth * b.dtype.Size()
	if b.version >= lercWithDepth {
		if lows, highs := c.take(pixelSize), c.take(pixelSize); bytes.Equal(lows, highs) {
			return
		}
	}
	if isPlain := c.number(1) != 0; isPlain {
		c.take(b.validPixels * pixelSize)
		return
	}
	hasByteCodes := b.version >= 2 && b.dtype.Size() == 1 && b.maxError == 0.5
	hasPlaneCodes := b.version >= 6 && b.dtype.Kind() == nd.KindFloat && b.maxError == 0
	mode := inBlocks
	if hasByteCodes || hasPlaneCodes {
		mode = c.number(1)
	}
	switch {
	case mode == inBlocks:
		b.skipBlocks(c, mask)
	case hasPlaneCodes:
		c.require(mode == inPlanes)
		c.skipPlanes(b.dtype.Size(), b.pixels()*b.depth)
	default: // The library checks these Huffman codes, but must find no band among them.
		c.require(!bytes.Contains(c.take(len(c.rest)), []byte(lercMagic)))
	}
}

// lercOffsetSizes gives the size of a block's offset, by the number of the type and the top bits of the block's flags.
var lercOffsetSizes = [][4]int{{1, 1, 1, 1}, {1, 1, 1, 1}, {2, 1, 1, -1}, {2, 1, -1, -1}, {4, 2, 2, 1}, {4, 2, 1, -1}, {4, 2, 1, 1}, {8, 4, 4, 2}}

func (b lercBand) skipBlocks(c *lercCursor, mask []byte) {
	const plain, packed, zero, constant, isDifference = 0, 1, 2, 3, 4
	size, offsets, differences := b.dtype.Size(), lercOffsetSizes[b.typeNumber()], lercOffsetSizes[b.typeNumber()]
	if b.version >= 5 && b.dtype.Kind() != nd.KindFloat {
		differences = lercOffsetSizes[slices.Index(lercTypes, nd.Int32)]
	}
	for top := 0; top < b.rows; top += b.blockSide {
		height := min(b.blockSide, b.rows-top)
		for left := 0; left < b.columns && !c.failed; left += b.blockSide {
			width := min(b.blockSide, b.columns-left)
			count := height * width
			if mask != nil {
				count = 0
				for row := range height {
					count += countBits(mask, (top+row)*b.columns+left, width)
				}
			}
			for range b.depth {
				flags := c.number(1)
				offsetSize := offsets[flags>>6]
				if flags&isDifference != 0 {
					offsetSize = differences[flags>>6]
				}
				switch flags & 3 {
				case plain:
					c.take(count * size)
				case packed:
					c.take(offsetSize)
					c.takePacked(count)
				case constant:
					c.take(offsetSize)
				case zero:
				}
			}
		}
	}
}

// takePacked passes count numbers of some bits each. If they are indexes into a table, it returns no data.
func (c *lercCursor) takePacked(count int) (data []byte, width int) {
	const hasTable = 1 << 5
	flags := c.number(1)
	width = flags & (hasTable - 1)
	c.require(c.number([...]int{4, 2, 1, -1}[flags>>6]) == count && width > 0)
	if flags&hasTable == 0 {
		return c.take((count*width + 7) / 8), width
	}
	entries := c.number(1) - 1
	c.require(entries > 0)
	c.take((entries*width+7)/8 + (count*bits.Len(uint(entries))+7)/8)
	return nil, width
}

// skipPlanes passes the lossless coding of floats, which has count bytes for each byte of the type.
func (c *lercCursor) skipPlanes(planes, count int) {
	const huffman, constant, plain, runs = 0, 1, 2, 3
	const lastPredictor, maxDifferences = 2, 5
	c.require(c.number(1) <= lastPredictor)
	seen := 0
	for range planes {
		seen |= 1 << c.number(1)
		c.require(c.number(1) <= maxDifferences)
		plane := &lercCursor{rest: c.take(c.number(4))}
		switch plane.number(1) {
		case huffman:
			plane.skipHuffman(count)
		case constant:
			plane.take(1)
			plane.require(plane.number(4) == count)
		case plain:
			plane.take(count)
		case runs:
			plane.skipRuns(count)
		default:
			plane.require(false)
		}
		c.require(!plane.failed)
	}
	c.require(seen == 1<<planes-1)
}

func (c *lercCursor) skipRuns(count int) {
	for len(c.rest) > 0 {
		if code := c.number(1); code < 128 {
			count -= len(c.take(code + 1))
		} else {
			c.take(1)
			count -= code - 126
		}
	}
	c.require(count == 0)
}

// skipHuffman passes a table and count codes. The library takes count for the size of both, and reads a word ahead.
func (c *lercCursor) skipHuffman(count int) {
	const symbols, quickBits = 256, 12
	c.require(len(c.rest) <= count)
	version, size, first, end := int32(c.number(4)), c.number(4), c.number(4), c.number(4)
	c.require(version >= 2 && size == symbols && first < symbols && first < end && end <= first+symbols)
	lengths, width := c.takePacked(end - first)
	c.require(lengths != nil)
	if c.failed {
		return
	}
	// Each code stands for the range of 32-bit words that begin with it, and the ranges must fill them all.
	type code struct{ start, length int64 }
	var codes []code
	lengths = append(slices.Clone(lengths), make([]byte, 8)...)
	words, at := c.rest[:len(c.rest)&^3], 0
	for i := range end - first {
		length := int64(binary.LittleEndian.Uint64(lengths[i*width/8:]) >> (i * width % 8) & (1<<width - 1))
		if length > 32 || at>>5<<2+8 > len(words) {
			c.require(false)
			return
		}
		if length > 0 {
			codes = append(codes, code{peekWord(words, at) >> (32 - length) << (32 - length), length})
			at += int(length)
		}
	}
	slices.SortFunc(codes, func(a, b code) int { return int(a.start - b.start) })
	var quick [1 << quickBits]uint8
	var next int64
	for _, code := range codes {
		c.require(code.start == next)
		next = code.start + 1<<(32-code.length)
		for i := code.start >> (32 - quickBits); code.length <= quickBits && i < next>>(32-quickBits); i++ {
			quick[i] = uint8(code.length)
		}
	}
	c.require(next == 1<<32)
	for at = (at + 31) &^ 31; count > 0 && !c.failed && at>>5<<2+8 <= len(words); count-- {
		word := peekWord(words, at)
		length := int(quick[word>>(32-quickBits)])
		if length == 0 {
			after, _ := slices.BinarySearchFunc(codes, word+1, func(a code, word int64) int { return int(a.start - word) })
			length = int(codes[after-1].length)
		}
		at += length
	}
	c.require(count == 0)
}

// peekWord returns the 32 bits from a position in little-endian words, whose highest bits come first.
func peekWord(words []byte, at int) int64 {
	return int64(bits.RotateLeft64(binary.LittleEndian.Uint64(words[at>>5<<2:]), 32) << (at & 31) >> 32)
}
