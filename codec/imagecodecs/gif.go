package imagecodecs

import (
	"bytes"
	"errors"
	"image"
	"image/gif"
	"io"
	"math"
	"slices"

	"github.com/gozarr/zarr/codec/internal/adapter"
)

// newGIF stores the elements as indices into the palette.
func newGIF(o *adapter.Options) any {
	return animation{
		takes: "uint8 in frames of up to 65,535 rows and columns", maxSampleSize: 1, maxExtent: math.MaxUint16,
		encode: appendGIF, measure: gif.DecodeConfig, decode: decodeGIF,
	}.bind(o)
}

func appendGIF(dst, src []byte, r raster) ([]byte, error) {
	file := gif.GIF{Config: image.Config{ColorModel: grays, Width: r.width, Height: r.height}}
	for frame := range slices.Chunk(src, r.height*r.width) {
		file.Image = append(file.Image, &image.Paletted{Pix: frame, Stride: r.width, Rect: r.bounds(), Palette: grays})
	}
	file.Delay = make([]int, len(file.Image))
	out := bytes.NewBuffer(dst)
	err := gif.EncodeAll(out, &file)
	return out.Bytes(), err
}

// decodeGIF hands the standard library one frame at a time, since it would decode any number of them.
func decodeGIF(dst, src []byte) error {
	const extension, frameStart, trailer = 0x21, 0x2c, 0x3b
	const screenFlagsAt, screenSize, frameFlagsAt = 10, 13, 9
	screen, err := gif.DecodeConfig(bytes.NewReader(src))
	if err != nil {
		return err
	}
	header := src[:screenSize+gifPaletteSize(src[screenFlagsAt])]
	wrongSize := wrongFrames(screen.Height, screen.Width, len(dst))
	for src = src[len(header):]; len(src) > 0 && src[0] != trailer; {
		if src[0] == extension {
			src = afterGIFBlocks(src, 2)
			continue
		}
		if src[0] != frameStart || len(src) <= frameFlagsAt {
			return errors.New("gif: bad block")
		}
		if screen.Width == 0 || screen.Height == 0 || screen.Height > len(dst)/screen.Width {
			return wrongSize
		}
		m, err := gif.Decode(io.MultiReader(bytes.NewReader(header), bytes.NewReader(src)))
		if err != nil {
			return err
		}
		// Like imagecodecs, this does not draw a frame over the one before.
		frame, size := m.(*image.Paletted), screen.Height*screen.Width
		clear(dst[:size])
		for y := range frame.Rect.Dy() {
			copy(dst[(frame.Rect.Min.Y+y)*screen.Width+frame.Rect.Min.X:], frame.Pix[y*frame.Stride:][:frame.Rect.Dx()])
		}
		// The size of the codes stands between the palette and the blocks.
		dst, src = dst[size:], afterGIFBlocks(src, frameFlagsAt+1+gifPaletteSize(src[frameFlagsAt])+1)
	}
	switch {
	case len(src) != 1:
		return errors.New("gif: the stream does not end with its trailer")
	case len(dst) > 0:
		return wrongSize
	}
	return nil
}

func gifPaletteSize(flags byte) int { return int(flags>>7) * 3 << (1 + flags&7) }

// afterGIFBlocks returns what follows the blocks that start at a position. Each follows its size, and the last is empty.
func afterGIFBlocks(src []byte, at int) []byte {
	for at < len(src) && src[at] != 0 {
		at += 1 + int(src[at])
	}
	return src[min(at+1, len(src)):]
}
