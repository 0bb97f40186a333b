//go:build linux && (amd64 || arm64)

package store

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func lstatPath(p filePath, st *unix.Stat_t) error {
	var buf pathBuffer
	path := buf.terminated(p)
	for {
		// Invariant: as in openPath; and on these processors Stat_t is the
		// structure that newfstatat fills.
		_, _, errno := syscall.Syscall6(unix.SYS_NEWFSTATAT, workingFolder, uintptr(unsafe.Pointer(path)),
			uintptr(unsafe.Pointer(st)), unix.AT_SYMLINK_NOFOLLOW, 0, 0)
		if errno != unix.EINTR {
			return errnoOrNil(errno)
		}
	}
}

func (systemFiles) rename(_ handle, from, to filePath) error {
	var fromBuf, toBuf pathBuffer
	fromPath, toPath := fromBuf.terminated(from), toBuf.terminated(to)
	for {
		// Invariant: as in openPath.
		_, _, errno := syscall.Syscall6(unix.SYS_RENAMEAT, workingFolder, uintptr(unsafe.Pointer(fromPath)),
			workingFolder, uintptr(unsafe.Pointer(toPath)), 0, 0)
		if errno != unix.EINTR {
			return errnoOrNil(errno)
		}
	}
}
