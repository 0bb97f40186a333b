package registry

import (
	"maps"
	"slices"
	"strings"
)

const (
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
	"wavpack":             needsNative,
	"pickle":              "reading a pickle can run any code",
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
