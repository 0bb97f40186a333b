//go:build native

package codec_test

import (
	"testing"

	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/testing/testenv"
)

func init() {
	addSamples(2, "<i2", []int{9, 11, 3}, "imagecodecs_jpeg2k", `imagecodecs_jpeg2k {"codecformat":"J2K","planar":true}`)
	addSamples(3, "uint8", []int{9, 11, 3}, "imagecodecs_jpeg2k", "imagecodecs_jpegxl", `imagecodecs_jpegxl {"photometric":"GRAY"}`)
	addSamples(2, "<u2", []int{9, 11, 3}, `imagecodecs_jpegxl {"planar":true,"bitspersample":12,"usecontainer":true}`)
}

func TestJPEG2000AndXLWithPython(t *testing.T) {
	for _, name := range []string{"imagecodecs_jpeg2k", "imagecodecs_jpegxl"} {
		if err := registry.Lookup(name, 3).Load(); err != nil {
			testenv.Missing(t, err.Error())
		}
	}
	swapWithPython(t, "codecs", "peer_jpeg_native")
}

func TestNewestJPEGLibraries(t *testing.T) {
	t.Parallel()
	testenv.RerunWithLibraries(t, "formats", "^TestJPEG2000AndXLWithPython$")
}
