package pickle

import (
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/x448/float16"

	"github.com/gozarr/zarr/nd"
)

// Unmarshal stores the value of a pickle in what into points at. It does not keep data.
//
// An *any receives the types in the package's table; parts that Python shared
// are shared. Other types take what [Marshal] writes for them, and also:
//
//   - A number takes any number, NumPy's too, that it holds exactly. Only a
//     float may be rounded, to a narrower float.
//   - A slice takes a tuple, a set or a NumPy array.
//   - A struct takes a dict or an object's attributes. Names are matched exactly,
//     and failing that without regard to case. Other keys are ignored, unless
//     no key at all has a field.
//
// None suits only a pointer, a slice, a map or an interface.
func Unmarshal(data []byte, into any, opts ...Option) error {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("%w: Unmarshal needs a pointer, not %T", ErrType, into)
	}
	r := resolver{limits: limits{size: 256<<20 + 32*len(data), depth: defaultDepth}}
	for _, opt := range opts {
		opt(&r.limits)
	}
	root, err := run(data, r.size)
	if err != nil {
		return err
	}
	value := r.resolve(root, 0)
	if r.err != nil {
		return r.err
	}
	return r.assign(target.Elem(), value)
}

var (
	bigIntType   = reflect.TypeFor[big.Int]()
	viewType     = reflect.TypeFor[nd.View]()
	durationType = reflect.TypeFor[time.Duration]()
	float16Type  = reflect.TypeFor[float16.Float16]()
)

func (r *resolver) assign(dst reflect.Value, value any) error {
	kind := dst.Kind()
	switch {
	case value == nil && (kind == reflect.Interface || kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map):
		dst.SetZero()
		return nil
	case value == nil:
		return mismatch(dst, value)
	case reflect.TypeOf(value).AssignableTo(dst.Type()):
		dst.Set(reflect.ValueOf(value))
		return nil
	case kind == reflect.Pointer:
		dst.Set(reflect.New(dst.Type().Elem()))
		return r.assign(dst.Elem(), value)
	}
	switch v := value.(type) {
	case Scalar:
		return r.assignView(dst, v.View)
	case Array:
		return r.assignView(dst, v.View)
	case ObjectArray:
		return r.assignObjects(dst, v)
	case []any:
		return r.assignItems(dst, value, v)
	case Tuple:
		return r.assignItems(dst, value, v)
	case Set:
		return r.assignItems(dst, value, v)
	case FrozenSet:
		return r.assignItems(dst, value, v)
	case Dict:
		return r.assignEntries(dst, value, v)
	case OrderedDict:
		return r.assignEntries(dst, value, Dict(v))
	case Object:
		if attributes, ok := attributesOf(v); ok {
			return r.assignEntries(dst, value, attributes)
		}
	default:
		if assignBasic(dst, value) {
			return nil
		}
	}
	return mismatch(dst, value)
}

func mismatch(dst reflect.Value, value any) error {
	var what string
	switch v := value.(type) {
	case nil:
		what = "None"
	case bool, int64, uint64, float32, float64, complex128:
		what = fmt.Sprint(v)
	case Object:
		what = fmt.Sprintf("an object of class %.100q", v.Class)
	case nd.View:
		what = fmt.Sprintf("an array of %v with shape %v", v.DType(), v.Shape())
	default:
		what = fmt.Sprintf("a %T", v)
	}
	return fmt.Errorf("%w: %s does not fit Go's %v", ErrType, what, dst.Type())
}

// attributesOf returns an object's __dict__ and __slots__, or the contents of a dict's subclass.
func attributesOf(o Object) (Dict, bool) {
	if o.Entries != nil {
		return o.Entries, true
	}
	if pair, ok := o.State.(Tuple); ok && len(pair) == 2 {
		attributes, _ := pair[0].(Dict)
		slots, ok := pair[1].(Dict)
		return slices.Concat(attributes, slots), ok
	}
	attributes, ok := o.State.(Dict)
	return attributes, ok
}

// assignEach fills a slice or an array with n items.
func assignEach(dst reflect.Value, whole any, n int, assign func(item reflect.Value, i int) error) error {
	switch {
	case dst.Kind() == reflect.Slice:
		dst.Set(reflect.MakeSlice(dst.Type(), n, n))
	case dst.Kind() != reflect.Array || dst.Len() != n:
		return mismatch(dst, whole)
	}
	for i := range n {
		if err := assign(dst.Index(i), i); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}
	return nil
}

func (r *resolver) assignItems(dst reflect.Value, whole any, items []any) error {
	return assignEach(dst, whole, len(items), func(item reflect.Value, i int) error { return r.assign(item, items[i]) })
}

func (r *resolver) assignObjects(dst reflect.Value, a ObjectArray) error {
	switch {
	case dst.Type() == viewType:
		return r.assignTextView(dst, a)
	case len(a.Shape) == 0:
		return r.assign(dst, a.Items[0])
	case len(a.Shape) == 1:
		return r.assignItems(dst, a, a.Items)
	case !r.spendRows(a.Shape[0]):
		return r.err
	}
	return assignEach(dst, a, a.Shape[0], func(row reflect.Value, i int) error {
		n := len(a.Items) / a.Shape[0]
		return r.assign(row, ObjectArray{a.Shape[1:], a.Items[i*n : (i+1)*n : (i+1)*n]})
	})
}

// spendRows counts the rows of an array, of which an empty one may have any number.
func (r *resolver) spendRows(n int) bool {
	return r.spend(min(n, math.MaxInt/valueSize) * valueSize)
}

func (r *resolver) assignTextView(dst reflect.Value, a ObjectArray) error {
	var view nd.View
	var err error
	if texts, ok := all[string](a.Items, len(a.Items)); ok {
		view, err = nd.ViewOf(texts, a.Shape...)
	} else if blobs, ok := all[[]byte](a.Items, len(a.Items)); ok {
		view, err = nd.ViewOf(blobs, a.Shape...)
	} else {
		return mismatch(dst, a)
	}
	dst.Set(reflect.ValueOf(view))
	return err
}

func (r *resolver) assignView(dst reflect.Value, v nd.View) error {
	kind := v.DType().Kind()
	switch {
	case dst.Type() == viewType:
		dst.Set(reflect.ValueOf(v))
		return nil
	case dst.Kind() == reflect.Interface && dst.NumMethod() > 0:
		return mismatch(dst, v)
	case v.Rank() > 0:
		if v.Rank() > 1 && !r.spendRows(v.Shape()[0]) {
			return r.err
		}
		return assignEach(dst, v, v.Shape()[0], func(item reflect.Value, i int) error {
			row, err := v.Slice(nd.Select(nd.At(i)))
			if err != nil {
				return err
			}
			return r.assign(item, numpyOf(row))
		})
	case kind == nd.KindStruct:
		var fields Dict
		for _, f := range v.DType().Fields() {
			field, err := v.Field(f.Name)
			if err != nil {
				return err
			}
			fields = append(fields, Item{f.Name, numpyOf(field)})
		}
		return r.assignEntries(dst, v, fields)
	case dst.Type() == durationType:
		return mismatch(dst, v)
	}
	element, err := v.At()
	if err != nil {
		return err
	}
	return r.assign(dst, element)
}

func numpyOf(v nd.View) any {
	if v.Rank() == 0 {
		return Scalar{View: v}
	}
	return Array{View: v}
}

func (r *resolver) assignEntries(dst reflect.Value, whole any, entries Dict) error {
	if dst.Kind() == reflect.Struct && isPlainStruct(dst.Type()) {
		return r.assignFields(dst, entries)
	}
	if dst.Kind() != reflect.Map {
		return mismatch(dst, whole)
	}
	dst.Set(reflect.MakeMapWithSize(dst.Type(), len(entries)))
	for _, entry := range entries {
		key, value := reflect.New(dst.Type().Key()).Elem(), reflect.New(dst.Type().Elem()).Elem()
		if err := r.assign(key, entry.Key); err != nil {
			return fmt.Errorf("a key: %w", err)
		}
		if !key.Comparable() {
			return fmt.Errorf("%w: a %T cannot be a key of Go's %v", ErrType, entry.Key, dst.Type())
		}
		if err := r.assign(value, entry.Value); err != nil {
			return fmt.Errorf("key %.40q: %w", fmt.Sprint(key), err)
		}
		dst.SetMapIndex(key, value)
	}
	return nil
}

func (r *resolver) assignFields(dst reflect.Value, entries Dict) error {
	fields, err := fieldsOf(dst.Type())
	if err != nil {
		return err
	}
	matched := len(fields) == 0 || len(entries) == 0
	for _, f := range fields {
		value, ok := entries.Get(f.Name)
		for i := 0; !ok && i < len(entries); i++ {
			name, _ := entries[i].Key.(string)
			value, ok = entries[i].Value, strings.EqualFold(name, f.Name) &&
				!slices.ContainsFunc(fields, func(other reflect.StructField) bool { return other.Name == name })
		}
		if !ok {
			continue
		}
		matched = true
		field := dst
		for _, i := range f.Index {
			if field.Kind() == reflect.Pointer && field.IsNil() {
				if !field.CanSet() {
					return fmt.Errorf("%w: Go's %v embeds a nil pointer that is not exported", ErrType, dst.Type())
				}
				field.Set(reflect.New(field.Type().Elem()))
			}
			field = reflect.Indirect(field).Field(i)
		}
		if err := r.assign(field, value); err != nil {
			return fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	if !matched {
		return fmt.Errorf("%w: Go's %v has a field for none of the keys, such as %.40q", ErrType, dst.Type(), fmt.Sprint(entries[0].Key))
	}
	return nil
}
