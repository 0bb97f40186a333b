package kernel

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
	if n >= minWord && isWord(size) {
		p := starts(planes, n)
		join(&dst[0], &p, n, size)
		return
	}
	if n == 0 {
		return
	}
	for k, plane := range planes {
		CopyRows(dst[k:], size, plane, 1, n, 1)
	}
}

// split chooses the kernel for n elements, at least minWord, of 2, 4 or 8 bytes.
func split(elements *byte, planes *[8]*byte, n, size int) {
	switch vector := useAssembly && n >= minVector; {
	case size == 2 && vector:
		split2(elements, planes, n)
	case size == 2:
		split2Go(elements, planes, n)
	case size == 4 && vector:
		split4(elements, planes, n)
	case size == 4:
		split4Go(elements, planes, n)
	case vector:
		split8(elements, planes, n)
	default:
		split8Go(elements, planes, n)
	}
}

// join chooses the kernel for n elements, at least minWord, of 2, 4 or 8 bytes.
func join(elements *byte, planes *[8]*byte, n, size int) {
	switch vector := useAssembly && n >= minVector; {
	case size == 2 && vector:
		join2(elements, planes, n)
	case size == 2:
		join2Go(elements, planes, n)
	case size == 4 && vector:
		join4(elements, planes, n)
	case size == 4:
		join4Go(elements, planes, n)
	case vector:
		join8(elements, planes, n)
	default:
		join8Go(elements, planes, n)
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

// spacedStarts is starts for count planes that begin stride bytes apart in b. n must be positive.
func spacedStarts(b []byte, stride, count, n int) (p [MaxPlanes]*byte) {
	b = span(b, stride, count, n)
	for k := range count {
		p[k] = &b[k*stride]
	}
	return p
}
