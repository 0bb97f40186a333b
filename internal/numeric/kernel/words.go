package kernel

import (
	"encoding/binary"
	"unsafe"
)

// The Go twins of the assembly use 64-bit words as small vectors. Like the assembly they take pointers and check
// no bounds, so the exported functions must check them first. Words are little-endian and need no alignment.

// at returns the address offset bytes after p. It must lie inside the same slice, for the garbage collector's sake.
func at(p *byte, offset int) *byte { return (*byte)(unsafe.Add(unsafe.Pointer(p), offset)) }

func load(p *byte, offset int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(p), offset))[:])
}

func store(p *byte, offset int, x uint64) {
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(unsafe.Pointer(p), offset))[:], x)
}

// loadHalves makes a word of the 4 bytes at offset low and the 4 bytes at offset high.
func loadHalves(p *byte, low, high int) uint64 {
	return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(unsafe.Pointer(p), low))[:])) |
		uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(unsafe.Pointer(p), high))[:]))<<32
}

// storeHalves undoes loadHalves.
func storeHalves(p *byte, low, high int, x uint64) {
	binary.LittleEndian.PutUint32((*[4]byte)(unsafe.Add(unsafe.Pointer(p), low))[:], uint32(x))
	binary.LittleEndian.PutUint32((*[4]byte)(unsafe.Add(unsafe.Pointer(p), high))[:], uint32(x>>32))
}

// Each mask selects every second field of a word, from the lowest on. Its name has the bits in a field.
const (
	even1  = 0x5555555555555555
	even2  = 0x3333333333333333
	even4  = 0x0f0f0f0f0f0f0f0f
	even8  = 0x00ff00ff00ff00ff
	even16 = 0x0000ffff0000ffff
)

// exchange swaps the odd fields of a with the even fields of b. A field has width bits, and even is its mask.
//
// That transposes matrices of 2 by 2 fields whose rows lie in a and b. A larger matrix is transposed by one round
// of exchanges for each power of two. loadHalves and storeHalves do the round of 32 bits at less cost.
func exchange(a, b uint64, width uint, even uint64) (uint64, uint64) {
	t := (a>>width ^ b) & even
	return a ^ t<<width, b ^ t
}
