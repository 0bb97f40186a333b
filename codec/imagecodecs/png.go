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
	pngFilterNone  = 0x08
	pngFastFilters = 0x38
	pngAllFilters  = 0xf8
)

const pngMaxExtent = 1_000_000

// pngEncoder holds zlib's level and libpng's mask of filters. The standard library only decodes:
// its encoder cannot write gray with alpha, and drops an alpha channel that is opaque.
type pngEncoder struct{ level, filters int }

func pngEncoderOf(o *adapter.Options) pngEncoder {
	level := o.Level("level", -1, -1, 9)
	filters := o.Enum("filter", pngAllFilters, map[string]int{
		"no": 0, "none": pngFilterNone, "sub": 0x10, "up": 0x20, "avg": 0x40, "paeth": 0x80, "fast": pngFastFilters, "all": pngAllFilters,
	})
	o.Enum("strategy", 0, map[string]int{"default": 0})
	o.EncoderLacks("primaries", "transfer", "matrix")
	return pngEncoder{level, max(filters, pngFilterNone)}
}

func newPNG(o *adapter.Options) any { return pngEncoderOf(o).format().bind(o) }

// newSPNG is PNG as libspng writes it.
func newSPNG(o *adapter.Options) any {
	if r := rasterOf(o); r.channels == 2 || r.sampleSize == 2 && (r.channels == 1 || r.channels == 3) {
		o.PythonMisreads("two channels, or 16 bits without four channels, as spng; use imagecodecs_png")
	}
	return pngEncoder{o.Level("level", -1, -1, 9), pngFastFilters}.format().bind(o)
}

func (e pngEncoder) format() imageFormat {
	return imageFormat{
		takes:    "uint8 or uint16 in up to 1,000,000 rows and columns of 1 to 4 channels",
		channels: []int{1, 2, 3, 4}, maxSampleSize: 2, maxExtent: pngMaxExtent,
		encode: func(dst, src []byte, r raster) ([]byte, error) {
			dst = appendPNGHeader(dst, r)
			e.compress(src, r, func(part []byte) { dst = appendPNGChunk(dst, "IDAT", part) })
			return appendPNGChunk(dst, "IEND"), nil
		},
		measure: func(src []byte) (image.Config, error) { return png.DecodeConfig(bytes.NewReader(src)) },
		decode:  decodePNG,
	}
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

// compress gives use the data of an image, in parts that each suit a chunk.
func (e pngEncoder) compress(src []byte, r raster, use func(part []byte)) {
	if r.sampleSize == 2 {
		swapped := mem.Borrow(len(src))
		defer swapped.Release()
		kernel.Swap(swapped.B, src, 2)
		src = swapped.B
	}
	filtered := mem.Borrow(len(src) + r.height)
	defer filtered.Release()
	filterRows(filtered.B, src, r, e.filters)
	compressed := mem.Borrow(deflate.Bound(len(filtered.B)))
	defer compressed.Release()
	for part := range slices.Chunk(deflate.Encode(compressed.B, filtered.B, deflate.Zlib, e.level), 1<<20) {
		use(part)
	}
}

func appendPNGHeader(dst []byte, r raster) []byte {
	colorType := [...]byte{1: 0, 2: pngHasAlpha, 3: pngHasColor, 4: pngHasColor | pngHasAlpha}[r.channels]
	return appendPNGChunk(append(dst, pngSignature...), "IHDR", pngWords(r.width, r.height), []byte{byte(8 * r.sampleSize), colorType, 0, 0, 0})
}

func pngWords(values ...int) (words []byte) {
	for _, v := range values {
		words = binary.BigEndian.AppendUint32(words, uint32(v))
	}
	return words
}

// appendPNGChunk appends one chunk that holds all the parts.
func appendPNGChunk(dst []byte, kind string, parts ...[]byte) []byte {
	start := len(dst)
	dst = append(append(dst, 0, 0, 0, 0), kind...)
	for _, part := range parts {
		dst = append(dst, part...)
	}
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-8))
	return binary.BigEndian.AppendUint32(dst, crc32.ChecksumIEEE(dst[start+4:]))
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
