package store

import (
	"errors"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pathBuffer holds a usual path on the stack.
type pathBuffer [256]byte

// terminated returns p as a C string. Roots and keys were checked for NUL.
func (b *pathBuffer) terminated(p filePath) *byte {
	return &append(append(append(append(b[:0], p.root...), p.key...), p.suffix...), 0)[0]
}

func errnoOrNil(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

// workingFolder is AT_FDCWD as a system call's argument.
const workingFolder = ^uintptr(-unix.AT_FDCWD - 1)

func openPath(p filePath, flags int, perm uint32) (handle, error) {
	var buf pathBuffer
	path := buf.terminated(p)
	for {
		// Invariant: path ends in NUL, and is converted within the call, which
		// keeps it alive and in place.
		h, _, errno := syscall.Syscall6(unix.SYS_OPENAT, workingFolder, uintptr(unsafe.Pointer(path)),
			uintptr(flags|unix.O_CLOEXEC|unix.O_LARGEFILE), uintptr(perm), 0, 0)
		if errno != unix.EINTR {
			return handle(h), errnoOrNil(errno)
		}
	}
}

func tryLockFile(h handle) (bool, error) {
	whole := unix.Flock_t{Type: unix.F_WRLCK}
	err := uninterrupted(func() error { return unix.FcntlFlock(uintptr(h), unix.F_OFD_SETLK, &whole) })
	switch {
	case err == nil:
		return true, nil
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EACCES):
		return false, nil
	case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOTSUP):
		return tryFlock(h) // as TensorStore falls back
	}
	return false, err
}

func unlockFile(h handle) error {
	err := unix.FcntlFlock(uintptr(h), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOTSUP) {
		return unix.Flock(h, unix.LOCK_UN)
	}
	return err
}

func (systemFiles) isLocal(p filePath) (bool, error) {
	var system unix.Statfs_t
	if err := uninterrupted(func() error { return unix.Statfs(p.String(), &system) }); err != nil {
		return false, err
	}
	const zfsMagic = 0x2fc12fc1
	switch uint32(system.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, zfsMagic, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return true, nil
	}
	return false, nil
}

// keepsInodes is false for FUSE, where a file that the kernel has forgotten may get a new number.
func (systemFiles) keepsInodes(p filePath) bool {
	var system unix.Statfs_t
	err := uninterrupted(func() error { return unix.Statfs(p.String(), &system) })
	return err != nil || uint32(system.Type) != unix.FUSE_SUPER_MAGIC
}

const aclAttribute = "system.posix_acl_access"

func hasNoACL(err error) bool { return errors.Is(err, unix.ENODATA) || errors.Is(err, unix.ENOTSUP) }

func (systemFiles) readACL(p filePath) (string, error) {
	var pathBuf, nameBuf pathBuffer
	path, name := pathBuf.terminated(p), nameBuf.terminated(filePath{root: aclAttribute})
	// Ask only for the size, without allocating, since few files have a list.
	// Invariant: as in openPath.
	_, _, errno := syscall.Syscall6(unix.SYS_GETXATTR, uintptr(unsafe.Pointer(path)), uintptr(unsafe.Pointer(name)), 0, 0, 0, 0)
	if errno == unix.ENODATA || errno == unix.ENOTSUP {
		return "", nil
	}
	const largestAttribute = 64 << 10
	acl := make([]byte, largestAttribute)
	var size int
	err := uninterrupted(func() (err error) {
		size, err = unix.Getxattr(p.String(), aclAttribute, acl)
		return err
	})
	if hasNoACL(err) {
		return "", nil
	}
	return string(acl[:max(size, 0)]), err
}

// writeACL sets a file's access control list. With none it removes the one that
// the file may have inherited from its folder.
func writeACL(h handle, acl string) error {
	if acl != "" {
		return uninterrupted(func() error { return unix.Fsetxattr(h, aclAttribute, []byte(acl), 0) })
	}
	err := uninterrupted(func() error { return unix.Fremovexattr(h, aclAttribute) })
	if hasNoACL(err) || errors.Is(err, unix.EPERM) {
		return nil // EPERM: the mount decides the permissions
	}
	return err
}

// reserveFrom is the shortest write for which reserve saves more time than it takes.
const reserveFrom = 512 << 10

// reserve spares ext4 its accounting for each block of a long write. Other file
// systems gain nothing or lose, as Btrfs does its compression. The size is left
// alone, so that a power cut never leaves zeros in place of data.
func reserve(h handle, off int64, n int) {
	if n < reserveFrom {
		return
	}
	var system unix.Statfs_t
	if unix.Fstatfs(h, &system) == nil && system.Type == unix.EXT4_SUPER_MAGIC {
		_ = unix.Fallocate(h, unix.FALLOC_FL_KEEP_SIZE, off, int64(n)) // the write reports a full disk
	}
}
