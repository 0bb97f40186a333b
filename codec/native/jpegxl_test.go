package native

import (
	"strings"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
)

func TestJPEGXLCountsFrames(t *testing.T) {
	c := bindPictureCodec(t, "jpegxl", nil, nd.Uint8, 3, 8, 9)
	image := c.roundTrip(t, c.noise())
	for _, frames := range []int{1, 2, 4} {
		if _, err := bindPictureCodec(t, "jpegxl", nil, nd.Uint8, frames, 8, 9).decode(image); err == nil {
			t.Errorf("3 frames decode as %d", frames)
		}
	}
	if _, err := bindPictureCodec(t, "jpegxl", codec.Config{"index": 3}, nd.Uint8, 8, 9).decode(image); err == nil {
		t.Error("a frame past the last decodes")
	}
}

// GDAL stores the bands of a tile as gray and extra channels, and means them to be interleaved.
func TestJPEGXLInterleavesExtraChannels(t *testing.T) {
	for _, c := range []struct {
		bands  int
		config codec.Config
	}{{5, nil}, {8, codec.Config{"planar": false}}} {
		planar := bindPictureCodec(t, "jpegxl", codec.Config{"planar": true}, nd.Uint8, c.bands, 8, 8)
		planes := planar.noise()
		got, err := bindPictureCodec(t, "jpegxl", c.config, nd.Uint8, 8, 8, c.bands).decode(planar.roundTrip(t, planes))
		for i, v := range got {
			if err != nil || v != planes[i%c.bands*64+i/c.bands] {
				t.Fatalf("%d bands differ at %d: %v", c.bands, i, err)
			}
		}
	}
}

func TestJPEGXLRefusesHugeClaims(t *testing.T) {
	// The header is that of 8 by 8 pixels of RGB. The frame is cropped to 2³⁰ rows and columns.
	const header, frame = "\xff\x0a\x41\x06", "\x00\x12\x01\x00\x60\x80\xdb\xff\x7f\x80\xdb\xff\x9f\x00\x00"
	for image, mention := range map[string]string{
		"\xff\x0a\xfe\xff\xff\xff\x03\x00": "larger than the chunk",
		header + frame:                     "has a frame of",
	} {
		_, err := bindPictureCodec(t, "jpegxl", nil, nd.Uint8, 8, 8, 3).decode([]byte(image))
		if err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%x: got %v", image, err)
		}
	}
}
