// Package pieces cuts a view into parts that pass through a buffer of bounded size.
// It imports nd and what lies below it.
package pieces

import (
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// Each calls visit with parts of v that follow each other in C order. A part
// has at most limit elements, or one.
func Each(v nd.View, limit int, visit func(part nd.View) error) error {
	if v.Len() <= max(limit, 1) {
		return visit(v)
	}
	rows := v.Shape()[0]
	step := limit / (v.Len() / rows)
	for row := 0; row < rows; row += max(step, 1) {
		index := nd.At(row)
		if step > 0 {
			index = nd.Span(row, min(row+step, rows))
		}
		part, err := v.Slice(nd.Select(index))
		if err == nil {
			err = Each(part, limit, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// StagingBytes is large enough for a transposing copy to use whole cache lines.
const StagingBytes = 4 << 20

// Gather calls use with the packed C-order bytes of a view of a fixed-size type
// in any memory, a piece at a time. They alias v where its layout allows.
func Gather(v nd.View, use func([]byte) error) error {
	return stream(v, use, func(part, staged nd.View, b []byte) error {
		if err := nd.Copy(staged, part); err != nil {
			return err
		}
		return use(b)
	})
}

// Scatter is the inverse of [Gather]: fill supplies each piece.
func Scatter(v nd.View, fill func([]byte) error) error {
	return stream(v, fill, func(part, staged nd.View, b []byte) error {
		if err := fill(b); err != nil {
			return err
		}
		return nd.Copy(part, staged)
	})
}

func stream(v nd.View, direct func([]byte) error, through func(part, staged nd.View, b []byte) error) error {
	t := v.DType().Packed()
	if v.Len() == 0 {
		return nil
	}
	if t == v.DType() && v.Contiguous() && v.Buffer().Space() != nd.Device {
		b, err := v.Bytes()
		if err != nil {
			return err
		}
		return direct(b)
	}
	limit := min(max(StagingBytes/t.Size(), 1), v.Len())
	scratch := mem.Borrow(limit * t.Size())
	defer scratch.Release()
	return Each(v, limit, func(part nd.View) error {
		b := scratch.B[:part.Len()*t.Size()]
		staged, err := nd.HostBuffer(b).View(t, part.Shape()...)
		if err != nil {
			return err
		}
		return through(part, staged, b)
	})
}
