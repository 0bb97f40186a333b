package hdf5

import (
	"encoding/binary"
	"fmt"
)

// packedBits takes fields from the stream of the n-bit or the scale-offset filter, which fills each byte from the top.
type packedBits struct {
	data []byte
	at   uint64
}

// newPackedBits checks that data holds count elements of a width. Both filters may leave a spare byte at the end.
func newPackedBits(data []byte, count int, width uint64) (*packedBits, error) {
	if need := uint64(count) * width; uint64(len(data)) < (need+7)/8 || uint64(len(data)) > need/8+1 {
		return nil, fmt.Errorf("%d bytes do not hold %d elements of %d bits", len(data), count, width)
	}
	return &packedBits{data: data}, nil
}

// take returns a field of up to 64 bits.
func (p *packedBits) take(width uint) uint64 {
	rest, skip := p.data[p.at>>3:], p.at&7
	p.at += uint64(width)
	if len(rest) < 9 {
		var padded [9]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	word := binary.BigEndian.Uint64(rest)<<skip | uint64(rest[8])<<skip>>8
	return word >> (64 - width)
}

// putWord stores a number in up to 8 bytes.
func putWord(dst []byte, n uint64, bigEndian bool) {
	switch {
	case bigEndian:
		for i := len(dst) - 1; i >= 0; i-- {
			dst[i], n = byte(n), n>>8
		}
	case len(dst) == 4:
		binary.LittleEndian.PutUint32(dst, uint32(n))
	case len(dst) == 8:
		binary.LittleEndian.PutUint64(dst, n)
	default:
		for i := range dst {
			dst[i], n = byte(n), n>>8
		}
	}
}
