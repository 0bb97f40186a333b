// Package jpeg2k reads the headers of a JPEG 2000 image, and checks that it is whole and
// that a decoder can afford it. OpenJPEG allocates whatever a header claims, and
// leaves missing tiles blank. The package imports only isobox.
package jpeg2k

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gozarr/zarr/internal/format/isobox"
)

const (
	jp2Signature        = "\x00\x00\x00\x0cjP  \r\n\x87\n"
	codestreamSignature = "\xff\x4f\xff\x51"
)

// Image describes a JPEG 2000 image.
type Image struct {
	// Codestream is the image without the boxes of a JP2 file.
	Codestream                []byte
	Height, Width, Components int
	// Bits and Signed describe the samples of every component.
	Bits   int
	Signed bool
	// YCbCr is true if the first three components are luma and chroma when they have been decoded.
	YCbCr bool
	// ChromaShiftX and ChromaShiftY are 1 if the chroma has half of the columns, or half of the rows.
	ChromaShiftX, ChromaShiftY int

	tileHeight, tileWidth, tiles int
}

// Parse reads a JP2 file or a bare codestream of at most maxSamples samples.
func Parse(src []byte, maxSamples int) (*Image, error) {
	m := &Image{Codestream: src}
	if bytes.HasPrefix(src, []byte(jp2Signature)) {
		if err := m.readBoxes(src); err != nil {
			return nil, err
		}
	}
	if !bytes.HasPrefix(m.Codestream, []byte(codestreamSignature)) {
		return nil, errors.New("not a JPEG 2000 image")
	}
	if err := m.readCodestream(maxSamples); err != nil {
		return nil, err
	}
	m.YCbCr = m.YCbCr && m.Components >= 3
	return m, nil
}

func (m *Image) readBoxes(src []byte) error {
	for {
		kind, contents, rest, err := isobox.Next(src)
		if err != nil {
			return err
		}
		switch kind {
		case "jp2h":
			if err := m.readHeaderBoxes(contents); err != nil {
				return err
			}
		case "jp2c":
			m.Codestream = contents
			return checkTail(rest)
		}
		src = rest
	}
}

// readHeaderBoxes refuses the boxes under which other readers give other values than the stored ones.
func (m *Image) readHeaderBoxes(src []byte) error {
	const enumerated, withProfile, sYCC = 1, 2, 18
	hasColors := false
	for len(src) > 0 {
		kind, box, rest, err := isobox.Next(src)
		if err != nil {
			return err
		}
		switch {
		case kind == "pclr":
			return unsupported("a palette")
		case kind == "cdef" && reordersColors(box):
			return unsupported("colours in another order than its components")
		case kind == "colr" && !hasColors && len(box) >= 7:
			if box[0] == withProfile {
				return unsupported("an ICC profile")
			}
			hasColors = box[0] == enumerated
			m.YCbCr = hasColors && binary.BigEndian.Uint32(box[3:]) == sYCC
		}
		src = rest
	}
	return nil
}

func reordersColors(definitions []byte) bool {
	const color, none = 0, 0xffff
	for at := 2; at+6 <= len(definitions); at += 6 {
		component, kind, role := be16(definitions[at:]), be16(definitions[at+2:]), be16(definitions[at+4:])
		if kind == color && role != 0 && role != none && role != component+1 {
			return true
		}
	}
	return false
}

// checkTail allows padding and metadata after an image.
func checkTail(tail []byte) error {
	if bytes.HasPrefix(tail, []byte(jp2Signature)) || bytes.HasPrefix(tail, []byte(codestreamSignature)) {
		return errors.New("a second image follows the first")
	}
	return nil
}

func unsupported(what string) error {
	return fmt.Errorf("the JPEG 2000 image has %s: %w", what, errors.ErrUnsupported)
}

func be16(b []byte) int { return int(binary.BigEndian.Uint16(b)) }

func be32(b []byte) int64 { return int64(binary.BigEndian.Uint32(b)) }
