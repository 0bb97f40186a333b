package npystore

import (
	"bytes"
	"fmt"
	"io"

	"github.com/gozarr/zarr/internal/sys/tempfile"
)

// spoolMemoryBytes is the most of a pipe that is kept in memory.
const spoolMemoryBytes = 16 << 20

// spool keeps what is written to it: in memory while that is little, and then in a temporary file.
type spool struct {
	held []byte
	file *tempfile.File
	size int64
}

func (s *spool) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	if s.size <= spoolMemoryBytes {
		s.held = append(s.held, p...)
		return len(p), nil
	}
	if err := s.writeFile(p); err != nil {
		return 0, fmt.Errorf("cannot use a temporary file; set TMPDIR to a folder with room: %w", err)
	}
	return len(p), nil
}

func (s *spool) writeFile(p []byte) (err error) {
	if s.file == nil {
		if s.file, err = tempfile.New(""); err != nil {
			return err
		}
		if _, err := s.file.Write(s.held); err != nil {
			return err
		}
		s.held = nil
	}
	_, err = s.file.Write(p)
	return err
}

func (s *spool) section() *io.SectionReader {
	if s.file == nil {
		return io.NewSectionReader(bytes.NewReader(s.held), 0, s.size)
	}
	return io.NewSectionReader(s.file, 0, s.size)
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // its contents are not needed
	}
}
