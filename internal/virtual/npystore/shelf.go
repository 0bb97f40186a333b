package npystore

import (
	"bytes"
	"fmt"
	"io"
	"sync"

	"github.com/gozarr/zarr/internal/sys/tempfile"
)

// shelf keeps the expanded entries of an archive: in memory while they are little,
// and then in one temporary file. Unlike a spool it takes several at once.
type shelf struct {
	mu               sync.Mutex
	inMemory, inFile int64
	file             *tempfile.File
}

// keep stores the size bytes that r has.
func (s *shelf) keep(r io.Reader, size int64) (io.ReaderAt, error) {
	file, off, err := s.reserve(size)
	if err != nil {
		return nil, fmt.Errorf("cannot use a temporary file; set TMPDIR to a folder with room: %w", err)
	}
	if file == nil {
		data := make([]byte, size)
		if _, err := io.ReadFull(r, data); err != nil {
			return nil, err
		}
		return bytes.NewReader(data), nil
	}
	if _, err := io.CopyN(io.NewOffsetWriter(file, off), r, size); err != nil {
		return nil, err
	}
	return io.NewSectionReader(file, off, size), nil
}

// reserve returns no file for room in memory.
func (s *shelf) reserve(size int64) (file *tempfile.File, off int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size <= spoolMemoryBytes-s.inMemory {
		s.inMemory += size
		return nil, 0, nil
	}
	if s.file == nil {
		if s.file, err = tempfile.New(""); err != nil {
			return nil, 0, err
		}
	}
	off = s.inFile
	s.inFile += size
	return s.file, off, nil
}

func (s *shelf) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		_ = s.file.Close() // its contents are not needed
	}
}
