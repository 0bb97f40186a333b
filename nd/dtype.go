package nd

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unique"
)

// Kind is a family of element types.
type Kind uint8

// The families of element types.
const (
	KindInvalid Kind = iota
	KindBool
	KindInt
	KindUint
	KindFloat
	KindComplex
	KindDatetime    // an int64 count of units since 1970; the least int64 is "not a time"
	KindTimedelta   // an int64 count of units
	KindRaw         // opaque bytes of one length
	KindFixedBytes  // bytes, padded with zeros to one length
	KindFixedString // UTF-32 text, padded with zeros to one length
	KindString      // UTF-8 text of any length, held in a []string
	KindBytes       // bytes of any length, held in a [][]byte
	KindStruct
	KindSubarray // a field of a struct that is itself an array
)

// maxElementSize bounds one fixed-size element, since a fill value holds one whole.
const maxElementSize = 64 << 20

// DType is an element type. Equal types compare equal with ==.
//
// The zero DType is invalid. Constructors return it for impossible arguments,
// and whatever is then given it reports [ErrType].
type DType struct{ handle unique.Handle[typeInfo] }

type typeInfo struct {
	kind  Kind
	size  int
	bits  int    // of a number
	name  string // of a scalar type, or the unit of a time
	count int    // a time's scale, or a subarray's length
	elem  DType  // of a subarray or a complex number, or the first field of a struct
	// A struct is a chain of its fields: name, elem and offset describe the first.
	offset int
	rest   DType
}

func intern(info typeInfo) DType { return DType{unique.Make(info)} }

func (t DType) info() typeInfo {
	if t == (DType{}) {
		return typeInfo{}
	}
	return t.handle.Value()
}

func number(kind Kind, name string, bits int) DType {
	return intern(typeInfo{kind: kind, name: name, bits: bits, size: (bits + 7) / 8})
}

func complexOf(name string, part DType) DType {
	return intern(typeInfo{kind: KindComplex, name: name, elem: part, bits: 2 * part.Bits(), size: 2 * part.Size()})
}

// The common element types. [ParseDType] gives the small machine-learning ones.
var (
	Bool       = number(KindBool, "bool", 1)
	Int8       = number(KindInt, "int8", 8)
	Int16      = number(KindInt, "int16", 16)
	Int32      = number(KindInt, "int32", 32)
	Int64      = number(KindInt, "int64", 64)
	Uint8      = number(KindUint, "uint8", 8)
	Uint16     = number(KindUint, "uint16", 16)
	Uint32     = number(KindUint, "uint32", 32)
	Uint64     = number(KindUint, "uint64", 64)
	Float16    = number(KindFloat, "float16", 16)
	BFloat16   = number(KindFloat, "bfloat16", 16)
	Float32    = number(KindFloat, "float32", 32)
	Float64    = number(KindFloat, "float64", 64)
	Complex64  = complexOf("complex64", Float32)
	Complex128 = complexOf("complex128", Float64)
	String     = intern(typeInfo{kind: KindString, name: "string"})
	Bytes      = intern(typeInfo{kind: KindBytes, name: "bytes"})
)

// Raw returns the type of n opaque bytes.
func Raw(n int) DType { return sized(KindRaw, n, 1) }

// FixedBytes returns the type of up to n bytes, NumPy's "S".
func FixedBytes(n int) DType { return sized(KindFixedBytes, n, 1) }

// FixedString returns the type of up to n code points, NumPy's "U".
func FixedString(n int) DType { return sized(KindFixedString, n, 4) }

func sized(kind Kind, n, unit int) DType {
	if n < 1 || n > maxElementSize/unit {
		return DType{}
	}
	return intern(typeInfo{kind: kind, size: n * unit})
}

var timeUnits = []string{"Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as", "generic"}

// Datetime returns the type of instants counted in steps of scale units, with
// NumPy's names for the units: Datetime("ms", 1).
func Datetime(unit string, scale int) DType { return timeType(KindDatetime, unit, scale) }

// Timedelta returns the type of durations, with arguments as for [Datetime].
func Timedelta(unit string, scale int) DType { return timeType(KindTimedelta, unit, scale) }

func timeType(kind Kind, unit string, scale int) DType {
	if unit == "μs" || unit == "µs" {
		unit = "us"
	}
	if scale < 1 || scale > math.MaxInt32 || !slices.Contains(timeUnits, unit) {
		return DType{}
	}
	return intern(typeInfo{kind: kind, size: 8, bits: 64, name: unit, count: scale})
}

// Subarray returns the type of a struct field that holds an array of elem.
func Subarray(elem DType, shape ...int) DType {
	for _, n := range slices.Backward(shape) {
		if elem.Size() == 0 || n < 1 || n > maxElementSize/elem.Size() {
			return DType{}
		}
		elem = intern(typeInfo{kind: KindSubarray, size: n * elem.Size(), elem: elem, count: n})
	}
	return elem
}

// Field is a member of a struct type.
type Field struct {
	Name string
	Type DType
	// Offset is where the field lies in an element. [Struct] sets it, and [PaddedStruct] keeps it.
	Offset int
}

// Struct returns the type whose fields follow each other without padding.
// Fields have a fixed size and distinct names.
func Struct(fields ...Field) (DType, error) {
	if len(fields) == 0 {
		return DType{}, fmt.Errorf("%w: a struct needs at least one field", ErrType)
	}
	fields = slices.Clone(fields)
	size, seen := 0, make(map[string]bool, len(fields))
	for i, f := range fields {
		switch {
		case f.Name == "" || seen[f.Name]:
			return DType{}, fmt.Errorf("%w: the struct field name %q is empty or repeated", ErrType, f.Name)
		case f.Type.Size() == 0:
			return DType{}, fmt.Errorf("%w: struct field %q has type %v, which has no fixed size", ErrType, f.Name, f.Type)
		}
		seen[f.Name] = true
		fields[i].Offset = size
		size += f.Type.Size()
		if size > maxElementSize {
			return DType{}, fmt.Errorf("%w: a struct of more than %d bytes", ErrType, maxElementSize)
		}
	}
	return structAt(fields, size), nil
}

// PaddedStruct returns the struct type of size bytes whose fields lie at their
// offsets, as in memory that C or another process has laid out. The fields are as
// for [Struct], lie inside the element and do not overlap.
func PaddedStruct(size int, fields ...Field) (DType, error) {
	if _, err := Struct(fields...); err != nil {
		return DType{}, err
	}
	if size < 1 || size > maxElementSize {
		return DType{}, fmt.Errorf("%w: a struct has 1 to %d bytes, not %d", ErrType, maxElementSize, size)
	}
	byOffset := func(a, b Field) int { return cmp.Compare(a.Offset, b.Offset) }
	end := 0
	for _, f := range slices.SortedFunc(slices.Values(fields), byOffset) {
		if f.Offset < end || f.Offset > size-f.Type.Size() {
			return DType{}, fmt.Errorf("%w: field %q at offset %d overlaps another, or lies outside the %d bytes", ErrType, f.Name, f.Offset, size)
		}
		end = f.Offset + f.Type.Size()
	}
	return structAt(fields, size), nil
}

func structAt(fields []Field, size int) DType {
	var t DType
	for _, f := range slices.Backward(fields) {
		t = intern(typeInfo{kind: KindStruct, size: size, name: f.Name, elem: f.Type, offset: f.Offset, rest: t})
	}
	return t
}

// Kind returns the type's family.
func (t DType) Kind() Kind { return t.info().kind }

// Size returns the bytes that an element takes, or 0 for [String] and [Bytes].
func (t DType) Size() int { return t.info().size }

// Bits returns the significant bits of a bool, number or time, and otherwise 0.
// A type of under 8 bits takes one byte, whose unused high bits are zero.
func (t DType) Bits() int { return t.info().bits }

// TimeUnit returns the arguments of [Datetime] or [Timedelta], or zero values for another type.
func (t DType) TimeUnit() (unit string, scale int) {
	if i := t.info(); i.kind == KindDatetime || i.kind == KindTimedelta {
		return i.name, i.count
	}
	return "", 0
}

// Elem returns the items of a subarray or the two parts of a complex number.
// Any other type is its own item, with an empty shape.
func (t DType) Elem() (elem DType, shape []int) {
	if t.Kind() == KindComplex {
		return t.info().elem, []int{2}
	}
	for t.Kind() == KindSubarray {
		shape, t = append(shape, t.info().count), t.info().elem
	}
	return t, shape
}

// Fields returns the fields of a struct, or nil.
func (t DType) Fields() []Field {
	var fields []Field
	for i := t.info(); i.kind == KindStruct; i = i.rest.info() {
		fields = append(fields, Field{i.name, i.elem, i.offset})
	}
	return fields
}

// Packed returns t without the padding that a Go struct may give it, which is
// how it is stored. Views whose packed types are equal can be copied to each other.
func (t DType) Packed() DType {
	switch t.Kind() {
	case KindSubarray:
		return Subarray(t.info().elem.Packed(), t.info().count)
	case KindStruct:
		fields, size := t.Fields(), 0
		for i := range fields {
			fields[i].Type, fields[i].Offset = fields[i].Type.Packed(), size
			size += fields[i].Type.Size()
		}
		return structAt(fields, size)
	}
	return t
}

// unit is how far one element advances an offset: its size, or 1 in a Go slice.
func (t DType) unit() int { return max(t.Size(), 1) }
