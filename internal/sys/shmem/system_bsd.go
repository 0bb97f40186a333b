//go:build darwin || freebsd

package shmem

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// folder holds plain files, since the objects of macOS's shm_open cannot grow.
func folder() string { return os.TempDir() }

// Anonymous returns a nameless file of zeros.
func Anonymous(size int) (*os.File, error) {
	f, err := os.CreateTemp(folder(), ".gozarr-")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(f.Name()), Grow(f, 0, size)); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Grow lengthens f from one size to another.
func Grow(f *os.File, _, to int) error { return f.Truncate(int64(to)) }

// Register returns a token that is [Alive] until this process dies.
func Register(_ *os.File, _ uint64) (token uint64, err error) { return uint64(os.Getpid()), nil }

// Alive reports whether the holder of a token may still act.
func Alive(_ *os.File, token uint64) (bool, error) {
	return !errors.Is(unix.Kill(int(token), 0), unix.ESRCH), nil
}
