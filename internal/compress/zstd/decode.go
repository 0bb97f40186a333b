package zstd

import (
	"errors"
	"io"
	"sync"

	"github.com/cespare/xxhash/v2"
)

type decoder struct {
	sequences sequenceDecoder
	huffman   huffmanDecoder
	literals  [maxBlockSize + copySlack]byte
}

var decoders = sync.Pool{New: func() any {
	d := new(decoder)
	d.sequences.bulk = newBulkState()
	return d
}}

// Decode decompresses all frames of src into dst and returns their size, or
// io.ErrShortBuffer if they do not fit. It may overwrite all of dst, and never
// touches dst's spare capacity. Frames that need a dictionary are refused.
func Decode(dst, src []byte) (n int, err error) {
	d := decoders.Get().(*decoder)
	for more := true; more && err == nil; more = len(src) > 0 {
		var size int
		size, src, err = d.decodeFrame(dst[n:], src)
		n += size
	}
	d.sequences.out, d.sequences.in, d.sequences.literals = nil, nil, nil
	decoders.Put(d)
	if err != nil {
		return 0, err
	}
	return n, nil
}

var errWrongSize = corrupt("the content is not of the size that its frame states")

func (d *decoder) decodeFrame(dst, src []byte) (n int, rest []byte, err error) {
	h, src, err := readFrameHeader(src)
	switch {
	case err != nil || h.skippable:
		return 0, src, err
	case h.dictionary != 0:
		return 0, nil, corrupt("the frame needs a dictionary")
	case h.size > uint64(len(dst)):
		// A caller may answer a short buffer with a larger one, so the claim must be credible.
		if most, _, err := skipBlocks(src, h.hasChecksum); err != nil {
			return 0, nil, err
		} else if h.size > most {
			return 0, nil, errWrongSize
		}
		return 0, nil, io.ErrShortBuffer
	case h.hasSize:
		dst = dst[:h.size]
	}
	d.forgetTables()
	n, src, err = d.decodeBlocks(dst[:len(dst):len(dst)], 0, src)
	switch {
	case h.hasSize && (errors.Is(err, io.ErrShortBuffer) || err == nil && n != len(dst)):
		return 0, nil, errWrongSize
	case err != nil || !h.hasChecksum:
		return n, src, err
	case len(src) < checksumSize:
		return 0, nil, errTruncated
	case le.Uint32(src) != uint32(xxhash.Sum64(dst[:n])):
		return 0, nil, corrupt("checksum mismatch")
	}
	return n, src[checksumSize:], nil
}

// forgetTables sets what a frame without a dictionary begins with.
func (d *decoder) forgetTables() {
	s := &d.sequences
	d.huffman.defined = false
	for i, offset := range initialRepeats {
		s.repeats[i] = uint64(offset)
	}
	for field := range s.tables {
		s.tables[field].defined = false
	}
}

// decodeBlocks writes to dst from start on, and returns where it ended.
func (d *decoder) decodeBlocks(dst []byte, start int, src []byte) (n int, rest []byte, err error) {
	s := &d.sequences
	s.out, s.written = dst, start
	for b := (block{}); !b.last; {
		if b, src, err = readBlock(src); err != nil {
			return 0, nil, err
		}
		before := s.written
		switch {
		case b.kind == blockCompressed:
			err = d.decodeCompressed(b.body)
		case b.size > len(dst)-s.written:
			err = io.ErrShortBuffer
		case b.kind == blockRaw:
			s.written += copy(dst[s.written:], b.body)
		default:
			s.written += b.size
			repeatByte(dst[before:s.written], b.body[0])
		}
		if err != nil {
			return 0, nil, err
		}
		if s.written-before > maxBlockSize {
			return 0, nil, corrupt("block too large")
		}
	}
	return s.written, src, nil
}

func repeatByte(dst []byte, c byte) {
	if c == 0 || len(dst) == 0 {
		clear(dst)
		return
	}
	dst[0] = c
	for n := 1; n < len(dst); {
		n += copy(dst[n:], dst[:n])
	}
}

func (d *decoder) decodeCompressed(src []byte) error {
	s := &d.sequences
	section, rest, err := readLiterals(src)
	if err != nil {
		return err
	}
	if s.left, rest, err = readCount(rest); err != nil {
		return err
	}
	if s.left == 0 {
		if len(rest) > 0 {
			return errBadSequences
		}
		if section.size > len(s.out)-s.written {
			return io.ErrShortBuffer
		}
		s.written += section.size
		return d.decodeLiterals(s.out[s.written-section.size:s.written], section)
	}
	s.in, s.literals = src, section.body
	if section.kind != literalsRaw || len(rest) < copySlack {
		s.literals = d.literals[:section.size]
		if err := d.decodeLiterals(s.literals, section); err != nil {
			return err
		}
	}
	return s.run(rest)
}

type literalsSection struct {
	kind        int
	size        int // when decoded
	fourStreams bool
	body        []byte
}

var errBadLiterals = corrupt("bad literals header")

func readLiterals(src []byte) (s literalsSection, rest []byte, err error) {
	v := littleEndian(src[:min(len(src), 5)])
	format := v >> 2 & 3
	s.kind, s.fourStreams = int(v&3), format != 0
	var header, body int
	switch {
	case s.kind >= literalsHuffman:
		h := huffmanHeaders[format]
		header, s.size, body = h.bytes, int(lowBits(v>>4, uint(h.bits))), int(lowBits(v>>(4+h.bits), uint(h.bits)))
	case format == 1:
		header, s.size = 2, int(lowBits(v>>4, 12))
	case format == 3:
		header, s.size = 3, int(lowBits(v>>4, 20))
	default:
		header, s.size = 1, int(lowBits(v>>3, 5))
	}
	switch s.kind {
	case literalsRaw:
		body = s.size
	case literalsRLE:
		body = 1
	}
	if s.size > maxBlockSize || header+body > len(src) {
		return s, nil, errBadLiterals
	}
	s.body = src[header : header+body]
	return s, src[header+body:], nil
}

func (d *decoder) decodeLiterals(dst []byte, s literalsSection) (err error) {
	switch s.kind {
	case literalsRaw:
		copy(dst, s.body)
		return nil
	case literalsRLE:
		repeatByte(dst, s.body[0])
		return nil
	case literalsHuffman:
		if s.body, err = d.huffman.readTree(s.body); err != nil {
			return err
		}
	}
	if !d.huffman.defined {
		return corrupt("no earlier Huffman tree to repeat")
	}
	return d.huffman.decode(dst, s.body, s.fourStreams)
}
