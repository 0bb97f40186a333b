//go:build !purego

package deflate

import (
	"hash/adler32"

	"golang.org/x/sys/cpu"
)

//go:generate go run gen/main.go -out kernels_amd64.s

var useAssembly = cpu.X86.HasAVX2 && cpu.X86.HasBMI2

// What one round of the assembly may read and write.
const (
	inputMargin  = 16
	outputMargin = 258 + 64
)

// decodeBulk does the work of decodeSymbols until it meets the end of the block,
// an invalid length or a margin. It reports false for an invalid offset.
func decodeBulk(z *inflater) bool {
	if !useAssembly || len(z.in)-int(z.at>>3) <= inputMargin || len(z.out)-z.written <= outputMargin {
		return true
	}
	return decodeBulkAsm(z, z.in[:len(z.in)-inputMargin], z.out[:len(z.out)-outputMargin])
}

func adlerChecksum(data []byte) uint32 {
	if !useAssembly {
		return adler32.Checksum(data)
	}
	const (
		modulus = 65521
		piece   = 4096 // its sums fit in 32 bits
	)
	a, b := uint64(1), uint64(0)
	for len(data) >= 32 {
		n := min(len(data)&^31, piece)
		plain, weighted := adlerSums(data[:n])
		a, b = (a+uint64(plain))%modulus, (b+a*uint64(n)+uint64(weighted))%modulus
		data = data[n:]
	}
	for _, c := range data {
		a += uint64(c)
		b += a
	}
	return uint32(b%modulus<<16 | a%modulus)
}

//go:noescape
func decodeBulkAsm(z *inflater, in, out []byte) bool

// adlerSums adds up the bytes, plainly and times their distance from the end.
// The length is a positive multiple of 32.
//
//go:noescape
func adlerSums(data []byte) (plain, weighted uint32)
