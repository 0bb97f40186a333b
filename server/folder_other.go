//go:build !unix

package server

import "io/fs"

// fileNumber is the same for all files where the system does not give one.
func fileNumber(fs.FileInfo) uint64 { return 0 }
