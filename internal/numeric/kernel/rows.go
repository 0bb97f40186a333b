package kernel

import "unsafe"

const (
	cacheLine = 64
	// minStreamed is the least copy that is worth the fence after it.
	minStreamed = 2 << 10
	// prefetchBytes is how far ahead of the copy memory is asked for, counting each row as at least a cache line.
	prefetchBytes = 1 << 10
	// narrowRow is the width up to which plain Go does better than the assembly, since a row fits in a register.
	narrowRow = 8
	// longRow is the width from which the runtime's copy does as well, since the processor prefetches by itself.
	longRow = 4 << 10
)

// CopyRows copies rows runs of width bytes. Strides are in bytes and positive, but srcStride may be 0.
func CopyRows(dst []byte, dstStride int, src []byte, srcStride int, rows, width int) {
	if rows <= 0 || width <= 0 {
		return
	}
	dst, src = span(dst, dstStride, rows, width), span(src, srcStride, rows, width)
	switch {
	case dstStride == width && srcStride == width:
		copy(dst, src)
	case useAssembly && width > narrowRow && width < longRow:
		copyRows(&dst[0], dstStride, &src[0], srcStride, rows, width, (prefetchBytes+width-1)/max(width, 64))
	default:
		copyRowsGo(&dst[0], dstStride, &src[0], srcStride, rows, width)
	}
}

// StreamRows is CopyRows into an array too large for the cache. Where the rows are whole cache lines, it
// writes them without reading them first.
func StreamRows(dst []byte, dstStride int, src []byte, srcStride int, rows, width int) {
	// The address is only tested for its alignment.
	address := int(uintptr(unsafe.Pointer(unsafe.SliceData(dst))) % cacheLine)
	if !useAssembly || rows <= 0 || rows*width < minStreamed || (address|dstStride|width)%cacheLine != 0 {
		CopyRows(dst, dstStride, src, srcStride, rows, width)
		return
	}
	dst, src = span(dst, dstStride, rows, width), span(src, srcStride, rows, width)
	streamRows(&dst[0], dstStride, &src[0], srcStride, rows, width)
}
