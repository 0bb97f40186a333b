// Package numpy translates NumPy's descriptions of element types, which Zarr v2
// and .npy files share, and brings stored elements to and from native form.
// It imports nd and the vector kernels.
package numpy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/nd"
)

// ByteOrder says for each scalar in a type, depth first, whether it is
// big-endian. A subarray counts once. Scalars beyond the list are as the last
// one, so nil means little-endian and {true} big-endian throughout.
type ByteOrder []bool

func (o ByteOrder) big(scalar int) bool { return len(o) > 0 && o[min(scalar, len(o)-1)] }

// Type is an element type as it is stored.
type Type struct {
	DType nd.DType
	Order ByteOrder
	// Size is the stored size. It exceeds DType's if padding was dropped.
	Size int
	// Runs are the stored bytes that belong to DType, in its order.
	Runs []Run
}

// Run is a run of an element's stored bytes that holds no padding.
type Run struct{ Offset, Len int }

const maxDepth = 32

// Parse reads a type string such as "<f4", or a list of fields, each a []any of
// a name, a type and perhaps a shape. Nameless void fields are padding: they
// are left out if dropPadding, and otherwise named by position as NumPy does.
func Parse(descr any, dropPadding bool) (Type, error) { return parse(descr, dropPadding, 0) }

func parse(descr any, dropPadding bool, depth int) (Type, error) {
	switch d := descr.(type) {
	case string:
		return parseScalar(d)
	case []any:
		if depth == maxDepth {
			return Type{}, fmt.Errorf("%w: structs are nested more than %d deep", nd.ErrType, maxDepth)
		}
		return parseFields(d, dropPadding, depth)
	}
	return Type{}, fmt.Errorf("%w: %v is neither a type string nor a list of fields", nd.ErrType, descr)
}

// letterCodes are NumPy's letters for C types that have one size on every machine. "l" and "g" do not.
var letterCodes = map[string]string{
	"?": "b1", "b": "i1", "B": "u1", "h": "i2", "H": "u2", "i": "i4", "I": "u4", "q": "i8", "Q": "u8",
	"e": "f2", "f": "f4", "d": "f8", "F": "c8", "D": "c16", "c": "S1",
}

// Unnest splits the type of a field that is spelled (element, shape), to any depth. Any other type has no shape.
func Unnest(descr any) (element any, shape []int) {
	for {
		pair, _ := descr.([]any)
		if len(pair) != 2 || !isShape(pair[1]) {
			return descr, shape
		}
		descr = pair[0]
		shape = append(shape, parseShape(pair[1])...)
	}
}

// isShape tells an extent or a list of extents from a field, which begins with its name.
func isShape(value any) bool {
	if list, ok := value.([]any); ok && len(list) > 0 {
		value = list[0]
	}
	switch value.(type) {
	case int, json.Number:
		return true
	}
	return false
}

func parseScalar(text string) (Type, error) {
	code := strings.TrimLeft(text, "<>|=")
	order := text[:len(text)-len(code)]
	t, err := nd.ParseDType(cmp.Or(letterCodes[code], code))
	if err != nil || len(order) > 1 || t.Size() == 0 || t.Kind() == nd.KindStruct || t.Kind() == nd.KindSubarray {
		return Type{}, fmt.Errorf("%w: unknown data type %q", nd.ErrType, text)
	}
	// TensorStore gives the types that NumPy lacks by their bare names, and stores them little-endian.
	if wordSize(t) > 1 && order != "<" && order != ">" && numpyCode(t) != "" {
		return Type{}, fmt.Errorf(`%w: %q does not say whether it is little-endian ("<") or big-endian (">")`, nd.ErrType, text)
	}
	return Type{t, ByteOrder{order == ">" && wordSize(t) > 1}, t.Size(), []Run{{Len: t.Size()}}}, nil
}

func parseFields(list []any, dropPadding bool, depth int) (Type, error) {
	var out Type
	var fields []nd.Field
	for n, item := range list {
		parts, _ := item.([]any)
		if len(parts) != 2 && len(parts) != 3 {
			return Type{}, fmt.Errorf("%w: field %d is not a name, a type and perhaps a shape", nd.ErrType, n)
		}
		if titled, ok := parts[0].([]any); ok && len(titled) == 2 {
			parts = append([]any{titled[1]}, parts[1:]...)
		}
		name, ok := parts[0].(string)
		if !ok {
			return Type{}, fmt.Errorf("%w: the name of field %d is not text", nd.ErrType, n)
		}
		var shape []int
		if len(parts) == 3 {
			shape = parseShape(parts[2])
		}
		element, inner := Unnest(parts[1])
		shape = append(shape, inner...)
		member, err := parse(element, dropPadding, depth+1)
		if err != nil {
			return Type{}, fmt.Errorf("field %q: %w", name, err)
		}
		t := nd.Subarray(member.DType, shape[:min(len(shape), maxDepth)]...)
		if t.Kind() == nd.KindInvalid || len(shape) > maxDepth {
			return Type{}, fmt.Errorf("%w: field %q has the impossible shape %v", nd.ErrType, name, shape)
		}
		count := t.Size() / member.DType.Size()
		if member.Size > (maxStoredSize-out.Size)/count {
			return Type{}, fmt.Errorf("%w: an element of more than %d bytes", nd.ErrType, maxStoredSize)
		}
		if isPadding := name == "" && member.DType.Kind() == nd.KindRaw; !isPadding || !dropPadding {
			if name == "" {
				name = "f" + strconv.Itoa(n)
			}
			fields = append(fields, nd.Field{Name: name, Type: t})
			out.Order = append(out.Order, member.Order...)
			out.appendRuns(member, count)
		}
		out.Size += count * member.Size
	}
	var err error
	out.DType, err = nd.Struct(fields...)
	return out, err
}

const maxStoredSize = 64 << 20

func (t *Type) appendRuns(member Type, count int) {
	if member.Size == member.DType.Size() {
		t.appendRun(t.Size, count*member.Size)
		return
	}
	for n := range count {
		for _, run := range member.Runs {
			t.appendRun(t.Size+n*member.Size+run.Offset, run.Len)
		}
	}
}

// appendRun adds a run, joined to the last one where they touch.
func (t *Type) appendRun(offset, n int) {
	if last := len(t.Runs) - 1; last >= 0 && t.Runs[last].Offset+t.Runs[last].Len == offset {
		t.Runs[last].Len += n
		return
	}
	t.Runs = append(t.Runs, Run{offset, n})
}

// parseShape gives the extent 0, which no subarray has, for what is not an integer.
func parseShape(value any) []int {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	if len(list) > maxDepth {
		return []int{0}
	}
	shape := make([]int, len(list))
	for i, extent := range list {
		shape[i], _ = strconv.Atoi(fmt.Sprint(extent))
	}
	return shape
}

// Describe is the inverse of Parse for a fixed-size type. Shapes in it are []int.
// Types that NumPy lacks get their Zarr names.
func Describe(t nd.DType, order ByteOrder) any {
	scalar := 0
	return describe(t, order, &scalar)
}

func describe(t nd.DType, order ByteOrder, scalar *int) any {
	if t.Kind() == nd.KindStruct {
		var list []any
		for _, f := range t.Fields() {
			if f.Type.Kind() == nd.KindSubarray {
				elem, shape := f.Type.Elem()
				list = append(list, []any{f.Name, describe(elem, order, scalar), shape})
			} else {
				list = append(list, []any{f.Name, describe(f.Type, order, scalar)})
			}
		}
		return list
	}
	big := order.big(*scalar)
	*scalar++
	switch code := numpyCode(t); {
	case big && wordSize(t) > 1 && code == "":
		return ">" + t.String()
	case code == "":
		return t.String()
	case wordSize(t) == 1:
		return "|" + code
	case big:
		return ">" + code
	default:
		return "<" + code
	}
}

// IsNative reports whether NumPy itself has the type.
func IsNative(t nd.DType) bool {
	switch t.Kind() {
	case nd.KindStruct:
		return !slices.ContainsFunc(t.Fields(), func(f nd.Field) bool { return !IsNative(f.Type) })
	case nd.KindSubarray:
		elem, _ := t.Elem()
		return IsNative(elem)
	}
	return numpyCode(t) != ""
}

// numpyCode returns a scalar's code without its byte order, or "" if NumPy lacks the type.
func numpyCode(t nd.DType) string {
	size := strconv.Itoa(t.Size())
	switch kind := t.Kind(); {
	case kind == nd.KindBool:
		return "b1"
	case kind == nd.KindInt && t.Bits() >= 8:
		return "i" + size
	case kind == nd.KindUint && t.Bits() >= 8:
		return "u" + size
	case t == nd.Float16 || t == nd.Float32 || t == nd.Float64:
		return "f" + size
	case t == nd.Complex64 || t == nd.Complex128:
		return "c" + size
	case kind == nd.KindDatetime:
		return strings.Replace(t.String(), "datetime64", "M8", 1)
	case kind == nd.KindTimedelta:
		return strings.Replace(t.String(), "timedelta64", "m8", 1)
	case kind == nd.KindRaw || kind == nd.KindFixedBytes || kind == nd.KindFixedString:
		return t.String()
	}
	return ""
}

// wordSize returns the size of the units in a scalar that have a byte order.
func wordSize(t nd.DType) int {
	switch t.Kind() {
	case nd.KindRaw, nd.KindFixedBytes:
		return 1
	case nd.KindFixedString:
		return 4
	case nd.KindComplex:
		return t.Size() / 2
	}
	return t.Size()
}
