package nd

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/x448/float16"
)

// TypeOf returns the element type of the Go type T.
//
// Numbers and bool map to their namesakes, int and uint by their width,
// [float16.Float16] to [Float16], [BF16] to [BFloat16], string to [String], []byte to [Bytes],
// [N]byte to [Raw], and other arrays to subarrays. A struct keeps Go's padding. Its
// exported fields are named by their `zarr:"name"` tag or else by themselves. An
// embedded struct is such a field if it is exported or tagged, and otherwise its
// fields count as the outer struct's own. The tag "-" or the name _ leaves a field
// out. Any other unexported field is an error, as are two fields of one name.
func TypeOf[T any]() (DType, error) { return typeOf(reflect.TypeFor[T]()) }

func typeOf(g reflect.Type) (DType, error) {
	bits := 8 * int(g.Size())
	switch kind := g.Kind(); {
	case g == reflect.TypeFor[float16.Float16]():
		return Float16, nil
	case g == reflect.TypeFor[BF16]():
		return BFloat16, nil
	case kind == reflect.Bool:
		return Bool, nil
	case kind >= reflect.Int && kind <= reflect.Int64:
		return number(KindInt, fmt.Sprint("int", bits), bits), nil
	case kind >= reflect.Uint && kind <= reflect.Uint64:
		return number(KindUint, fmt.Sprint("uint", bits), bits), nil
	case kind >= reflect.Float32 && kind <= reflect.Complex128:
		return scalarNamed(kind.String()), nil
	case kind == reflect.String:
		return String, nil
	case kind == reflect.Slice && g.Elem().Kind() == reflect.Uint8:
		return Bytes, nil
	case kind == reflect.Array && g.Elem().Kind() == reflect.Uint8 && Raw(g.Len()) != DType{}:
		return Raw(g.Len()), nil
	case kind == reflect.Array:
		if elem, err := typeOf(g.Elem()); err == nil && Subarray(elem, g.Len()) != (DType{}) {
			return Subarray(elem, g.Len()), nil
		}
	case kind == reflect.Struct:
		return structOf(g)
	}
	return DType{}, fmt.Errorf("%w: Go's %v cannot be an element", ErrType, g)
}

func structOf(g reflect.Type) (DType, error) {
	members, err := membersOf(g)
	if err != nil {
		return DType{}, err
	}
	fields := make([]Field, len(members))
	for i, m := range members {
		t, err := typeOf(m.Type)
		if err != nil {
			return DType{}, fmt.Errorf("field %s: %w", m.Name, err)
		}
		fields[i] = Field{m.Name, t, int(m.Offset)}
	}
	return PaddedStruct(int(g.Size()), fields...)
}

// membersOf returns the fields of a Go struct that are stored, under their stored names.
func membersOf(g reflect.Type) ([]reflect.StructField, error) {
	var members []reflect.StructField
	for f := range g.Fields() {
		if hasPointers(f.Type) {
			return nil, fmt.Errorf("%w: field %s of Go's %v has type %v, which has no fixed size", ErrType, f.Name, g, f.Type)
		}
		tag := f.Tag.Get("zarr")
		isEmbeddedStruct := f.Anonymous && f.Type.Kind() == reflect.Struct
		switch {
		case tag == "-" || f.Name == "_" || !f.IsExported() && f.Type.Size() == 0:
		case f.IsExported() || isEmbeddedStruct && tag != "":
			f.Name = cmp.Or(tag, f.Name)
			members = append(members, f)
		case isEmbeddedStruct:
			promoted, err := membersOf(f.Type)
			if err != nil {
				return nil, err
			}
			for _, m := range promoted {
				m.Offset += f.Offset
				members = append(members, m)
			}
		default:
			return nil, fmt.Errorf("%w: field %s of Go's %v is not exported, and would be lost; export it, or tag it `zarr:\"-\"`", ErrType, f.Name, g)
		}
	}
	for i, m := range members {
		if slices.ContainsFunc(members[:i], func(earlier reflect.StructField) bool { return earlier.Name == m.Name }) {
			return nil, fmt.Errorf("%w: Go's %v has two fields named %q", ErrType, g, m.Name)
		}
	}
	return members, nil
}

func hasPointers(g reflect.Type) bool {
	switch g.Kind() {
	case reflect.Array:
		return hasPointers(g.Elem())
	case reflect.Struct:
		for f := range g.Fields() {
			if hasPointers(f.Type) {
				return true
			}
		}
		return false
	}
	return g.Kind() > reflect.Complex128
}

type binding struct {
	goType reflect.Type
	dtype  DType
}

var bindings sync.Map // binding -> DType

// bind returns t laid out as the Go type g holds it, or an error if g does not hold t.
func bind(g reflect.Type, t DType) (DType, error) {
	if bound, ok := bindings.Load(binding{g, t}); ok {
		return bound.(DType), nil
	}
	bound, why := layOut(g, t)
	if bound.Kind() == KindInvalid {
		return DType{}, fmt.Errorf("%w: the elements are %v, not Go's %v%s", ErrType, t, g, why)
	}
	bindings.Store(binding{g, t}, bound)
	return bound, nil
}

// layOut returns the zero DType on a mismatch, perhaps with a remark on where it is.
func layOut(g reflect.Type, t DType) (DType, string) {
	isArrayOf := func(item reflect.Kind) bool {
		return g.Kind() == reflect.Array && g.Elem().Kind() == item && int(g.Size()) == t.Size()
	}
	var holds bool
	switch i := t.info(); i.kind {
	case KindStruct:
		return layOutStruct(g, t)
	case KindSubarray:
		if g.Kind() == reflect.Array && g.Len() == i.count {
			elem, why := layOut(g.Elem(), i.elem)
			return Subarray(elem, i.count), why
		}
	case KindDatetime, KindTimedelta:
		holds = g.Kind() == reflect.Int64 && unitSuits(g, t)
	case KindRaw, KindFixedBytes:
		holds = isArrayOf(reflect.Uint8)
	case KindFixedString:
		holds = isArrayOf(reflect.Int32)
	default:
		own, err := typeOf(g)
		holds = err == nil && own == t
	}
	if holds {
		return t, ""
	}
	return DType{}, ""
}

// unitSuits reports whether g may count the time t. A time.Duration counts
// nanoseconds, so under any other unit it would mislead.
func unitSuits(g reflect.Type, t DType) bool { return g.PkgPath() != "time" || t == Timedelta("ns", 1) }

func layOutStruct(g reflect.Type, t DType) (DType, string) {
	if g.Kind() != reflect.Struct {
		return DType{}, ""
	}
	members, err := membersOf(g)
	if err != nil {
		return DType{}, ": " + strings.TrimPrefix(err.Error(), ErrType.Error()+": ")
	}
	fields := t.Fields()
	for i, f := range fields {
		at := slices.IndexFunc(members, func(m reflect.StructField) bool { return m.Name == f.Name })
		if at < 0 {
			at = slices.IndexFunc(members, func(m reflect.StructField) bool {
				hasExactMatch := slices.ContainsFunc(fields, func(f Field) bool { return f.Name == m.Name })
				return strings.EqualFold(m.Name, f.Name) && !hasExactMatch
			})
		}
		if at < 0 {
			return DType{}, fmt.Sprintf(": it lacks field %q", f.Name)
		}
		m := members[at]
		bound, why := layOut(m.Type, f.Type)
		if bound.Kind() == KindInvalid {
			return DType{}, fmt.Sprintf(": field %q is %v, not %v%s", f.Name, f.Type, m.Type, why)
		}
		fields[i].Type, fields[i].Offset = bound, int(m.Offset)
		members = slices.Delete(members, at, at+1)
	}
	if len(members) > 0 {
		return DType{}, fmt.Sprintf(": its field %s is not among them", members[0].Name)
	}
	return structAt(fields, int(g.Size())), ""
}
