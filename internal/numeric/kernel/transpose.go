package kernel

const (
	// blockSide is that of the square blocks in which a transpose proceeds, so that both sides use whole cache lines.
	blockSide = 64
	// Rows that are a multiple of this apart compete for the same few sets of the cache.
	crowdedStride = 1 << 10
)

// Transpose copies the size-byte element at src[r*srcStride+c*size] to dst[c*dstStride+r*size],
// for r below rows and c below cols. Strides are positive and in bytes.
func Transpose(dst []byte, dstStride int, src []byte, srcStride int, rows, cols, size int) {
	if rows <= 0 || cols <= 0 || size <= 0 {
		return
	}
	dst, src = span(dst, dstStride, cols, rows*size), span(src, srcStride, rows, cols*size)
	switch {
	case cols == 1:
		CopyRows(dst, size, src, srcStride, rows, size)
	case rows == 1:
		CopyRows(dst, dstStride, src, size, cols, size)
	case size == 1 && srcStride == cols && isWord(cols) && rows >= minWord:
		planes := spacedStarts(dst, dstStride, cols, rows)
		split(&src[0], &planes, rows, cols)
	case size == 1 && dstStride == rows && isWord(rows) && cols >= minWord:
		planes := spacedStarts(src, srcStride, rows, cols)
		join(&dst[0], &planes, cols, rows)
	case size <= 8 && min(rows, cols) >= 32 && (dstStride%crowdedStride == 0 || srcStride%crowdedStride == 0):
		transposeStaged(dst, dstStride, src, srcStride, rows, cols, size)
	default:
		for r := 0; r < rows; r += blockSide {
			for c := 0; c < cols; c += blockSide {
				transposeBlock(dst[c*dstStride+r*size:], dstStride, src[r*srcStride+c*size:], srcStride,
					min(blockSide, rows-r), min(blockSide, cols-c), size)
			}
		}
	}
}

// transposeStaged passes each block through contiguous memory, and so visits each line of dst and src only once.
func transposeStaged(dst []byte, dstStride int, src []byte, srcStride int, rows, cols, size int) {
	var in, out [8 << 10]byte
	side := 32
	if size <= 2 {
		side = 64
	}
	for r := 0; r < rows; r += side {
		for c := 0; c < cols; c += side {
			h, w := min(side, rows-r), min(side, cols-c)
			CopyRows(in[:], w*size, src[r*srcStride+c*size:], srcStride, h, w*size)
			transposeBlock(out[:], h*size, in[:], w*size, h, w, size)
			CopyRows(dst[c*dstStride+r*size:], dstStride, out[:], h*size, w, h*size)
		}
	}
}

// tileShape returns the rows and columns that the assembly transposes at once.
func tileShape(size int) (rows, cols int) { return min(16, 32/size), 16 / size }

// transposeBlock is Transpose for a block that fits the cache and whose bounds have been checked.
func transposeBlock(dst []byte, dstStride int, src []byte, srcStride int, rows, cols, size int) {
	if size == 1 || isWord(size) {
		h, w := tileShape(size)
		vector := useAssembly && rows >= h && cols >= w
		if !vector {
			h, w = tileShapeGo(size)
		}
		if rows >= h && cols >= w {
			tiles, rest := cols/w, cols%w
			// The last tile in each direction overlaps the one before.
			for r := 0; r < rows; r += h {
				r := min(r, rows-h)
				transposeTiles(&dst[r*size], dstStride, &src[r*srcStride], srcStride, tiles, size, vector)
				if c := cols - w; rest != 0 {
					transposeTiles(&dst[c*dstStride+r*size], dstStride, &src[r*srcStride+c*size], srcStride, 1, size, vector)
				}
			}
			return
		}
	}
	if rows >= cols {
		for c := range cols {
			CopyRows(dst[c*dstStride:], size, src[c*size:], srcStride, rows, size)
		}
		return
	}
	for r := range rows {
		CopyRows(dst[r*size:], dstStride, src[r*srcStride:], size, cols, size)
	}
}

// transposeTiles chooses the kernel for a size of 1, 2, 4 or 8: the assembly if vector is set, or else its twin.
func transposeTiles(dst *byte, dstStride int, src *byte, srcStride, tiles, size int, vector bool) {
	switch {
	case size == 1 && vector:
		transpose1(dst, dstStride, src, srcStride, tiles)
	case size == 1:
		transpose1Go(dst, dstStride, src, srcStride, tiles)
	case size == 2 && vector:
		transpose2(dst, dstStride, src, srcStride, tiles)
	case size == 2:
		transpose2Go(dst, dstStride, src, srcStride, tiles)
	case size == 4 && vector:
		transpose4(dst, dstStride, src, srcStride, tiles)
	case size == 4:
		transpose4Go(dst, dstStride, src, srcStride, tiles)
	case vector:
		transpose8(dst, dstStride, src, srcStride, tiles)
	default:
		transpose8Go(dst, dstStride, src, srcStride, tiles)
	}
}
