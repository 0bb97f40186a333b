package zfp

// The transforms run over the lines of four values along each axis of a block of count values.
// The values of a line lie stride apart. An index of 8 bits needs no check of its bounds.

// nextLine returns the start of the line after the one at i.
func nextLine(i, stride int) int { return (i | 3*stride + 1) &^ (3 * stride) }

// split returns the mean of two numbers, rounded down, and how far the second lies above it.
func split[I integer](a, b I) (mean, offset I) {
	mean = (a + b) >> 1
	return mean, b - mean
}

// decorrelate applies the transform of the lossy modes, which is close to a cosine transform.
func decorrelate[I integer](v *[maxCount]I, count int) {
	for stride := 1; stride < count; stride *= 4 {
		for i := 0; i < count; i = nextLine(i, stride) {
			p0, p1, p2, p3 := &v[uint8(i)], &v[uint8(i+stride)], &v[uint8(i+2*stride)], &v[uint8(i+3*stride)]
			outer, outerSlope := split(*p0, *p3)
			inner, innerSlope := split(*p2, *p1)
			*p0, *p2 = split(outer, inner)
			cubic, linear := split(outerSlope, innerSlope)
			cubic += linear >> 1
			*p1, *p3 = linear-cubic>>1, cubic
		}
	}
}

// correlate undoes decorrelate, but for the bits that it rounded away.
func correlate[I integer](v *[maxCount]I, count int) {
	for stride := count / 4; stride > 0; stride /= 4 {
		for i := 0; i < count; i = nextLine(i, stride) {
			p0, p1, p2, p3 := &v[uint8(i)], &v[uint8(i+stride)], &v[uint8(i+2*stride)], &v[uint8(i+3*stride)]
			linear := *p1 + *p3>>1
			cubic := *p3 - linear>>1
			outerSlope, innerSlope := cubic-linear, cubic+linear
			outer, inner := *p0-*p2, *p0+*p2
			*p0, *p3 = outer-outerSlope, outer+outerSlope
			*p2, *p1 = inner-innerSlope, inner+innerSlope
		}
	}
}

// differentiate applies the transform of the reversible mode: differences of order 0 to 3, which may wrap.
func differentiate[I integer](v *[maxCount]I, count int) {
	for stride := 1; stride < count; stride *= 4 {
		for i := 0; i < count; i = nextLine(i, stride) {
			p0, p1, p2, p3 := &v[uint8(i)], &v[uint8(i+stride)], &v[uint8(i+2*stride)], &v[uint8(i+3*stride)]
			first, middle, last := *p1-*p0, *p2-*p1, *p3-*p2
			*p1 = first
			*p2 = middle - first
			*p3 = last - 2*middle + first
		}
	}
}

// integrate undoes differentiate.
func integrate[I integer](v *[maxCount]I, count int) {
	for stride := count / 4; stride > 0; stride /= 4 {
		for i := 0; i < count; i = nextLine(i, stride) {
			p0, p1, p2, p3 := &v[uint8(i)], &v[uint8(i+stride)], &v[uint8(i+2*stride)], &v[uint8(i+3*stride)]
			middle := *p1 + *p2
			last := middle + *p2 + *p3
			second := *p0 + *p1
			*p1 = second
			*p2 = second + middle
			*p3 = second + middle + last
		}
	}
}
