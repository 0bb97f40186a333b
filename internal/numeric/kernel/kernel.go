// Package kernel moves bytes: shuffles, byte swaps, transposes and strided copies.
//
// Each operation is written in plain Go. On amd64 with AVX2, and without the purego build tag, assembly does
// the bulk of the work and the Go code finishes the edges. Sizes come from the caller and not from files, so a
// slice that is too short panics. Nothing is written past len(dst), and dst must not overlap src unless stated.
//
// It imports nothing of the project.
package kernel

import "math/bits"

// span returns the bytes that rows runs of width bytes cover, having checked that b holds them.
// The assembly relies on this check.
func span(b []byte, stride, rows, width int) []byte {
	hi, n := bits.Mul(uint(stride), uint(rows-1))
	if stride < 0 || hi != 0 || width > len(b) || n > uint(len(b)-width) {
		panic("kernel: rows reach past the end of the slice")
	}
	end := int(n) + width
	return b[:end:end]
}
