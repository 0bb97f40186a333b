package native

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
)

// imagecodecs writes this chunk wrongly: squares of green and magenta overflow the colour transform.
func TestJPEG2KKeepsOppositeColors(t *testing.T) {
	var chunk []byte
	for y := range 64 {
		for x := range 64 {
			if (y+1)%8 < 3 == ((x+1)%8 < 3) {
				chunk = append(chunk, 255, 0, 255)
			} else {
				chunk = append(chunk, 0, 255, 0)
			}
		}
	}
	bindPictureCodec(t, "jpeg2k", codec.Config{"resolutions": 2}, nd.Uint8, 64, 64, 3).roundTrip(t, chunk)
}

func TestJPEG2KErrorHasTheLibrarysMessage(t *testing.T) {
	c := bindPictureCodec(t, "jpeg2k", nil, nd.Uint8, 9, 9)
	image := c.roundTrip(t, c.noise())
	const blockWidth = 10
	image[bytes.Index(image, []byte("\xff\x52"))+blockWidth] = 15
	if _, err := c.decode(image); err == nil || !strings.Contains(err.Error(), "cblkw") {
		t.Errorf("got %v", err)
	}
}

// OpenJPEG 2.5.0 aborts on some of these.
func TestHTJ2KRefusesAMarkerInItsBlocks(t *testing.T) {
	c := bindPictureCodec(t, "htj2k", nil, nd.Int16, 18, 21)
	image, err := os.ReadFile("testdata/jpeg/ht_int16_18x21.j2k")
	if err != nil {
		t.Fatal(err)
	}
	for at := bytes.Index(image, []byte("\xff\x93")) + 2; at < len(image)-3; at++ {
		damaged := bytes.Clone(image)
		copy(damaged[at:], "\xff\x91")
		if _, err := c.decode(damaged); err == nil {
			t.Errorf("a marker at %d is not noticed", at)
		}
	}
}
