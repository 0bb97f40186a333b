package store

import "golang.org/x/sys/unix"

func (systemFiles) isLocal(p filePath) (bool, error) {
	var system unix.Statfs_t
	err := uninterrupted(func() error { return unix.Statfs(p.String(), &system) })
	return system.Flags&unix.MNT_LOCAL != 0, err
}
