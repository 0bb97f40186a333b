// Package mem allocates large results and pools scratch buffers.
// It imports nothing of the project.
package mem

import (
	"math"
	"math/bits"
	"unsafe"
)

// MaxBytes is more than any machine holds and less than makes the runtime panic.
const MaxBytes = min(1<<46, math.MaxInt)

// Product multiplies non-negative factors, and reports whether the result fits an int.
// A zero factor does not excuse an overflow among the others, whose product is a stride.
func Product(first int, factors ...int) (int, bool) {
	product, empty := max(first, 1), first == 0
	for _, f := range factors {
		hi, lo := bits.Mul64(uint64(product), uint64(max(f, 1)))
		if f < 0 || hi != 0 || lo > math.MaxInt {
			return 0, false
		}
		product, empty = int(lo), empty || f == 0
	}
	if empty {
		return 0, true
	}
	return product, first > 0
}

// Make is make([]T, n), on huge pages where that saves page faults.
func Make[T any](n int) []T {
	s := make([]T, n)
	adviseHeap(Bytes(s))
	return s
}

// Aligned returns n zero bytes that are aligned for every element type.
func Aligned(n int) []byte {
	return Bytes(Make[uint64]((n + 7) / 8))[:n:n]
}

// Bytes returns the memory of s. Write to it only if T holds no pointers.
func Bytes[T any](s []T) []byte {
	var zero T
	// The result covers exactly the len(s) elements of s.
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(zero)))
}
