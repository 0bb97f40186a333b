package pickleop

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

// IsCutShort reports whether the size bytes of r are the beginning of a pickle
// without its end, as a writer that was killed leaves them. No bytes at all are
// that too; bytes that are no pickle are not.
//
// It builds no values, and passes over long strings and all frames but the last
// without reading them. The only errors are those of r.
func IsCutShort(r io.ReaderAt, size int64) (bool, error) {
	const window = 16 << 10
	s := scanner{source: io.NewSectionReader(r, 0, size), left: uint64(max(size, 0))}
	s.Reader = bufio.NewReaderSize(s.source, int(min(s.left, window)))
	for op := s.word(1); s.err == nil; op = s.word(1) {
		isFirst := s.left == uint64(size-1)
		if isFirst && op != Proto || !s.skipArgument(byte(op)) {
			return false, nil
		}
	}
	if errors.Is(s.err, errEnded) {
		return true, nil
	}
	return false, s.err
}

var errEnded = errors.New("the bytes end before the pickle")

// scanner walks over opcodes. After a failure its methods do nothing.
type scanner struct {
	*bufio.Reader
	source *io.SectionReader
	left   uint64
	err    error
}

// skipArgument reports false for the opcode that ends a pickle, and for an unknown one.
func (s *scanner) skipArgument(op byte) bool {
	switch op {
	case Mark, EmptyTuple, Pop, PopMark, Dup, None, Reduce, EmptyList, Append, Build,
		Appends, SetItem, Tuple, SetItems, EmptyDict, NewObj, Tuple1, Tuple2, Tuple3,
		NewTrue, NewFalse, EmptySet, AddItems, FrozenSet, NewObjEx, StackGlobal, Memoize:
	case Proto, BinInt1, BinGet, BinPut:
		s.skip(1)
	case BinInt2:
		s.skip(2)
	case BinInt, LongBinGet, LongBinPut:
		s.skip(4)
	case BinFloat:
		s.skip(8)
	case Long1, ShortBinUnicode, ShortBinBytes:
		s.skip(s.word(1))
	case Long4, BinUnicode, BinBytes:
		s.skip(s.word(4))
	case BinUnicode8, BinBytes8, ByteArray8:
		s.skip(s.word(8))
	case Global:
		for lines := 0; lines < 2 && s.err == nil; {
			if s.word(1) == '\n' {
				lines++
			}
		}
	case Frame:
		s.skipFrame()
	default:
		return false
	}
	return true
}

// skipFrame stays at the start of a frame that ends with the bytes, since a
// writer may have been killed between two frames.
func (s *scanner) skipFrame() {
	length := s.word(8)
	if s.err != nil || length == s.left {
		return
	}
	// A whole pickle may have other bytes after it, which Python ignores.
	if length > 0 && length < s.left {
		var last [1]byte
		_, s.err = s.source.ReadAt(last[:], s.source.Size()-int64(s.left-length)-1)
		if last[0] == Stop {
			return
		}
	}
	s.skip(length)
}

// take accounts for n bytes, and reports whether they are there.
func (s *scanner) take(n uint64) bool {
	if s.err == nil && n > s.left {
		s.err = errEnded
	}
	if s.err == nil {
		s.left -= n
	}
	return s.err == nil
}

func (s *scanner) word(size uint64) uint64 {
	var word [8]byte
	if s.take(size) {
		var bytes []byte
		bytes, s.err = s.Peek(int(size))
		_, _ = s.Discard(copy(word[:], bytes)) // they are in the buffer
	}
	return binary.LittleEndian.Uint64(word[:])
}

func (s *scanner) skip(n uint64) {
	switch {
	case !s.take(n):
	case n <= uint64(s.Buffered()):
		_, s.err = s.Discard(int(n))
	default:
		_, s.err = s.source.Seek(-int64(s.left), io.SeekEnd)
		s.Reset(s.source)
	}
}
