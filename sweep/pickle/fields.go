package pickle

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"
)

var structFields sync.Map // reflect.Type -> []reflect.StructField

// fieldsOf returns the stored fields of a struct, under their stored names.
// Those of an embedded struct without a tag count as the outer one's own.
func fieldsOf(t reflect.Type) ([]reflect.StructField, error) {
	if fields, ok := structFields.Load(t); ok {
		return fields.([]reflect.StructField), nil
	}
	var fields []reflect.StructField
	var whole []int // the index of the last field whose own fields are not promoted
	for _, f := range reflect.VisibleFields(t) {
		if whole != nil && len(f.Index) > len(whole) && slices.Equal(f.Index[:len(whole)], whole) {
			continue
		}
		tag := f.Tag.Get("pickle")
		if f.Anonymous && tag == "" && isPlainStruct(f.Type) {
			continue
		}
		if whole = f.Index; !f.IsExported() || tag == "-" {
			continue
		}
		if tag != "" {
			f.Name = tag
		}
		if slices.ContainsFunc(fields, func(other reflect.StructField) bool { return other.Name == f.Name }) {
			return nil, fmt.Errorf("%w: Go's %v has two fields named %q", ErrType, t, f.Name)
		}
		fields = append(fields, f)
	}
	if len(fields) == 0 && t.NumField() > 0 {
		return nil, fmt.Errorf("%w: Go's %v has no exported fields", ErrType, t)
	}
	structFields.Store(t, fields)
	return fields, nil
}

// isPlainStruct reports whether t is a struct, or a pointer to one, that is stored as a dict.
func isPlainStruct(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct && !slices.Contains([]reflect.Type{timeType, bigIntType, viewType}, t) &&
		t.PkgPath() != reflect.TypeFor[Object]().PkgPath()
}

var timeType = reflect.TypeFor[time.Time]()
