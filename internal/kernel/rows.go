package kernel

// CopyRows copies rows runs of width bytes. Strides are in bytes and positive, but srcStride may be 0.
func CopyRows(dst []byte, dstStride int, src []byte, srcStride int, rows, width int) {
	for r := range rows {
		copy(dst[r*dstStride:][:width], src[r*srcStride:])
	}
}
