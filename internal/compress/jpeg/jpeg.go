// Package jpeg decodes the images of ITU-T T.81 that the standard library refuses: lossless ones, and
// sequential ones of 12 bits or of 2 or 4 components. It encodes lossless gray. No Go library does either.
//
// The package imports only package entropy.
package jpeg

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// The second bytes of markers.
const (
	markerBaseline    = 0xc0
	markerExtended    = 0xc1
	markerProgressive = 0xc2
	markerLossless    = 0xc3
	markerHuffman     = 0xc4
	markerLastFrame   = 0xcf
	markerRestart     = 0xd0
	markerStart       = 0xd8
	markerEnd         = 0xd9
	markerScan        = 0xda
	markerQuantizers  = 0xdb
	markerInterval    = 0xdd
	markerJFIF        = 0xe0
	markerAdobe       = 0xee
)

var errCut = fmt.Errorf("the JPEG image: %w", io.ErrUnexpectedEOF)

func malformed(what string) error { return fmt.Errorf("the JPEG image has a malformed %s", what) }

func unsupported(what string) error { return fmt.Errorf("%s: %w", what, errors.ErrUnsupported) }

// Header describes an image.
type Header struct {
	Height, Width, Components, Bits int
	Lossless, Progressive           bool
	// YCbCr is true if the first three components are luma and chroma, as libjpeg would guess.
	YCbCr bool
}

type component struct {
	id byte
	// across and down are its sampling factors.
	across, down int
	quantizer    byte
	// samples is nil until its scan begins. Its rows are stride apart.
	samples []uint16
	stride  int
	// dc and ac are the codes of its scan, and previous the last DC coefficient.
	dc, ac   *huffman
	previous int32
}

type decoder struct {
	Header
	src        []byte
	components []component
	// across and down are the largest sampling factors.
	across, down int
	codes        [2][4]*huffman
	quantizers   [4]*[64]float32
	interval     int
	isJFIF       bool
	// transform is that of Adobe's segment, or -1.
	transform int
	// headerOnly is true if the tables are to be skipped.
	headerOnly bool
	bits       bitReader
}

// ReadHeader reads up to the first scan.
func ReadHeader(src []byte) (Header, error) {
	d := decoder{headerOnly: true}
	_, err := d.start(src)
	return d.Header, err
}

// Decode sets dst to the pixels of an image, which must have as many samples. It converts no colours.
func Decode(dst []uint16, src []byte) error {
	var d decoder
	scan, err := d.start(src)
	switch {
	case err != nil:
		return err
	case d.Height*d.Width != len(dst)/d.Components || len(dst)%d.Components != 0:
		return fmt.Errorf("an image of %d by %d pixels of %d components has not %d samples", d.Height, d.Width, d.Components, len(dst))
	case d.Progressive || !d.Lossless && d.Bits != 8 && d.Bits != 12:
		return unsupported(fmt.Sprintf("this kind of JPEG with %d components of %d bits", d.Components, d.Bits))
	}
	for scan != nil {
		if err := d.decodeScan(dst, scan); err != nil {
			return err
		}
		if scan, err = d.nextScan(); err != nil {
			return err
		}
	}
	for i, c := range d.components {
		if c.samples == nil {
			return fmt.Errorf("component %d of the JPEG image is missing", i)
		}
		if !d.Lossless {
			d.upsample(dst[i:], c)
		}
	}
	if bytes.HasPrefix(d.src, []byte{0xff, markerStart}) {
		return errors.New("a second image follows the first")
	}
	return nil
}

// start returns the header of the first scan.
func (d *decoder) start(src []byte) ([]byte, error) {
	var isJPEG bool
	if d.src, isJPEG = bytes.CutPrefix(src, []byte{0xff, markerStart}); !isJPEG {
		return nil, errors.New("not a JPEG image")
	}
	d.transform = -1
	scan, err := d.nextScan()
	if err != nil {
		return nil, err
	}
	if scan == nil || d.components == nil {
		return nil, errors.New("the JPEG image has no frame or no scan")
	}
	switch c := d.components; {
	case d.Lossless:
	case len(c) == 4:
		d.YCbCr = d.transform > 0
	case len(c) == 3:
		namesRGB := c[0].id == 'R' && c[1].id == 'G' && c[2].id == 'B'
		d.YCbCr = d.isJFIF || d.transform > 0 || d.transform < 0 && !namesRGB
	}
	return scan, nil
}

// nextMarker reads a marker, and any bytes that fill the space before it.
func (d *decoder) nextMarker() (byte, error) {
	rest := d.src
	for len(rest) > 0 && rest[0] == 0xff {
		rest = rest[1:]
	}
	if len(rest) == 0 {
		return 0, errCut
	}
	if len(rest) == len(d.src) {
		return 0, malformed("marker")
	}
	d.src = rest[1:]
	return rest[0], nil
}

// nextScan reads segments up to that of a scan, and returns its parameters, or nil at the end of the image.
func (d *decoder) nextScan() ([]byte, error) {
	for {
		marker, err := d.nextMarker()
		if err != nil || marker == markerEnd {
			return nil, err
		}
		if marker&^7 == markerRestart {
			continue
		}
		if len(d.src) < 2 || be16(d.src) < 2 || be16(d.src) > len(d.src) {
			return nil, errCut
		}
		p := d.src[2:be16(d.src)]
		d.src = d.src[2+len(p):]
		switch {
		case marker == markerScan:
			return p, nil
		case marker == markerHuffman:
			err = d.readCodes(p)
		case marker == markerQuantizers:
			err = d.readQuantizers(p)
		case marker >= markerBaseline && marker <= markerLossless:
			err = d.readFrame(marker, p)
		case marker > markerLossless && marker <= markerLastFrame:
			err = unsupported("hierarchical or arithmetic JPEG")
		case marker == markerInterval && len(p) == 2:
			d.interval = be16(p)
		case marker == markerJFIF && bytes.HasPrefix(p, []byte("JFIF\x00")):
			d.isJFIF = true
		case marker == markerAdobe && len(p) >= 12 && bytes.HasPrefix(p, []byte("Adobe")):
			d.transform = int(p[11])
		}
		if err != nil {
			return nil, err
		}
	}
}

func (d *decoder) readFrame(marker byte, p []byte) error {
	if d.components != nil || len(p) < 9 || len(p) != 6+3*int(p[5]) {
		return malformed("frame")
	}
	d.Header = Header{
		Bits: int(p[0]), Height: be16(p[1:]), Width: be16(p[3:]), Components: int(p[5]),
		Lossless: marker == markerLossless, Progressive: marker == markerProgressive,
	}
	if d.Bits < 2 || d.Bits > 16 || d.Height == 0 || d.Width == 0 || d.Components > 4 {
		return unsupported(fmt.Sprintf("JPEG of %d by %d pixels of %d components of %d bits", d.Height, d.Width, d.Components, d.Bits))
	}
	for p = p[6:]; len(p) > 0; p = p[3:] {
		c := component{id: p[0], across: int(p[1] >> 4), down: int(p[1] & 15), quantizer: p[2]}
		if min(c.across, c.down) < 1 || max(c.across, c.down) > 4 || c.quantizer > 3 {
			return malformed("component")
		}
		if d.Components == 1 {
			c.across, c.down = 1, 1
		}
		d.across, d.down = max(d.across, c.across), max(d.down, c.down)
		d.components = append(d.components, c)
	}
	for _, c := range d.components {
		if d.across%c.across != 0 || d.down%c.down != 0 || d.Lossless && d.across*d.down > 1 {
			return unsupported("this subsampling of JPEG")
		}
	}
	return nil
}

// decodeScan takes the parameters of a scan. Lossless samples go straight to dst.
func (d *decoder) decodeScan(dst []uint16, p []byte) error {
	if len(p) < 6 || len(p) != 4+2*int(p[0]) {
		return malformed("scan")
	}
	var members []*component
	for p = p[1:]; len(p) > 3; p = p[2:] {
		c := d.beginComponent(dst, p[0])
		if c == nil || p[1]&^0x33 != 0 {
			return malformed("scan")
		}
		c.dc, c.ac = d.codes[0][p[1]>>4], d.codes[1][p[1]&15]
		if c.dc == nil || !d.Lossless && (c.ac == nil || d.quantizers[c.quantizer] == nil) {
			return errors.New("the JPEG image lacks a table")
		}
		members = append(members, c)
	}
	d.src = d.bits.load(d.src)
	if d.Lossless {
		return d.decodeDifferences(members, int(p[0]), int(p[2]&15))
	}
	return d.decodeBlocks(members)
}

// beginComponent gives memory to the component of an id that has had no scan, or returns nil.
func (d *decoder) beginComponent(dst []uint16, id byte) *component {
	for i := range d.components {
		c := &d.components[i]
		if c.id != id || c.samples != nil {
			continue
		}
		if d.Lossless {
			c.samples, c.stride = dst[i:], d.Width*d.Components
		} else {
			c.stride = 8 * c.across * ceilDiv(d.Width, 8*d.across)
			c.samples = make([]uint16, c.stride*8*c.down*ceilDiv(d.Height, 8*d.down))
		}
		return c
	}
	return nil
}

// restart passes the marker that ends interval number n.
func (d *decoder) restart(n int) error {
	marker, err := d.nextMarker()
	if err != nil {
		return err
	}
	if marker != markerRestart+byte(n%8) {
		return malformed("restart marker")
	}
	d.src = d.bits.load(d.src)
	return nil
}

func be16(b []byte) int { return int(b[0])<<8 | int(b[1]) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
