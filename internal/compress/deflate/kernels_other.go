//go:build !amd64 || purego

package deflate

import "hash/adler32"

// useAssembly exists for the tests, which run every path that the build has.
var useAssembly = false

func decodeBulk(*inflater) bool { return true }

func adlerChecksum(data []byte) uint32 { return adler32.Checksum(data) }
