package imagecodecs

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// The header of DICOM's RLE has the number of segments and the offset of each, as little-endian uint32.
// A segment is one byte of one channel of all pixels, in PackBits. The most significant comes first.
const (
	dicomMaxSegments = 15
	dicomHeaderSize  = 4 + 4*dicomMaxSegments
)

// newDICOMRLE gives the channels one after another, as imagecodecs does.
func newDICOMRLE(o *adapter.Options) any {
	o.NoEncoder()
	if o.In.Format == 2 || o.In.DType != nd.Uint16 {
		require(o, "dtype")
	}
	checkDType(o)
	t, count := numbersOf(o, "real numbers", func(number.Type) bool { return true })
	return serializer{
		order:  number.Order{Size: t.Size, BigEndian: isBigEndian(o)},
		bound:  2*dicomHeaderSize + 2*count*t.Size,
		decode: func(dst, src []byte) error { return decodeDICOMRLE(dst, src, t.Size) },
	}.bind(o)
}

func decodeDICOMRLE(dst, src []byte, itemSize int) error {
	field := func(i int) int { return sizeOf(binary.LittleEndian.Uint32(src[4*i:])) }
	if len(src) < dicomHeaderSize || field(0) < 1 || field(0) > dicomMaxSegments || field(1) != dicomHeaderSize {
		return errors.New("dicomrle: bad header")
	}
	segments := field(0)
	if segments%itemSize != 0 || len(dst)%segments != 0 {
		return fmt.Errorf("dicomrle: %d segments make no chunk of %d items of %d bytes", segments, len(dst)/itemSize, itemSize)
	}
	pixels := len(dst) / segments
	planes := mem.Borrow(pixels * itemSize)
	defer planes.Release()
	for i := range segments {
		start, end := field(1+i), len(src)
		if i+1 < segments {
			end = field(2 + i)
		}
		if start > end || end > len(src) {
			return errors.New("dicomrle: a segment lies outside the stream")
		}
		plane := itemSize - 1 - i%itemSize
		if err := fillWith(decodePackBits, planes.B[plane*pixels:][:pixels], src[start:end]); err != nil {
			return err
		}
		if plane == 0 {
			kernel.Unshuffle(dst[:len(planes.B)], planes.B, itemSize)
			dst = dst[len(planes.B):]
		}
	}
	return nil
}
