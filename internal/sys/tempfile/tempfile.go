// Package tempfile makes temporary files that not even a kill leaves behind. It imports nothing of the project.
package tempfile

import (
	"errors"
	"fmt"
	"os"
)

// File is a temporary file that goes when it is closed, and where the system
// allows, when the program is killed.
type File struct {
	*os.File
	unlinked bool
}

// New makes a temporary file in dir, or in the system's temporary folder if dir is "".
func New(dir string) (*File, error) {
	file, err := os.CreateTemp(dir, ".gozarr-spool-*")
	if err != nil {
		return nil, fmt.Errorf("make a temporary file: %w", err)
	}
	return &File{File: file, unlinked: os.Remove(file.Name()) == nil}, nil
}

// Close discards the file.
func (s *File) Close() error {
	err := s.File.Close()
	if !s.unlinked {
		err = errors.Join(err, os.Remove(s.Name()))
	}
	return err
}
