package codec_test

import (
	"errors"
	"testing"

	"github.com/gozarr/zarr/nd"
)

func init() {
	addSamples(2, "<u2", []int{19, 23}, "imagecodecs_ljpeg", `imagecodecs_ljpeg {"bitspersample":10}`)
	addSamples(3, "uint8", []int{19, 23}, "imagecodecs_ljpeg")
}

func TestWideJPEGWithPython(t *testing.T) { swapWithPython(t, "codecs", "peer_jpeg") }

func TestLosslessJPEGRefusesValuesWithTooManyBits(t *testing.T) {
	b := describe(3, `imagecodecs_ljpeg {"bitspersample":12}`, "uint16", 1, 2).bind(t)
	if _, err := b.encode(numbers[uint16](0, 4096)); !errors.Is(err, nd.ErrType) {
		t.Errorf("got %v", err)
	}
}
