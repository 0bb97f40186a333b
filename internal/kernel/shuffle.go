package kernel

// Shuffle gathers byte k of each size-byte element of src into the k-th plane of dst.
// Bytes left over after the last whole element are copied.
func Shuffle(dst, src []byte, size int) {
	dst = span(dst, 0, 1, len(src))
	n := len(src) / size
	Transpose(dst, n, src, size, n, size, 1)
	copy(dst[n*size:], src[n*size:])
}

// Unshuffle undoes [Shuffle].
func Unshuffle(dst, src []byte, size int) {
	dst = span(dst, 0, 1, len(src))
	n := len(src) / size
	Transpose(dst, size, src, n, size, n, 1)
	copy(dst[n*size:], src[n*size:])
}

// Interleave sets byte k of the i-th element of dst to planes[k][i]. It is [Unshuffle] for planes that lie apart.
func Interleave(dst []byte, planes [][]byte) {
	size := len(planes)
	for k, plane := range planes {
		for i, b := range plane[:len(dst)/size] {
			dst[i*size+k] = b
		}
	}
}

// MaxPlanes is the most planes for which [Interleave] is fast.
const MaxPlanes = 8
