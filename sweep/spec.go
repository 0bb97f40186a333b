package sweep

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

// Spec describes a sweep. Shape or Axes is all that most need.
type Spec struct {
	// Shape has the extents of the swept axes. It defaults to those of Axes.
	Shape []int
	// Axes, if given, names the swept axes and their values. They are recorded,
	// and a sweep with other axes is refused.
	Axes []Axis
	// Grow matches Axes with the stored ones by value, and lets [OpenOrCreate] add
	// values. An axis may list its values in any order. It may add some or leave
	// some out, but not both. The [Array] has exactly the given axes, so a
	// [Cell.Index] always indexes the caller's own slices.
	//
	// New values are stored after the old ones, which is the order that other
	// readers see. An axis of numbers becomes one of floats or strings if they
	// need that, unless there is a DType. A packed sweep keeps the size of its files.
	// Internal axes, a sweep in Zarr v2, a [FileArray] and the outputs of a pipefunc run cannot grow.
	Grow bool

	// InternalShape and InternalAxes are the same for the block in each cell.
	InternalShape []int
	InternalAxes  []Axis
	// ShapeMask says for each axis of the full shape whether it is swept. It is
	// required if there are internal axes.
	ShapeMask []bool

	// Codec encodes each value. The default is the recorded one, or else [Pickle].
	Codec Codec
	// DType, a number type or bool, stores the values as a plain typed array
	// instead, with Axes as coordinates. xarray opens that; pipefunc cannot.
	DType nd.DType

	// Packed stores thousands of cells in each file, and commits dumps in
	// batches: see [Array.Dump]. A sweep that exists keeps its layout.
	Packed bool
	// CellsPerFile is about how many cells a packed file holds. The default of
	// 4096 suits values of up to some kilobytes, since a commit rewrites the file.
	CellsPerFile int
}

// maxCount bounds the cells of a sweep, the values of a block, and those of one read.
const maxCount = 1<<31 - 1

func (s Spec) clone() Spec {
	s.Shape = slices.Clone(s.Shape)
	s.InternalShape = slices.Clone(s.InternalShape)
	s.ShapeMask = slices.Clone(s.ShapeMask)
	// These have been normalized before, so this only copies them.
	s.Axes, _ = normalizeAxes(s.Axes)
	s.InternalAxes, _ = normalizeAxes(s.InternalAxes)
	return s
}

func (s Spec) isTyped() bool { return s.DType != nd.DType{} }

// normalized returns a copy in which the axes have their stored types and give the shapes.
func (s Spec) normalized() (_ Spec, err error) {
	s.Axes, s.Shape, err = axesAndShape(s.Axes, s.Shape)
	if err != nil {
		return Spec{}, err
	}
	s.InternalAxes, s.InternalShape, err = axesAndShape(s.InternalAxes, s.InternalShape)
	if err != nil {
		return Spec{}, err
	}
	s.ShapeMask = slices.Clone(s.ShapeMask)
	switch {
	case s.CellsPerFile < 0 || s.CellsPerFile > 0 && !s.Packed:
		return Spec{}, fmt.Errorf("%w: CellsPerFile must be positive, and needs Packed", ErrSpec)
	case s.isTyped() && !isNumeric(s.DType):
		return Spec{}, fmt.Errorf("%w: DType %v is neither a number type nor bool", ErrSpec, s.DType)
	case s.isTyped() && s.Codec != nil:
		return Spec{}, fmt.Errorf("%w: give a DType or a Codec, not both", ErrSpec)
	}
	return s, checkNames(slices.Concat(s.Axes, s.InternalAxes), s.isTyped())
}

// completed returns a normalized spec with the shapes that creating needs.
func (s Spec) completed() (Spec, error) {
	if s.ShapeMask == nil && len(s.InternalShape) > 0 {
		return Spec{}, fmt.Errorf("%w: internal axes need a ShapeMask", ErrSpec)
	}
	if s.ShapeMask == nil {
		s.ShapeMask = slices.Repeat([]bool{true}, len(s.Shape))
	}
	s.Shape, s.InternalShape = append([]int{}, s.Shape...), append([]int{}, s.InternalShape...)
	if swept, internal := split(s.ShapeMask, s.ShapeMask); len(swept) != len(s.Shape) || len(internal) != len(s.InternalShape) {
		return Spec{}, fmt.Errorf("%w: the shape mask %v does not have %d swept and %d internal axes",
			ErrSpec, s.ShapeMask, len(s.Shape), len(s.InternalShape))
	}
	return s, s.checkSize(ErrSpec)
}

func (s Spec) checkSize(kind error) error {
	for _, shape := range [][]int{s.Shape, s.InternalShape} {
		// An empty axis does not excuse the others, which may still be walked.
		walked := slices.DeleteFunc(slices.Clone(shape), func(extent int) bool { return extent == 0 })
		if n, ok := mem.Product(1, walked...); !ok || n > maxCount {
			return fmt.Errorf("%w: the shape %v is negative or has more than %d elements", kind, shape, maxCount)
		}
	}
	return nil
}

func isNumeric(t nd.DType) bool { return t.Kind() >= nd.KindBool && t.Kind() <= nd.KindComplex }

// differenceFrom says how a stored sweep differs from what is set in want, or returns "".
// It leaves out the axes that are to be matched by value.
func (s Spec) differenceFrom(want Spec) string {
	if s.matches(want) {
		want.Axes, want.Shape = nil, nil
	}
	ofInternal := func(difference string) string {
		if want.Grow {
			return difference + "; internal axes cannot grow, since the cells that are done would lack values"
		}
		return difference
	}
	if difference := axesDifference(s.Axes, want.Axes); difference != "" {
		return difference
	}
	if difference := axesDifference(s.InternalAxes, want.InternalAxes); difference != "" {
		return ofInternal(difference)
	}
	switch {
	case want.Shape != nil && !slices.Equal(s.Shape, want.Shape) && want.Grow:
		return fmt.Sprintf("it has shape %v, not %v, and can grow only by the values of recorded axes", s.Shape, want.Shape)
	case want.Shape != nil && !slices.Equal(s.Shape, want.Shape):
		return fmt.Sprintf("it has shape %v, not %v", s.Shape, want.Shape)
	case want.InternalShape != nil && !slices.Equal(s.InternalShape, want.InternalShape):
		return ofInternal(fmt.Sprintf("it has internal shape %v, not %v", s.InternalShape, want.InternalShape))
	case want.ShapeMask != nil && !slices.Equal(s.ShapeMask, want.ShapeMask):
		return fmt.Sprintf("it has shape mask %v, not %v", s.ShapeMask, want.ShapeMask)
	case (want.isTyped() || want.Codec != nil) && s.encoding() != want.encoding():
		return fmt.Sprintf("it holds %s, not %s", s.encoding(), want.encoding())
	}
	return ""
}

func (s Spec) encoding() string {
	if s.isTyped() {
		return "plain " + s.DType.String()
	}
	return "objects of codec " + codecText(s.Codec)
}

// axisNames returns the names of the axes, or nil if they have none.
func axisNames(axes []Axis) []string {
	var names []string
	for _, axis := range axes {
		names = append(names, axis.Name)
	}
	return names
}
