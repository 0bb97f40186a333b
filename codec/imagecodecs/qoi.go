package imagecodecs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"io"
	"math"

	"github.com/gozarr/zarr/codec/internal/adapter"
)

// QOI codes each pixel against the last one and a table of those seen. It is
// written out here because github.com/xfmoulet/qoi premultiplies alpha, and
// decodes a file that was cut off without an error.
const (
	qoiMagic      = "qoif"
	qoiHeaderSize = 14
	qoiChannelsAt = 12
	qoiEnd        = "\x00\x00\x00\x00\x00\x00\x00\x01"

	qoiIndex  = 0x00
	qoiDiff   = 0x40
	qoiLuma   = 0x80
	qoiRun    = 0xc0
	qoiRGB    = 0xfe
	qoiRGBA   = 0xff
	qoiMaxRun = 62
)

type qoiPixel [4]byte

func (p qoiPixel) slot() byte { return (3*p[0] + 5*p[1] + 7*p[2] + 11*p[3]) % 64 }

func newQOI(o *adapter.Options) any {
	return imageFormat{
		takes:    "uint8 in rows and columns of 3 or 4 channels",
		channels: []int{3, 4}, maxSampleSize: 1, maxExtent: math.MaxInt32,
		encode: appendQOI, measure: measureQOI, decode: decodeQOI,
	}.bind(o)
}

func appendQOI(dst, src []byte, r raster) ([]byte, error) {
	if r.width*r.height >= 400_000_000 { // the reference decoder's limit
		return nil, tooLarge(len(src))
	}
	dst = binary.BigEndian.AppendUint32(append(dst, qoiMagic...), uint32(r.width))
	dst = append(binary.BigEndian.AppendUint32(dst, uint32(r.height)), byte(r.channels), 0)
	var seen [64]qoiPixel
	last, run := qoiPixel{3: 0xff}, byte(0)
	for ; len(src) > 0; src = src[r.channels:] {
		p := last
		copy(p[:], src[:r.channels])
		if p == last && run > 0 && run < qoiMaxRun {
			dst[len(dst)-1]++
			run++
			continue
		}
		run = 0
		red, green, blue := p[0]-last[0], p[1]-last[1], p[2]-last[2]
		switch {
		case p == last:
			dst, run = append(dst, qoiRun), 1
			continue
		case p == seen[p.slot()]:
			dst = append(dst, qoiIndex|p.slot())
		case p[3] != last[3]:
			dst = append(dst, qoiRGBA, p[0], p[1], p[2], p[3])
		case (red+2)|(green+2)|(blue+2) < 4:
			dst = append(dst, qoiDiff|(red+2)<<4|(green+2)<<2|(blue+2))
		case green+32 < 64 && (red-green+8)|(blue-green+8) < 16:
			dst = append(dst, qoiLuma|(green+32), (red-green+8)<<4|(blue-green+8))
		default:
			dst = append(dst, qoiRGB, p[0], p[1], p[2])
		}
		last, seen[p.slot()] = p, p
	}
	return append(dst, qoiEnd...), nil
}

func measureQOI(src []byte) (image.Config, error) {
	if len(src) < qoiHeaderSize || string(src[:len(qoiMagic)]) != qoiMagic {
		return image.Config{}, errors.New("qoi: bad header")
	}
	return image.Config{Width: int(binary.BigEndian.Uint32(src[4:])), Height: int(binary.BigEndian.Uint32(src[8:]))}, nil
}

func decodeQOI(dst, src []byte, r raster) error {
	if channels := int(src[qoiChannelsAt]); channels != r.channels || channels < 3 {
		return r.mismatch(fmt.Sprintf("has %d channels", channels))
	}
	var seen [64]qoiPixel
	p := qoiPixel{3: 0xff}
	for src = src[qoiHeaderSize:]; len(dst) > 0; {
		// The end marker is longer than any code.
		if len(src) <= len(qoiEnd) {
			return io.ErrUnexpectedEOF
		}
		size, run := 1, 1
		switch code := src[0]; {
		case code == qoiRGB:
			size += copy(p[:3], src[1:])
		case code == qoiRGBA:
			size += copy(p[:], src[1:])
		case code >= qoiRun:
			run += int(code - qoiRun)
		case code >= qoiLuma:
			green := code - qoiLuma - 32
			p[0], p[1], p[2], size = p[0]+green+src[1]>>4-8, p[1]+green, p[2]+green+src[1]&15-8, 2
		case code >= qoiDiff:
			p[0], p[1], p[2] = p[0]+code>>4&3-2, p[1]+code>>2&3-2, p[2]+code&3-2
		default:
			p = seen[code]
		}
		if run*r.channels > len(dst) {
			return errors.New("qoi: a run passes the last pixel")
		}
		for range run {
			dst = dst[copy(dst, p[:r.channels]):]
		}
		seen[p.slot()], src = p, src[size:]
	}
	if string(src) != qoiEnd {
		return errors.New("qoi: the last pixel is not followed by the end")
	}
	return nil
}
