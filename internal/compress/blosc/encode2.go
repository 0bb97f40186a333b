package blosc

import (
	"bytes"
	"errors"
	"math"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/sched"
)

// MaxInput2 is the most bytes that one Blosc2 chunk can hold.
const MaxInput2 = math.MaxInt32 - extendedSize

// Split says when a block is held as a stream for each byte of the element.
type Split int

// The choices of a Split. Streams that would be tiny are never made.
const (
	// SplitAuto splits after a byte shuffle, unless the compressor is a thorough one.
	SplitAuto Split = iota
	SplitAlways
	SplitNever
)

// Options2 say how to compress to Blosc2, which has no snappy.
type Options2 struct {
	Options
	// Delta applies the delta filter, which takes the place of a shuffle.
	Delta bool
	Split Split
}

// Bound2 is Bound for Encode2.
func Bound2(n int) int { return Bound(n) + extendedSize - headerSize }

// Encode2 is EncodeParallel for a Blosc2 chunk.
func Encode2(loop sched.Loop, dst, src []byte, o Options2) ([]byte, error) {
	c, err := o.check(len(src), MaxInput2)
	if err != nil {
		return nil, err
	}
	if c.format == formatSnappy || o.Delta && o.Shuffle != None {
		return nil, errors.New("blosc: Blosc2 is not written with snappy, or with both delta and a shuffle")
	}
	split := o.Split == SplitAlways
	if o.Split == SplitAuto {
		split = o.Shuffle == Byte && (!c.thorough || c.format == formatZstd && o.Level <= 5)
	}
	h := newHeader(len(src), c, o.Options, split, o.BlockSize > 0)
	h.blosc2 = true
	h.extra = extendedSize - headerSize
	filtered := src
	if o.Delta && o.Level > 0 {
		scratch := mem.Borrow(len(src))
		defer scratch.Release()
		filtered = scratch.B
		applyDelta(filtered, src, h.blockSize, h.typeSize)
		h.flags |= flagDelta
	}
	return encoding{h, c, o.Level}.encode(loop, dst, src, filtered)
}

// putRun writes a stream that is one byte throughout, and returns its size. It returns 0 for any other, or if it does not fit.
func putRun(dst, stream []byte) int {
	if len(dst) <= wordSize || !bytes.Equal(stream[1:], stream[:len(stream)-1]) {
		return 0
	}
	value := stream[0]
	putWord(dst, -int(value))
	if value == 0 {
		return wordSize
	}
	dst[wordSize] = 1
	return wordSize + 1
}
