//go:build unix

package server

import (
	"io/fs"
	"syscall"
)

// fileNumber tells apart the files that a folder has at one time.
func fileNumber(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
