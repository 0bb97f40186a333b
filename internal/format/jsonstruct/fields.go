// Package jsonstruct moves the values of package jsondoc into and out of Go structs, by their json tags.
//
// It exists because encoding/json has no NaN, and because writing a struct over a
// document must keep what the struct does not know, and the digits of what it has not changed.
// Of the project it imports only jsondoc.
package jsonstruct

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// field is a member of a struct, perhaps of an embedded one.
type field struct {
	name                string
	index               []int
	omitEmpty, omitZero bool
}

// fieldsOf returns the fields of a struct as encoding/json names them. Of two with one name, the outer counts.
func fieldsOf(t reflect.Type) ([]field, error) {
	all, err := appendFields(nil, t, nil, []reflect.Type{t})
	slices.SortStableFunc(all, func(a, b field) int { return cmp.Compare(len(a.index), len(b.index)) })
	var fields []field
	for _, f := range all {
		at := slices.IndexFunc(fields, func(other field) bool { return other.name == f.name })
		if at < 0 {
			fields = append(fields, f)
		} else if len(fields[at].index) == len(f.index) {
			return nil, fmt.Errorf("the type %v has two fields named %q", t, f.name)
		}
	}
	return fields, err
}

// appendFields adds the fields of t, which lies at index inside the types in outer.
func appendFields(fields []field, t reflect.Type, index []int, outer []reflect.Type) (_ []field, err error) {
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		name, rest, _ := strings.Cut(tag, ",")
		options := strings.Split(rest, ",")
		at := slices.Concat(index, f.Index)
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case tag == "-":
		case f.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			if slices.Contains(outer, inner) {
				continue
			}
			if fields, err = appendFields(fields, inner, at, append(slices.Clip(outer), inner)); err != nil {
				return nil, err
			}
		case !f.IsExported():
		case slices.Contains(options, "string"):
			return nil, fmt.Errorf(`field %s of %v: the option "string" is not supported`, f.Name, t)
		default:
			fields = append(fields, field{cmp.Or(name, f.Name), at, slices.Contains(options, "omitempty"), slices.Contains(options, "omitzero")})
		}
	}
	return fields, nil
}

// keyIn returns the key of an object that stands for the field: its name, or else one
// that differs only in case and is no other field's name.
func (f field) keyIn(object map[string]any, fields []field) (key string, found bool) {
	if _, ok := object[f.name]; ok {
		return f.name, true
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if strings.EqualFold(key, f.name) && !slices.ContainsFunc(fields, func(other field) bool { return other.name == key }) {
			return key, true
		}
	}
	return f.name, false
}

var ownCodings = []reflect.Type{
	reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.Unmarshaler](),
	reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler](),
}

// isOpaque reports whether values of a type are left whole to encoding/json.
func isOpaque(t reflect.Type) bool {
	return slices.ContainsFunc(ownCodings, reflect.PointerTo(t).Implements) ||
		t.Kind() == reflect.Map && t.Key().Kind() != reflect.String ||
		t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// in says where in a document an error arose.
func in(place any, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%#v: %w", place, err)
}
