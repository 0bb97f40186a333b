//go:build !amd64 || purego

package lz4

// useAssembly is false, so the functions below are never called.
var useAssembly = false

func decodeBulk(_, _ []byte) (di, si int)            { return 0, 0 }
func writeBulk(*writer, []byte, []byte, []Match) int { return 0 }
func sparseBulk(*scan, *table, *Match, []byte)       {}
func denseBulk(*lane, *table, *Match, *byte, uint64) {}
