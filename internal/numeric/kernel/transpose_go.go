package kernel

// These are the Go twins of the transpose functions. Each does one or more tiles side by side, of the shape that
// tileShapeGo gives.

// tileShapeGo returns the rows and columns that the Go twins transpose at once.
func tileShapeGo(size int) (rows, cols int) {
	switch size {
	case 1:
		return 8, 4
	case 2:
		return 4, 2
	default:
		return 4, 1
	}
}

func transpose1Go(dst *byte, dstStride int, src *byte, srcStride, tiles int) {
	half := 4 * srcStride
	for i := range tiles {
		row := at(src, 4*i)
		a := loadHalves(row, 0, half)
		row = at(row, srcStride)
		b := loadHalves(row, 0, half)
		row = at(row, srcStride)
		c := loadHalves(row, 0, half)
		row = at(row, srcStride)
		d := loadHalves(row, 0, half)
		a, b = exchange(a, b, 8, even8)
		c, d = exchange(c, d, 8, even8)
		a, c = exchange(a, c, 16, even16)
		b, d = exchange(b, d, 16, even16)
		out := at(dst, 4*i*dstStride)
		store(out, 0, a)
		store(out, dstStride, b)
		out = at(out, 2*dstStride)
		store(out, 0, c)
		store(out, dstStride, d)
	}
}

func transpose2Go(dst *byte, dstStride int, src *byte, srcStride, tiles int) {
	half := 2 * srcStride
	for i := range tiles {
		row := at(src, 4*i)
		a := loadHalves(row, 0, half)
		b := loadHalves(at(row, srcStride), 0, half)
		a, b = exchange(a, b, 16, even16)
		out := at(dst, 2*i*dstStride)
		store(out, 0, a)
		store(out, dstStride, b)
	}
}

func transpose4Go(dst *byte, dstStride int, src *byte, srcStride, tiles int) {
	lower := at(src, 2*srcStride)
	for i := range tiles {
		out := at(dst, i*dstStride)
		store(out, 0, loadHalves(at(src, 4*i), 0, srcStride))
		store(out, 8, loadHalves(at(lower, 4*i), 0, srcStride))
	}
}

func transpose8Go(dst *byte, dstStride int, src *byte, srcStride, tiles int) {
	for i := range tiles {
		out := at(dst, i*dstStride)
		row := at(src, 8*i)
		store(out, 0, load(row, 0))
		store(out, 8, load(row, srcStride))
		row = at(row, 2*srcStride)
		store(out, 16, load(row, 0))
		store(out, 24, load(row, srcStride))
	}
}
