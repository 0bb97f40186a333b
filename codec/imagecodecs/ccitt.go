package imagecodecs

import (
	"bytes"
	"fmt"
	"image"
	"math"

	"golang.org/x/image/ccitt"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/numeric/number"
)

// newFax3 reads one-dimensional coding without fill bits, which is all that the library has.
func newFax3(o *adapter.Options) any {
	o.Int("t4options", 0, 0, 0)
	return fax(o, ccitt.Group3)
}

func newFax4(o *adapter.Options) any { return fax(o, ccitt.Group4) }

func isByte(t number.Type) bool { return t.Size == 1 && !t.Float }

// fax gives a byte for each pixel: 0 in a white run, and 1 in a black one.
func fax(o *adapter.Options, format ccitt.SubFormat) any {
	o.NoEncoder()
	_, count := numbersOf(o, "bool, uint8 or int8", isByte)
	width, height := 0, 0
	if o.In.Format == 2 {
		require(o, "width")
		width, height = o.Int("width", 1, 1, math.MaxInt32), o.Int("height", 0, 0, math.MaxInt32)
	} else if rank := len(o.In.Shape); rank >= 2 {
		width, height = o.In.Shape[rank-1], o.In.Shape[rank-2]
	}
	if width == 0 || count%width != 0 || height != 0 && height != count/width {
		o.Fail(o.WrongChunk(fmt.Sprintf("one image that is %d pixels wide", width)))
		return nil
	}
	// A run of one pixel takes at most 14 bits, and each row may begin with an empty run and a mark.
	const perPixel, perRow, trailer = 2, 4, 16
	return serializer{order: byteOrder, bound: perPixel*count + perRow*(count/width) + trailer, decode: func(dst, src []byte) error {
		picture := &image.Gray{Pix: dst, Stride: width, Rect: image.Rect(0, 0, width, count/width)}
		err := ccitt.DecodeIntoGray(picture, bytes.NewReader(src), ccitt.MSB, format, nil)
		for i, shade := range dst {
			dst[i] = ^shade & 1
		}
		return err
	}}.bind(o)
}
