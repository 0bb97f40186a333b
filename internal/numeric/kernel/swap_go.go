package kernel

import "math/bits"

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
