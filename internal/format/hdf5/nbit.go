package hdf5

import (
	"errors"
	"io"
	"slices"
)

// The n-bit filter's parameters describe a type by one of these classes, and then its size.
const (
	nbitNumber = 1 + iota
	nbitArray
	nbitCompound
	nbitBytes
)

var errNBitType = errors.New("its parameters do not describe a type")

// nbitType is a type as the n-bit filter sees it.
type nbitType struct {
	class, size int
	// offset is the type's place in the compound that holds it.
	offset int
	// bits is how many are stored. Those of a number start at shift.
	bits      uint64
	shift     int
	bigEndian bool
	// parts are the members of a compound, or the item of an array.
	parts []nbitType
}

// DecodeNBit undoes the n-bit filter, which stores only the bits of each number that its type says count.
// It returns the start of dst, or src if the filter has changed nothing. The other bits are zero.
func DecodeNBit(dst, src []byte, values []int) ([]byte, error) {
	const isFullAt, countAt, typeAt = 1, 2, 3
	if len(values) < typeAt || values[0] != len(values) {
		return nil, errNBitType
	}
	if values[isFullAt] != 0 {
		return src, nil
	}
	rest := values[typeAt:]
	t, ok := takeNBitType(&rest, 0)
	count := values[countAt]
	switch {
	case !ok || count < 0:
		return nil, errNBitType
	case count > len(dst)/t.size:
		return nil, io.ErrShortBuffer
	}
	stream, err := newPackedBits(src, count, t.bits)
	if err != nil {
		return nil, err
	}
	dst = dst[:count*t.size]
	clear(dst)
	t.unpackAll(dst, stream)
	return dst, nil
}

// takeNBitType takes a type that lies inside depth others from the start of values.
func takeNBitType(values *[]int, depth int) (t nbitType, ok bool) {
	next := func() int {
		if len(*values) == 0 {
			return -1
		}
		first := (*values)[0]
		*values = (*values)[1:]
		return first
	}
	t.class, t.size = next(), next()
	if t.size < 1 || depth > maxTypeDepth {
		return t, false
	}
	switch t.class {
	case nbitNumber:
		order, precision, shift := next(), next(), next()
		t.bigEndian, t.bits, t.shift = order == 1, uint64(precision), shift
		return t, t.size <= 8 && order>>1 == 0 && precision > 0 && shift >= 0 && shift <= 8*t.size-precision
	case nbitBytes:
		t.bits = 8 * uint64(t.size)
		return t, true
	case nbitArray:
		item, ok := takeNBitType(values, depth+1)
		if !ok || t.size%item.size != 0 {
			return t, false
		}
		t.parts, t.bits = []nbitType{item}, item.bits*uint64(t.size/item.size)
		return t, true
	case nbitCompound:
		unused := t.size
		for range next() {
			offset := next()
			member, ok := takeNBitType(values, depth+1)
			if !ok || member.size > unused || offset < 0 || offset > t.size-member.size {
				return t, false
			}
			unused -= member.size
			member.offset = offset
			t.parts = append(t.parts, member)
			t.bits += member.bits
		}
	}
	return t, len(t.parts) > 0
}

// unpackAll fills dst with elements of the type.
func (t *nbitType) unpackAll(dst []byte, stream *packedBits) {
	switch t.class {
	case nbitNumber:
		for ; len(dst) > 0; dst = dst[t.size:] {
			putWord(dst[:t.size], stream.take(uint(t.bits))<<t.shift, t.bigEndian)
		}
	case nbitBytes:
		for i := range dst {
			dst[i] = byte(stream.take(8))
		}
	case nbitArray:
		t.parts[0].unpackAll(dst, stream)
	case nbitCompound:
		for element := range slices.Chunk(dst, t.size) {
			for i := range t.parts {
				member := &t.parts[i]
				member.unpackAll(element[member.offset:][:member.size], stream)
			}
		}
	}
}
