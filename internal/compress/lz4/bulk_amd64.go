//go:build !purego

package lz4

import "golang.org/x/sys/cpu"

//go:generate go run -tags generate ./gen -out bulk_amd64.s

var useAssembly = cpu.X86.HasAVX2

// decodeBulk decodes sequences until one is invalid or near the end of either slice, and returns where it starts.
//
//go:noescape
func decodeBulk(dst, src []byte) (di, si int)

// writeBulk writes matches until one is near the end of dst or src, and returns how many it wrote.
//
//go:noescape
func writeBulk(w *writer, dst, src []byte, matches []Match) (written int)

// sparseBulk is the loop of searchSparse, until it is vectorMargin from the end of src.
//
//go:noescape
func sparseBulk(s *scan, t *table, matches *Match, src []byte)

// denseBulk is denseBulkGo. It is given the first element of each of the finder's arrays.
//
//go:noescape
func denseBulk(lanes *lane, tables *table, matches *Match, src *byte, multiplier uint64)
