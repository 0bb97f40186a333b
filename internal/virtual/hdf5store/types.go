package hdf5store

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/gozarr/zarr/internal/format/hdf5"
	"github.com/gozarr/zarr/nd"
)

// elementType is the Zarr type of an HDF5 type of fixed size.
type elementType struct {
	dtype nd.DType
	// convert turns one stored element into a packed little-endian one.
	convert func(dst, src []byte)
	// big and little say which byte orders occur among its parts.
	big, little bool
	// reshaped is true if convert does more than swap bytes.
	reshaped bool
}

// isDirect reports whether the bytes codec can read the stored elements.
func (e elementType) isDirect() bool { return !e.reshaped && (!e.big || !e.little) }

// convertAll converts the stored elements, of size bytes each, that fill src.
func (e elementType) convertAll(dst, src []byte, size int) {
	packed := e.dtype.Size()
	for i := range len(src) / size {
		e.convert(dst[i*packed:][:packed], src[i*size:][:size])
	}
}

var (
	signedTypes   = map[int]nd.DType{1: nd.Int8, 2: nd.Int16, 4: nd.Int32, 8: nd.Int64}
	unsignedTypes = map[int]nd.DType{1: nd.Uint8, 2: nd.Uint16, 4: nd.Uint32, 8: nd.Uint64}
	complexTypes  = map[nd.DType]nd.DType{nd.Float32: nd.Complex64, nd.Float64: nd.Complex128}
)

func elementTypeOf(t *hdf5.Datatype) (e elementType, err error) {
	switch t.Class {
	case hdf5.Integer, hdf5.Bitfield:
		return integerType(t)
	case hdf5.Float:
		return floatType(t)
	case hdf5.String:
		e = stringType(t)
	case hdf5.Opaque:
		e = elementType{dtype: nd.Raw(t.Size), convert: copyBytes}
	case hdf5.Enum:
		if isBool(t) {
			return wordType(nd.Bool, false), nil
		}
		return elementTypeOf(t.Base)
	case hdf5.Compound:
		return structType(t)
	case hdf5.Complex:
		e, err = arrayType(t.Base, 2)
		part, _ := e.dtype.Elem()
		e.dtype = complexTypes[part]
	case hdf5.Array:
		e, err = arrayType(t.Base, t.Shape...)
	case hdf5.Reference:
		return e, unsupported("Zarr has no type for HDF5 references")
	case hdf5.Variable:
		if t.IsString {
			return e, unsupported("Zarr has no structs with strings of variable length")
		}
		return e, unsupported("Zarr has no type for sequences of variable length")
	}
	if err == nil && e.dtype.Kind() == nd.KindInvalid {
		err = unsupported("Zarr has no type for the HDF5 datatype of class %d and %d bytes", t.Class, t.Size)
	}
	return e, err
}

func copyBytes(dst, src []byte) { copy(dst, src) }

// wordType is a number that fills its bytes.
func wordType(dtype nd.DType, bigEndian bool) elementType {
	e := elementType{dtype: dtype, convert: copyBytes}
	if dtype.Size() > 1 {
		e.big, e.little = bigEndian, !bigEndian
	}
	if e.big {
		e.convert = func(dst, src []byte) {
			copy(dst, src)
			slices.Reverse(dst)
		}
	}
	return e
}

func integerType(t *hdf5.Datatype) (elementType, error) {
	dtype, known := unsignedTypes[t.Size]
	if !known {
		return elementType{}, unsupported("Zarr has no integer of %d bytes", t.Size)
	}
	if t.Signed {
		dtype = signedTypes[t.Size]
	}
	e := wordType(dtype, t.BigEndian)
	if t.Precision == 8*t.Size {
		return e, nil
	}
	reorder := e.convert
	e.reshaped = true
	e.convert = func(dst, src []byte) {
		reorder(dst, src)
		var word [8]byte
		copy(word[:], dst)
		n := binary.LittleEndian.Uint64(word[:]) << (64 - t.BitOffset - t.Precision)
		if t.Signed {
			n = uint64(int64(n) >> (64 - t.Precision))
		} else {
			n >>= 64 - t.Precision
		}
		binary.LittleEndian.PutUint64(word[:], n)
		copy(dst, word[:])
	}
	return e, nil
}

// stringType pads with zeros. What follows a terminating zero may be anything, such as a C program's stack.
func stringType(t *hdf5.Datatype) elementType {
	e := elementType{dtype: nd.FixedBytes(t.Size), convert: copyBytes}
	if t.Padding == hdf5.SpacePadded || t.Padding == hdf5.NullTerminated && t.Size > 1 {
		e.reshaped = true
		e.convert = func(dst, src []byte) { clear(dst[copy(dst, unpadded(t, src)):]) }
	}
	return e
}

// unpadded returns the text in a stored string of fixed size.
func unpadded(t *hdf5.Datatype, stored []byte) []byte {
	switch t.Padding {
	case hdf5.SpacePadded:
		return bytes.TrimRight(stored, " ")
	case hdf5.NullTerminated:
		return beforeZero(stored)
	}
	return bytes.TrimRight(stored, "\x00")
}

func beforeZero(stored []byte) []byte {
	text, _, _ := bytes.Cut(stored, []byte{0})
	return text
}

// isBool reports whether an enum is h5py's spelling of a bool.
func isBool(t *hdf5.Datatype) bool {
	has := func(name string, value byte) bool {
		return slices.ContainsFunc(t.Members, func(m hdf5.Member) bool { return m.Name == name && m.Value[0] == value })
	}
	return t.Size == 1 && len(t.Members) == 2 && has("FALSE", 0) && has("TRUE", 1)
}

// hasLabels reports whether a type names any values, which its Zarr type does not.
func hasLabels(t *hdf5.Datatype) bool {
	if t.Class == hdf5.Enum {
		return !isBool(t)
	}
	return t.Base != nil && hasLabels(t.Base) || slices.ContainsFunc(t.Members, func(m hdf5.Member) bool { return hasLabels(m.Type) })
}

func arrayType(base *hdf5.Datatype, shape ...int) (elementType, error) {
	item, err := elementTypeOf(base)
	e := item
	e.dtype = nd.Subarray(item.dtype, shape...)
	e.convert = func(dst, src []byte) { item.convertAll(dst, src, base.Size) }
	return e, err
}

// structType leaves out the padding, and keeps the fields in the order in which the file lists them.
func structType(t *hdf5.Datatype) (e elementType, err error) {
	fields := make([]nd.Field, len(t.Members))
	parts := make([]elementType, len(t.Members))
	size := 0
	for i, m := range t.Members {
		part, err := elementTypeOf(m.Type)
		if err != nil {
			return e, err
		}
		parts[i], fields[i] = part, nd.Field{Name: m.Name, Type: part.dtype, Offset: size}
		e.big = e.big || part.big
		e.little = e.little || part.little
		e.reshaped = e.reshaped || part.reshaped || m.Offset != size
		size += part.dtype.Size()
	}
	if size > t.Size {
		return e, unsupported("the fields of the compound overlap")
	}
	e.reshaped = e.reshaped || size != t.Size
	e.convert = func(dst, src []byte) {
		for i, m := range t.Members {
			parts[i].convert(dst[fields[i].Offset:][:fields[i].Type.Size()], src[m.Offset:][:m.Type.Size])
		}
	}
	// This is h5py's spelling of a complex number.
	if len(fields) == 2 && fields[0].Name == "r" && fields[1].Name == "i" && fields[0].Type == fields[1].Type {
		if dtype, known := complexTypes[fields[0].Type]; known {
			e.dtype = dtype
			return e, nil
		}
	}
	e.dtype, err = nd.Struct(fields...)
	if err != nil {
		return e, unsupported("%v", err)
	}
	return e, nil
}
