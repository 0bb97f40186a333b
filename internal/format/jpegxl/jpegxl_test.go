package jpegxl

import (
	"strings"
	"testing"
)

// pack takes pairs of a value and its number of bits, and pads them to whole bytes.
func pack(pairs ...int) string {
	var b []byte
	for at := 0; len(pairs) > 0; pairs = pairs[2:] {
		for i := range pairs[1] {
			if at%8 == 0 {
				b = append(b, 0)
			}
			b[at/8] |= byte(pairs[0]>>i&1) << (at % 8)
			at++
		}
	}
	return string(b)
}

// reference returns a hidden, square, modular frame of one empty section. form and bits are those of its extent.
func reference(form, extent, bits int) string {
	const hasCrop, defaultFilters = 1, 1
	return pack(0, 1, referenceOnly, 2, 1, 1, 0, 2, 0, 2, 1, 2, hasCrop, 1, form, 2, extent, bits, form, 2, extent, bits,
		0, 2, 1, 1, 0, 2, defaultFilters, 1, 0, 2, 0, 1) + pack(0, 12)
}

const lastFrame = "\x01"

var (
	small    = reference(0, 20, 8)
	image    = Image{Height: 64, Width: 64, XYB: true}
	pictures = map[string]string{
		lastFrame:                                    "",
		small + small + lastFrame:                    "",
		small:                                        "EOF",
		reference(0, 0, 8) + lastFrame:               "a frame of 0 by 0",
		reference(3, 0, 30) + lastFrame:              "a frame of 18688 by 18688",
		small + reference(3, 0, 30) + lastFrame:      "a frame of 18688 by 18688",
		strings.Repeat(small, maxLayers) + lastFrame: "more than 16 frames",
	}
)

func TestCheckPicture(t *testing.T) {
	for frames, mention := range pictures {
		err := image.CheckPicture([]byte(frames), true)
		if (err == nil) != (mention == "") || err != nil && !strings.Contains(err.Error(), mention) {
			t.Errorf("%x: got %v, want %q", frames, err, mention)
		}
	}
	previewed := image
	previewed.PreviewHeight, previewed.PreviewWidth = 4096, 4096
	if err := previewed.CheckPicture([]byte(lastFrame), true); err == nil || !strings.Contains(err.Error(), "4096") {
		t.Errorf("a huge preview: %v", err)
	}
}

const (
	firstPart = "\x00\x00\x00\x0djxlp\x00\x00\x00\x00\xff"
	lastPart  = "\x00\x00\x00\x0djxlp\x80\x00\x00\x01\x0a"
)

func TestCodestream(t *testing.T) {
	for boxes, ok := range map[string]bool{
		"\x00\x00\x00\x00jxlc\xff\x0a": true,
		"\x00\x00\x00\x0bjxlc\xff\x0a": false,
		firstPart + lastPart:           true,
		lastPart + firstPart:           true,
		firstPart:                      false,
		lastPart:                       false,
	} {
		got, err := Codestream([]byte(containerSignature + boxes))
		if ok != (err == nil) || ok && string(got) != codestreamSignature {
			t.Errorf("%q: got %x, %v", boxes, got, err)
		}
	}
}

func FuzzHeaders(f *testing.F) {
	for frames := range pictures {
		f.Add([]byte(frames), uint8(0), true, false)
	}
	f.Add([]byte(containerSignature+firstPart+lastPart), uint8(2), false, true)
	f.Fuzz(func(t *testing.T, src []byte, extras uint8, xyb, animated bool) {
		_, _ = Codestream(src)
		if height, width, err := Size(src); err == nil && (height < 1 || width < 1 || height*width < 1) {
			t.Errorf("a size of %d by %d", height, width)
		}
		_ = Image{Height: 600, Width: 300, ExtraChannels: int(extras), XYB: xyb, Animated: animated}.CheckPicture(src, true)
	})
}
