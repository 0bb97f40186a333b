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
	case size == 1 && srcStride == cols && isWord(cols):
		planes := cut(dst, dstStride, cols, rows)
		deinterleave(planes[:cols], src)
	case size == 1 && dstStride == rows && isWord(rows):
		planes := cut(src, srcStride, rows, cols)
		Interleave(dst, planes[:rows])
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
	if useAssembly && (size == 1 || isWord(size)) {
		if h, w := tileShape(size); rows >= h && cols >= w {
			// The last tile in each direction overlaps the one before.
			for r := 0; r < rows; r += h {
				r := min(r, rows-h)
				transposeTiles(&dst[r*size], dstStride, &src[r*srcStride], srcStride, cols/w, size)
				if c := cols - w; cols%w != 0 {
					transposeTiles(&dst[c*dstStride+r*size], dstStride, &src[r*srcStride+c*size], srcStride, 1, size)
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

func transposeTiles(dst *byte, dstStride int, src *byte, srcStride, tiles, size int) {
	switch size {
	case 1:
		transpose1(dst, dstStride, src, srcStride, tiles)
	case 2:
		transpose2(dst, dstStride, src, srcStride, tiles)
	case 4:
		transpose4(dst, dstStride, src, srcStride, tiles)
	default:
		transpose8(dst, dstStride, src, srcStride, tiles)
	}
}
