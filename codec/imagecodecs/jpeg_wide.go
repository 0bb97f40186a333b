package imagecodecs

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"image"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/compress/jpeg"
	"github.com/gozarr/zarr/nd"
)

func init() { adapter.Register("ljpeg", newLosslessJPEG) }

func newLosslessJPEG(o *adapter.Options) any {
	depth := o.Level("bitspersample", 16, 0, 17)
	switch {
	case o.In.DType.Size() == 1:
		depth = 8
	case depth > 16:
		o.FailEncode(o.Unsupported("bitspersample"))
	case depth <= 8:
		o.PythonMisreads(`uint16 with a "bitspersample" of 8 or less`)
	case depth < 16 && o.In.BigEndian:
		o.PythonMisreads(`big-endian numbers with a "bitspersample"`)
	}
	return imageFormat{
		takes:    "uint8 or uint16 in up to 65,535 rows and columns of 1 channel",
		channels: []int{1}, maxSampleSize: 2, maxExtent: jpeg.MaxExtent,
		encode: func(dst, src []byte, r raster) ([]byte, error) {
			samples := make([]uint16, r.height*r.width)
			for i := range samples {
				samples[i] = uint16(src[i*r.sampleSize])
				if r.sampleSize == 2 {
					samples[i] |= uint16(src[2*i+1]) << 8
				}
				if samples[i]>>depth != 0 {
					return nil, fmt.Errorf("%w: %d does not fit the %d bits of the image's samples", nd.ErrType, samples[i], depth)
				}
			}
			return jpeg.AppendLossless(dst, samples, r.width, depth), nil
		},
		measure: measureJPEG,
		decode:  new(jpegDecoder).decodeWide,
	}.bind(o)
}

func measureJPEG(src []byte) (image.Config, error) {
	header, err := jpeg.ReadHeader(src)
	return image.Config{Height: header.Height, Width: header.Width}, err
}

// isWideJPEG reports whether an image is beyond the standard library, or is one whose colours it would change.
func isWideJPEG(src []byte) bool {
	header, err := jpeg.ReadHeader(src)
	return err == nil && (header.Lossless || header.Bits != 8 || header.Components%2 == 0)
}

// decodeWide decodes a whole stream that is lossless, or has 12 bits, or 2 or 4 components.
func (d *jpegDecoder) decodeWide(dst, src []byte, r raster) error {
	header, err := jpeg.ReadHeader(src)
	if err != nil {
		return err
	}
	if header.Components != r.channels || (header.Bits+7)/8 != r.sampleSize {
		return r.mismatch(fmt.Sprintf("has %d channels of %d bits", header.Components, header.Bits))
	}
	samples := make([]uint16, len(dst)/r.sampleSize)
	if err := jpeg.Decode(samples, src); err != nil {
		return err
	}
	// These are libjpeg's guesses, and the settings overrule them as in imagecodecs.
	wanted := [...]colorSpace{1: gray, 3: rgb, 4: cmyk}[header.Components]
	stored := wanted
	if header.YCbCr {
		stored = [...]colorSpace{3: yCbCr, 4: yCCK}[header.Components]
	}
	stored, wanted = cmp.Or(d.stored, stored), cmp.Or(d.wanted, d.stored, wanted)
	switch {
	case stored == wanted || header.Lossless && d.stored != yCbCr && d.stored != yCCK:
	case header.Lossless:
		return r.mismatch("is lossless, and so has no colours to convert")
	case stored == yCbCr && wanted == rgb && r.channels == 3, stored == yCCK && wanted == cmyk && r.channels == 4:
		convertWideYCbCr(samples, header)
	default:
		return r.mismatch("is not in a colour space that converts to the one asked for")
	}
	for i, v := range samples {
		if r.sampleSize == 1 {
			dst[i] = byte(v)
		} else {
			binary.LittleEndian.PutUint16(dst[2*i:], v)
		}
	}
	return nil
}

// convertWideYCbCr turns the first three channels into red, green and blue, or if there are four into their complements.
func convertWideYCbCr(samples []uint16, header jpeg.Header) {
	middle, top := int64(1)<<(header.Bits-1), int64(1)<<header.Bits-1
	var flip int64
	if header.Components == 4 {
		flip = top
	}
	scale := func(v int64) uint16 { return uint16(min(max(v>>16, 0), top) ^ flip) }
	for p := samples; len(p) > 0; p = p[header.Components:] {
		y, cb, cr := int64(p[0])<<16+1<<15, int64(p[1])-middle, int64(p[2])-middle
		p[0], p[1], p[2] = scale(y+redOfCr*cr), scale(y+greenOfCb*cb+greenOfCr*cr), scale(y+blueOfCb*cb)
	}
}
