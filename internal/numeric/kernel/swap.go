package kernel

import (
	"encoding/binary"
	"math/bits"
)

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

// swapGo is the Go twin of permute. It swaps n bytes, a multiple of 32.
func swapGo(dst, src *byte, n, size int) {
	switch size {
	case 2:
		for i := 0; i < n; i += 32 {
			d, s := at(dst, i), at(src, i)
			store(d, 0, swap2(load(s, 0)))
			store(d, 8, swap2(load(s, 8)))
			store(d, 16, swap2(load(s, 16)))
			store(d, 24, swap2(load(s, 24)))
		}
	case 4:
		for i := 0; i < n; i += 32 {
			d, s := at(dst, i), at(src, i)
			store(d, 0, swap4(load(s, 0)))
			store(d, 8, swap4(load(s, 8)))
			store(d, 16, swap4(load(s, 16)))
			store(d, 24, swap4(load(s, 24)))
		}
	default:
		for i := 0; i < n; i += 32 {
			d, s := at(dst, i), at(src, i)
			store(d, 0, bits.ReverseBytes64(load(s, 0)))
			store(d, 8, bits.ReverseBytes64(load(s, 8)))
			store(d, 16, bits.ReverseBytes64(load(s, 16)))
			store(d, 24, bits.ReverseBytes64(load(s, 24)))
		}
	}
}

// swap2 reverses each 2 bytes of x.
func swap2(x uint64) uint64 { return x&even8<<8 | x>>8&even8 }

// swap4 reverses each 4 bytes of x.
func swap4(x uint64) uint64 { return bits.RotateLeft64(bits.ReverseBytes64(x), 32) }
