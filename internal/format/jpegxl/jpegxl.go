// Package jpegxl reads enough of the headers of a JPEG XL image to bound the cost of decoding it.
// A frame may be far larger than its image, and libjxl allocates for it before it
// reports it, or never reports it. The package imports only isobox.
package jpegxl

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/format/isobox"
)

const (
	containerSignature  = "\x00\x00\x00\x0cJXL \r\n\x87\n"
	codestreamSignature = "\xff\x0a"
)

// ErrCut reports a codestream that ends early.
var ErrCut = fmt.Errorf("the JPEG XL codestream: %w", io.ErrUnexpectedEOF)

// Codestream returns the image in src without any container.
func Codestream(src []byte) (codestream []byte, err error) {
	codestream = src
	if bytes.HasPrefix(src, []byte(containerSignature)) {
		if codestream, err = unwrap(src[len(containerSignature):]); err != nil {
			return nil, err
		}
	}
	if !bytes.HasPrefix(codestream, []byte(codestreamSignature)) {
		return nil, errors.New("not a JPEG XL image")
	}
	return codestream, nil
}

// unwrap finds the codestream, which lies in one box or in numbered parts.
func unwrap(src []byte) ([]byte, error) {
	const isLast = 1 << 31
	parts, count := map[uint32][]byte{}, -1
	for len(parts) != count {
		kind, box, rest, err := isobox.Next(src)
		if err != nil {
			return nil, err
		}
		if kind == "jxlc" {
			return box, CheckTail(rest)
		}
		if kind == "jxlp" && len(box) >= 4 {
			index := binary.BigEndian.Uint32(box)
			parts[index&^isLast] = box[4:]
			if index&isLast != 0 {
				count = int(index&^isLast) + 1
			}
		}
		src = rest
	}
	var codestream []byte
	for i, index := range slices.Sorted(maps.Keys(parts)) {
		if int(index) != i {
			return nil, fmt.Errorf("part %d of the JPEG XL codestream is missing", i)
		}
		codestream = append(codestream, parts[index]...)
	}
	return codestream, CheckTail(src)
}

// CheckTail checks what follows an image, which may be padding or metadata.
func CheckTail(tail []byte) error {
	if bytes.HasPrefix(tail, []byte(containerSignature)) || bytes.HasPrefix(tail, []byte(codestreamSignature)) {
		return errors.New("a second image follows the first")
	}
	return nil
}

// Size returns the extents of the image in a codestream, before any rotation.
func Size(codestream []byte) (height, width int64, err error) {
	r := &reader{src: codestream}
	r.skip(8 * len(codestreamSignature))
	small := r.flag()
	extent := func() int64 {
		if small {
			return 8 * (1 + r.bits(5))
		}
		return r.choice(field{{1, 9}, {1, 13}, {1, 18}, {1, 30}})
	}
	height = extent()
	if ratio := r.bits(3); ratio == 0 {
		width = extent()
	} else {
		fraction := [...][2]int64{{1, 1}, {12, 10}, {4, 3}, {3, 2}, {16, 9}, {5, 4}, {2, 1}}[ratio-1]
		width = height * fraction[0] / fraction[1]
	}
	return height, width, r.err()
}

// reader reads bits from the least significant on. Past the end it gives zeros.
type reader struct {
	src []byte
	at  int
}

func (r *reader) err() error {
	if r.at > 8*len(r.src) {
		return ErrCut
	}
	return nil
}

func (r *reader) bits(n int) (value int64) {
	for i := range n {
		if r.at>>3 < len(r.src) {
			value |= int64(r.src[r.at>>3]>>(r.at&7)&1) << i
		}
		r.at++
	}
	return value
}

func (r *reader) flag() bool { return r.bits(1) == 1 }

func (r *reader) skip(bits int) { r.at += bits }

func (r *reader) align() { r.at = (r.at + 7) &^ 7 }

// field lists the four forms of a number, which the standard calls U32.
type field [4]struct{ offset, bits int }

func (r *reader) choice(f field) int64 {
	form := f[r.bits(2)]
	return int64(form.offset) + r.bits(form.bits)
}

// long reads a number that the standard calls U64.
func (r *reader) long() int64 {
	switch r.bits(2) {
	case 0:
		return 0
	case 1:
		return 1 + r.bits(4)
	case 2:
		return 17 + r.bits(8)
	}
	value := r.bits(12)
	for shift := 12; shift < 64 && r.flag(); shift += 8 {
		value |= r.bits(min(8, 64-shift)) << shift
	}
	return value
}
