package number

import (
	"unsafe"

	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// Order describes the words of a buffer.
type Order struct {
	Size      int // 1, 2, 4 or 8
	BigEndian bool
}

func (o Order) swapped() bool { return o.BigEndian && o.Size > 1 }

func (o Order) isNative(b []byte) bool {
	// The address is only inspected.
	return !o.swapped() && uintptr(unsafe.Pointer(unsafe.SliceData(b)))%uintptr(o.Size) == 0
}

func (o Order) copy(dst, src []byte) {
	if o.swapped() {
		kernel.Swap(dst, src, o.Size)
	} else {
		copy(dst, src)
	}
}

// Native calls f on buffers that are aligned and little-endian, with copies
// standing in for those that are not. Both hold whole words.
func Native(f func(dst, src []byte) error, dst []byte, dstOrder Order, src []byte, srcOrder Order) error {
	if !srcOrder.isNative(src) {
		in := mem.Borrow(len(src))
		defer in.Release()
		srcOrder.copy(in.B, src)
		src = in.B
	}
	if dstOrder.isNative(dst) {
		return f(dst, src)
	}
	out := mem.Borrow(len(dst))
	defer out.Release()
	if err := f(out.B, src); err != nil {
		return err
	}
	dstOrder.copy(dst, out.B)
	return nil
}
