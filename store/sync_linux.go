package store

import (
	"syscall"
	_ "unsafe" // for go:linkname
)

// The runtime keeps these two for programs outside it: see go.dev/issue/67401.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// syncData is fdatasync, and frees its processor for other goroutines at once.
// An ordinary system call keeps it until the scheduler notices the wait, which
// left a third of the time idle in a write of many small chunks.
//
//go:nosplit
//go:norace
func syncData(h handle) error {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall(syscall.SYS_FDATASYNC, uintptr(h), 0, 0)
	exitsyscall()
	if errno != 0 {
		return errno
	}
	return nil
}
