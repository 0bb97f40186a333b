package pickle

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"
)

var structFields sync.Map // reflect.Type -> []reflect.StructField

// fieldsOf returns the stored fields of a struct, under their stored names. Of
// those with one name, the least deeply embedded hides the others.
func fieldsOf(t reflect.Type) ([]reflect.StructField, error) {
	if fields, ok := structFields.Load(t); ok {
		return fields.([]reflect.StructField), nil
	}
	candidates := promoted(t, nil, nil)
	var fields []reflect.StructField
	for _, f := range candidates {
		if slices.ContainsFunc(candidates, func(other reflect.StructField) bool { return other.Name == f.Name && len(other.Index) < len(f.Index) }) {
			continue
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

// promoted lists the exported fields of t, and those of the structs that it
// embeds without a tag. t lies at index, inside the types in outer.
func promoted(t reflect.Type, index []int, outer []reflect.Type) (fields []reflect.StructField) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if slices.Contains(outer, t) {
		return nil
	}
	for f := range t.Fields() {
		f.Index = slices.Concat(index, f.Index)
		switch tag := f.Tag.Get("pickle"); {
		case f.Anonymous && tag == "" && isPlainStruct(f.Type):
			fields = append(fields, promoted(f.Type, f.Index, append(slices.Clip(outer), t))...)
		case f.IsExported() && tag != "-":
			f.Name = cmp.Or(tag, f.Name)
			fields = append(fields, f)
		}
	}
	return fields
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
