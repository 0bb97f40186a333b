package jsonstruct

import (
	"fmt"
	"maps"
	"reflect"

	"github.com/gozarr/zarr/internal/format/jsondoc"
)

// Encode returns an object with the fields of a struct written over it. The object is not changed.
func Encode(object map[string]any, from any) (map[string]any, error) {
	v := reflect.Indirect(reflect.ValueOf(from))
	if v.Kind() != reflect.Struct || isOpaque(v.Type()) {
		return nil, fmt.Errorf("a struct with no marshalling of its own is needed, not %T", from)
	}
	old, err := jsondoc.Normalize(object)
	if err != nil {
		return nil, err
	}
	return encodeStruct(v, old, 0)
}

// encode returns the value that takes the place of old, which is nil if there was none.
func encode(v reflect.Value, old any, depth int) (any, error) {
	if depth > jsondoc.MaxDepth {
		return nil, fmt.Errorf("JSON nesting exceeds the depth limit of %d", jsondoc.MaxDepth)
	}
	switch kind := v.Kind(); {
	case isOpaque(v.Type()):
	case (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Map || kind == reflect.Slice) && v.IsNil():
		return nil, nil
	case kind == reflect.Pointer || kind == reflect.Interface:
		return encode(v.Elem(), old, depth+1)
	case kind == reflect.Struct:
		return encodeStruct(v, old, depth)
	case kind == reflect.Map:
		return encodeMap(v, old, depth)
	case kind == reflect.Slice || kind == reflect.Array:
		return encodeList(v, old, depth)
	}
	value, err := encodeWhole(v)
	if err != nil || old == nil {
		return value, err
	}
	if before, ok := decoded(old, v.Type()); ok {
		if same, err := encodeWhole(before); err == nil && textOf(same) == textOf(value) {
			return old, nil
		}
	}
	return value, nil
}

func encodeWhole(v reflect.Value) (any, error) {
	if !isOpaque(v.Type()) {
		return jsondoc.Normalize(v.Interface())
	}
	// The methods may be those of a pointer.
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	return jsondoc.Normalize(pointer.Interface())
}

// decoded returns what a value reads as in a type.
func decoded(value any, t reflect.Type) (v reflect.Value, ok bool) {
	v = reflect.New(t).Elem()
	return v, decode(value, v) == nil
}

func textOf(value any) string {
	text, _ := jsondoc.Format(value, "") // only nesting can fail, and the caller's own check finds that
	return string(text)
}

func encodeStruct(v reflect.Value, old any, depth int) (map[string]any, error) {
	fields, err := fieldsOf(v.Type())
	if err != nil {
		return nil, err
	}
	before, _ := old.(map[string]any)
	object := map[string]any{}
	maps.Copy(object, before)
	for _, f := range fields {
		member, err := v.FieldByIndexErr(f.index)
		if err != nil {
			continue // it lies in an embedded struct that is nil
		}
		key, found := f.keyIn(before, fields)
		if !f.omits(member) {
			if object[key], err = encode(member, before[key], depth+1); err != nil {
				return nil, in(key, err)
			}
		} else if was, ok := decoded(before[key], member.Type()); found && (!ok || !f.omits(was)) {
			delete(object, key)
		}
	}
	return object, nil
}

// omits reports whether the field's tag leaves out a value.
func (f field) omits(v reflect.Value) bool {
	if f.omitZero && v.IsZero() {
		return true
	}
	switch v.Kind() {
	case reflect.Map, reflect.Slice, reflect.Array:
		return f.omitEmpty && v.Len() == 0
	default:
		return f.omitEmpty && v.Kind() != reflect.Struct && v.IsZero()
	}
}

func encodeMap(v reflect.Value, old any, depth int) (_ map[string]any, err error) {
	before, _ := old.(map[string]any)
	object := make(map[string]any, v.Len())
	for key, item := range v.Seq2() {
		name := key.String()
		if object[name], err = encode(item, before[name], depth+1); err != nil {
			return nil, in(name, err)
		}
	}
	return object, nil
}
