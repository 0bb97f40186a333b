package kernel

// Each Mean function sets element i of dst to the mean of elements 2i and 2i+1 of four rows, in little-endian
// numbers. Integers round half to even. A row may be given twice, and dst may begin at or before the first row in memory.

// MeanUint8 takes means of uint8.
func MeanUint8(dst []byte, rows [4][]byte) { meanOfBytes(dst, rows, 0) }

// MeanInt8 takes means of int8.
func MeanInt8(dst []byte, rows [4][]byte) { meanOfBytes(dst, rows, 0x8080808080808080) }

// MeanUint16 takes means of uint16.
func MeanUint16(dst []byte, rows [4][]byte) { meanOfWords(dst, rows, 0x8000800080008000) }

// MeanInt16 takes means of int16.
func MeanInt16(dst []byte, rows [4][]byte) { meanOfWords(dst, rows, 0) }

// MeanFloat32 takes means of float32. It adds in float64, so no sum overflows, and gives every NaN the same bits.
func MeanFloat32(dst []byte, rows [4][]byte) {
	starts, n := vectorPart(dst, rows)
	if n > 0 {
		meanFloats(&dst[0], &starts, n)
	}
	meanFloatsGo(dst, &rows, n)
}

func meanOfBytes(dst []byte, rows [4][]byte, flip uint64) {
	starts, n := vectorPart(dst, rows)
	if n > 0 {
		meanBytes(&dst[0], &starts, n, flip)
	}
	meanBytesGo(dst, &rows, n, byte(flip))
}

func meanOfWords(dst []byte, rows [4][]byte, flip uint64) {
	starts, n := vectorPart(dst, rows)
	if n > 0 {
		meanWords(&dst[0], &starts, n, flip)
	}
	meanWordsGo(dst, &rows, n, uint16(flip))
}

// vectorPart returns where the rows start, having checked their lengths, and how many bytes of dst the assembly sets.
func vectorPart(dst []byte, rows [4][]byte) (starts [4]*byte, n int) {
	if !hasMeanAssembly || !useAssembly || len(dst) < 32 {
		return starts, 0
	}
	for k, row := range rows {
		starts[k] = &span(row, 0, 1, 2*len(dst))[0]
	}
	return starts, len(dst) &^ 31
}
