package imagecodecs

import (
	"fmt"
	"io"

	"github.com/gozarr/zarr/codec/internal/adapter"
)

// eer is a frame in the Electron Event Representation of Thermo Fisher's cameras. Bytes are filled from the
// lowest bit. An event is the number of pixels that it skips, and then its place inside its pixel, across and down.
// The largest number only skips.
type eer struct {
	skipBits     uint
	across, down subPixel
	// width and pixels are those of the sensor.
	width, pixels int
}

// subPixel is a signed place of so many bits, of which the first few are kept.
type subPixel struct{ bits, kept uint }

func (s subPixel) of(stream uint64) int {
	return int((stream&(1<<s.bits-1) ^ 1<<(s.bits-1)) >> (s.bits - s.kept))
}

func newEER(o *adapter.Options) any {
	o.NoEncoder()
	require(o, "shape", "skipbits", "horzbits", "vertbits")
	_, count := numbersOf(o, "bool, uint8 or int8", isByte)
	checkShape(o, count)
	kept := uint(o.Int("superres", 0, 0, 4))
	// imagecodecs misplaces events by places of more than 2 bits, which no camera writes.
	mostBits := 4
	if kept > 0 {
		mostBits = 2
	}
	place := func(key string) subPixel {
		bits := uint(o.Int(key, 1, 1, mostBits))
		return subPixel{bits, min(bits, kept)}
	}
	e := eer{skipBits: uint(o.Int("skipbits", 7, 4, 14)), across: place("horzbits"), down: place("vertbits")}
	shape, _ := o.Config.Ints("shape", nil)
	if len(shape) != 2 || count == 0 || shape[0]%(1<<e.down.kept) != 0 || shape[1]%(1<<e.across.kept) != 0 {
		o.Fail(o.Unsupported("shape"))
		return nil
	}
	e.width, e.pixels = shape[1]>>e.across.kept, count>>e.across.kept>>e.down.kept
	return serializer{order: byteOrder, bound: 3*e.pixels + 16, decode: e.decode}.bind(o)
}

// decode sets the pixel of each event to 1. Padding may follow the last pixel.
func (e eer) decode(dst, src []byte) error {
	clear(dst)
	skipOnly, end := uint64(1)<<e.skipBits-1, 8*uint(len(src))
	for at, pixel := uint(0), 0; pixel < e.pixels; {
		stream := lowBitsAt(src, at)
		pixel += int(stream & skipOnly)
		at += e.skipBits
		if pixel > e.pixels {
			return fmt.Errorf("eer: the frame has more than %d pixels", e.pixels)
		}
		if pixel < e.pixels && stream&skipOnly != skipOnly {
			dst[e.index(pixel, stream>>e.skipBits)] = 1
			pixel, at = pixel+1, at+e.across.bits+e.down.bits
		}
		if at > end {
			return io.ErrUnexpectedEOF
		}
	}
	return nil
}

func (e *eer) index(pixel int, place uint64) int {
	if e.across.kept == 0 {
		return pixel
	}
	row := pixel/e.width<<e.down.kept + e.down.of(place>>e.across.bits)
	return (row*e.width+pixel%e.width)<<e.across.kept + e.across.of(place)
}
