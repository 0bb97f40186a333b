// Package aec implements the adaptive entropy coder of CCSDS 121.0-B-3, with the
// options of libaec, and the layer that szip puts on it.
//
// Samples form blocks, and blocks form intervals. If samples are predicted, the first of an
// interval is stored as it is, and each other as its mapped difference from the one before.
// Each block begins with the ID of its coding option. Bits fill each byte from the top.
//
// Of the project it imports only the memory pools, the kernels and package whole.
package aec

import (
	"errors"
	"fmt"
	"sync"
)

const (
	// MaxBlock is the most samples in a block.
	MaxBlock = 64
	// MaxInterval is the most blocks in an interval.
	MaxInterval = 4096

	// No run of zero blocks passes the end of a segment, which has this many blocks.
	segmentBlocks = 64
	// restOfSegment is the code for a run up to there. Smaller codes are a run's length less one, and larger ones its length.
	restOfSegment = 4
	// maxPairSum bounds the sum of two values that the second extension codes together. It is libaec's limit.
	maxPairSum = 12
)

var (
	// ErrRange reports a sample that would not be decoded as it is.
	ErrRange = errors.New("a sample does not fit the bits that are stored")

	errValue    = errors.New("aec: a coded value is out of range")
	errRun      = errors.New("aec: a run of zeros passes the end of its interval")
	errPadding  = errors.New("aec: an interval is not padded with zeros")
	errTrailing = errors.New("aec: the stream goes on after the last sample")
)

// Params are the settings that a stream does not state.
type Params struct {
	// Bits is the width of a sample, from 1 to 32.
	Bits int
	// Block is the even number of samples in a block, and Interval that of the blocks in an interval.
	Block, Interval int
	// Predict codes differences. Only then does Signed matter: decoded samples have their sign extended.
	Predict, Signed bool
	// BigEndian is the byte order of samples. With ThreeBytes, those of 17 to 24 bits take 3 bytes instead of 4.
	BigEndian, ThreeBytes bool
	// Restricted shortens the IDs, for samples of up to 4 bits.
	Restricted bool
	// PadIntervals starts each interval at a whole byte.
	PadIntervals bool
}

// Check reports settings that the format lacks. The other methods need it to have passed.
func (p Params) Check() error {
	switch {
	case p.Bits < 1 || p.Bits > 32:
		return fmt.Errorf("a sample has 1 to 32 bits, not %d", p.Bits)
	case p.Block < 2 || p.Block > MaxBlock || p.Block%2 != 0:
		return fmt.Errorf("a block has an even number of samples up to %d, not %d", MaxBlock, p.Block)
	case p.Interval < 1 || p.Interval > MaxInterval:
		return fmt.Errorf("an interval has 1 to %d blocks, not %d", MaxInterval, p.Interval)
	case p.Restricted && p.Bits > 4 && p.Bits <= 8:
		return fmt.Errorf("the restricted options are for samples of up to 4 bits, not %d", p.Bits)
	}
	return nil
}

// SampleSize returns the bytes that a decoded sample takes.
func (p Params) SampleSize() int {
	size := ceilDiv(p.Bits, 8)
	if size == 3 && !p.ThreeBytes {
		return 4
	}
	return size
}

func (p Params) checkWhole(samples []byte) error {
	if len(samples)%p.SampleSize() != 0 {
		return fmt.Errorf("%d bytes are no whole number of samples of %d bytes", len(samples), p.SampleSize())
	}
	return nil
}

// IDBits returns the width of the ID before each block.
func (p Params) IDBits() int {
	switch {
	case p.Bits > 16:
		return 5
	case p.Bits > 8:
		return 4
	case !p.Restricted:
		return 3
	case p.Bits > 2:
		return 2
	}
	return 1
}

// Bound returns the room that encoding n bytes needs.
func (p Params) Bound(n int) int { return p.bound(ceilDiv(n, p.Block*p.SampleSize())) }

func (p Params) bound(blocks int) int {
	// A run of one zero block takes a bit more than two samples of one bit.
	blockBits := int64(p.IDBits() + p.Block*p.Bits + 1)
	room := int(int64(blocks)*blockBits/8) + 2*wordBytes
	if p.PadIntervals {
		room += blocks/p.Interval + 1
	}
	return room
}

// span returns the samples in an interval.
func (p Params) span() int { return p.Block * p.Interval }

// largest returns the largest unsigned sample.
func (p Params) largest() uint32 { return uint32(uint64(1)<<p.Bits - 1) }

// bias returns what makes a signed sample unsigned. Both then have the same mapped differences.
func (p Params) bias() uint32 {
	if p.Predict && p.Signed {
		return 1 << (p.Bits - 1)
	}
	return 0
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

var intervals = sync.Pool{New: func() any { return new([]uint32) }}

// borrowInterval returns room for the values of an interval, to be put back in intervals.
func (p Params) borrowInterval() *[]uint32 {
	values := intervals.Get().(*[]uint32)
	if cap(*values) < p.span() {
		*values = make([]uint32, p.span())
	}
	*values = (*values)[:p.span()]
	return values
}
