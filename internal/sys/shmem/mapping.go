package shmem

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"

	"github.com/gozarr/zarr/nd"
)

// Mapping is the whole of a shared file, as an [nd.Memory].
type Mapping struct {
	// File stays open so that it can be sent to another process.
	File     *os.File
	bytes    []byte
	released atomic.Bool
	keep     func([]byte) // nil, or takes the pages at Close
}

// NewMapping maps f and takes it over, even on failure.
func NewMapping(f *os.File, writable bool) (*Mapping, error) {
	m := &Mapping{File: f}
	size, err := Size(f)
	if size > 0 {
		m.bytes, err = Map(f, size, writable)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return m, nil
}

// Space implements [nd.Memory].
func (m *Mapping) Space() nd.Space { return nd.Shared }

// Len implements [nd.Memory].
func (m *Mapping) Len() int { return len(m.bytes) }

// Bytes implements [nd.Memory].
func (m *Mapping) Bytes() ([]byte, error) {
	if m.released.Load() {
		return nil, fmt.Errorf("shared memory: %w", nd.ErrReleased)
	}
	return m.bytes, nil
}

// UseHugePages puts the memory in huge pages, but for what is left over at its end.
func (m *Mapping) UseHugePages() error {
	_, err := m.Bytes()
	if err == nil {
		err = m.useHugePages()
	}
	if err != nil {
		return fmt.Errorf("use huge pages: %w", err)
	}
	return nil
}

// Close lets go of the memory. Later calls do nothing.
func (m *Mapping) Close() error {
	if m.released.Swap(true) {
		return nil
	}
	if m.bytes == nil {
		return m.File.Close()
	}
	if m.keep != nil {
		m.keep(m.bytes)
	}
	// The addresses stay taken while any view lives, so that a stale slice
	// faults instead of showing whatever is mapped next.
	err := forbid(m.bytes)
	runtime.AddCleanup(m, func(b []byte) { _ = Unmap(b) }, m.bytes)
	return errors.Join(err, m.File.Close())
}
