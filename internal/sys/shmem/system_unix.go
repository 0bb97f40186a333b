//go:build linux || darwin || freebsd

package shmem

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const noFollow = unix.O_NOFOLLOW

var errUnsupported error

// Map maps the first size bytes of f. Bytes past the end of f may be mapped,
// but not touched until f has grown.
func Map(f *os.File, size int, writable bool) ([]byte, error) {
	prot := unix.PROT_READ
	if writable {
		prot |= unix.PROT_WRITE
	}
	start, err := unix.MmapPtr(int(f.Fd()), 0, alignedHint(size), uintptr(size), prot, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %d bytes of shared memory: %w", size, err)
	}
	return unsafe.Slice((*byte)(start), size), nil
}

const hugePage = 2 << 20

// alignedHint returns an address where a huge page can begin and size bytes were free just now, or nil.
func alignedHint(size int) unsafe.Pointer {
	if size < hugePage {
		return nil
	}
	room := uintptr(size) + hugePage
	start, err := unix.MmapPtr(-1, 0, nil, room, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil || unix.MunmapPtr(start, room) != nil {
		return nil
	}
	return unsafe.Add(start, -uintptr(start)%hugePage)
}

// Unmap undoes [Map].
func Unmap(b []byte) error {
	return unix.MunmapPtr(unsafe.Pointer(unsafe.SliceData(b)), uintptr(len(b)))
}

// forbid replaces a mapping by addresses that cannot be touched.
func forbid(b []byte) error {
	// b is exactly a mapping that Map made, so MAP_FIXED replaces nothing else.
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&b[0]), uintptr(len(b)),
		unix.PROT_NONE, unix.MAP_FIXED|unix.MAP_PRIVATE|unix.MAP_ANON)
	return err
}
