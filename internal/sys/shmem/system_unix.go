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
	b, err := unix.Mmap(int(f.Fd()), 0, size, prot, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %d bytes of shared memory: %w", size, err)
	}
	return b, nil
}

// Unmap undoes [Map].
func Unmap(b []byte) error { return unix.Munmap(b) }

// forbid replaces a mapping by addresses that cannot be touched.
func forbid(b []byte) error {
	// b is exactly a mapping that Map made, so MAP_FIXED replaces nothing else.
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&b[0]), uintptr(len(b)),
		unix.PROT_NONE, unix.MAP_FIXED|unix.MAP_PRIVATE|unix.MAP_ANON)
	return err
}
