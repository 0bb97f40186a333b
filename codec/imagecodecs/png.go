package imagecodecs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/png"
	"slices"

	"github.com/gozarr/zarr/codec/internal/adapter"
	"github.com/gozarr/zarr/internal/compress/deflate"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/sys/mem"
)

const (
	pngSignature = "\x89PNG\r\n\x1a\n"
	// The colour type is a byte of the header, whose bits say what a pixel has.
	pngColorTypeAt = 25
	pngHasColor    = 2
	pngHasAlpha    = 4
	// libpng's mask of allowed filters has a bit for each of the five, from this one up.
	pngFilterNone = 0x08
	pngAllFilters = 0xf8
)

// The standard library decodes. Its encoder cannot write gray with alpha, and
// drops an alpha channel that is opaque.
func newPNG(o *adapter.Options) any {
	level := o.Level("level", -1, -1, 9)
	filters := o.Enum("filter", pngAllFilters, map[string]int{
		"no": 0, "none": pngFilterNone, "sub": 0x10, "up": 0x20, "avg": 0x40, "paeth": 0x80, "fast": 0x38, "all": pngAllFilters,
	})
	o.Enum("strategy", 0, map[string]int{"default": 0})
	o.EncoderLacks("primaries", "transfer", "matrix")
	return imageFormat{
		takes:    "uint8 or uint16 in up to 1,000,000 rows and columns of 1 to 4 channels",
		channels: []int{1, 2, 3, 4}, maxSampleSize: 2, maxExtent: 1_000_000,
		encode: func(dst, src []byte, r raster) ([]byte, error) {
			return appendPNG(dst, src, r, level, max(filters, pngFilterNone)), nil
		},
		measure: func(src []byte) (image.Config, error) { return png.DecodeConfig(bytes.NewReader(src)) },
		decode:  decodePNG,
	}.bind(o)
}

func decodePNG(dst, src []byte, r raster) error {
	in := bytes.NewReader(src)
	m, err := png.Decode(in)
	if err != nil {
		return err
	}
	var pix []byte
	var stride int
	sampleSize, stored, alpha := 1, 4, false
	switch m := m.(type) {
	case *image.Gray:
		pix, stride, stored = m.Pix, m.Stride, 1
	case *image.Gray16:
		pix, stride, stored, sampleSize = m.Pix, m.Stride, 1, 2
	case *image.RGBA:
		pix, stride = m.Pix, m.Stride
	case *image.RGBA64:
		pix, stride, sampleSize = m.Pix, m.Stride, 2
	case *image.NRGBA:
		pix, stride, alpha = m.Pix, m.Stride, true
	case *image.NRGBA64:
		pix, stride, alpha, sampleSize = m.Pix, m.Stride, true, 2
	case *image.Paletted:
		pix, alpha = expandPalette(m)
		stride = 4 * m.Stride
	}
	channels := []int{0}
	if src[pngColorTypeAt]&pngHasColor != 0 {
		channels = []int{0, 1, 2}
	}
	if alpha {
		channels = append(channels, 3)
	}
	if len(channels) != r.channels || sampleSize != r.sampleSize {
		return r.mismatch(fmt.Sprintf("has %d channels of %d bits", len(channels), 8*sampleSize))
	}
	if in.Len() > 0 {
		return fmt.Errorf("png: %d bytes follow the end", in.Len())
	}
	r.gather(dst, pix, stride, stored*sampleSize, channels...)
	return nil
}

func expandPalette(m *image.Paletted) (pix []byte, alpha bool) {
	var colors [256]color.NRGBA
	for i, c := range m.Palette {
		// The decoder gives this type to just the entries whose alpha is stated.
		_, stated := c.(color.NRGBA)
		colors[i], alpha = color.NRGBAModel.Convert(c).(color.NRGBA), alpha || stated
	}
	pix = make([]byte, 0, 4*len(m.Pix))
	for _, i := range m.Pix {
		pix = append(pix, colors[i].R, colors[i].G, colors[i].B, colors[i].A)
	}
	return pix, alpha
}

func appendPNG(dst, src []byte, r raster, level, filters int) []byte {
	if r.sampleSize == 2 {
		swapped := mem.Borrow(len(src))
		defer swapped.Release()
		kernel.Swap(swapped.B, src, 2)
		src = swapped.B
	}
	filtered := mem.Borrow(len(src) + r.height)
	defer filtered.Release()
	filterRows(filtered.B, src, r, filters)
	compressed := mem.Borrow(deflate.Bound(len(filtered.B)))
	defer compressed.Release()

	colorType := [...]byte{1: 0, 2: pngHasAlpha, 3: pngHasColor, 4: pngHasColor | pngHasAlpha}[r.channels]
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(r.width)), uint32(r.height))
	dst = appendPNGChunk(append(dst, pngSignature...), "IHDR", append(header, byte(8*r.sampleSize), colorType, 0, 0, 0))
	for part := range slices.Chunk(deflate.Encode(compressed.B, filtered.B, deflate.Zlib, level), 1<<20) {
		dst = appendPNGChunk(dst, "IDAT", part)
	}
	return appendPNGChunk(dst, "IEND", nil)
}

func appendPNGChunk(dst []byte, kind string, data []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(data)))
	start := len(dst)
	dst = append(append(dst, kind...), data...)
	return binary.BigEndian.AppendUint32(dst, crc32.ChecksumIEEE(dst[start:]))
}

// filterRows stores each row after the number of the allowed filter that leaves it the smallest values.
func filterRows(dst, src []byte, r raster, allowed int) {
	size := r.rowSize()
	above, trial := make([]byte, size), make([]byte, size)
	for row := range slices.Chunk(src, size) {
		best := -1
		for filter := range 5 {
			if allowed&(pngFilterNone<<filter) == 0 {
				continue
			}
			if cost := filterRow(trial, row, above, r.channels*r.sampleSize, filter); best < 0 || cost < best {
				best, dst[0] = cost, byte(filter)
				copy(dst[1:], trial)
			}
		}
		dst, above = dst[1+size:], row
	}
}

func filterRow(dst, row, above []byte, pixelSize, filter int) (cost int) {
	abs := func(v int) int { return max(v, -v) }
	for i, v := range row {
		left, up, corner := 0, int(above[i]), 0
		if i >= pixelSize {
			left, corner = int(row[i-pixelSize]), int(above[i-pixelSize])
		}
		guess := 0
		switch filter {
		case 1:
			guess = left
		case 2:
			guess = up
		case 3:
			guess = (left + up) / 2
		case 4: // Paeth's
			toLeft, toUp, toCorner := abs(up-corner), abs(left-corner), abs(left+up-2*corner)
			guess = corner
			if toLeft <= min(toUp, toCorner) {
				guess = left
			} else if toUp <= toCorner {
				guess = up
			}
		}
		dst[i] = v - byte(guess)
		cost += abs(int(int8(dst[i])))
	}
	return cost
}
