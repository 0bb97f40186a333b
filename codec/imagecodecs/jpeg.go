package imagecodecs

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"image"
	"image/jpeg"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec/internal/adapter"
)

const (
	jpegStart = "\xff\xd8"
	jpegEnd   = "\xff\xd9"
)

type colorSpace int

const (
	unstated colorSpace = iota
	gray
	rgb
	yCbCr
	cmyk
	yCCK
)

// jpegDecoder reads streams that may lack their tables or their header, as the tiles of a TIFF file do.
type jpegDecoder struct {
	tables, header []byte
	stored, wanted colorSpace
}

func newJPEG(o *adapter.Options) any {
	d := &jpegDecoder{
		tables: base64Setting(o, "tables"), header: base64Setting(o, "header"),
		stored: colorSpaceSetting(o, "colorspace_jpeg"), wanted: colorSpaceSetting(o, "colorspace_data"),
	}
	o.Value("fancyupsampling") // imagecodecs interpolates whatever it says
	if o.Int("bitspersample", 8, 2, 8*max(o.In.DType.Size(), 1)) != 8 {
		o.EncoderLacks("bitspersample")
	}
	const takes = "uint8 in up to 65,500 rows and columns of 1 or 3 channels"
	if o.In.DType.Size() > 1 {
		o.FailEncode(o.WrongChunk(takes))
	}
	o.EncoderLacks("tables", "header", "optimize", "smoothing", "lossless", "predictor")
	// The standard library's encoder turns RGB into YCbCr at 4:2:0, and nothing else.
	if rasterOf(o).channels != 1 {
		if s := fmt.Sprint(o.Value("subsampling")); s != "<nil>" && s != "420" && s != "[2 2]" {
			o.FailEncode(o.Unsupported("subsampling"))
		}
		if d.stored != unstated && (d.stored != yCbCr || d.wanted != rgb) {
			o.FailEncode(o.Unsupported("colorspace_jpeg"))
		}
		if d.wanted != unstated && d.wanted != rgb {
			o.FailEncode(o.Unsupported("colorspace_data"))
		}
	}
	o.Value("subsampling")
	quality := &jpeg.Options{Quality: o.Level("level", 95, 1, 100)}
	return imageFormat{
		takes: takes, channels: []int{1, 3}, maxSampleSize: 2, maxExtent: 65500,
		encode: func(dst, src []byte, r raster) ([]byte, error) {
			var m image.Image = &image.Gray{Pix: src, Stride: r.width, Rect: r.bounds()}
			if r.channels == 3 {
				m = &image.RGBA{Pix: withAlpha(src), Stride: 4 * r.width, Rect: r.bounds()}
			}
			out := bytes.NewBuffer(dst)
			err := jpeg.Encode(out, m, quality)
			return out.Bytes(), err
		},
		measure: func(src []byte) (image.Config, error) { return d.measure(d.stream(src)) },
		decode:  d.decode,
	}.bind(o)
}

func withAlpha(rgb []byte) []byte {
	pix := make([]byte, 0, len(rgb)/3*4)
	for ; len(rgb) > 0; rgb = rgb[3:] {
		pix = append(pix, rgb[0], rgb[1], rgb[2], 0xff)
	}
	return pix
}

func base64Setting(o *adapter.Options, key string) []byte {
	o.Value(key)
	text, err := o.Config.String(key, "")
	b, decodeErr := base64.StdEncoding.DecodeString(text)
	if err != nil || decodeErr != nil {
		o.Fail(o.Unsupported(key))
	}
	return b
}

// colorSpaceSetting reads one of imagecodecs' names or libjpeg's numbers.
func colorSpaceSetting(o *adapter.Options, key string) colorSpace {
	switch strings.ToUpper(fmt.Sprint(o.Value(key))) {
	case "<NIL>", "UNKNOWN", "0":
	case "GRAY", "GRAYSCALE", "MINISBLACK", "MINISWHITE", "1":
		return gray
	case "RGB", "2":
		return rgb
	case "YCBCR", "3":
		return yCbCr
	case "CMYK", "SEPARATED", "4":
		return cmyk
	case "YCCK", "5":
		return yCCK
	default:
		o.Fail(o.Unsupported(key))
	}
	return unstated
}

// stream returns the whole image of a chunk.
func (d *jpegDecoder) stream(src []byte) []byte {
	if len(d.header) > 0 {
		src = slices.Concat(d.header, src, []byte(jpegEnd))
	}
	if len(d.tables) == 0 {
		return src
	}
	return slices.Concat(bytes.TrimSuffix(d.tables, []byte(jpegEnd)), bytes.TrimPrefix(src, []byte(jpegStart)))
}

func (d *jpegDecoder) measure(src []byte) (image.Config, error) {
	if isWideJPEG(src) {
		return measureJPEG(src)
	}
	return jpeg.DecodeConfig(bytes.NewReader(src))
}

func (d *jpegDecoder) decode(dst, src []byte, r raster) error {
	src = d.stream(src)
	if isWideJPEG(src) {
		return d.decodeWide(dst, src, r)
	}
	if r.sampleSize != 1 {
		return r.mismatch("has 8 bits")
	}
	m, err := jpeg.Decode(bytes.NewReader(src))
	if err != nil {
		return err
	}
	var stored colorSpace
	switch m := m.(type) {
	case *image.Gray:
		if r.channels == 1 || r.channels == 3 && d.wanted == rgb {
			r.gather(dst, m.Pix, m.Stride, 1, make([]int, r.channels)...)
			return nil
		}
	case *image.YCbCr:
		if r.channels == 1 && d.wanted == gray && d.stored != rgb {
			r.gather(dst, m.Y, m.YStride, 1, 0)
			return nil
		}
		if r.channels == 3 {
			// libjpeg does not interpolate between two columns.
			r.spreadChroma(dst, m, r.width > 4 || m.SubsampleRatio == image.YCbCrSubsampleRatio440)
			stored = yCbCr
		}
	case *image.RGBA:
		if r.channels == 3 {
			r.gather(dst, m.Pix, m.Stride, 4, r.rgba()...)
			stored = rgb
		}
	}
	if stored == unstated {
		return r.mismatch("has other channels")
	}
	switch stored, wanted := cmp.Or(d.stored, stored), cmp.Or(d.wanted, d.stored, rgb); {
	case stored == yCbCr && wanted == rgb:
		for p := dst; len(p) > 0; p = p[3:] {
			p[0], p[1], p[2] = libjpegRGB(int(p[0]), int(p[1])-128, int(p[2])-128)
		}
	case stored != wanted || wanted != rgb && wanted != yCbCr:
		return r.mismatch("is not in a colour space that converts to the one asked for")
	}
	return nil
}

// The weights of chroma in JFIF, times 2¹⁶.
const redOfCr, greenOfCb, greenOfCr, blueOfCb = 91881, -22554, -46802, 116130

// libjpegRGB converts as JFIF says. Unlike the standard library, it rounds to the nearest.
func libjpegRGB(y, cb, cr int) (r, g, b byte) {
	y = y<<16 + 1<<15
	return clampByte((y + redOfCr*cr) >> 16), clampByte((y + greenOfCb*cb + greenOfCr*cr) >> 16), clampByte((y + blueOfCb*cb) >> 16)
}
