package nd

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// View is a strided N-dimensional array in memory. Its geometry is immutable
// and lies inside its storage; views derived from it share that storage.
//
// Strides and offsets count bytes, or elements for [String] and [Bytes].
type View struct {
	buf     Buffer
	strings []string
	blobs   [][]byte
	dtype   DType
	shape   []int
	strides []int
	offset  int
}

// Elements is the storage of an array. Only the slice that suits the type is used.
type Elements struct {
	Bytes   []byte   // fixed-size types
	Strings []string // [String]
	Blobs   [][]byte // [Bytes]
}

// dense returns a C-order view that has no storage yet, and its number of elements.
func dense(t DType, shape []int) (View, int, error) {
	if t.Kind() == KindInvalid {
		return View{}, 0, fmt.Errorf("%w: the type is invalid", ErrType)
	}
	rank := len(shape)
	geometry := append(make([]int, 0, 2*rank), shape...)[:2*rank]
	v := View{dtype: t, shape: geometry[:rank:rank], strides: geometry[rank:]}
	size, ok := mem.Product(t.unit(), v.shape...)
	if !ok {
		return View{}, 0, fmt.Errorf("%w: %v is negative or too large", ErrShape, v.shape)
	}
	strided.Dense(v.strides, v.shape, t.unit())
	return v, size / t.unit(), nil
}

// hostSize returns the bytes that an element takes in a new view.
func (t DType) hostSize() int {
	switch t {
	case String:
		return int(reflect.TypeFor[string]().Size())
	case Bytes:
		return int(reflect.TypeFor[[]byte]().Size())
	}
	return t.Size()
}

// New allocates a zeroed C-order array in host memory.
func New(t DType, shape ...int) (View, error) {
	v, n, err := dense(t, shape)
	switch {
	case err != nil:
		return View{}, err
	case !mem.Fits(n, t.hostSize()):
		return View{}, fmt.Errorf("%w: %v of %v is too large for memory", ErrShape, v.shape, t)
	case t == String:
		v.strings = mem.Make[string](n)
	case t == Bytes:
		v.blobs = mem.Make[[]byte](n)
	default:
		v.buf = HostBuffer(mem.Aligned(n * t.Size()))
	}
	return v, nil
}

// View returns a C-order view of a fixed-size type at the start of b.
func (b Buffer) View(t DType, shape ...int) (View, error) {
	v, _, err := dense(t, shape)
	if err != nil {
		return View{}, err
	}
	return b.StridedView(t, v.shape, v.strides, 0)
}

// StridedView returns a view of a fixed-size type whose first element lies at
// offset in b. Strides may be negative or zero.
func (b Buffer) StridedView(t DType, shape, strides []int, offset int) (View, error) {
	v, n, err := dense(t, shape)
	switch {
	case err != nil:
		return View{}, err
	case t.Size() == 0:
		return View{}, fmt.Errorf("%w: %v elements live in a Go slice, not in a buffer", ErrType, t)
	case len(strides) != len(shape):
		return View{}, fmt.Errorf("%w: %d strides for %d axes", ErrShape, len(strides), len(shape))
	case n == 0:
		v.buf = b
		return v, nil
	}
	copy(v.strides, strides)
	v.buf, v.offset = b, offset
	below, above := offset, b.len-offset-t.Size()
	for i, stride := range strides {
		reach, ok := mem.Product(shape[i]-1, max(stride, -stride))
		switch {
		case !ok || below < 0 || above < 0:
			below = -1
		case stride < 0:
			below -= reach
		default:
			above -= reach
		}
	}
	if below < 0 || above < 0 {
		return View{}, fmt.Errorf("%w: %v of %v with strides %v at offset %d does not fit a buffer of %d bytes",
			ErrShape, v.shape, t, v.strides, offset, b.len)
	}
	return v, nil
}

// DType returns the element type.
func (v View) DType() DType { return v.dtype }

// Buffer returns the memory that the view lies in. It is empty for [String] and [Bytes].
func (v View) Buffer() Buffer { return v.buf }

// Rank returns the number of axes.
func (v View) Rank() int { return len(v.shape) }

// Shape returns a copy of the extents.
func (v View) Shape() []int { return cloneAxes(v.shape) }

// Strides returns a copy of the distances between neighbours on each axis.
func (v View) Strides() []int { return cloneAxes(v.strides) }

// cloneAxes copies a value for each axis. The capacity is a constant so that, once
// inlined, a copy of up to 8 axes stays on the stack of a caller that only reads it.
func cloneAxes(values []int) []int { return slices.Clip(append(make([]int, 0, 8), values...)) }

// Offset returns where the element with index zero lies in the storage.
func (v View) Offset() int { return v.offset }

// Len returns the number of elements.
func (v View) Len() int {
	n := 1
	for _, extent := range v.shape {
		n *= extent
	}
	return n
}

// Contiguous reports whether the elements follow each other in C order without gaps.
func (v View) Contiguous() bool {
	want := v.dtype.unit()
	for i, extent := range slices.Backward(v.shape) {
		if extent != 1 && v.strides[i] != want {
			return v.Len() == 0
		}
		want *= extent
	}
	return true
}

// Bytes aliases the elements of a C-contiguous view of a fixed-size type.
// It fails rather than copy, with [ErrNotContiguous] or [ErrDeviceMemory].
func (v View) Bytes() ([]byte, error) {
	if v.dtype.Size() == 0 {
		return nil, fmt.Errorf("%w: %v elements have no fixed size", ErrType, v.dtype)
	}
	if !v.Contiguous() {
		return nil, ErrNotContiguous
	}
	all, err := v.buf.Bytes()
	if err != nil || v.Len() == 0 {
		return nil, err
	}
	end := v.offset + v.Len()*v.dtype.Size()
	return all[v.offset:end:end], nil
}

// Elements aliases the whole storage that [View.Offset] and [View.Strides] refer to.
func (v View) Elements() (Elements, error) {
	b, err := v.buf.Bytes()
	return Elements{b, v.strings, v.blobs}, err
}

// ReadOnly returns the same view, marked so that it is refused as a target.
func (v View) ReadOnly() View {
	v.buf.readOnly = true
	return v
}

// String describes the view without its values.
func (v View) String() string {
	return fmt.Sprintf("%v %v in %v memory", v.shape, v.dtype, v.buf.Space())
}

// At returns one element, in the form that [Fill.Value] describes.
// Negative indices count from the end.
func (v View) At(index ...int) (any, error) {
	at, e, err := v.locate(index)
	switch {
	case err != nil:
		return nil, err
	case v.dtype == String:
		return e.Strings[at], nil
	case v.dtype == Bytes:
		return e.Blobs[at], nil
	}
	return getValue(v.dtype, e.Bytes[at:at+v.dtype.Size()]), nil
}

// Set stores one element, given in a form that [NewFill] accepts.
func (v View) Set(value any, index ...int) error {
	at, _, err := v.locate(index)
	if err != nil {
		return err
	}
	fill, err := NewFill(v.dtype, value)
	if err != nil {
		return err
	}
	v.shape, v.strides = nil, nil
	v.offset = at
	return v.Fill(fill)
}

func (v View) locate(index []int) (int, Elements, error) {
	if v.dtype.Kind() == KindInvalid {
		return 0, Elements{}, fmt.Errorf("%w: the zero View has no elements", ErrType)
	}
	if len(index) != len(v.shape) {
		return 0, Elements{}, fmt.Errorf("%w: %d indices for %d axes", ErrSelection, len(index), len(v.shape))
	}
	at := v.offset
	for axis, i := range index {
		i, err := wrapIndex(i, axis, v.shape[axis])
		if err != nil {
			return 0, Elements{}, err
		}
		at += i * v.strides[axis]
	}
	e, err := v.Elements()
	return at, e, err
}
