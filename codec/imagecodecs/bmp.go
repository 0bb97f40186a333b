package imagecodecs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"slices"

	"golang.org/x/image/bmp"

	"github.com/gozarr/zarr/codec/internal/adapter"
)

// bmpMasks is the kind of compression under which the header has a mask for each channel.
const bmpMasks = 3

// The library reads only the header. Its encoder would write alpha under a header that has none.
func newBMP(o *adapter.Options) any {
	const dpi96 = 3780
	resolution := o.Level("ppm", dpi96, 1, math.MaxInt32)
	asRGB, asIndices := o.Bool("asrgb", false), !o.Bool("asrgb", true)
	if asRGB && rasterOf(o).channels == 1 {
		o.PythonMisreads(`gray pixels with "asrgb"`)
	}
	return imageFormat{
		takes:    "uint8 in rows and columns of 1, 3 or 4 channels",
		channels: []int{1, 3, 4}, maxSampleSize: 1, maxExtent: math.MaxInt32,
		encode:  func(dst, src []byte, r raster) ([]byte, error) { return appendBMP(dst, src, r, resolution) },
		measure: func(src []byte) (image.Config, error) { return bmp.DecodeConfig(bytes.NewReader(src)) },
		decode:  func(dst, src []byte, r raster) error { return decodeBMP(dst, src, r, asIndices) },
	}.bind(o)
}

// grays is the palette in which each index is its own shade.
var grays = func() (palette color.Palette) {
	for i := range 256 {
		palette = append(palette, color.RGBA{byte(i), byte(i), byte(i), 0xff})
	}
	return palette
}()

// decodeBMP copies the rows of what imagecodecs writes: 8 bits of gray or of indices, 24 of colour, or 32 with alpha.
func decodeBMP(dst, src []byte, r raster, asIndices bool) error {
	const offsetAt, heightAt, bitsAt, compressionAt = 10, 22, 28, 30
	header, err := bmp.DecodeConfig(bytes.NewReader(src))
	if err != nil {
		return err
	}
	palette, _ := header.ColorModel.(color.Palette)
	switch bits := int(src[bitsAt]); {
	case bits != 8*r.channels:
		return r.mismatch(fmt.Sprintf("has pixels of %d bits", bits))
	case r.channels == 1 && !asIndices && !slices.Equal(palette, grays[:min(len(palette), len(grays))]):
		return r.mismatch("has a palette of colours")
	case r.channels == 4 && src[compressionAt] != bmpMasks:
		return r.mismatch("has no alpha")
	}
	offset, stride := sizeOf(binary.LittleEndian.Uint32(src[offsetAt:])), (r.rowSize()+3)&^3
	if offset > len(src)-r.height*stride {
		return io.ErrUnexpectedEOF
	}
	isTopDown := int32(binary.LittleEndian.Uint32(src[heightAt:])) < 0
	for y := range r.height {
		stored := r.height - 1 - y
		if isTopDown {
			stored = y
		}
		row := dst[y*r.rowSize():][:r.rowSize()]
		copy(row, src[offset+stored*stride:])
		r.swapRedAndBlue(row)
	}
	return nil
}

func (r raster) swapRedAndBlue(row []byte) {
	for at := 0; r.channels > 1 && at < len(row); at += r.channels {
		row[at], row[at+2] = row[at+2], row[at]
	}
}

// appendBMP writes the rows from the last, with blue first, each padded to 4 bytes.
func appendBMP(dst, src []byte, r raster, resolution int) ([]byte, error) {
	const fileHeaderSize = 14
	infoSize, compression := 40, 0
	var extra []uint32
	switch r.channels {
	case 1:
		for shade := range uint32(256) {
			extra = append(extra, shade*0x010101)
		}
	case 4:
		// Version 4 of the header has the masks of the channels, and then a colour space.
		infoSize, compression = 108, bmpMasks
		extra = append([]uint32{0xff << 16, 0xff << 8, 0xff, 0xff << 24}, make([]uint32, 13)...)
	}
	padding := -r.rowSize() & 3
	offset, size := fileHeaderSize+40+4*len(extra), r.height*(r.rowSize()+padding)
	if size > math.MaxInt32-offset {
		return nil, tooLarge(len(src))
	}
	dst = append(dst, "BM"...)
	planesAndBits := 1 | 8*r.channels<<16
	for _, field := range []int{offset + size, 0, offset, infoSize, r.width, r.height, planesAndBits, compression, size, resolution, resolution, 0, 0} {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(field))
	}
	for _, field := range extra {
		dst = binary.LittleEndian.AppendUint32(dst, field)
	}
	for y := r.height - 1; y >= 0; y-- {
		start := len(dst)
		dst = append(dst, src[y*r.rowSize():][:r.rowSize()]...)
		r.swapRedAndBlue(dst[start:])
		dst = append(dst, make([]byte, padding)...)
	}
	return dst, nil
}
