package shmem

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

func (m *Mapping) useHugePages() error {
	whole := m.bytes[:len(m.bytes)&^(hugePage-1)]
	for at := 0; at < len(whole); at += hugePage {
		// The kernel collapses only a range that has a page.
		err := unix.Madvise(whole[at:at+1], unix.MADV_POPULATE_WRITE)
		if err == nil {
			err = collapse(whole[at : at+hugePage])
		}
		if errors.Is(err, unix.EINVAL) {
			return errors.ErrUnsupported
		}
		if err != nil {
			return os.NewSyscallError("madvise", err)
		}
	}
	return nil
}

// collapse tries again, since a page that was only just touched may be busy.
func collapse(b []byte) (err error) {
	for range 10 {
		if err = unix.Madvise(b, unix.MADV_COLLAPSE); !errors.Is(err, unix.EAGAIN) {
			break
		}
	}
	return err
}

// isNameless reports whether f is as [Anonymous] makes it. Then it takes no room
// in a folder, and neither its size nor how it may be mapped can change.
func isNameless(f *os.File) bool {
	seals, err := unix.FcntlInt(f.Fd(), unix.F_GET_SEALS, 0)
	if err != nil || seals&^unix.F_SEAL_EXEC != anonymousSeals {
		return false
	}
	flags, err := unix.FcntlInt(f.Fd(), unix.F_GETFL, 0)
	return err == nil && flags&unix.O_ACCMODE == unix.O_RDWR
}

// movePages returns a new mapping of the same memory, which takes over b's page tables, or else nil.
func movePages(b []byte) []byte {
	size := uintptr(len(b))
	// b's addresses stay taken. Kernels before 5.13 refuse this.
	to, err := unix.MremapPtr(unsafe.Pointer(&b[0]), size, alignedHint(len(b)), size, unix.MREMAP_MAYMOVE|unix.MREMAP_DONTUNMAP)
	if err != nil {
		return nil
	}
	return unsafe.Slice((*byte)(to), len(b))
}
