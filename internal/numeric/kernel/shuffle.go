package kernel

import "encoding/binary"

// MaxPlanes is the most planes that [Interleave] takes.
const MaxPlanes = 8

// minVector is the fewest elements that the assembly splits or joins.
const minVector = 32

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
	n := len(dst) / size
	if useAssembly && n >= minVector && isWord(size) {
		p := starts(planes, n)
		switch size {
		case 2:
			join2(&dst[0], &p, n)
		case 4:
			join4(&dst[0], &p, n)
		default:
			join8(&dst[0], &p, n)
		}
		return
	}
	k := 0
	for ; k+4 <= size; k += 4 {
		a, b, c, d := planes[k][:n], planes[k+1][:n], planes[k+2][:n], planes[k+3][:n]
		for i := range a {
			binary.LittleEndian.PutUint32(dst[i*size+k:], uint32(a[i])|uint32(b[i])<<8|uint32(c[i])<<16|uint32(d[i])<<24)
		}
	}
	for ; k < size; k++ {
		for i, b := range planes[k][:n] {
			dst[i*size+k] = b
		}
	}
}

// deinterleave undoes [Interleave] for 2, 4 or 8 planes.
func deinterleave(planes [][]byte, src []byte) {
	size := len(planes)
	n := len(src) / size
	if useAssembly && n >= minVector {
		p := starts(planes, n)
		switch size {
		case 2:
			split2(&src[0], &p, n)
		case 4:
			split4(&src[0], &p, n)
		default:
			split8(&src[0], &p, n)
		}
		return
	}
	for k, plane := range planes {
		plane, i := plane[:n], 0
		for ; i+4 <= n; i += 4 {
			s := src[i*size+k:]
			binary.LittleEndian.PutUint32(plane[i:], uint32(s[0])|uint32(s[size])<<8|uint32(s[2*size])<<16|uint32(s[3*size])<<24)
		}
		for ; i < n; i++ {
			plane[i] = src[i*size+k]
		}
	}
}

func isWord(size int) bool { return size == 2 || size == 4 || size == 8 }

// starts returns where each plane starts, having checked that it has n bytes.
func starts(planes [][]byte, n int) (p [MaxPlanes]*byte) {
	for k, plane := range planes {
		_ = plane[n-1]
		p[k] = &plane[0]
	}
	return p
}

// cut returns count planes of n bytes that start stride bytes apart in b.
func cut(b []byte, stride, count, n int) (planes [MaxPlanes][]byte) {
	b = span(b, stride, count, n)
	for k := range count {
		planes[k] = b[k*stride:][:n]
	}
	return planes
}
