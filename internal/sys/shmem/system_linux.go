package shmem

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// folder is where shm_open(3) keeps its names.
func folder() string { return "/dev/shm" }

const anonymousSeals = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW | unix.F_SEAL_SEAL

// Anonymous returns a nameless file of zeros, whose size nobody can change.
func Anonymous(size int) (*os.File, error) {
	fd, err := unix.MemfdCreate("gozarr", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	f := os.NewFile(uintptr(fd), "shared memory")
	if err = f.Truncate(int64(size)); err == nil {
		_, err = unix.FcntlInt(f.Fd(), unix.F_ADD_SEALS, anonymousSeals)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// growStep is small enough to finish between signals: an interrupted
// fallocate may give back all that it had got.
const growStep = 4 << 20

// Grow lengthens f from one size to another. It reserves the pages now, since a
// full /dev/shm would otherwise show as a fault when they are first touched.
func Grow(f *os.File, from, to int) error {
	var room unix.Statfs_t
	var err error
	if unix.Fstatfs(int(f.Fd()), &room) == nil && room.Blocks > 0 && uint64(to-from)/uint64(room.Bsize) > room.Bavail {
		err = unix.ENOSPC
	}
	for from < to && (err == nil || errors.Is(err, unix.EINTR)) {
		step := min(to-from, growStep)
		if err = unix.Fallocate(int(f.Fd()), 0, int64(from), int64(step)); err == nil {
			from += step
		}
	}
	if err != nil {
		return fmt.Errorf("reserve %d bytes in %s: %w", to, folder(), err)
	}
	return nil
}

// Register returns a token that is [Alive] until f is closed and unmapped or its
// process dies. serial is positive, and is used once in the life of the file.
//
// The token is a locked byte, so it holds across PID namespaces and PID reuse.
func Register(f *os.File, serial uint64) (token uint64, err error) {
	return serial, os.NewSyscallError("fcntl", unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, byteLock(serial)))
}

// Alive reports whether the holder of a token other than f's own may still act.
func Alive(f *os.File, token uint64) (bool, error) {
	lock := byteLock(token)
	err := unix.FcntlFlock(f.Fd(), unix.F_OFD_GETLK, lock)
	return lock.Type != unix.F_UNLCK, os.NewSyscallError("fcntl", err)
}

func byteLock(token uint64) *unix.Flock_t {
	return &unix.Flock_t{Type: unix.F_WRLCK, Start: int64(token), Len: 1}
}
