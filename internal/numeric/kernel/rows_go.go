package kernel

import "unsafe"

// piece is a run of bytes that the compiler moves with one load and one store.
type piece interface {
	[1]byte | [2]byte | [4]byte | [8]byte | [16]byte
}

// copyRowsGo is the Go twin of copyRows. It has a loop for each class of width, since a call of copy for each row
// costs more than moving a narrow one.
func copyRowsGo(dst *byte, dstStride int, src *byte, srcStride, rows, width int) {
	d, s := unsafe.Pointer(dst), unsafe.Pointer(src)
	switch {
	case width == 1:
		copyPieces[[1]byte](d, dstStride, s, srcStride, rows)
	case width == 2:
		copyPieces[[2]byte](d, dstStride, s, srcStride, rows)
	case width < 4:
		copyEnds[[2]byte](d, dstStride, s, srcStride, rows, width)
	case width == 4:
		copyPieces[[4]byte](d, dstStride, s, srcStride, rows)
	case width < 8:
		copyEnds[[4]byte](d, dstStride, s, srcStride, rows, width)
	case width == 8:
		copyPieces[[8]byte](d, dstStride, s, srcStride, rows)
	case width < 16:
		copyEnds[[8]byte](d, dstStride, s, srcStride, rows, width)
	case width == 16:
		copyPieces[[16]byte](d, dstStride, s, srcStride, rows)
	case width <= 32:
		copyEnds[[16]byte](d, dstStride, s, srcStride, rows, width)
	case width <= 64:
		copyDoubleEnds(d, dstStride, s, srcStride, rows, width)
	default:
		for r := range rows {
			copy(unsafe.Slice(at(dst, r*dstStride), width), unsafe.Slice(at(src, r*srcStride), width))
		}
	}
}

// copyPieces copies rows of exactly one piece.
func copyPieces[P piece](dst unsafe.Pointer, dstStride int, src unsafe.Pointer, srcStride, rows int) {
	// The addresses never advance past the last row, which the garbage collector would not allow.
	for ; rows > 4; rows -= 4 {
		*(*P)(dst) = *(*P)(src)
		*(*P)(unsafe.Add(dst, dstStride)) = *(*P)(unsafe.Add(src, srcStride))
		dst, src = unsafe.Add(dst, 2*dstStride), unsafe.Add(src, 2*srcStride)
		*(*P)(dst) = *(*P)(src)
		*(*P)(unsafe.Add(dst, dstStride)) = *(*P)(unsafe.Add(src, srcStride))
		dst, src = unsafe.Add(dst, 2*dstStride), unsafe.Add(src, 2*srcStride)
	}
	for r := range rows {
		*(*P)(unsafe.Add(dst, r*dstStride)) = *(*P)(unsafe.Add(src, r*srcStride))
	}
}

// copyEnds copies rows of one to two pieces, each as a head and a tail that may overlap.
func copyEnds[P piece](dst unsafe.Pointer, dstStride int, src unsafe.Pointer, srcStride, rows, width int) {
	var p P
	tail := width - len(p)
	for r := range rows {
		d, s := unsafe.Add(dst, r*dstStride), unsafe.Add(src, r*srcStride)
		*(*P)(d) = *(*P)(s)
		*(*P)(unsafe.Add(d, tail)) = *(*P)(unsafe.Add(s, tail))
	}
}

// copyDoubleEnds is copyEnds for rows of 32 to 64 bytes. The compiler would move 32 bytes at once by a call.
func copyDoubleEnds(dst unsafe.Pointer, dstStride int, src unsafe.Pointer, srcStride, rows, width int) {
	type end [2][16]byte
	tail := width - 32
	for r := range rows {
		d, s := unsafe.Add(dst, r*dstStride), unsafe.Add(src, r*srcStride)
		(*end)(d)[0] = (*end)(s)[0]
		(*end)(d)[1] = (*end)(s)[1]
		d, s = unsafe.Add(d, tail), unsafe.Add(s, tail)
		(*end)(d)[0] = (*end)(s)[0]
		(*end)(d)[1] = (*end)(s)[1]
	}
}
