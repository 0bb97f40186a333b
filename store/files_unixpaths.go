//go:build unix && !(linux && (amd64 || arm64))

package store

import "golang.org/x/sys/unix"

func lstatPath(p filePath, st *unix.Stat_t) error {
	return uninterrupted(func() error { return unix.Lstat(p.String(), st) })
}

func (systemFiles) rename(_ handle, from, to filePath) error {
	return uninterrupted(func() error { return unix.Rename(from.String(), to.String()) })
}
