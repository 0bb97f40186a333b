package tiffstore

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/format/tiff"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// imageFormat is a compression whose segments are whole images.
type imageFormat struct {
	name, codec string
	// mayBeCropped is true if a tile at the edge may hold only the pixels that are inside the page.
	mayBeCropped bool
}

var (
	webP     = imageFormat{name: "WEBP", codec: "imagecodecs_webp"}
	jpeg2000 = imageFormat{"JPEG 2000", "imagecodecs_jpeg2k", true}
	jpegXL   = imageFormat{"JPEG XL", "imagecodecs_jpegxl", true}
)

var imageFormats = map[int]imageFormat{
	tiff.JPEG: {name: "JPEG", codec: "imagecodecs_jpeg"},
	tiff.PNG:  {name: "PNG", codec: "imagecodecs_png"},
	tiff.LERC: {"LERC", "tiff_lerc", true},
	tiff.WebP: webP, tiff.OldWebP: webP,
	tiff.JPEG2000: jpeg2000, tiff.LossyJPEG2000: jpeg2000, tiff.AperioYCbCr: jpeg2000, tiff.AperioRGB: jpeg2000,
	tiff.JPEGXL: jpegXL, tiff.DNGJPEGXL: jpegXL,
}

func isImage(l *tiff.Layout) bool { return imageFormats[l.Compression].codec != "" }

func isJPEG2000(l *tiff.Layout) bool { return imageFormats[l.Compression] == jpeg2000 }

// isLERC reports the one image format that holds bytes as a compressor does: in the file's order, and after a predictor.
func isLERC(l *tiff.Layout) bool { return l.Compression == tiff.LERC }

func checkImage(l *tiff.Layout) error {
	isFloat := l.SampleFormat == tiff.Float
	isUnsigned := l.SampleFormat == tiff.Unsigned || l.SampleFormat == tiff.Untyped
	isInteger := isUnsigned || l.SampleFormat == tiff.Signed
	format := imageFormats[l.Compression]
	var fits bool
	switch {
	case l.Compression == tiff.JPEG:
		fits = (l.Bits == 8 || isUnsigned && l.Bits >= 2 && l.Bits <= 16) && l.Samples <= 4 && (l.Planes == 1 || !l.Subsampled)
	case l.Compression == tiff.PNG:
		fits = (l.Bits == 8 || l.Bits == 16) && l.Samples <= 4
	case format == webP:
		fits = l.Bits == 8 && l.Samples >= 3 && l.Samples <= 4
	case format == jpeg2000:
		fits = isInteger && l.Bits <= 32 && (l.Planes == 1 || !l.Subsampled)
	case format == jpegXL:
		fits = (isUnsigned && l.Bits <= 16 || isFloat && l.Bits <= 32) && (l.Planes == 1 || !l.Subsampled)
	case isLERC(l):
		fits = (isInteger && slices.Contains([]int{8, 16, 32}, l.Bits) || isFloat && l.Bits >= 32) && !l.Subsampled &&
			(l.Predictor == tiff.NoPredictor || l.Predictor == tiff.Horizontal && isInteger)
	}
	if !fits || l.Segment.Depth > 1 {
		return unsupportedf("%s of %d samples of %d bits in this layout", format.name, l.Planes*l.Samples, l.Bits)
	}
	return nil
}

// imageDecoder decodes the segments of a layout that are images.
type imageDecoder struct {
	*tiff.Layout
	spec  codec.Spec
	dtype nd.DType
	// absent says why the codec cannot be used, if the program lacks it or its library.
	absent error
	// codecs has one for each extent that a segment may have.
	codecs map[tiff.Extent]codec.ArrayToBytes
}

func (s series) newImageDecoder(ctx context.Context, page *tiff.Page, dtype nd.DType) (*imageDecoder, error) {
	d := &imageDecoder{Layout: page.Layout, dtype: dtype, codecs: map[tiff.Extent]codec.ArrayToBytes{}}
	d.spec = codec.Spec{Name: imageFormats[d.Compression].codec, Config: codec.Config{}}
	in := codec.Input{Format: 3, DType: dtype}
	if dtype == nd.Bool {
		in.DType = nd.Uint8
	}
	var err error
	switch d.Compression {
	case tiff.JPEG:
		err = s.configureJPEG(ctx, page, d.spec.Config)
	case tiff.JPEGXL, tiff.DNGJPEGXL:
		d.spec.Config["planar"] = false // the shape of a cubic tile would not tell
	case tiff.LERC:
		in.Fill, err = s.configureLERC(ctx, page, dtype, d.spec.Config)
	}
	if err != nil {
		return nil, err
	}
	// The segments in the corners have every extent between them.
	grid := d.Grid()
	for _, corner := range []int{0, grid.Width - 1, (grid.Height - 1) * grid.Width, grid.Height*grid.Width - 1} {
		for _, extent := range d.extents(corner) {
			in.Shape = []int{extent.Height, extent.Width, d.Samples}
			d.codecs[extent], err = bind[codec.ArrayToBytes](d.spec, in)
			if err != nil && !isUsable(d.spec.Name) {
				d.absent = err
			} else if err != nil {
				return nil, err
			}
		}
	}
	return d, nil
}

// isUsable reports whether the program has a codec, and the library that it needs.
func isUsable(name string) bool {
	load := registry.Lookup(name, 3).Load
	return registry.Has(name) && (load == nil || load() == nil)
}

// configureJPEG gives the tables and the colours. A stream that is marked as JFIF holds YCbCr, even if the page says RGB.
func (s series) configureJPEG(ctx context.Context, page *tiff.Page, config codec.Config) error {
	const marker, markerAt = "JFIF", 6
	if page.JPEGTables != "" {
		config["tables"] = base64.StdEncoding.EncodeToString([]byte(page.JPEGTables))
	}
	if page.Samples == 4 && page.Photometric == tiff.Separated && page.ExtraSamples == 0 {
		config["colorspace_data"] = "CMYK"
	}
	if page.Samples != 3 || page.Photometric != tiff.RGB {
		return nil
	}
	head, err := s.segmentHead(ctx, page, markerAt+int64(len(marker)))
	if !strings.HasSuffix(head, marker) {
		config["colorspace_jpeg"] = "RGB"
		config["colorspace_data"] = "RGB"
	}
	return err
}

// configureLERC says what masked pixels read as, and returns the fill value for those that read as it. For
// floats and alpha it follows libtiff. Other integers become the nodata, and without one a mask is an error.
func (s series) configureLERC(ctx context.Context, page *tiff.Page, dtype nd.DType, config codec.Config) (nd.Fill, error) {
	switch {
	case s.bigEndian && dtype.Size() > 1, page.Predictor != tiff.NoPredictor: // the blob does not hold the numbers themselves
	case page.SampleFormat == tiff.Float:
		config["mask"] = "nan"
	case page.MayMaskAlpha && dtype == nd.Uint8:
		config["mask"] = "alpha"
	default:
		notes, err := s.First.Notes(ctx)
		if err != nil {
			return nd.Fill{}, err
		}
		if fill, err := parseNodata(notes.NoData, dtype); err == nil {
			config["mask"] = "fill"
			return fill, nil
		}
	}
	return nd.Fill{}, nil
}

// segmentHead returns the first n bytes of the first segment of a page that has as many, or nothing.
func (s series) segmentHead(ctx context.Context, page *tiff.Page, n int64) (string, error) {
	for i := range page.SegmentCount() {
		r, err := page.Locate(ctx, i)
		if err != nil {
			return "", err
		}
		if r.Size >= n {
			head, err := s.file.Metadata(ctx, r.Offset, n)
			return string(head), err
		}
	}
	return "", nil
}

// convertsYCbCr reports whether the codec of a page turns YCbCr into RGB.
func (s series) convertsYCbCr(ctx context.Context, page *tiff.Page) (bool, error) {
	if !isJPEG2000(page.Layout) {
		return isImage(page.Layout) && !isLERC(page.Layout) && imageFormats[page.Compression] != jpegXL, nil
	}
	// A bare codestream names no colours, and is taken for YCbCr only if its second component is narrower. A JP2 file names them.
	const start, secondStepAt = "\xff\x4f\xff\x51", 46
	head, err := s.segmentHead(ctx, page, secondStepAt+1)
	return !strings.HasPrefix(head, start) || head[secondStepAt] != 1, err
}

// extents returns those that segment i may have, the likeliest first. Some writers store the last strip whole, and some crop tiles.
func (d *imageDecoder) extents(i int) []tiff.Extent {
	grid, whole := d.Grid(), d.Segment
	short := whole
	short.Height = min(whole.Height, d.Image.Height-i/grid.Width%grid.Height*whole.Height)
	cropped := short
	cropped.Width = min(whole.Width, d.Image.Width-i%grid.Width*whole.Width)
	if !d.Tiled {
		return slices.Compact([]tiff.Extent{short, whole})
	}
	return slices.Compact([]tiff.Extent{whole, short, cropped})
}

// decode fills dst, which has the elements of a whole segment, with those of segment i and zeros.
func (d *imageDecoder) decode(dst, stored []byte, i int) error {
	var first error
	for _, extent := range d.extents(i) {
		err := d.decodeAs(dst, stored, extent)
		if err == nil && d.dtype == nd.Bool && slices.Max(dst) > 1 {
			return errors.New("its samples have more than one bit")
		}
		if err == nil || errors.Is(err, codec.ErrUnsupported) {
			return err
		}
		if first == nil {
			first = err
		}
	}
	return first
}

func (d *imageDecoder) decodeAs(dst, stored []byte, extent tiff.Extent) error {
	pixelSize := d.Samples * d.dtype.Size()
	rowSize, stride := extent.Width*pixelSize, d.Segment.Width*pixelSize
	if rowSize == stride {
		clear(dst[extent.Height*rowSize:])
		return d.codecs[extent].DecodeElements(nd.Elements{Bytes: dst[:extent.Height*rowSize]}, stored)
	}
	cropped := mem.Borrow(extent.Height * rowSize)
	defer cropped.Release()
	if err := d.codecs[extent].DecodeElements(nd.Elements{Bytes: cropped.B}, stored); err != nil {
		return err
	}
	clear(dst)
	kernel.CopyRows(dst, stride, cropped.B, rowSize, extent.Height, rowSize)
	return nil
}
