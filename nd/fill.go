package nd

import (
	"fmt"
	"reflect"
)

// Fill is the value of elements that were never written. Fills compare by their
// bits with ==, so a NaN equals itself and -0 differs from 0.
//
// The zero Fill is Zarr v2's null, which reads as zero bytes or as empty.
type Fill struct {
	dtype DType
	bits  string
}

// NewFill returns the element of type t that holds value.
//
// Any Go number suits any numeric type or time that holds it: an integer type
// must hold it exactly, and a float takes the nearest value in its range. Text
// and bytes take a string or a []byte. A struct takes a Go struct, a
// map[string]any or a []any, and a subarray takes a slice or array. A Fill of
// type t is returned as it is, and nil gives the element whose bits are zero.
func NewFill(t DType, value any) (Fill, error) {
	t = t.Packed()
	f, isFill := value.(Fill)
	switch {
	case isFill && (f.dtype == t || f.IsNull()):
		return f, nil
	case t.Kind() == KindInvalid:
		return Fill{}, fmt.Errorf("%w: the type is invalid", ErrType)
	case isFill:
		return Fill{}, fmt.Errorf("%w: the Fill %v is of type %v, not %v; to convert it, give its Value", ErrType, f, f.dtype, t)
	}
	bits := make([]byte, t.Size())
	switch {
	case value == nil:
	case t.Size() == 0:
		text, ok := asText(reflect.ValueOf(value))
		if !ok {
			return Fill{}, unfit(t, reflect.ValueOf(value))
		}
		return Fill{t, text}, nil
	default:
		if err := setValue(t, bits, reflect.ValueOf(value)); err != nil {
			return Fill{}, err
		}
	}
	return Fill{t, string(bits)}, nil
}

// FillFromBits returns the element of type t whose packed little-endian bytes are bits.
func FillFromBits(t DType, bits []byte) (Fill, error) {
	t = t.Packed()
	if t.Kind() == KindInvalid || t.Size() != 0 && t.Size() != len(bits) {
		return Fill{}, fmt.Errorf("%w: %d bytes are not one %v", ErrType, len(bits), t)
	}
	return Fill{t, string(bits)}, nil
}

// IsNull reports whether f is the zero Fill.
func (f Fill) IsNull() bool { return f == Fill{} }

// Bits returns a copy of the element's packed little-endian bytes. A null has none.
func (f Fill) Bits() []byte { return []byte(f.bits) }

// Value returns the element as a Go value: nil for a null; bool; int64, also
// for a time; uint64; float32 for floats of up to 32 bits; float64; complex64 or
// complex128; string for text; []byte for bytes; and []any for the fields of a
// struct or the items of a subarray. Padding zeros are cut from fixed-size text and bytes.
func (f Fill) Value() any {
	switch f.dtype {
	case DType{}:
		return nil
	case String:
		return f.bits
	case Bytes:
		return f.Bits()
	}
	return getValue(f.dtype, f.Bits())
}

// String prints the value.
func (f Fill) String() string {
	if f.IsNull() {
		return "null"
	}
	return fmt.Sprint(f.Value())
}

// View returns a new view of rank 0 that holds f as an element of type t.
func (f Fill) View(t DType) (View, error) {
	t = t.Packed()
	if !f.IsNull() && f.dtype != t {
		return View{}, fmt.Errorf("%w: the fill value is %v, not %v", ErrType, f.dtype, t)
	}
	v, err := New(t)
	switch {
	case err != nil:
		return View{}, err
	case t == String:
		v.strings[0] = f.bits
	case t == Bytes:
		v.blobs[0] = f.Bits()
	default:
		copy(v.buf.heap, f.bits)
	}
	return v, nil
}
