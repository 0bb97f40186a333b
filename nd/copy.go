package nd

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/gozarr/zarr/internal/numeric/strided"
)

// Copy copies the elements of src to dst. It is the one way between layouts and
// between memory spaces. The shapes must be equal, and so must the types, but
// for a struct's padding. The views may overlap, and then pass through a host copy of src.
func Copy(dst, src View) error {
	switch {
	case dst.dtype.Kind() == KindInvalid || dst.dtype != src.dtype && dst.dtype.Packed() != src.dtype.Packed():
		return fmt.Errorf("%w: cannot copy %v to %v", ErrType, src.dtype, dst.dtype)
	case !slices.Equal(dst.shape, src.shape):
		return fmt.Errorf("%w: cannot copy %v to %v", ErrShape, src.shape, dst.shape)
	case dst.buf.readOnly:
		return ErrReadOnly
	case dst.Len() == 0:
		return nil
	case dst.buf.Space() == Device || src.buf.Space() == Device:
		return copyDevice(dst, src)
	}
	to, err := dst.Elements()
	if err != nil {
		return err
	}
	from, err := src.Elements()
	if err != nil {
		return err
	}
	if overlap(to.Bytes, from.Bytes, dst, src) || overlap(to.Strings, from.Strings, dst, src) || overlap(to.Blobs, from.Blobs, dst, src) {
		if src, err = src.Clone(); err != nil {
			return err
		}
		return Copy(dst, src)
	}
	job := strided.Job{
		Dst: strided.Elements(to), DstOff: dst.offset,
		Src: strided.Elements(from), SrcOff: src.offset,
		Axes:  make([]strided.Axis, len(dst.shape)),
		Spans: strided.Spans(dst.dtype, src.dtype),
	}
	for i, extent := range dst.shape {
		job.Axes[i] = strided.Axis{Count: extent, Dst: dst.strides[i], Src: src.strides[i]}
	}
	job.Run()
	return nil
}

// Clone returns a packed C-order copy of v in host memory.
func (v View) Clone() (View, error) {
	out, err := New(v.dtype.Packed(), v.shape...)
	if err != nil {
		return View{}, err
	}
	return out, Copy(out, v)
}

// Fill sets every element to f.
func (v View) Fill(f Fill) error {
	one, err := f.View(v.dtype)
	if err != nil {
		return err
	}
	all, err := one.Broadcast(v.shape...)
	if err != nil {
		return err
	}
	return Copy(v, all)
}

// reach returns the part of its storage that a view which is not empty spans.
func (v View) reach() (lo, hi int) {
	lo, hi = v.offset, v.offset+v.dtype.unit()
	for i, stride := range v.strides {
		lo += min(stride, 0) * (v.shape[i] - 1)
		hi += max(stride, 0) * (v.shape[i] - 1)
	}
	return lo, hi
}

// overlap reports whether view av of storage a and view bv of storage b may share memory.
func overlap[T any](a, b []T, av, bv View) bool {
	if len(a) == 0 || len(b) == 0 {
		return false
	}
	// The addresses are only compared.
	address := func(p *T) uintptr { return uintptr(unsafe.Pointer(p)) }
	aLo, aHi := av.reach()
	bLo, bHi := bv.reach()
	return address(&a[aLo]) <= address(&b[bHi-1]) && address(&b[bLo]) <= address(&a[aHi-1])
}
