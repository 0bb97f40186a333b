package transfer

import (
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
	fixedSize    = 28
	checksumSize = 4
	wordSize     = 8
	maxRank      = 255
)

type form uint8

const (
	formC form = iota
	formFortran
	formHandle
	formReadOnlyHandle
)

func (f form) isHandle() bool { return f >= formHandle }

type header struct {
	form   form
	tag    uint64
	length int
	dtype  nd.DType
	shape  []int
	// Of a handle:
	offset  int
	strides []int
}

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// namedType remembers the last type, since a stream seldom changes it.
type namedType struct {
	dtype nd.DType
	name  string
}

func (h *header) append(b []byte, last *namedType) ([]byte, error) {
	if h.dtype != last.dtype || last.name == "" {
		name := h.dtype.String()
		if parsed, err := nd.ParseDType(name); err != nil || parsed != h.dtype.Packed() || len(name) > math.MaxUint16 {
			return nil, fmt.Errorf("%w: a header cannot name the type %.80s", nd.ErrType, name)
		}
		*last = namedType{h.dtype, name}
	}
	if len(h.shape) > maxRank {
		return nil, fmt.Errorf("%w: %d axes are more than %d", nd.ErrShape, len(h.shape), maxRank)
	}
	var placement []int
	if h.form.isHandle() {
		placement = append([]int{h.offset}, h.strides...)
		if h.dtype != h.dtype.Packed() {
			placement = appendPadding(placement, h.dtype)
		}
	}
	start := len(b)
	b = append(append(b, magic...), version, byte(h.form))
	for _, count := range []int{len(h.shape), len(last.name), len(placement)} {
		b = le.AppendUint16(b, uint16(count)) // each word of padding takes more than a byte of the name
	}
	b = le.AppendUint64(le.AppendUint64(b, h.tag), uint64(h.length))
	for _, words := range [][]int{h.shape, placement} {
		for _, word := range words {
			b = le.AppendUint64(b, uint64(word))
		}
	}
	b = append(b, last.name...)
	return le.AppendUint32(b, crc32.Checksum(b[start:], castagnoli)), nil
}

// headerSize returns the size of a header that begins with b, as far as b tells.
func headerSize(b []byte) (int, error) {
	switch n := min(len(b), len(magic)); {
	case string(b[:n]) != magic[:n]:
		return 0, fmt.Errorf("%w: it begins with %q; do both ends agree on TLS?", ErrProtocol, b[:n])
	case len(b) > n && b[n] != version:
		return 0, fmt.Errorf("%w: it has version %d, and this program knows %d", ErrProtocol, b[n], version)
	case len(b) < fixedSize:
		return fixedSize, nil
	}
	rank, name, placement := int(le.Uint16(b[6:])), int(le.Uint16(b[8:])), int(le.Uint16(b[10:]))
	if rank > maxRank {
		return 0, fmt.Errorf("%w: %d axes are more than %d", ErrProtocol, rank, maxRank)
	}
	return fixedSize + wordSize*(rank+placement) + name + checksumSize, nil
}

// parseHeader parses b, whose length [headerSize] gave.
func parseHeader(b []byte, last *namedType) (header, error) {
	b, sum := b[:len(b)-checksumSize], le.Uint32(b[len(b)-checksumSize:])
	if crc32.Checksum(b, castagnoli) != sum {
		return header{}, fmt.Errorf("%w: the header's checksum is wrong", ErrProtocol)
	}
	rank := int(le.Uint16(b[6:]))
	words := make([]int, 1+rank+int(le.Uint16(b[10:])))
	for i := range words {
		word := int64(le.Uint64(b[fixedSize+wordSize*(i-1):]))
		words[i] = int(word)
		if int64(words[i]) != word {
			return header{}, fmt.Errorf("%w: %d is too large for this machine", ErrProtocol, word)
		}
	}
	if name := b[fixedSize+wordSize*(len(words)-1):]; string(name) != last.name || last.name == "" {
		t, err := nd.ParseDType(string(name))
		if err != nil {
			return header{}, fmt.Errorf("%w: %w", ErrProtocol, err)
		}
		*last = namedType{t, string(name)}
	}
	h := header{form: form(b[5]), tag: le.Uint64(b[12:]), length: words[0], dtype: last.dtype, shape: words[1 : 1+rank : 1+rank]}
	if fault := h.complete(words[1+rank:]); fault != "" {
		return header{}, fmt.Errorf("%w: %s, for %v of %v in %d bytes", ErrProtocol, fault, h.shape, last.dtype, h.length)
	}
	return h, nil
}

// complete applies the placement, and says what is inconsistent in the header.
func (h *header) complete(placement []int) (fault string) {
	unit, rank := h.dtype.Size(), len(h.shape)
	if unit == 0 {
		unit = wordSize
	}
	least, ok := mem.Product(unit, h.shape...)
	switch {
	case h.form > formReadOnlyHandle:
		return "the form is unknown"
	case !ok:
		return "the shape is impossible"
	case !h.form.isHandle():
		if len(placement) > 0 || h.length < least || h.length > least && (h.dtype.Size() > 0 || least == 0) {
			return "the lengths disagree"
		}
		return ""
	case h.length != 0 || h.dtype.Size() == 0 || len(placement) <= rank:
		return "the handle is malformed"
	}
	h.offset, h.strides = placement[0], placement[1:1+rank]
	placement = placement[1+rank:]
	if len(placement) > 0 {
		h.dtype = applyPadding(h.dtype, &placement)
		if h.dtype.Size() == 0 || len(placement) > 0 {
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
