// Package mem allocates large results and lends scratch buffers.
package mem

import (
	"math"
	"math/bits"
	"sync"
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
	adviseHuge(Bytes(s))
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

// Scratch is a borrowed buffer whose contents are arbitrary.
type Scratch struct {
	// B has the length that was asked for. Borrowers may reslice it from 0.
	B     []byte
	class int
}

// Sizes are rounded up to one of four steps in each power of two.
const (
	minScratch = 512
	stepBits   = 2
)

var pools [64 << stepBits]sync.Pool

// Borrow returns a buffer of n bytes, to be given back with Release.
func Borrow(n int) *Scratch {
	last := uint(max(n, minScratch) - 1)
	shift := bits.Len(last) - 1 - stepBits
	steps := last >> shift
	class := shift<<stepBits | int(steps&(1<<stepBits-1))
	s, _ := pools[class].Get().(*Scratch)
	if s == nil {
		s = &Scratch{B: Aligned(int(steps+1) << shift), class: class}
	}
	s.B = s.B[:n]
	return s
}

// Release gives the buffer back. It does nothing on nil.
func (s *Scratch) Release() {
	if s != nil {
		pools[s.class].Put(s)
	}
}
