package imagecodecs

import (
	"fmt"
	"image"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/nd"
)

// raster is the layout of a chunk as an image: rows of pixels of little-endian samples.
type raster struct {
	height, width, channels int
	sampleSize              int
}

func (r raster) rowSize() int { return r.width * r.channels * r.sampleSize }

func (r raster) bounds() image.Rectangle { return image.Rect(0, 0, r.width, r.height) }

var errReversed = fmt.Errorf("%w chunk: its image has the axes in reverse, as imagecodecs writes them for an array in order F; "+
	"Python reads such an array scrambled, so write it again in order C", codec.ErrUnsupported)

// isReversed reports whether none of the shapes that an image may stand for is a chunk's,
// and one is that in reverse. Axes of extent 1 do not count.
func isReversed(chunk []int, shapes ...[]int) bool {
	isOne := func(extent int) bool { return extent == 1 }
	want := slices.DeleteFunc(slices.Clone(chunk), isOne)
	reversed := false
	for _, shape := range shapes {
		found := slices.DeleteFunc(slices.Clone(shape), isOne)
		if slices.Equal(found, want) {
			return false
		}
		slices.Reverse(found)
		reversed = reversed || slices.Equal(found, want)
	}
	return reversed
}

// imageFormat describes a format of whole images.
type imageFormat struct {
	// takes says in words what the next three fields do, which limit encoding.
	takes         string
	channels      []int
	maxSampleSize int
	maxExtent     int

	// encode appends the image of a chunk to dst.
	encode func(dst, src []byte, r raster) ([]byte, error)
	// measure reads no more than the header.
	measure func(src []byte) (image.Config, error)
	// decode fills dst from an image whose pixels have been counted.
	decode func(dst, src []byte, r raster) error
}

// bind returns the codec. Like imagecodecs, it reads any image that has as
// many samples as the chunk, unless its axes are the chunk's in reverse.
func (f imageFormat) bind(o *adapter.Options) any {
	size, sampleSize := o.ChunkSize(), o.In.DType.Size()
	if sampleSize > f.maxSampleSize {
		o.Fail(o.WrongChunk(f.takes))
	}
	layout := rasterOf(o)
	if o.In.DType.Kind() != nd.KindUint || o.In.DType.Bits() < 8 ||
		!slices.Contains(f.channels, layout.channels) || max(layout.height, layout.width) > f.maxExtent {
		o.FailEncode(o.WrongChunk(f.takes))
	}
	encode := func(dst, src []byte) ([]byte, error) { return f.encode(dst, src, layout) }
	decode := func(dst, src []byte) error {
		header, err := f.measure(src)
		if err != nil {
			return err
		}
		r := raster{header.Height, header.Width, 0, sampleSize}
		if r.height > 0 && r.width > 0 {
			r.channels = size / sampleSize / r.height / r.width
		}
		if r.channels < 1 || r.channels > 4 || r.height*r.rowSize() != size {
			return fmt.Errorf("an image of %d by %d pixels is no chunk of shape %v", r.height, r.width, o.In.Shape)
		}
		if isReversed(o.In.Shape, []int{r.height, r.width, r.channels}) {
			return errReversed
		}
		return f.decode(dst, src, r)
	}
	return o.WholeChunks(size, 4*size+1<<16, encode, decode).AsArrayToBytes()
}

// rasterOf returns the layout of the chunk, which has no channels if it is no image.
func rasterOf(o *adapter.Options) raster {
	shape := o.Squeezed()
	for len(shape) < 2 {
		shape = slices.Insert(shape, 0, 1)
	}
	if len(shape) > 3 {
		return raster{}
	}
	shape = append(shape, 1)
	return raster{shape[0], shape[1], shape[2], o.In.DType.Size()}
}

func (r raster) mismatch(found string) error {
	return fmt.Errorf("the chunk needs %d by %d pixels of %d channels of %d bits, but the image %s",
		r.height, r.width, r.channels, 8*r.sampleSize, found)
}

// gather copies the listed channels of pixels that have pixelSize bytes of big-endian samples.
func (r raster) gather(dst, pix []byte, stride, pixelSize int, channels ...int) {
	for y := range r.height {
		out, row := dst[y*r.rowSize():][:r.rowSize()], pix[y*stride:][:r.width*pixelSize]
		if r.sampleSize == 1 && len(channels) == pixelSize {
			copy(out, row)
			continue
		}
		for i, channel := range channels {
			for part := range r.sampleSize {
				from, step := (channel+1)*r.sampleSize-1-part, r.channels*r.sampleSize
				for to := i*r.sampleSize + part; to < len(out); to, from = to+step, from+pixelSize {
					out[to] = row[from]
				}
			}
		}
	}
}

// rgba returns the first channels of red, green, blue and alpha.
func (r raster) rgba() []int { return []int{0, 1, 2, 3}[:r.channels] }

// spreadChroma sets the first three channels of dst to the planes of m. Planes
// at half resolution are interpolated if smooth, as libjpeg and libwebp do,
// and all others are repeated.
func (r raster) spreadChroma(dst []byte, m *image.YCbCr, smooth bool) {
	across, down := 1, 1
	switch m.SubsampleRatio {
	case image.YCbCrSubsampleRatio422:
		across = 2
	case image.YCbCrSubsampleRatio420:
		across, down = 2, 2
	case image.YCbCrSubsampleRatio440:
		down = 2
	case image.YCbCrSubsampleRatio411:
		across = 4
	case image.YCbCrSubsampleRatio410:
		across, down = 4, 2
	}
	// neighbours returns the sample that covers position i, and the next nearest.
	neighbours := func(i, extent, factor int) (near, far int) {
		near = i >> (factor >> 1)
		if !smooth || factor != 2 || across == 4 {
			return near, near
		}
		return near, min(max(near+i&1*2-1, 0), (extent-1)/2)
	}
	for y := range r.height {
		nearRow, farRow := neighbours(y, r.height, down)
		nearRow, farRow = nearRow*m.CStride, farRow*m.CStride
		for x := range r.width {
			near, far := neighbours(x, r.width, across)
			mix := func(p []byte) byte {
				return byte((9*int(p[nearRow+near]) + 3*int(p[nearRow+far]) + 3*int(p[farRow+near]) + int(p[farRow+far]) + 8) >> 4)
			}
			dst[0], dst[1], dst[2] = m.Y[y*m.YStride+x], mix(m.Cb), mix(m.Cr)
			dst = dst[r.channels:]
		}
	}
}

func clampByte(v int) byte { return byte(min(max(v, 0), 0xff)) }
