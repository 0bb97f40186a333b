//go:build !amd64 || purego

package lz4

// useAssembly is false, so the functions below are never called.
var useAssembly = false

func decodeBulk(_, _ []byte) (di, si int)            { return 0, 0 }
func writeBulk(*writer, []byte, []byte, []match) int { return 0 }
func sparseBulk(*scan, *table, *match, []byte)       {}
func denseBulk(*lane, *table, *match, *byte, uint64) {}
