package tiffstore

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/tiff"
	"github.com/gozarr/zarr/nd"
)

func unsupportedf(format string, args ...any) error {
	return fmt.Errorf("%w: TIFF with %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}

// sampleTypes is indexed by sample format and bits.
var sampleTypes = map[[2]int]nd.DType{
	{tiff.Signed, 8}: nd.Int8, {tiff.Signed, 16}: nd.Int16, {tiff.Signed, 32}: nd.Int32, {tiff.Signed, 64}: nd.Int64,
	{tiff.Float, 16}: nd.Float16, {tiff.Float, 32}: nd.Float32, {tiff.Float, 64}: nd.Float64,
	{tiff.Complex, 64}: nd.Complex64, {tiff.Complex, 128}: nd.Complex128,
}

func sampleType(g tiff.Geometry) (nd.DType, error) {
	if t, ok := sampleTypes[[2]int{g.SampleFormat, g.Bits}]; ok {
		return t, nil
	}
	switch {
	case g.Bits == 0 || g.SampleFormat == 0:
		return nd.DType{}, unsupportedf("samples that differ in their bits or their format")
	case g.SampleFormat != tiff.Unsigned && g.SampleFormat != tiff.Untyped:
	case g.Bits == 1:
		return nd.Bool, nil
	case g.Bits <= 8:
		return nd.Uint8, nil
	case g.Bits <= 16:
		return nd.Uint16, nil
	case g.Bits <= 32 && g.Bits != 24: // writers disagree on the byte order of three bytes
		return nd.Uint32, nil
	case g.Bits == 64:
		return nd.Uint64, nil
	}
	return nd.DType{}, unsupportedf("samples of %d bits in sample format %d", g.Bits, g.SampleFormat)
}

// compressors has the codec of each compression that works on bytes. Its level is for short strips, which are encoded again.
var compressors = map[int]codec.Spec{
	tiff.LZW:         {Name: "imagecodecs_lzw"},
	tiff.PackBits:    {Name: "imagecodecs_packbits"},
	tiff.Deflate:     zlib,
	tiff.OldDeflate:  zlib,
	tiff.PixtiffZlib: zlib,
	tiff.LZMA:        {Name: "numcodecs.lzma", Config: codec.Config{"preset": 0}},
	tiff.Zstd:        zstd,
	tiff.OldZstd:     zstd,
}

var (
	zlib = codec.Spec{Name: "numcodecs.zlib", Config: codec.Config{"level": 1}}
	zstd = codec.Spec{Name: "zstd", Config: codec.Config{"level": 1, "checksum": false}}
)

// imageCodecs names the codec of each compression whose segments are whole images.
var imageCodecs = map[int]string{
	tiff.JPEG: "imagecodecs_jpeg", tiff.PNG: "imagecodecs_png", tiff.WebP: "imagecodecs_webp", tiff.OldWebP: "imagecodecs_webp",
}

// otherCompressions names those that are known and cannot be read.
var otherCompressions = map[int]string{
	2: "CCITT run lengths", 6: "old-style JPEG", 32766: "NeXT", 32771: "CCITT run lengths in words", 32809: "ThunderScan", 32909: "PixarLog",
	33003: "JPEG 2000", 33004: "JPEG 2000", 33005: "JPEG 2000", 34712: "JPEG 2000", 34661: "JBIG", 34676: "LogLuv", 34677: "LogLuv",
	34887: "LERC", 34892: "lossy DNG", 22610: "JPEG XR", 34934: "JPEG XR", 50002: "JPEG XL", 52546: "JPEG XL",
	65000: "EER", 65001: "EER", 65002: "EER",
}

func isImage(l *tiff.Layout) bool { return imageCodecs[l.Compression] != "" }

func isFax(l *tiff.Layout) bool { return l.Compression == tiff.Fax3 || l.Compression == tiff.Fax4 }

// isPacked reports whether a sample has fewer bits than its type.
func isPacked(l *tiff.Layout) bool { return l.Bits%8 != 0 }

// checkLayout returns why the segments of a page cannot be decoded, or nil.
func checkLayout(l *tiff.Layout) error {
	_, compresses := compressors[l.Compression]
	switch {
	case otherCompressions[l.Compression] != "":
		return unsupportedf("the compression %s (%d)", otherCompressions[l.Compression], l.Compression)
	case isImage(l):
		return checkImage(l)
	case isFax(l) && (l.Bits != 1 || l.Samples != 1 || l.FaxOptions != 0):
		return unsupportedf("fax compression other than Group 4 and Group 3 without options, of one bit")
	case !compresses && !isFax(l) && l.Compression != tiff.Uncompressed:
		return unsupportedf("the compression %d", l.Compression)
	case l.Subsampled:
		return unsupportedf("subsampled YCbCr outside JPEG")
	case l.Predictor > tiff.FloatPredictor,
		l.Predictor == tiff.FloatPredictor && l.SampleFormat != tiff.Float,
		l.Predictor == tiff.Horizontal && (isPacked(l) || l.SampleFormat == tiff.Complex):
		return unsupportedf("predictor %d on samples of %d bits in sample format %d", l.Predictor, l.Bits, l.SampleFormat)
	}
	return nil
}

func checkImage(l *tiff.Layout) error {
	fits := l.Bits == 8 && l.Samples >= 3 && l.Samples <= 4
	switch l.Compression {
	case tiff.JPEG:
		fits = l.Bits == 8 && (l.Samples == 1 || l.Samples == 3) && (l.Planes == 1 || !l.Subsampled)
	case tiff.PNG:
		fits = (l.Bits == 8 || l.Bits == 16) && l.Samples <= 4
	}
	if !fits || l.Segment.Depth > 1 {
		name := strings.ToUpper(strings.TrimPrefix(imageCodecs[l.Compression], "imagecodecs_"))
		return unsupportedf("%s of %d samples of %d bits in this layout", name, l.Planes*l.Samples, l.Bits)
	}
	return nil
}

func plainCodecs(bigEndian bool) []codec.Spec {
	endian := "little"
	if bigEndian {
		endian = "big"
	}
	return []codec.Spec{{Name: "bytes", Config: codec.Config{"endian": endian}}}
}

// predictor returns the codec of a layout's predictor, for chunks whose rows run along an axis.
func predictor(l *tiff.Layout, axis int) codec.Spec {
	name := "imagecodecs_delta"
	if l.Predictor == tiff.FloatPredictor {
		name = "imagecodecs_floatpred"
	}
	return codec.Spec{Name: name, Config: codec.Config{"axis": axis}}
}

// imageCodec returns the codec of a layout whose segments are images. A JPEG stream that
// is marked as JFIF holds YCbCr, even if the page says RGB.
func imageCodec(l *tiff.Layout, isJFIF bool) codec.Spec {
	spec := codec.Spec{Name: imageCodecs[l.Compression], Config: codec.Config{}}
	if l.JPEGTables != "" {
		spec.Config["tables"] = base64.StdEncoding.EncodeToString([]byte(l.JPEGTables))
	}
	if l.Compression == tiff.JPEG && l.Samples == 3 && l.Photometric == tiff.RGB && !isJFIF {
		spec.Config["colorspace_jpeg"] = "RGB"
		spec.Config["colorspace_data"] = "RGB"
	}
	return spec
}

// chain returns the codecs that decode a whole segment of whole bytes.
func chain(l *tiff.Layout, axis int, bigEndian, isJFIF bool) []codec.Spec {
	if isImage(l) {
		return []codec.Spec{imageCodec(l, isJFIF)}
	}
	codecs := plainCodecs(bigEndian)
	switch l.Predictor {
	case tiff.Horizontal:
		codecs = append([]codec.Spec{predictor(l, axis)}, codecs...)
	case tiff.FloatPredictor: // it has its own order of bytes
		codecs = []codec.Spec{predictor(l, axis)}
	}
	if compressor, ok := compressors[l.Compression]; ok {
		codecs = append(codecs, compressor)
	}
	return codecs
}
