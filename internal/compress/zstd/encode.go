package zstd

import (
	"bytes"
	"math"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
)

const (
	// A longer input is searched in independent segments, which bounds the
	// window to what every decoder must accept.
	segmentLog  = 23
	segmentSize = 1 << segmentLog

	trialSize = 4 * maxBlockSize

	// A block is coded before its size is known. A sequence takes at most 11
	// bytes, and the tables less than 1 KiB.
	scratchSize = maxBlockSize + 11*maxSequences + 1024
)

// encoder holds the memory for compressing below firstThoroughLevel.
type encoder struct {
	matcher   matcher
	huffman   huffmanEncoder
	sequences sequenceEncoder
	scratch   [scratchSize]byte
}

var fastEncoders = sync.Pool{New: func() any {
	e := new(encoder)
	e.sequences.literals = newLengthSymbols(&alphabets[fieldLiterals])
	e.sequences.matches = newLengthSymbols(&alphabets[fieldMatch])
	return e
}}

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
	e.sequences.repeats = initialRepeats
	for rest := src; len(rest) > 0; {
		segment := rest[:min(len(rest), segmentSize)]
		rest = rest[len(segment):]
		s := e.matcher.choose(segment, o.ElemSize)
		if o.Level >= firstTrialLevel {
			s = e.bestOf(s.alternatives(), segment[:min(len(segment), trialSize)])
		}
		e.matcher.reset(s, len(segment))
		for start := 0; start < len(segment); start += maxBlockSize {
			end := min(start+maxBlockSize, len(segment))
			dst = e.appendBlock(dst, segment[:end], start, end == len(segment) && len(rest) == 0)
		}
	}
	if o.Checksum {
		dst = le.AppendUint32(dst, uint32(xxhash.Sum64(src)))
	}
	return dst
}

// bestOf returns the strategy that compresses src the most.
func (e *encoder) bestOf(strategies [6]strategy, src []byte) (best strategy) {
	repeats, least := e.sequences.repeats, math.MaxInt
	for i, s := range strategies {
		if slices.Contains(strategies[:i], s) {
			continue
		}
		e.matcher.reset(s, len(src))
		size := 0
		for start := 0; start < len(src); start += maxBlockSize {
			_, body := e.codeBlock(src[:min(start+maxBlockSize, len(src))], start)
			size += len(body)
		}
		if e.sequences.repeats = repeats; size < least {
			best, least = s, size
		}
	}
	return best
}

func (e *encoder) appendBlock(dst, src []byte, start int, last bool) []byte {
	kind, body := e.codeBlock(src, start)
	size := len(src) - start
	if kind == blockCompressed {
		size = len(body)
	}
	return append(appendBlockHeader(dst, kind, size, last), body...)
}

// codeBlock compresses src[start:], with matches from all of src. The body is valid until the next call.
func (e *encoder) codeBlock(src []byte, start int) (kind int, body []byte) {
	m, block := &e.matcher, src[start:]
	if len(block) > 1 && bytes.Equal(block[1:], block[:len(block)-1]) {
		return blockRLE, block[:1]
	}
	anchor := m.parseTail(src, parse(m, src, start))
	literals := block
	if m.found > 0 {
		literals = m.literals[:m.copied+copy(m.literals[m.copied:], src[anchor:])]
	}
	repeats := e.sequences.repeats
	size := e.writeLiterals(e.scratch[:], literals)
	size += e.sequences.write(e.scratch[size:], m.sequences[:m.found])
	if size >= len(block) {
		e.sequences.repeats = repeats
		return blockRaw, block
	}
	return blockCompressed, e.scratch[:size]
}
