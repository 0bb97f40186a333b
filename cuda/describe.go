package cuda

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/nd"
)

// ArrayInterface is version 3 of the CUDA array interface, by which CuPy,
// PyTorch, Numba and others alias each other's arrays within a process.
//
// It names no stream, since no work on the memory is outstanding.
type ArrayInterface struct {
	Shape []int `json:"shape"`
	// Typestr is NumPy's code for the type, such as "<f4". A struct's is "|V" and its size.
	Typestr string `json:"typestr"`
	// Descr lists a struct's fields and padding as NumPy does, and is otherwise nil.
	Descr []any `json:"descr,omitempty"`
	// Pointer and ReadOnly are the pair that the interface calls "data".
	// Pointer is the address of the element with index zero, or 0 if there is none.
	Pointer  uintptr `json:"-"`
	ReadOnly bool    `json:"-"`
	// Strides count bytes, and are nil for a C-contiguous view.
	Strides []int `json:"strides"`
	Version int   `json:"version"`
}

// MarshalJSON gives the interface's dictionary, with lists for its tuples.
func (a ArrayInterface) MarshalJSON() ([]byte, error) {
	type fields ArrayInterface
	return json.Marshal(struct {
		fields
		Data [2]any `json:"data"`
	}{fields(a), [2]any{a.Pointer, a.ReadOnly}})
}

// Describe describes a view of device memory, which must have a type that NumPy has.
func Describe(v nd.View) (ArrayInterface, error) {
	allocation, offset := v.Buffer().Memory()
	m, ok := allocation.(*memory)
	switch {
	case !ok || m.space != nd.Device:
		return ArrayInterface{}, fmt.Errorf("%w: %v is not on a GPU", fs.ErrInvalid, v)
	case !numpy.IsNative(v.DType()):
		return ArrayInterface{}, fmt.Errorf("%w: the CUDA array interface cannot name %v", nd.ErrType, v.DType())
	}
	if err := m.life.enter(); err != nil {
		return ArrayInterface{}, err
	}
	defer m.life.leave()
	a := ArrayInterface{Shape: append([]int{}, v.Shape()...), ReadOnly: !v.Buffer().Writable(), Version: 3}
	if v.Len() > 0 {
		a.Pointer = uintptr(m.address) + uintptr(offset+v.Offset())
	}
	if !v.Contiguous() {
		a.Strides = v.Strides()
	}
	switch descr := describeType(v.DType()).(type) {
	case string:
		a.Typestr = descr
	case []any:
		a.Typestr, a.Descr = void(v.DType().Size()), descr
	}
	return a, nil
}

func void(size int) string { return fmt.Sprint("|V", size) }

// describeType lists a struct's fields in the order of memory, with nameless ones for the gaps.
func describeType(t nd.DType) any {
	switch t.Kind() {
	case nd.KindStruct:
	case nd.KindSubarray:
		return void(t.Size())
	default:
		return numpy.Describe(t, nil)
	}
	var list []any
	at := 0
	padTo := func(offset int) {
		if offset > at {
			list = append(list, []any{"", void(offset - at)})
		}
	}
	fields := t.Fields()
	slices.SortFunc(fields, func(a, b nd.Field) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, f := range fields {
		padTo(f.Offset)
		if elem, shape := f.Type.Elem(); f.Type.Kind() == nd.KindSubarray {
			list = append(list, []any{f.Name, describeType(elem), shape})
		} else {
			list = append(list, []any{f.Name, describeType(f.Type)})
		}
		at = f.Offset + f.Type.Size()
	}
	padTo(t.Size())
	return list
}
