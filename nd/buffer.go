package nd

import (
	"errors"
	"fmt"
)

// ErrReleased reports the use of a buffer whose [Memory] has been released.
var ErrReleased = errors.New("the memory has been released")

// Space is a kind of memory.
type Space uint8

// The kinds of memory.
const (
	Host   Space = iota // this process's own, pinned memory included
	Shared              // mapped by several processes
	Device              // a GPU's, which the host cannot address
)

// String returns "host", "shared" or "device".
func (s Space) String() string {
	switch s {
	case Host:
		return "host"
	case Shared:
		return "shared"
	case Device:
		return "device"
	}
	return fmt.Sprintf("Space(%d)", uint8(s))
}

// Memory is an allocation outside the Go heap.
type Memory interface {
	Space() Space
	Len() int
	// Bytes aliases the whole allocation. It fails for device memory and after a release.
	Bytes() ([]byte, error)
}

// Buffer is an untyped window on memory that it does not own.
// The zero Buffer is empty host memory.
type Buffer struct {
	heap     []byte
	memory   Memory
	off, len int
	readOnly bool
}

// HostBuffer returns a buffer that aliases b.
func HostBuffer(b []byte) Buffer { return Buffer{heap: b, len: len(b)} }

// BufferOf returns a buffer on the whole of m.
func BufferOf(m Memory) Buffer { return Buffer{memory: m, len: m.Len()} }

// Len returns the size in bytes.
func (b Buffer) Len() int { return b.len }

// Space returns the kind of memory.
func (b Buffer) Space() Space {
	if b.memory == nil {
		return Host
	}
	return b.memory.Space()
}

// Memory returns the allocation that b lies in and b's offset there.
// The allocation is nil for a buffer made by [HostBuffer].
func (b Buffer) Memory() (m Memory, offset int) { return b.memory, b.off }

// Bytes aliases the buffer, or fails with [ErrDeviceMemory]. It never copies.
// Do not write to the bytes of a read-only buffer.
func (b Buffer) Bytes() ([]byte, error) {
	all := b.heap
	if b.memory != nil {
		if b.memory.Space() == Device {
			return nil, ErrDeviceMemory
		}
		var err error
		if all, err = b.memory.Bytes(); err != nil {
			return nil, err
		}
	}
	return all[b.off : b.off+b.len : b.off+b.len], nil
}

// Slice returns the window from byte lo up to hi.
func (b Buffer) Slice(lo, hi int) (Buffer, error) {
	if lo < 0 || hi < lo || hi > b.len {
		return Buffer{}, fmt.Errorf("%w: bytes %d:%d of a buffer of %d", ErrSelection, lo, hi, b.len)
	}
	b.off, b.len = b.off+lo, hi-lo
	return b, nil
}

// ReadOnly returns the same window, marked so that it is refused as a target.
func (b Buffer) ReadOnly() Buffer {
	b.readOnly = true
	return b
}

// Writable reports whether b may be a target.
func (b Buffer) Writable() bool { return !b.readOnly }
