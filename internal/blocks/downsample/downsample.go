// Package downsample makes the next level of a pyramid from a box of values.
//
// Each element of that level stands for a block of 2×2 or 2×2×2. At an odd end the last
// element is repeated, which changes neither the mean nor the mode of what the block has.
//
// It imports nd and the numeric packages.
package downsample

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr/internal/numeric/number"
	"github.com/gozarr/zarr/nd"
)

// The ways to reduce a block. Package dataset documents them.
const (
	Mean    = "mean"
	Mode    = "mode"
	Nearest = "nearest"
)

// A rowFunc sets element i of dst from elements 2i and 2i+1 of two or four rows.
// dst may begin at or before the first of them in memory.
type rowFunc func(dst []byte, rows [][]byte) error

// Halving reduces the values of one type by one method. It is safe for concurrent use.
type Halving struct {
	// Axes is how many of the last axes are halved: 2 or 3.
	Axes int
	row  rowFunc
}

// New returns the halving of the last two or three axes.
func New(method string, t nd.DType, axes int) (h Halving, err error) {
	h.Axes = axes
	part, parts, isNumber := number.OfParts(t)
	switch {
	case !isNumber || t.Kind() == nd.KindDatetime || t.Kind() == nd.KindTimedelta:
		err = fmt.Errorf("%w: an image holds numbers, and not %v", nd.ErrType, t)
	case method == Mean:
		h.row = meanOf(part, parts)
	case method == Nearest:
		h.row = nearestOf(t.Size())
	case method != Mode:
		err = fmt.Errorf("%w: there is no method %q; choose %s, %s or %s", fs.ErrInvalid, method, Mean, Mode, Nearest)
	case parts > 1:
		err = fmt.Errorf("%w: complex numbers have no order in which to break the ties of a mode", nd.ErrType)
	default:
		h.row = modeOf(part)
	}
	return h, err
}

// Halves reports whether an axis of an array of some rank is halved.
func (h Halving) Halves(axis, rank int) bool { return axis >= rank-h.Axes }

// Shape returns what a shape becomes. An odd length rounds up.
func (h Halving) Shape(shape []int) []int {
	halved := slices.Clone(shape)
	for axis := len(shape) - h.Axes; axis < len(shape); axis++ {
		halved[axis] -= shape[axis] / 2
	}
	return halved
}

// InPlace returns the next level of some values, in the start of their own memory. They must be contiguous and aligned.
func (h Halving) InPlace(values nd.View) (nd.View, error) {
	data, err := values.Bytes()
	if err != nil {
		return nd.View{}, err
	}
	shape, size := values.Shape(), values.DType().Size()
	rank := len(shape)
	depth, height, rowBytes := 1, shape[rank-2], shape[rank-1]*size
	if h.Axes == 3 {
		depth = shape[rank-3]
	}
	planeBytes := height * rowBytes
	r := rowReducer{row: h.row, size: size, out: data, end: make([]byte, 8*size)}
	rows := make([][]byte, 0, 4)
	for volume := 0; volume < len(data); volume += depth * planeBytes {
		for z := 0; z < depth; z += 2 {
			for y := 0; y < height; y += 2 {
				rows = rows[:0]
				for plane := z; plane < min(z+2, depth); plane++ {
					from := data[volume+plane*planeBytes:]
					rows = append(rows, from[y*rowBytes:][:rowBytes], from[min(y+1, height-1)*rowBytes:][:rowBytes])
				}
				if err := r.add(rows); err != nil {
					return nd.View{}, err
				}
			}
		}
	}
	return nd.HostBuffer(data[:len(data)-len(r.out)]).View(values.DType(), h.Shape(shape)...)
}

// rowReducer writes one reduced row after another.
type rowReducer struct {
	row  rowFunc
	size int
	// out is the memory that is not yet written.
	out []byte
	// end has room for the last element of four rows, twice each.
	end []byte
}

// add reduces some rows, and changes the list of them.
func (r *rowReducer) add(rows [][]byte) error {
	even := len(rows[0]) / (2 * r.size) * r.size
	err := r.row(r.out[:even], rows)
	r.out = r.out[even:]
	if err != nil || 2*even == len(rows[0]) {
		return err
	}
	for k, row := range rows {
		rows[k] = r.end[2*k*r.size:][:2*r.size]
		copy(rows[k], row[2*even:])
		copy(rows[k][r.size:], row[2*even:])
	}
	err = r.row(r.out[:r.size], rows)
	r.out = r.out[r.size:]
	return err
}
