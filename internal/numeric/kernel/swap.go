package kernel

import "encoding/binary"

// swapOrders reverses the words in 16 bytes, by their size.
var swapOrders = [...][16]byte{
	2: {1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14},
	4: {3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12},
	8: {7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8},
}

// Swap reverses the bytes of each word of src into dst. A word has 2, 4 or 8 bytes, and dst may be src.
func Swap(dst, src []byte, size int) {
	if !isWord(size) {
		panic("kernel: a word has 2, 4 or 8 bytes")
	}
	dst = span(dst, 0, 1, len(src))
	if n := len(src) &^ 31; n > 0 {
		if useAssembly {
			permute(&dst[0], &src[0], n, &swapOrders[size])
		} else {
			swapGo(&dst[0], &src[0], n, size)
		}
		dst, src = dst[n:], src[n:]
	}
	le, be := binary.LittleEndian, binary.BigEndian
	switch size {
	case 2:
		for i := 0; i+2 <= len(src); i += 2 {
			le.PutUint16(dst[i:], be.Uint16(src[i:]))
		}
	case 4:
		for i := 0; i+4 <= len(src); i += 4 {
			le.PutUint32(dst[i:], be.Uint32(src[i:]))
		}
	default:
		for i := 0; i+8 <= len(src); i += 8 {
			le.PutUint64(dst[i:], be.Uint64(src[i:]))
		}
	}
}
