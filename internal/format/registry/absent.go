package registry

import (
	"maps"
	"slices"
	"strings"
)

const (
	lacks       = "no build of gozarr has it, since it would need "
	needsNative = "it needs the native build of gozarr (go build -tags native); a Go program imports github.com/gozarr/zarr/codec/native"
	needsImport = "a Go program gets the codecs of imagecodecs by importing github.com/gozarr/zarr/codec/imagecodecs"
)

// absent gives the reasons for which known codecs may be unregistered.
var absent = map[string]string{
	"imagecodecs_htj2k":   needsNative,
	"imagecodecs_jpeg2k":  needsNative,
	"imagecodecs_jpegls":  needsNative,
	"imagecodecs_jpegxl":  needsNative,
	"imagecodecs_lerc":    needsNative,
	"imagecodecs_wavpack": needsNative,
	"tiff_lerc":           needsNative,
	"wavpack":             needsNative,
	"pickle":              "reading a pickle can run any code",

	"imagecodecs_avif":     lacks + "libavif and an AV1 decoder",
	"imagecodecs_ccittrle": lacks + "a decoder of fax rows without end marks, which the Go library for fax coding lacks",
	"imagecodecs_cms":      lacks + "Little CMS, to apply colour profiles",
	"imagecodecs_dds":      lacks + "decoders of DirectX's BCn textures",
	"imagecodecs_exr":      lacks + "OpenEXR",
	"imagecodecs_hcomp":    lacks + "CFITSIO's H-compress",
	"imagecodecs_heif":     lacks + "libheif and an HEVC decoder",
	"imagecodecs_jpegxr":   lacks + "jxrlib",
	"imagecodecs_jpegxs":   lacks + "libjxs",
	"imagecodecs_lzfse":    lacks + "Apple's LZFSE; the Go module for it does not limit its output",
	"imagecodecs_lzham":    lacks + "the LZHAM library",
	"imagecodecs_meshopt":  lacks + "meshoptimizer",
	"imagecodecs_openzl":   lacks + "OpenZL",
	"imagecodecs_pcx":      lacks + "a decoder of PCX images",
	"imagecodecs_pixarlog": lacks + "libtiff's PixarLog decoder",
	"imagecodecs_rgbe":     lacks + "a decoder of Radiance's RGBE images",
	"imagecodecs_sperr":    lacks + "the SPERR library",
	"imagecodecs_sz3":      lacks + "the SZ3 library",
	"imagecodecs_tga":      lacks + "a decoder of TGA images",
	"imagecodecs_tiff":     lacks + "a TIFF reader for each chunk; gozarr opens only whole TIFF files",
	"imagecodecs_ultrahdr": lacks + "libultrahdr",
	"imagecodecs_wic":      lacks + "the Windows Imaging Component",
}

// WhyAbsent says why a codec is not registered and what to do, or nothing if the name is not known.
func WhyAbsent(name string) string {
	name = strings.TrimPrefix(name, Prefix)
	if reason, ok := absent[name]; ok {
		return reason
	}
	if strings.HasPrefix(name, "imagecodecs_") && !Has("imagecodecs_png") {
		return needsImport
	}
	return ""
}

// AbsentNames returns the names of the known codecs that are not registered, sorted.
func AbsentNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(absent)), Has)
}
