package aec

import (
	"fmt"

	"github.com/gozarr/zarr/internal/compress/whole"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// These bits of szip's options change the stream. The others do not.
const (
	szipBigEndian       = 16
	szipNearestNeighbor = 32
)

// Szip is the coder as HDF5 uses it. Each scanline is an interval, padded to whole blocks.
// Pixels of 32 or 64 bits are shuffled, and their bytes are the samples.
type Szip struct {
	params Params
	line   int
	// pixelSize is the bytes that a pixel takes.
	pixelSize int
}

// NewSzip checks the four settings of szip.
func NewSzip(options, pixelsPerBlock, bitsPerPixel, pixelsPerScanline int) (Szip, error) {
	if pixelsPerScanline < 1 || pixelsPerScanline > MaxBlock*MaxInterval {
		return Szip{}, fmt.Errorf("a scanline has 1 to %d pixels, not %d", MaxBlock*MaxInterval, pixelsPerScanline)
	}
	p := Params{
		Bits:      bitsPerPixel,
		Block:     pixelsPerBlock,
		Interval:  ceilDiv(pixelsPerScanline, max(pixelsPerBlock, 1)),
		Predict:   options&szipNearestNeighbor != 0,
		BigEndian: options&szipBigEndian != 0,
	}
	pixelSize := p.SampleSize()
	if bitsPerPixel == 32 || bitsPerPixel == 64 {
		p.Bits = 8
	}
	return Szip{p, pixelsPerScanline, pixelSize}, p.Check()
}

// PixelSize returns the bytes that a pixel takes.
func (s Szip) PixelSize() int { return s.pixelSize }

// lineSize returns the bytes that one interval holds.
func (s Szip) lineSize() int { return s.line * s.params.SampleSize() }

func (s Szip) isShuffled() bool { return s.pixelSize != s.params.SampleSize() }

// Bound returns the room that encoding n bytes needs.
func (s Szip) Bound(n int) int { return s.params.bound(ceilDiv(n, s.lineSize()) * s.params.Interval) }

// Encode encodes whole pixels into dst[:0], growing it if it has less room than [Szip.Bound].
func (s Szip) Encode(dst, src []byte) ([]byte, error) {
	if len(src)%s.pixelSize != 0 {
		return nil, fmt.Errorf("%d bytes are no whole number of pixels of %d bytes", len(src), s.pixelSize)
	}
	if s.isShuffled() {
		planes := mem.Borrow(len(src))
		defer planes.Release()
		kernel.Shuffle(planes.B, src, s.pixelSize)
		src = planes.B
	}
	e := encoder{Params: s.params, wholeIntervals: true}
	return e.encode(whole.Resize(dst, s.Bound(len(src))), src, s.line)
}

// Decode decodes a stream that was made of len(dst) bytes, and returns those that it holds. They are
// fewer if libaec has lost the part of a pixel at the end. What follows their blocks in src is ignored.
func (s Szip) Decode(dst, src []byte) ([]byte, error) {
	d := s.params.newDecoder(src)
	defer d.release()
	return s.decode(d, dst)
}

// DecodeExactly is like [Szip.Decode], but refuses a stream that has more scanlines.
func (s Szip) DecodeExactly(dst, src []byte) ([]byte, error) {
	d := s.params.newDecoder(src)
	defer d.release()
	dst, err := s.decode(d, dst)
	if err == nil {
		err = d.readBlocks(s.line)
	}
	if err == nil && !d.isDone() {
		err = errTrailing
	}
	return dst, err
}

func (s Szip) decode(d *decoder, dst []byte) ([]byte, error) {
	pixels := dst[:len(dst)-len(dst)%s.pixelSize]
	switch {
	case s.isShuffled():
		planes := mem.Borrow(len(pixels))
		defer planes.Release()
		err := d.fill(planes.B, s.line)
		kernel.Unshuffle(pixels, planes.B, s.pixelSize)
		return pixels, err
	case len(pixels) == len(dst) || len(pixels)%s.lineSize() == 0:
		return pixels, d.fill(pixels, s.line)
	}
	// The part of a pixel lies in the padding of the last scanline.
	padded := mem.Borrow(len(pixels) + s.pixelSize)
	defer padded.Release()
	err := d.fill(padded.B, s.line)
	copy(dst, padded.B)
	return dst, err
}
