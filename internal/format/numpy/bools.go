package numpy

import "encoding/binary"

// clampBools makes each byte that is not 0 a 1, eight at a time.
func clampBools(dst, src []byte) {
	const low7, ones = 0x7f7f7f7f7f7f7f7f, 0x0101010101010101
	for ; len(src) >= 8 && len(dst) >= 8; dst, src = dst[8:], src[8:] {
		word := binary.LittleEndian.Uint64(src)
		binary.LittleEndian.PutUint64(dst, (word&low7+low7|word)>>7&ones)
	}
	for i, b := range src {
		dst[i] = min(b, 1)
	}
}
