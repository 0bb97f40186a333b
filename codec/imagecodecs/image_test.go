package imagecodecs

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
)

func bindImage(t *testing.T, name string, dtype nd.DType, shape ...int) codec.ArrayToBytes {
	t.Helper()
	bound, err := codec.Bind(codec.Spec{Name: "imagecodecs_" + name}, codec.Input{Format: 3, Shape: shape, DType: dtype})
	if err != nil {
		t.Fatal(err)
	}
	return bound.(codec.ArrayToBytes)
}

func TestLosslessImagesSurvive(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 60 {
		shape := []int{2 + random.IntN(40), 2 + random.IntN(600), 3 + random.IntN(2)}
		chunk := make([]byte, shape[0]*shape[1]*shape[2])
		rarity, spread := 1<<random.IntN(16), 1+random.IntN(256)
		for j := range chunk {
			if random.IntN(rarity) == 0 {
				chunk[j] = byte(random.IntN(spread))
			}
		}
		name := []string{"png", "qoi", "webp"}[i%3]
		c, got := bindImage(t, name, nd.Uint8, shape...), make([]byte, len(chunk))
		file, err := c.EncodeElements(nil, nd.Elements{Bytes: chunk})
		if err = errors.Join(err, c.DecodeElements(nd.Elements{Bytes: got}, file)); err != nil || !bytes.Equal(got, chunk) {
			t.Errorf("%s of shape %v decodes differently: %v", name, shape, err)
		}
	}
}

func TestCodeLengthsAreLimitedAndComplete(t *testing.T) {
	counts := []int{1, 1}
	for len(counts) < 40 {
		counts = append(counts, counts[len(counts)-1]+counts[len(counts)-2])
	}
	lengths, share := codeLengths(counts, webpMaxCodeLength), 0
	if slices.Max(lengths) > webpMaxCodeLength {
		t.Fatalf("lengths %v", lengths)
	}
	for _, length := range lengths {
		share += 1 << (webpMaxCodeLength - length)
	}
	if share != 1<<webpMaxCodeLength {
		t.Errorf("lengths %v are no complete code", lengths)
	}
}

func TestPalettesAreExpanded(t *testing.T) {
	for want, first := range map[string]color.Color{
		"\x01\x02\x03\xc8\x05\x06":         color.RGBA{1, 2, 3, 255},
		"\x01\x02\x03\x04\xc8\x05\x06\xff": color.NRGBA{1, 2, 3, 4},
	} {
		var file bytes.Buffer
		picture := &image.Paletted{Pix: []byte{0, 1}, Stride: 2, Rect: image.Rect(0, 0, 2, 1), Palette: color.Palette{first, color.RGBA{200, 5, 6, 255}}}
		got := make([]byte, len(want))
		err := errors.Join(png.Encode(&file, picture), bindImage(t, "png", nd.Uint8, 1, 2, len(want)/2).DecodeElements(nd.Elements{Bytes: got}, file.Bytes()))
		if err != nil || string(got) != want {
			t.Errorf("got % x, %v; want % x", got, err, want)
		}
	}
}

func TestImagesOfAnotherLayoutAreRefused(t *testing.T) {
	for _, name := range []string{"png", "qoi", "jpeg"} {
		file, err := bindImage(t, name, nd.Uint8, 4, 4, 3).EncodeElements(nil, nd.Elements{Bytes: make([]byte, 48)})
		if err != nil {
			t.Fatal(err)
		}
		for _, shape := range [][]int{{4, 5, 3}, {4, 4, 1}, {4, 4, 4}, {2, 4, 4, 3}} {
			size := shape[0] * shape[1] * shape[2] * slices.Max(append(shape[3:], 1))
			if bindImage(t, name, nd.Uint8, shape...).DecodeElements(nd.Elements{Bytes: make([]byte, size)}, file) == nil {
				t.Errorf("%s decodes into the shape %v", name, shape)
			}
		}
		for _, c := range []codec.ArrayToBytes{bindImage(t, name, nd.Uint8, 4, 4, 5), bindImage(t, name, nd.Int8, 4, 4, 3)} {
			if err := c.(codec.EncodeChecker).CheckEncode(); !errors.Is(err, codec.ErrUnsupported) {
				t.Errorf("%s would encode five channels or signed samples: %v", name, err)
			}
		}
	}
}

// imagecodecs stores the image of the chunk's own shape for an array in order F, whose codecs get that shape in reverse.
func TestImagesWithReversedAxesAreRefused(t *testing.T) {
	for _, name := range []string{"png", "bmp", "jpeg", "gif", "apng"} {
		for _, shape := range [][]int{{8, 16}, {16, 16, 3}, {1, 8, 16}} {
			if name == "apng" && shape[len(shape)-1] == 3 {
				continue // in reverse, these could be three frames
			}
			size := 1
			for _, extent := range shape {
				size *= extent
			}
			values := nd.Elements{Bytes: make([]byte, size)}
			stored, err := bindImage(t, name, nd.Uint8, shape...).EncodeElements(nil, values)
			if err != nil {
				t.Fatal(err)
			}
			slices.Reverse(shape)
			if err := bindImage(t, name, nd.Uint8, shape...).DecodeElements(values, stored); !errors.Is(err, codec.ErrUnsupported) {
				t.Errorf("%s of shape %v: got %v", name, shape, err)
			}
		}
	}
}
