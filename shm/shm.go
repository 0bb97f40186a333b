// Package shm allocates memory that several processes map, for views that they
// share without a copy.
//
// On Linux, names are those of shm_open(3), so C and Python's
// multiprocessing.shared_memory can attach. On macOS and FreeBSD they are files
// in the temporary folder. Elsewhere every call fails with [errors.ErrUnsupported].
//
// The package does not order access: processes must agree on who writes when.
//
// Of the public packages it imports only nd.
package shm

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/shmem"
	"github.com/gozarr/zarr/nd"
)

// Segment is this process's mapping of some shared memory. It lasts until Close.
type Segment struct {
	name    string
	mapping *shmem.Mapping
}

// New allocates size zero bytes that have no name. Another process gets them
// through package transfer. They are freed when the last process that has them
// closes them or dies. On Linux, the size of /dev/shm does not limit them.
func New(size int) (*Segment, error) {
	if err := checkSize(size); err != nil {
		return nil, err
	}
	f, err := shmem.Anonymous(size)
	return newSegment("", f, err)
}

// Create allocates size zero bytes that processes of the same user can [Attach]
// to. They outlive this process, until [Remove]. A name has no slash and no
// leading dot. One that is taken gives [fs.ErrExist].
//
// On Linux the memory is reserved now. So a small /dev/shm, as in many
// containers, gives an error here instead of a crash later.
func Create(name string, size int) (*Segment, error) {
	if err := checkSize(size); err != nil {
		return nil, err
	}
	f, err := shmem.Create(name, func(f *os.File) error { return shmem.Grow(f, 0, size) })
	return newSegment(name, f, err)
}

// Attach maps the memory with a name, or fails with [fs.ErrNotExist].
func Attach(name string) (*Segment, error) {
	f, err := shmem.Open(name)
	return newSegment(name, f, err)
}

// Remove removes a name. Processes that are attached keep the memory, which is
// freed after the last of them.
func Remove(name string) error { return shmem.Remove(name) }

func checkSize(size int) error {
	if size < 0 || size > mem.MaxBytes {
		return fmt.Errorf("%w: %d bytes of shared memory", fs.ErrInvalid, size)
	}
	return nil
}

func newSegment(name string, f *os.File, err error) (*Segment, error) {
	if err != nil {
		return nil, err
	}
	mapping, err := shmem.NewMapping(f, true)
	if err != nil {
		return nil, err
	}
	return &Segment{name, mapping}, nil
}

// Name returns the name, which is empty for a segment from [New].
func (s *Segment) Name() string { return s.name }

// Buffer aliases the whole segment.
func (s *Segment) Buffer() nd.Buffer { return nd.BufferOf(s.mapping) }

// UseHugePages allocates the whole segment now, in pages of 2 MiB, and keeps its
// contents. Other processes then map it many times faster: with small pages, the
// first touch of each costs more than copying it. It is quickest before the
// segment is filled.
//
// It needs Linux 6.1, and otherwise fails with [errors.ErrUnsupported]. It also
// fails when the system has no huge pages left. The segment stays usable.
func (s *Segment) UseHugePages() error { return s.mapping.UseHugePages() }

// Close releases this process's mapping. Its buffers and views then fail with
// [nd.ErrReleased]. Go slices taken from them cannot be revoked: touching one
// is a fault, so do not close a segment that is in use. Later calls do nothing.
func (s *Segment) Close() error { return s.mapping.Close() }
