package storeutil

import (
	"errors"
	"fmt"
	"os"
)

// Spool is a temporary file that goes when it is closed, and where the system
// allows, when the program is killed.
type Spool struct {
	*os.File
	unlinked bool
}

// NewSpool makes a spool in dir, or in the system's temporary folder if dir is "".
func NewSpool(dir string) (*Spool, error) {
	file, err := os.CreateTemp(dir, ".gozarr-spool-*")
	if err != nil {
		return nil, fmt.Errorf("make a temporary file: %w", err)
	}
	return &Spool{File: file, unlinked: os.Remove(file.Name()) == nil}, nil
}

// Close discards the file.
func (s *Spool) Close() error {
	err := s.File.Close()
	if !s.unlinked {
		err = errors.Join(err, os.Remove(s.Name()))
	}
	return err
}
