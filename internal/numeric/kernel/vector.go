//go:build (amd64 || arm64) && !purego

package kernel

// The split and join functions move n elements, at least 32, to and from a plane for each of their bytes.
// The elements of splitBits and joinBits have 8 bytes, and plane b has bit b of each.

//go:noescape
func split2(elements *byte, planes *[8]*byte, n int)

//go:noescape
func split4(elements *byte, planes *[8]*byte, n int)

//go:noescape
func split8(elements *byte, planes *[8]*byte, n int)

//go:noescape
func splitBits(elements *byte, planes *[8]*byte, n int)

//go:noescape
func join2(elements *byte, planes *[8]*byte, n int)

//go:noescape
func join4(elements *byte, planes *[8]*byte, n int)

//go:noescape
func join8(elements *byte, planes *[8]*byte, n int)

//go:noescape
func joinBits(elements *byte, planes *[8]*byte, n int)

// The transpose functions do one or more tiles side by side, of the shape that tileShape gives.

//go:noescape
func transpose1(dst *byte, dstStride int, src *byte, srcStride, tiles int)

//go:noescape
func transpose2(dst *byte, dstStride int, src *byte, srcStride, tiles int)

//go:noescape
func transpose4(dst *byte, dstStride int, src *byte, srcStride, tiles int)

//go:noescape
func transpose8(dst *byte, dstStride int, src *byte, srcStride, tiles int)

// permute reorders every 16 of n bytes, a positive multiple of 32.
//
//go:noescape
func permute(dst, src *byte, n int, order *[16]byte)

// copyRows copies at least one row of more than narrowRow bytes, and prefetches the row that is ahead rows on.
//
//go:noescape
func copyRows(dst *byte, dstStride int, src *byte, srcStride, rows, width, ahead int)

// streamRows copies at least one row. In dst each is a positive number of whole cache lines.
//
//go:noescape
func streamRows(dst *byte, dstStride int, src *byte, srcStride, rows, width int)
