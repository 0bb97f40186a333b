package nd

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"unicode/utf8"

	"github.com/x448/float16"

	"github.com/gozarr/zarr/internal/numeric/minifloat"
)

// getValue returns the Go value of the fixed-size element b.
func getValue(t DType, b []byte) any {
	switch i := t.info(); i.kind {
	case KindBool:
		return b[0] != 0
	case KindInt, KindDatetime, KindTimedelta:
		return int64(getWord(b)) << (64 - i.bits) >> (64 - i.bits)
	case KindUint:
		return getWord(b)
	case KindFloat:
		if t == Float64 {
			return getFloat(t, b)
		}
		return float32(getFloat(t, b))
	case KindComplex:
		z := complex(getFloat(i.elem, b[:i.size/2]), getFloat(i.elem, b[i.size/2:]))
		if t == Complex128 {
			return z
		}
		return complex64(z)
	case KindFixedBytes:
		return bytes.Clone(bytes.TrimRight(b, "\x00"))
	case KindFixedString:
		var text []byte
		for ; len(b) > 0; b = b[4:] {
			text = utf8.AppendRune(text, rune(binary.LittleEndian.Uint32(b)))
		}
		return string(bytes.TrimRight(text, "\x00"))
	case KindStruct, KindSubarray:
		var values []any
		for _, f := range t.members() {
			values = append(values, getValue(f.Type, b[f.Offset:][:f.Type.Size()]))
		}
		return values
	}
	return bytes.Clone(b)
}

// members returns the fields of a struct, or the items of a subarray as nameless fields.
func (t DType) members() []Field {
	i := t.info()
	if i.kind == KindStruct {
		return t.Fields()
	}
	items := make([]Field, i.count)
	for n := range items {
		items[n] = Field{Type: i.elem, Offset: n * i.elem.Size()}
	}
	return items
}

func getWord(b []byte) uint64 {
	var word [8]byte
	copy(word[:], b)
	return binary.LittleEndian.Uint64(word[:])
}

func setWord(b []byte, word uint64) {
	for i := range b {
		b[i] = byte(word >> (8 * i))
	}
}

func getFloat(t DType, b []byte) float64 {
	switch t {
	case Float64:
		return math.Float64frombits(getWord(b))
	case Float32:
		return float64(math.Float32frombits(uint32(getWord(b))))
	}
	format, _ := minifloat.Named(t.String())
	return format.Decode(uint16(getWord(b)))
}

// The quiet NaNs that Zarr means by "NaN". Go's math.NaN has another payload.
const (
	quietNaN64 = 0x7ff8 << 48
	quietNaN32 = 0x7fc0 << 16
)

func setFloat(t DType, b []byte, x float64) bool {
	switch {
	case t == Float64 && math.IsNaN(x):
		setWord(b, quietNaN64)
	case t == Float64:
		setWord(b, math.Float64bits(x))
	case t == Float32 && math.IsNaN(x):
		setWord(b, quietNaN32)
	case t == Float32:
		setWord(b, uint64(math.Float32bits(float32(x))))
		return math.IsInf(float64(float32(x)), 0) == math.IsInf(x, 0)
	default:
		format, _ := minifloat.Named(t.String())
		bits, ok := format.Encode(x)
		setWord(b, uint64(bits))
		return ok
	}
	return true
}

func unfit(t DType, v reflect.Value) error {
	if !v.IsValid() {
		return fmt.Errorf("%w: nil does not fit %v", ErrType, t)
	}
	return fmt.Errorf("%w: %.80s (%v) does not fit %v", ErrType, fmt.Sprint(v), v.Type(), t)
}

// setValue stores v in the zeroed fixed-size element b.
func setValue(t DType, b []byte, v reflect.Value) error {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() {
		return unfit(t, v)
	}
	if half, ok := reflect.TypeAssert[float16.Float16](v); ok {
		v = reflect.ValueOf(half.Float32())
	}
	if short, ok := reflect.TypeAssert[BF16](v); ok {
		v = reflect.ValueOf(short.Float32())
	}
	var fits bool
	switch i := t.info(); i.kind {
	case KindBool, KindInt, KindUint:
		fits = setInteger(i, b, v)
	case KindDatetime, KindTimedelta:
		fits = unitSuits(v.Type(), t) && setInteger(i, b, v)
	case KindFloat:
		z, ok := asComplex(v)
		fits = ok && imag(z) == 0 && setFloat(t, b, real(z))
	case KindComplex:
		z, ok := asComplex(v)
		fits = ok && setFloat(i.elem, b[:i.size/2], real(z)) && setFloat(i.elem, b[i.size/2:], imag(z))
	case KindRaw, KindFixedBytes:
		text, ok := asText(v)
		fits = ok && copy(b, text) == len(text)
	case KindFixedString:
		fits = setRunes(b, v)
	case KindStruct, KindSubarray:
		return setMembers(t, b, v)
	}
	if !fits {
		return unfit(t, v)
	}
	return nil
}

func setInteger(t typeInfo, b []byte, v reflect.Value) bool {
	n := new(big.Int)
	switch {
	case v.Kind() == reflect.Bool && t.kind == KindBool:
		if v.Bool() {
			n.SetInt64(1)
		}
	case v.CanInt():
		n.SetInt64(v.Int())
	case v.CanUint():
		n.SetUint64(v.Uint())
	case v.CanFloat() && v.Float() == math.Trunc(v.Float()) && !math.IsInf(v.Float(), 0):
		big.NewFloat(v.Float()).Int(n)
	default:
		return false
	}
	unused := 64 - t.bits
	if t.kind == KindUint || t.kind == KindBool {
		setWord(b, n.Uint64())
		return n.IsUint64() && n.BitLen() <= t.bits
	}
	setWord(b, uint64(n.Int64())<<unused>>unused)
	return n.IsInt64() && n.Int64()<<unused>>unused == n.Int64()
}

func asComplex(v reflect.Value) (complex128, bool) {
	switch {
	case v.CanInt():
		return complex(float64(v.Int()), 0), true
	case v.CanUint():
		return complex(float64(v.Uint()), 0), true
	case v.CanFloat():
		return complex(v.Float(), 0), true
	case v.CanComplex():
		return v.Complex(), true
	}
	return 0, false
}

func isSequenceOf(v reflect.Value, item reflect.Kind) bool {
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && v.Type().Elem().Kind() == item
}

func asText(v reflect.Value) (string, bool) {
	if v.Kind() == reflect.String {
		return v.String(), true
	}
	if !isSequenceOf(v, reflect.Uint8) {
		return "", false
	}
	text := make([]byte, v.Len())
	for i := range text {
		text[i] = byte(v.Index(i).Uint())
	}
	return string(text), true
}

func setRunes(b []byte, v reflect.Value) bool {
	if v.Kind() == reflect.String && utf8.ValidString(v.String()) {
		v = reflect.ValueOf([]rune(v.String()))
	}
	if !isSequenceOf(v, reflect.Int32) || 4*v.Len() > len(b) {
		return false
	}
	for i := range v.Len() {
		binary.LittleEndian.PutUint32(b[4*i:], uint32(v.Index(i).Int()))
	}
	return true
}

func setMembers(t DType, b []byte, v reflect.Value) error {
	members := t.members()
	var member func(n int) reflect.Value
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		return setStruct(t, b, v)
	case (kind == reflect.Slice || kind == reflect.Array) && v.Len() == len(members):
		member = v.Index
	case kind == reflect.Map && v.Type().Key() == reflect.TypeFor[string]() && v.Len() == len(members):
		member = func(n int) reflect.Value { return v.MapIndex(reflect.ValueOf(members[n].Name)) }
	default:
		return unfit(t, v)
	}
	for n, f := range members {
		if err := setValue(f.Type, b[f.Offset:][:f.Type.Size()], member(n)); err != nil {
			if f.Name != "" {
				err = fmt.Errorf("field %q: %w", f.Name, err)
			}
			return err
		}
	}
	return nil
}

func setStruct(t DType, b []byte, v reflect.Value) error {
	bound, err := bind(v.Type(), t)
	if err != nil {
		return err
	}
	held := reflect.MakeSlice(reflect.SliceOf(v.Type()), 1, 1)
	held.Index(0).Set(v)
	// bind has checked that the struct holds no pointers and has this size.
	raw := reflect.SliceAt(reflect.TypeFor[byte](), held.UnsafePointer(), bound.Size()).Bytes()
	return Copy(View{buf: HostBuffer(b), dtype: t}, View{buf: HostBuffer(raw), dtype: bound})
}
