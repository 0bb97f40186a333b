package nd

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// ViewOf returns a C-order view that aliases data, with the type that [TypeOf] gives.
func ViewOf[T any](data []T, shape ...int) (View, error) {
	t, err := TypeOf[T]()
	if err != nil {
		return View{}, err
	}
	return ViewAs(data, t, shape...)
}

// ViewAs returns a C-order view that aliases data as elements of type t. It
// never casts: T must be the type that [TypeOf] maps to t, or int64 for a time,
// [N]byte for fixed bytes, or [N]rune for a fixed string. The fields of a struct
// are matched by name, in any order, and failing that without regard to case.
func ViewAs[T any](data []T, t DType, shape ...int) (View, error) {
	bound, err := bind(reflect.TypeFor[T](), t)
	if err != nil {
		return View{}, err
	}
	v, n, err := dense(bound, shape)
	if err != nil {
		return View{}, err
	}
	if n != len(data) {
		return View{}, fmt.Errorf("%w: %d elements do not make shape %v, which has %d", ErrShape, len(data), slices.Clone(shape), n)
	}
	// bind has checked that T is a string or a byte slice, or holds no pointers.
	switch t.Kind() {
	case KindString:
		v.strings = recast[string](data, n)
	case KindBytes:
		v.blobs = recast[[]byte](data, n)
	default:
		v.buf = HostBuffer(mem.Bytes(data))
	}
	return v, nil
}

// Data aliases the elements of a C-contiguous view as a []T, with T as for
// [ViewAs]. It fails rather than copy, with [ErrNotContiguous] or [ErrDeviceMemory].
func Data[T any](v View) ([]T, error) {
	g := reflect.TypeFor[T]()
	bound, err := bind(g, v.dtype)
	if err != nil {
		return nil, err
	}
	if bound != v.dtype {
		return nil, fmt.Errorf("%w: Go's %v lays out the fields of %v differently; use nd.Copy", ErrType, g, v.dtype)
	}
	if !v.Contiguous() {
		return nil, ErrNotContiguous
	}
	// bind has checked that T has the layout of an element, and the view lies inside its storage.
	switch n := v.Len(); {
	case n == 0:
		return []T{}, nil
	case v.dtype == String:
		return recast[T](v.strings[v.offset:], n), nil
	case v.dtype == Bytes:
		return recast[T](v.blobs[v.offset:], n), nil
	}
	b, err := v.Bytes()
	if err != nil {
		return nil, err
	}
	if uintptr(unsafe.Pointer(&b[0]))%uintptr(g.Align()) != 0 {
		return nil, fmt.Errorf("%w: the memory is not aligned for Go's %v; use nd.Copy", ErrType, g)
	}
	return recast[T](b, v.Len()), nil
}

// recast aliases s as n items of another type, which must fit in s and have pointers where it does.
func recast[To, From any](s []From, n int) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), n)
}
