package tiffstore

import (
	"errors"
	"fmt"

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

func sampleType(g *tiff.Layout) (nd.DType, error) {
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
	case g.Bits <= 32 && (g.Bits != 24 || isJPEG2000(g)): // writers disagree on the byte order of three bytes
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

// otherCompressions names those that are known and cannot be read.
var otherCompressions = map[int]string{
	2: "CCITT run lengths", 6: "old-style JPEG", 32766: "NeXT", 32771: "CCITT run lengths in words", 32809: "ThunderScan", 32909: "PixarLog",
	34661: "JBIG", 34676: "LogLuv", 34677: "LogLuv", 34892: "lossy DNG", 22610: "JPEG XR", 34934: "JPEG XR",
	65000: "EER", 65001: "EER", 65002: "EER",
}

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

// chain returns the codecs that decode a whole segment of whole bytes.
func (d *decoder) chain(axis int) []codec.Spec {
	l := d.Layout
	if isImage(l) {
		return []codec.Spec{d.image.spec}
	}
	codecs := plainCodecs(d.bigEndian)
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
