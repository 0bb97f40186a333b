package kernel

import "encoding/binary"

// Swap reverses the bytes of each word of src into dst. A word has 2, 4 or 8 bytes, and dst may be src.
func Swap(dst, src []byte, size int) {
	le, be := binary.LittleEndian, binary.BigEndian
	for i := 0; i+size <= len(src); i += size {
		switch size {
		case 2:
			le.PutUint16(dst[i:], be.Uint16(src[i:]))
		case 4:
			le.PutUint32(dst[i:], be.Uint32(src[i:]))
		case 8:
			le.PutUint64(dst[i:], be.Uint64(src[i:]))
		}
	}
}
