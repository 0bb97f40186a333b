package strided

// copyListed copies the elements of one loop that has lists, in the lists' order.
// The usual widths have loops of their own, in which a copy is one move and no call.
func copyListed(dst []byte, d int, src []byte, s int, a *Axis, width int) {
	dstAt, srcAt := a.DstAt[:a.Count], a.SrcAt[:a.Count]
	dstStride, srcStride := a.Dst, a.Src
	switch width {
	case 1:
		for i, at := range dstAt {
			dst[d+at*dstStride] = src[s+srcAt[i]*srcStride]
		}
	case 2:
		for i, at := range dstAt {
			*(*[2]byte)(dst[d+at*dstStride:]) = [2]byte(src[s+srcAt[i]*srcStride:])
		}
	case 4:
		for i, at := range dstAt {
			*(*[4]byte)(dst[d+at*dstStride:]) = [4]byte(src[s+srcAt[i]*srcStride:])
		}
	case 8:
		for i, at := range dstAt {
			*(*[8]byte)(dst[d+at*dstStride:]) = [8]byte(src[s+srcAt[i]*srcStride:])
		}
	default:
		for i, at := range dstAt {
			copy(dst[d+at*dstStride:][:width], src[s+srcAt[i]*srcStride:][:width])
		}
	}
}
