package pickle

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"

	"github.com/gozarr/zarr/internal/format/pickleop"
)

// reflected writes a value of any other Go type, by its kind.
func (e *encoder) reflected(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		e.basic(v.Bool())
	case v.CanInt():
		e.integer(v.Int())
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		e.integer(int64(v.Uint()))
	case v.CanUint():
		e.long(new(big.Int).SetUint64(v.Uint()))
	case v.CanFloat():
		e.float(v.Float())
	case v.CanComplex():
		e.object(call(Global{"builtins", "complex"}, real(v.Complex()), imag(v.Complex())))
	case kind == reflect.String:
		e.basic(v.String())
	case kind == reflect.Pointer && v.IsNil():
		e.op(pickleop.None)
	case kind == reflect.Pointer:
		e.value(v.Elem().Interface())
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		e.basic(v.Bytes())
	case kind == reflect.Slice || kind == reflect.Array:
		e.sequence(v)
	case kind == reflect.Map:
		e.dict(sortedItems(v))
	case kind == reflect.Struct:
		e.structure(v)
	default:
		e.fail(ErrType, "Go's %v has no counterpart in Python", v.Type())
	}
}

// sequence writes a list, or a tuple where Python needs to hash it.
func (e *encoder) sequence(v reflect.Value) {
	end := byte(pickleop.Tuple)
	if !e.inKey {
		e.op(pickleop.EmptyList)
		end = pickleop.Appends
	}
	e.op(pickleop.Mark)
	for i := range v.Len() {
		e.value(v.Index(i).Interface())
	}
	e.op(end)
}

func (e *encoder) structure(v reflect.Value) {
	fields, err := fieldsOf(v.Type())
	if err != nil {
		e.err = err
	}
	items := make(Dict, 0, len(fields))
	for _, f := range fields {
		// The fields of an embedded pointer that is nil are left out.
		if field, err := v.FieldByIndexErr(f.Index); err == nil {
			items = append(items, Item{f.Name, field.Interface()})
		}
	}
	e.dict(items)
}

func sortedItems(m reflect.Value) Dict {
	items := make(Dict, 0, m.Len())
	for key, value := range m.Seq2() {
		items = append(items, Item{key.Interface(), value.Interface()})
	}
	slices.SortFunc(items, func(x, y Item) int {
		switch a, b := reflect.ValueOf(x.Key), reflect.ValueOf(y.Key); {
		case a.Kind() != b.Kind():
			return cmp.Compare(a.Kind(), b.Kind())
		case a.Kind() == reflect.String:
			return cmp.Compare(a.String(), b.String())
		case a.CanInt():
			return cmp.Compare(a.Int(), b.Int())
		case a.CanUint():
			return cmp.Compare(a.Uint(), b.Uint())
		case a.CanFloat():
			return cmp.Compare(a.Float(), b.Float())
		}
		return cmp.Compare(fmt.Sprint(x.Key), fmt.Sprint(y.Key))
	})
	return items
}
