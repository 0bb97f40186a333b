package imagecodecs

import (
	"bytes"
	"fmt"
	"image"
	"io"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// animation describes a format of several images of one size.
type animation struct {
	// takes says in words what the next two fields do.
	takes                    string
	maxSampleSize, maxExtent int
	// hasChannels is true if the last of three or more axes holds channels when it has at most 4.
	hasChannels bool
	// encode appends the frames, each of which is an r.
	encode func(dst, src []byte, r raster) ([]byte, error)
	// measure reads no more than the header.
	measure func(io.Reader) (image.Config, error)
	// decode fills dst from any frames that have as many samples.
	decode func(dst, src []byte) error
}

func (a animation) bind(o *adapter.Options) any {
	t, count := numbersOf(o, a.takes, func(t number.Type) bool { return t.Size <= a.maxSampleSize })
	shape := append([]int{1, 1}, o.Squeezed()...)
	r := raster{channels: 1, sampleSize: t.Size}
	if last := len(shape) - 1; a.hasChannels && last >= 4 && shape[last] <= 4 {
		r.channels, shape = shape[last], shape[:last]
	}
	r.height, r.width = shape[len(shape)-2], shape[len(shape)-1]
	if t.DType.Kind() != nd.KindUint || t.Bits < 8 || max(r.height, r.width) > a.maxExtent || count == 0 {
		o.FailEncode(o.WrongChunk(a.takes))
	}
	const perFrame, header = 128, 1 << 16
	frames := count / max(r.height*r.width*r.channels, 1)
	decode := func(dst, src []byte) error {
		if frame, err := a.measure(bytes.NewReader(src)); err == nil && frame.Height > 0 && frame.Width > 0 {
			rest := count / frame.Height / frame.Width // frames, or channels
			if isReversed(o.In.Shape, []int{rest, frame.Height, frame.Width}, []int{frame.Height, frame.Width, rest}) {
				return errReversed
			}
		}
		return a.decode(dst, src)
	}
	// imagecodecs takes samples as they lie in memory, whatever their byte order.
	return serializer{
		order:  byteOrder,
		bound:  4*count*t.Size + frames*perFrame + header,
		encode: func(dst, src []byte) ([]byte, error) { return a.encode(dst, src, r) },
		decode: decode,
	}.bind(o)
}

func wrongFrames(height, width, size int) error {
	return fmt.Errorf("the frames of %d by %d pixels are no chunk of %d bytes", height, width, size)
}
