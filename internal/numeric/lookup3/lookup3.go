// Package lookup3 is Bob Jenkins's hash of that name, which is the checksum of
// HDF5's metadata and of one codec. It imports nothing of the project.
package lookup3

import (
	"encoding/binary"
	"math/bits"
)

// Sum is his function hashlittle.
func Sum(data []byte, seed uint32) uint32 {
	le := binary.LittleEndian
	a := 0xdeadbeef + uint32(len(data)) + seed
	b, c := a, a
	if len(data) == 0 {
		return c
	}
	for ; len(data) > 12; data = data[12:] {
		a, b, c = a+le.Uint32(data), b+le.Uint32(data[4:]), c+le.Uint32(data[8:])
		a, b, c = mix(a, b, c, 4)
		a, b, c = mix(a, b, c, 6)
		a, b, c = mix(a, b, c, 8)
		a, b, c = mix(a, b, c, 16)
		a, b, c = mix(a, b, c, 19)
		a, b, c = mix(a, b, c, 4)
	}
	var last [12]byte
	copy(last[:], data)
	a, b, c = a+le.Uint32(last[:]), b+le.Uint32(last[4:]), c+le.Uint32(last[8:])
	for _, by := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		a, b, c = b, (c^b)-bits.RotateLeft32(b, by), a
	}
	return b
}

// mix is one step of the main loop. It returns the words in the roles that they have in the next.
func mix(a, b, c uint32, by int) (_, _, _ uint32) {
	return b, c + b, (a - c) ^ bits.RotateLeft32(c, by)
}
