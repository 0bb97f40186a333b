package blosc

import (
	"errors"
	"fmt"
	"io"
)

// A source gives the stored bytes of a chunk, from memory or by reading them.
type source struct {
	reader io.ReaderAt // nil if the window is the whole chunk
	size   int

	window   []byte // the bytes last read
	windowAt int
	// Reads go to arena[used:], so that what earlier ones returned stays valid until release.
	arena []byte
	used  int
}

// get returns the n bytes at the offset at. If it has to read them, it reads up to ahead more for later calls.
func (s *source) get(at, n, ahead int) ([]byte, error) {
	if at < 0 || n < 0 || n > s.size-at {
		return nil, corrupt("%d bytes at offset %d lie outside the chunk's %d", n, at, s.size)
	}
	if s.holds(at, n) {
		return s.window[at-s.windowAt:][:n], nil
	}
	total := n + min(ahead, s.size-at-n)
	if total > len(s.arena)-s.used {
		s.arena = make([]byte, s.used+total+total/4)
	}
	s.window, s.windowAt = s.arena[s.used:][:total], at
	s.used += total
	return s.window[:n], readFull(s.reader, s.window, at)
}

func (s *source) holds(at, n int) bool {
	return at >= s.windowAt && n <= len(s.window)-(at-s.windowAt)
}

// release ends the life of what was read since used had the value mark.
func (s *source) release(mark int) {
	if s.used > mark {
		s.window, s.used = nil, mark
	}
}

func readFull(r io.ReaderAt, p []byte, at int) error {
	n, err := r.ReadAt(p, int64(at))
	if n == len(p) && (err == nil || errors.Is(err, io.EOF)) {
		return nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("blosc: read %d bytes at offset %d: %w", len(p), at, err)
}
