package hdf5

import (
	"bytes"
	"fmt"
	"math/bits"
)

// maxCount bounds every address and size, so that a sum of a few cannot overflow.
const maxCount = 1 << 60

// cursor takes the little-endian fields of one structure. It keeps the first
// failure, after which every field is zero, so a parser checks only before it acts.
type cursor struct {
	f    *File
	what string
	at   int64
	data []byte
	err  error
}

func (f *File) cursor(what string, at int64, data []byte) *cursor {
	return &cursor{f: f, what: what, at: at, data: data}
}

// fail reports damage. The text follows the name of the structure.
func (c *cursor) fail(format string, args ...any) {
	if c.err == nil {
		c.stop(damaged("the HDF5 %s at offset %d %s", c.what, c.at, fmt.Sprintf(format, args...)))
	}
}

// stop keeps err, unless it is nil or there is an earlier one.
func (c *cursor) stop(err error) {
	if c.err == nil && err != nil {
		c.err, c.data = err, nil
	}
}

// take returns the next n bytes, or nil if there are fewer.
func (c *cursor) take(n int) []byte {
	if n < 0 || n > len(c.data) {
		c.fail("is too short")
		return nil
	}
	taken := c.data[:n:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) skip(n int) { c.take(n) }

func (c *cursor) expect(signature string) {
	if string(c.take(len(signature))) != signature {
		c.fail("lacks its signature")
	}
}

// version takes a version number, which must lie between two others.
func (c *cursor) version(lowest, highest int) int {
	version := c.int(1)
	if version < lowest || version > highest {
		c.fail("has the unknown version %d", version)
	}
	return version
}

func (c *cursor) uint(size int) uint64 { return littleEndian(c.take(size)) }

// int takes a number of up to 4 bytes.
func (c *cursor) int(size int) int { return int(c.uint(size) & (1<<(bits.UintSize-1) - 1)) }

// count takes a number of up to 8 bytes.
func (c *cursor) count(size int) int64 { return c.bounded(c.uint(size)) }

func (c *cursor) bounded(n uint64) int64 {
	if n > maxCount {
		c.fail("holds the impossible number %d", n)
		return 0
	}
	return int64(n)
}

func (c *cursor) length() int64 { return c.count(c.f.lengthSize) }

func (c *cursor) address() int64 {
	n := c.uint(c.f.offsetSize)
	if n == allOnes(c.f.offsetSize) {
		return Undefined
	}
	return c.f.base + c.bounded(n)
}

// name takes text that ends in a zero byte and is padded to a multiple of align.
func (c *cursor) name(align int) string {
	text := beforeZero(c.data)
	c.skip(roundUp(len(text)+1, align))
	return string(text)
}

func beforeZero(b []byte) []byte {
	text, _, _ := bytes.Cut(b, []byte{0})
	return text
}

func littleEndian(b []byte) (n uint64) {
	for i, digit := range b {
		n |= uint64(digit) << (8 * i)
	}
	return n
}

func allOnes(size int) uint64 { return 1<<(8*size) - 1 }

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

func log2(n int64) int { return bits.Len64(uint64(n)) - 1 }

func isPowerOfTwo(n int64) bool { return n > 0 && n&(n-1) == 0 }

// bytesFor returns the size of a field that holds numbers up to n.
func bytesFor(n int64) int { return max(log2(n), 0)/8 + 1 }
