package imagecodecs

import (
	"bytes"
	"image"

	"golang.org/x/image/webp"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/codec/internal/adapter"
)

func newWebP(o *adapter.Options) any {
	o.Int("index", 0, -1, 0)
	o.Value("numthreads")
	o.Value("delay") // between frames, of which there is one
	// The encoder is lossless, and has one level of effort.
	o.EncoderLacks("level", "method")
	if !o.Flag("lossless", true) {
		o.FailEncode(o.Unsupported("lossless"))
	}
	if alpha := rasterOf(o).channels == 4; o.Flag("hasalpha", alpha) != alpha {
		o.FailEncode(o.Unsupported("hasalpha"))
	}
	return imageFormat{
		takes:    "uint8 in up to 16,383 rows and columns of 3 or 4 channels",
		channels: []int{3, 4}, maxSampleSize: 1, maxExtent: 16383,
		encode:  appendWebP,
		measure: func(src []byte) (image.Config, error) { return webp.DecodeConfig(bytes.NewReader(src)) },
		decode:  decodeWebP,
	}.bind(o)
}

// webPIsLossy takes a level without "lossless" for lossy, as older versions of imagecodecs do.
func webPIsLossy(config codec.Config) bool {
	level, _ := config.Float("level", -1)
	lossless, err := config.Bool("lossless", level < 0 || level > 100)
	return err != nil || !lossless
}

func decodeWebP(dst, src []byte, r raster) error {
	if r.channels < 3 {
		return r.mismatch("has 3 or 4")
	}
	m, err := webp.Decode(bytes.NewReader(src))
	if err != nil {
		return err
	}
	if m.Bounds() != r.bounds() {
		return r.mismatch("has a frame of another size")
	}
	switch m := m.(type) {
	case *image.NRGBA:
		r.gather(dst, m.Pix, m.Stride, 4, r.rgba()...)
	case *image.YCbCr:
		convertLossyWebP(dst, m, nil, 0, r)
	case *image.NYCbCrA:
		convertLossyWebP(dst, &m.YCbCr, m.A, m.AStride, r)
	default:
		return r.mismatch("is of an unknown kind")
	}
	return nil
}

// convertLossyWebP has libwebp's arithmetic for BT.601. The standard library's is for JPEG's wider range.
func convertLossyWebP(dst []byte, m *image.YCbCr, alpha []byte, alphaStride int, r raster) {
	r.spreadChroma(dst, m, true)
	for row := range r.height {
		for column := range r.width {
			y, u, v := int(dst[0])*19077>>8, int(dst[1]), int(dst[2])
			dst[0] = clampByte((y + v*26149>>8 - 14234) >> 6)
			dst[1] = clampByte((y - u*6419>>8 - v*13320>>8 + 8708) >> 6)
			dst[2] = clampByte((y + u*33050>>8 - 17685) >> 6)
			if r.channels == 4 {
				dst[3] = 0xff
				if alpha != nil {
					dst[3] = alpha[row*alphaStride+column]
				}
			}
			dst = dst[r.channels:]
		}
	}
}
