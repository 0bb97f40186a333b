package pickle

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

var (
	ndarrayClass = Global{"numpy", "ndarray"}
	fromBuffer   = Global{"numpy._core.numeric", "_frombuffer"}
	reconstruct  = Global{"numpy._core.multiarray", "_reconstruct"}
	makeScalar   = Global{"numpy._core.multiarray", "scalar"}

	// numpy1 has the names that those functions had before NumPy 2.
	numpy1 = map[Global]Global{
		{"numpy.core.numeric", "_frombuffer"}:     fromBuffer,
		{"numpy.core.multiarray", "_reconstruct"}: reconstruct,
		{"numpy.core.multiarray", "scalar"}:       makeScalar,
	}
)

// numpyValue returns the Go value of a NumPy array or scalar. One of a subclass,
// or of a type that nd cannot hold, stays an [Object].
func (r *resolver) numpyValue(o Object) (any, bool) {
	if renamed, ok := numpy1[o.Class]; ok {
		o.Class = renamed
	}
	switch state, _ := o.State.(Tuple); {
	case o.Class == makeScalar && len(o.Args) == 2:
		a, ok := r.array(o.Args[1], o.Args[0], nil, false)
		return Scalar(a), ok
	case o.Class == fromBuffer && len(o.Args) >= 4:
		return r.bufferArray(o.Args)
	case o.Class == reconstruct && len(state) == 5:
		// The state is (version, shape, type, whether in Fortran order, contents).
		class, _ := arg[Global](o.Args, 0)
		shape, hasShape := parseShape(state[1])
		fortran, hasOrder := state[3].(bool)
		if class != ndarrayClass || !hasShape || !hasOrder {
			return nil, false
		}
		if items, ok := state[4].([]any); ok && isObjectType(state[2]) {
			if n, ok := mem.Product(1, shape...); !ok || n != len(items) {
				r.fail(fmt.Errorf("%w: %d objects for an array of shape %v", ErrFormat, len(items), shape))
			}
			return ObjectArray{shape, items}, true // listed in C order in either case
		}
		return r.array(state[4], state[2], shape, fortran)
	}
	return nil, false
}

// bufferArray reads (contents, type, shape, order[, permutation]).
func (r *resolver) bufferArray(args Tuple) (any, bool) {
	shape, hasShape := parseShape(args[2])
	order, _ := args[3].(string)
	if !hasShape || order != "C" && order != "F" && order != "K" {
		return nil, false
	}
	a, ok := r.array(args[0], args[1], shape, order == "F")
	if !ok || order != "K" {
		return a, ok
	}
	axes, _ := arg[Tuple](args, 4)
	permutation, ok := parseShape(axes)
	if !ok || len(permutation) != len(shape) {
		return nil, false
	}
	var err error
	a.View, err = a.View.Transpose(permutation...)
	if err != nil {
		r.fail(fmt.Errorf("%w: %w", ErrFormat, err))
	}
	return a, true
}

func (r *resolver) array(contents, dtype any, shape []int, fortran bool) (Array, bool) {
	data, isBytes := asBytes(contents)
	descr, subarray := descrOf(dtype)
	if name, _ := descr.(string); len(shape) == 0 && (name == "<U0" || name == "|S0") {
		// The scalars "" and b"" have types of no size, which nd lacks.
		descr, data = name[:2]+"1", make([]byte, map[byte]int{'U': 4, 'S': 1}[name[1]])
	}
	t, err := numpy.Parse(descr, true)
	if !isBytes || subarray != nil || err != nil {
		return Array{}, false
	}
	if size, ok := mem.Product(t.Size, shape...); !ok || size != len(data) {
		r.fail(fmt.Errorf("%w: %d bytes for an array of %v with shape %v", ErrFormat, len(data), t.DType, shape))
		return Array{}, false
	}
	if fortran {
		slices.Reverse(shape)
	}
	view, err := nd.HostBuffer(nativeElements(t, data)).View(t.DType, shape...)
	if err == nil && fortran {
		view, err = view.Transpose()
	}
	if err != nil {
		r.fail(fmt.Errorf("%w: %w", ErrFormat, err))
	}
	return Array{view, numpy.Describe(t.DType, t.Order)}, err == nil
}

// nativeElements returns stored elements in the machine's byte order and
// without padding. It leaves data as it is, since other values may share it.
func nativeElements(t numpy.Type, data []byte) []byte {
	if len(data) == 0 {
		return data
	}
	converter := numpy.NewConverter(t.DType, t.Order)
	if !converter.Needed() && t.Size == t.DType.Size() {
		return data
	}
	packed := mem.Aligned(len(data) / t.Size * t.DType.Size())[:0]
	for element := range slices.Chunk(data, t.Size) {
		for _, run := range t.Runs {
			packed = append(packed, element[run.Offset:][:run.Len]...)
		}
	}
	converter.Convert(packed, packed)
	return packed
}

func asBytes(value any) ([]byte, bool) {
	if b, ok := value.(ByteArray); ok {
		return b, true
	}
	b, ok := value.([]byte)
	return b, ok
}

// viewRecipe returns the object from which Python makes the array, or the scalar, v.
func viewRecipe(v nd.View, scalar bool) (_ any, err error) {
	if scalar && v.Rank() != 0 {
		return nil, fmt.Errorf("%w: a Scalar of shape %v", ErrType, v.Shape())
	}
	if !v.Contiguous() || v.Buffer().Space() == nd.Device || v.DType() != v.DType().Packed() {
		v, err = v.Clone()
		if err != nil {
			return nil, err
		}
	}
	switch v.DType() {
	case nd.String:
		return objectsOf[string](v)
	case nd.Bytes:
		return objectsOf[[]byte](v)
	}
	dtype, err := dtypeRecipe(v.DType())
	if err != nil {
		return nil, err
	}
	data, err := v.Bytes()
	if scalar {
		return call(makeScalar, dtype, data), err
	}
	return call(fromBuffer, ByteArray(data), dtype, shapeTuple(v.Shape()), "C"), err
}

func objectsOf[T any](v nd.View) (ObjectArray, error) {
	elements, err := nd.Data[T](v)
	items := make([]any, len(elements))
	for i, element := range elements {
		items[i] = element
	}
	return ObjectArray{v.Shape(), items}, err
}

func (a ObjectArray) recipe() (any, error) {
	if n, ok := mem.Product(1, a.Shape...); !ok || n != len(a.Items) {
		return nil, fmt.Errorf("%w: %d objects for an array of shape %v", ErrType, len(a.Items), a.Shape)
	}
	o := call(reconstruct, ndarrayClass, Tuple{0}, []byte("b"))
	o.State = Tuple{1, shapeTuple(a.Shape), call(dtypeClass, "O"), false, a.Items}
	return o, nil
}
