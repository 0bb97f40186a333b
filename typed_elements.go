package zarr

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
)

// readType returns the type that a T holds an element as in a read, if it holds any.
func readType[T any](node *handle.Node) nd.DType {
	held := heldType[T](node.Array.DType)
	if node.Options.Convert || reflect.TypeFor[T]().Kind() == reflect.Struct {
		return narrowedType[T](held, node.Options.Convert)
	}
	return held
}

// viewToRead returns dst as elements of the type from readType.
func viewToRead[T any](dst []T, held nd.DType, shape ...int) (nd.View, error) {
	view, err := nd.ViewAs(dst, held, shape...)
	if !errors.Is(err, nd.ErrType) {
		return view, err
	}
	if own, _ := nd.TypeOf[T](); pipeline.Converts(held, own) {
		err = fmt.Errorf("%w; to convert them, use the option Convert", err)
	}
	return nd.View{}, err
}

// narrowedType returns the fields of stored that T has, or with convert T's own type of number.
func narrowedType[T any](stored nd.DType, convert bool) nd.DType {
	key := narrowing{reflect.TypeFor[T](), stored, convert}
	if known, ok := narrowings.Load(key); ok {
		return known.(nd.DType)
	}
	own, _ := nd.TypeOf[T]() // the caller finds what is wrong with T
	narrowed := fieldsAmong(stored, own)
	if convert && pipeline.Converts(stored, own) {
		narrowed = own
	}
	narrowings.Store(key, narrowed)
	return narrowed
}

type narrowing struct {
	goType  reflect.Type
	stored  nd.DType
	convert bool
}

var narrowings sync.Map // narrowing -> nd.DType

// fieldsAmong returns the struct of those fields of stored that own names, as [nd.ViewAs] matches them.
// It returns stored itself if there are none.
func fieldsAmong(stored, own nd.DType) nd.DType {
	fields := stored.Fields()
	wanted := map[string]nd.DType{}
	for _, f := range own.Fields() {
		at := slices.IndexFunc(fields, func(other nd.Field) bool { return other.Name == f.Name })
		if at < 0 {
			at = slices.IndexFunc(fields, func(other nd.Field) bool {
				_, taken := wanted[other.Name]
				hasExactMatch := slices.ContainsFunc(own.Fields(), func(f nd.Field) bool { return f.Name == other.Name })
				return strings.EqualFold(other.Name, f.Name) && !taken && !hasExactMatch
			})
		}
		if at >= 0 {
			wanted[fields[at].Name] = f.Type
		}
	}
	var kept []nd.Field
	for _, f := range fields {
		if t, ok := wanted[f.Name]; ok {
			kept = append(kept, nd.Field{Name: f.Name, Type: fieldsAmong(f.Type, t)})
		}
	}
	if narrowed, err := nd.Struct(kept...); err == nil {
		return narrowed
	}
	return stored
}

// isUnpadded reports whether held is the variable-length type that stands for padded text or bytes.
func isUnpadded(held, stored nd.DType) bool { return held != stored && held.Size() == 0 }

// heldType returns the type that a T holds an element as: the stored one,
// unless that is padded text or bytes and T has a variable length.
func heldType[T any](stored nd.DType) nd.DType {
	switch kind := stored.Kind(); any((*T)(nil)).(type) {
	case *string:
		if kind == nd.KindFixedString || kind == nd.KindFixedBytes {
			return nd.String
		}
	case *[]byte:
		if kind == nd.KindFixedBytes || kind == nd.KindRaw {
			return nd.Bytes
		}
	}
	return stored
}

// convertText copies between contiguous views of padded and of variable-length elements.
func convertText(dst, src nd.View) (err error) {
	if dst, err = dst.Reshape(src.Len()); err != nil {
		return err
	}
	if src, err = src.Reshape(src.Len()); err != nil {
		return err
	}
	for i := range src.Len() {
		value, err := src.At(i)
		if err == nil {
			err = dst.Set(value, i)
		}
		if err != nil {
			return fmt.Errorf("element %d: %w", i, err)
		}
	}
	return nil
}
