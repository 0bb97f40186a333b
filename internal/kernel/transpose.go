package kernel

// Transpose copies the size-byte element at src[r*srcStride+c*size] to dst[c*dstStride+r*size],
// for r below rows and c below cols. Strides are positive and in bytes.
func Transpose(dst []byte, dstStride int, src []byte, srcStride int, rows, cols, size int) {
	for r := range rows {
		for c := range cols {
			copy(dst[c*dstStride+r*size:][:size], src[r*srcStride+c*size:])
		}
	}
}
