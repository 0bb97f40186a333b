package zstd

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"github.com/gozarr/zarr/internal/compress/lz"
	"github.com/gozarr/zarr/internal/sys/mem"
)

const (
	// A longer input is searched in independent segments, which bounds the
	// window to what every decoder must accept.
	segmentLog  = 23
	segmentSize = 1 << segmentLog

	// A block is coded before its size is known. A sequence takes at most 11
	// bytes, and the tables less than 1 KiB.
	scratchSize = maxBlockSize + 11*lz.MaxSequences + 1024
)

// encoder holds the memory for compressing below firstThoroughLevel.
type encoder struct {
	parser    lz.Parser
	literals  literalEncoder
	sequences sequenceEncoder
	scratch   [scratchSize]byte
}

var fastEncoders mem.Pool[encoder]

func takeEncoder() *encoder {
	if e := fastEncoders.Get(); e != nil {
		return e
	}
	e := new(encoder)
	e.sequences.literals = newLengthSymbols(&alphabets[fieldLiterals])
	e.sequences.matches = newLengthSymbols(&alphabets[fieldMatch])
	return e
}

func (e *encoder) release() {
	e.parser.Release()
	fastEncoders.Put(e)
}

func appendFrameHeader(dst []byte, size int, checksum bool) []byte {
	dst = le.AppendUint32(dst, frameMagic)
	flags := byte(0)
	if checksum {
		flags = flagChecksum
	}
	switch {
	case size < 256:
		return append(dst, flags|flagSingleSegment, byte(size))
	case size < 256+1<<16:
		return le.AppendUint16(append(dst, flags|flagSingleSegment|1<<6), uint16(size-256))
	case size <= segmentSize:
		return le.AppendUint32(append(dst, flags|flagSingleSegment|2<<6), uint32(size))
	}
	return le.AppendUint64(append(dst, flags|3<<6, (segmentLog-10)<<3), uint64(size))
}

func appendBlockHeader(dst []byte, kind, size int, last bool) []byte {
	h := kind<<1 | size<<3
	if last {
		h |= 1
	}
	return append(dst, byte(h), byte(h>>8), byte(h>>16))
}

func (e *encoder) appendFrame(dst, src []byte, o Options) []byte {
	dst = appendFrameHeader(dst, len(src), o.Checksum)
	if len(src) == 0 {
		dst = appendBlockHeader(dst, blockRaw, 0, true)
	}
	e.restart(initialRepeats)
	for rest := src; len(rest) > 0; {
		segment := rest[:min(len(rest), segmentSize)]
		rest = rest[len(segment):]
		e.parser.Reset(segment, o.effort(), o.ElemSize)
		for start := 0; start < len(segment); start += maxBlockSize {
			end := min(start+maxBlockSize, len(segment))
			dst = e.appendBlocks(dst, segment[:end], start, end == len(segment) && len(rest) == 0)
		}
	}
	if o.Checksum {
		dst = le.AppendUint32(dst, uint32(xxhash.Sum64(src)))
	}
	return dst
}

// restart sets the offsets that the decoder remembers, and counts on none of its tables.
func (e *encoder) restart(repeats [3]uint32) {
	e.sequences.repeats = repeats
	e.sequences.distributions = [fields]distribution{}
	e.literals.lengths = [256]uint8{}
}

// appendBlocks compresses src[start:], with matches from all of src.
func (e *encoder) appendBlocks(dst, src []byte, start int, last bool) []byte {
	rest := src[start:]
	if len(rest) > 1 && bytes.Equal(rest[1:], rest[:len(rest)-1]) {
		return append(appendBlockHeader(dst, blockRLE, len(rest), last), rest[0])
	}
	e.parser.Parse(src, start)
	for len(rest) > 0 {
		b := e.parser.NextBlock()
		dst = e.appendBlock(dst, b, last && len(b.Content) == len(rest))
		rest = rest[len(b.Content):]
	}
	return dst
}

func (e *encoder) appendBlock(dst []byte, b *lz.Block, last bool) []byte {
	repeats := e.sequences.repeats
	size := e.literals.write(e.scratch[:], b.Literals, &b.Counts)
	size += e.sequences.write(e.scratch[size:], b.Sequences)
	if size >= len(b.Content) {
		e.restart(repeats)
		return append(appendBlockHeader(dst, blockRaw, len(b.Content), last), b.Content...)
	}
	return append(appendBlockHeader(dst, blockCompressed, size, last), e.scratch[:size]...)
}
