package wire

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// A message is a header and then its elements. Numbers are little-endian.
//
//	bytes
//	4       "GZTR"
//	1       the version, 1
//	1       the form
//	2       the rank
//	2       the length of the type's name
//	2       the number of placement words, 0 unless the form is a handle
//	8       the tag
//	8       the length of the elements
//	8 each  the extents, as many as the rank
//	8 each  the placement: the offset, a stride for each axis and, if the type has
//	        padding, the size and field offsets of each struct in it, depth first
//	        the type's name, as nd.ParseDType takes it
//	4       the CRC-32C of all the above
//
// Elements of a fixed size are packed. Others are an 8-byte length for each, and
// then their bytes. A handle has no elements: its file descriptor rides on the
// first byte of the header.
const (
	magic        = "GZTR"
	version      = 1
	FixedSize    = 28
	ChecksumSize = 4
	WordSize     = 8
	maxRank      = 255
)

// Form says how the elements travel.
type Form uint8

// The forms: elements in either order, or a handle to shared memory.
const (
	FormC Form = iota
	FormFortran
	FormHandle
	FormReadOnlyHandle
)

// IsHandle reports whether a file descriptor comes in place of elements.
func (f Form) IsHandle() bool { return f >= FormHandle }

// Header describes a message.
type Header struct {
	Form   Form
	Tag    uint64
	Length int
	DType  nd.DType
	Shape  []int
	// Of a handle:
	Offset  int
	Strides []int
}

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// NamedType remembers the last type, since a stream seldom changes it.
type NamedType struct {
	dtype nd.DType
	name  string
}

// Append appends the encoded header to b.
func (h *Header) Append(b []byte, last *NamedType) ([]byte, error) {
	if h.DType != last.dtype || last.name == "" {
		name := h.DType.String()
		if parsed, err := nd.ParseDType(name); err != nil || parsed != h.DType.Packed() || len(name) > math.MaxUint16 {
			return nil, fmt.Errorf("%w: a header cannot name the type %.80s", nd.ErrType, name)
		}
		*last = NamedType{h.DType, name}
	}
	if len(h.Shape) > maxRank {
		return nil, fmt.Errorf("%w: %d axes are more than %d", nd.ErrShape, len(h.Shape), maxRank)
	}
	var placement []int
	if h.Form.IsHandle() {
		placement = append([]int{h.Offset}, h.Strides...)
		if h.DType != h.DType.Packed() {
			placement = appendPadding(placement, h.DType)
		}
	}
	start := len(b)
	b = append(append(b, magic...), version, byte(h.Form))
	for _, count := range []int{len(h.Shape), len(last.name), len(placement)} {
		b = le.AppendUint16(b, uint16(count)) // each word of padding takes more than a byte of the name
	}
	b = le.AppendUint64(le.AppendUint64(b, h.Tag), uint64(h.Length))
	for _, words := range [][]int{h.Shape, placement} {
		for _, word := range words {
			b = le.AppendUint64(b, uint64(word))
		}
	}
	b = append(b, last.name...)
	return le.AppendUint32(b, crc32.Checksum(b[start:], castagnoli)), nil
}

// HeaderSize returns the size of a header that begins with b, as far as b tells.
func HeaderSize(b []byte) (int, error) {
	switch n := min(len(b), len(magic)); {
	case string(b[:n]) != magic[:n]:
		return 0, fmt.Errorf("%w: it begins with %q; do both ends agree on TLS?", ErrProtocol, b[:n])
	case len(b) > n && b[n] != version:
		return 0, fmt.Errorf("%w: it has version %d, and this program knows %d", ErrProtocol, b[n], version)
	case len(b) < FixedSize:
		return FixedSize, nil
	}
	rank, name, placement := int(le.Uint16(b[6:])), int(le.Uint16(b[8:])), int(le.Uint16(b[10:]))
	if rank > maxRank {
		return 0, fmt.Errorf("%w: %d axes are more than %d", ErrProtocol, rank, maxRank)
	}
	return FixedSize + WordSize*(rank+placement) + name + ChecksumSize, nil
}

// ParseHeader parses b, whose length [HeaderSize] gave.
func ParseHeader(b []byte, last *NamedType) (Header, error) {
	b, sum := b[:len(b)-ChecksumSize], le.Uint32(b[len(b)-ChecksumSize:])
	if crc32.Checksum(b, castagnoli) != sum {
		return Header{}, fmt.Errorf("%w: the header's checksum is wrong", ErrProtocol)
	}
	rank := int(le.Uint16(b[6:]))
	words := make([]int, 1+rank+int(le.Uint16(b[10:])))
	for i := range words {
		word := int64(le.Uint64(b[FixedSize+WordSize*(i-1):]))
		words[i] = int(word)
		if int64(words[i]) != word {
			return Header{}, fmt.Errorf("%w: %d is too large for this machine", ErrProtocol, word)
		}
	}
	if name := b[FixedSize+WordSize*(len(words)-1):]; string(name) != last.name || last.name == "" {
		t, err := nd.ParseDType(string(name))
		if err != nil {
			return Header{}, fmt.Errorf("%w: %w", ErrProtocol, err)
		}
		*last = NamedType{t, string(name)}
	}
	h := Header{Form: Form(b[5]), Tag: le.Uint64(b[12:]), Length: words[0], DType: last.dtype, Shape: words[1 : 1+rank : 1+rank]}
	if fault := h.complete(words[1+rank:]); fault != "" {
		return Header{}, fmt.Errorf("%w: %s, for %v of %v in %d bytes", ErrProtocol, fault, h.Shape, last.dtype, h.Length)
	}
	return h, nil
}

// leastLength returns the length of the elements, with any strings empty.
func (h *Header) leastLength() (length int, ok bool) {
	return mem.Product(cmp.Or(h.DType.Packed().Size(), WordSize), h.Shape...)
}

// LengthAgrees reports whether elements of this type and shape can have this length.
func (h *Header) LengthAgrees() bool {
	least, ok := h.leastLength()
	return ok && (h.Length == least || h.Length > least && least > 0 && h.DType.Size() == 0)
}

// complete applies the placement, and says what is inconsistent in the header.
func (h *Header) complete(placement []int) (fault string) {
	rank := len(h.Shape)
	_, ok := h.leastLength()
	switch {
	case h.Form > FormReadOnlyHandle:
		return "the form is unknown"
	case !ok:
		return "the shape is impossible"
	case !h.Form.IsHandle():
		if len(placement) > 0 || !h.LengthAgrees() {
			return "the lengths disagree"
		}
		return ""
	case h.Length != 0 || h.DType.Size() == 0 || len(placement) <= rank:
		return "the handle is malformed"
	}
	h.Offset, h.Strides = placement[0], placement[1:1+rank]
	placement = placement[1+rank:]
	if len(placement) > 0 {
		h.DType = applyPadding(h.DType, &placement)
		if h.DType.Size() == 0 || len(placement) > 0 {
			return "the padding is impossible"
		}
	}
	return ""
}

func appendPadding(words []int, t nd.DType) []int {
	t, _ = t.Elem()
	if t.Kind() == nd.KindStruct {
		words = append(words, t.Size())
		for _, f := range t.Fields() {
			words = appendPadding(append(words, f.Offset), f.Type)
		}
	}
	return words
}

// applyPadding consumes what appendPadding wrote. It returns the zero DType if that does not suit t.
func applyPadding(t nd.DType, words *[]int) nd.DType {
	next := func() int {
		if len(*words) == 0 {
			return -1
		}
		word := (*words)[0]
		*words = (*words)[1:]
		return word
	}
	switch t.Kind() {
	case nd.KindSubarray:
		elem, shape := t.Elem()
		return nd.Subarray(applyPadding(elem, words), shape...)
	case nd.KindStruct:
		size := next()
		fields := t.Fields()
		for i := range fields {
			fields[i].Offset = next()
			fields[i].Type = applyPadding(fields[i].Type, words)
		}
		padded, _ := nd.PaddedStruct(size, fields...)
		return padded
	}
	return t
}
