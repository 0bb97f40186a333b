package jsonstruct

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"

	"github.com/gozarr/zarr/internal/format/jsondoc"
)

// Decode sets the struct that into points to from an object. Fields that the object lacks stay as they are.
func Decode(object map[string]any, into any) error {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.Elem().Kind() != reflect.Struct {
		return fmt.Errorf("a pointer to a struct is needed, not %T", into)
	}
	own, err := jsondoc.Normalize(object)
	if err != nil {
		return err
	}
	return decode(own, target.Elem())
}

// decode sets v, which may then share memory with value.
func decode(value any, v reflect.Value) error {
	t := v.Type()
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	switch kind := t.Kind(); {
	case value == nil || isOpaque(t):
	case kind == reflect.Interface && t.NumMethod() == 0:
		v.Set(reflect.ValueOf(value))
		return nil
	case kind == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(t.Elem()))
		}
		return decode(value, v.Elem())
	case kind == reflect.Struct && isObject:
		return decodeStruct(object, v)
	case kind == reflect.Map && isObject:
		return decodeMap(object, v)
	case kind == reflect.Slice && isList:
		v.Set(reflect.MakeSlice(t, len(list), len(list)))
		return decodeList(list, v)
	case kind == reflect.Array && isList && len(list) == v.Len():
		return decodeList(list, v)
	case !decodeScalar(value, v):
		return fmt.Errorf("%s does not fit Go's %v", jsondoc.Brief(value), t)
	default:
		return nil
	}
	text, err := jsondoc.Format(value, "")
	if err != nil {
		return err
	}
	return json.Unmarshal(text, v.Addr().Interface())
}

func decodeStruct(object map[string]any, v reflect.Value) error {
	fields, err := fieldsOf(v.Type())
	if err != nil {
		return err
	}
	for _, f := range fields {
		key, found := f.keyIn(object, fields)
		if !found {
			continue
		}
		member, err := reach(v, f.index)
		if err == nil {
			err = decode(object[key], member)
		}
		if err != nil {
			return in(key, err)
		}
	}
	return nil
}

// reach returns a field, and makes the embedded structs on the way to it.
func reach(v reflect.Value, index []int) (reflect.Value, error) {
	for _, i := range index {
		if v.Kind() == reflect.Pointer && v.IsNil() {
			if !v.CanSet() {
				return v, fmt.Errorf("the embedded %v is nil and not exported", v.Type())
			}
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = reflect.Indirect(v).Field(i)
	}
	return v, nil
}

func decodeMap(object map[string]any, v reflect.Value) error {
	t := v.Type()
	if v.IsNil() {
		v.Set(reflect.MakeMap(t))
	}
	for key, value := range object {
		item := reflect.New(t.Elem()).Elem()
		if err := decode(value, item); err != nil {
			return in(key, err)
		}
		v.SetMapIndex(reflect.ValueOf(key).Convert(t.Key()), item)
	}
	return nil
}

func decodeList(list []any, v reflect.Value) error {
	for i, value := range list {
		if err := decode(value, v.Index(i)); err != nil {
			return in(i, err)
		}
	}
	return nil
}

// decodeScalar reports whether the value fits v.
func decodeScalar(value any, v reflect.Value) bool {
	switch value := value.(type) {
	case bool:
		if v.Kind() == reflect.Bool {
			v.SetBool(value)
			return true
		}
	case float64:
		if v.CanFloat() {
			v.SetFloat(value)
			return true
		}
	case string:
		if v.Kind() == reflect.String && (v.Type() != numberType || jsondoc.IsNumber(value)) {
			v.SetString(value)
			return true
		}
		// Zarr spells these as text in a fill value, and so do some writers of attributes.
		return (value == "NaN" || value == "Infinity" || value == "-Infinity") && decodeFloat(value, v)
	case json.Number:
		return decodeNumber(value, v)
	}
	return false
}

var numberType = reflect.TypeFor[json.Number]()

func decodeNumber(number json.Number, v reflect.Value) bool {
	if v.Type() == numberType {
		v.SetString(string(number))
		return true
	}
	if v.CanFloat() {
		return decodeFloat(string(number), v)
	}
	switch n, isWhole := jsondoc.Integer(number); {
	case isWhole && v.CanInt() && n.IsInt64() && !v.OverflowInt(n.Int64()):
		v.SetInt(n.Int64())
	case isWhole && v.CanUint() && n.IsUint64() && !v.OverflowUint(n.Uint64()):
		v.SetUint(n.Uint64())
	default:
		return false
	}
	return true
}

func decodeFloat(text string, v reflect.Value) bool {
	if !v.CanFloat() {
		return false
	}
	x, err := strconv.ParseFloat(text, v.Type().Bits())
	if err == nil {
		v.SetFloat(x)
	}
	return err == nil
}
