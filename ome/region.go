package ome

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/gozarr/zarr"
	model "github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/nd"
)

// tolerance is the part of a pixel that is put down to the rounding of a scale.
const tolerance = 1e-6

// Range picks the elements of an axis whose centres lie from From to To, both included. Either may be infinite.
// If the two are equal, it picks the one element that covers that place. Channels lie at 0, 1, 2 and so on.
type Range struct {
	Axis     string
	From, To float64
	// Unit is a name or a symbol, such as "millimeter" or "µm". If it is empty, the numbers are in the axis's own.
	Unit string
}

// Region is the values of part of a level. It has all the image's axes.
type Region[T any] struct {
	zarr.Values[T]
	// Start is the position in the level of the first element, and Origin the place of its centre, in the units of the axes.
	Start  []int
	Origin []float64
}

// Read returns the part of a level that lies within some ranges. An axis that has none is read whole. T is as for [zarr.Read].
func Read[T any](ctx context.Context, im *Image, level int, ranges ...Range) (Region[T], error) {
	start, shape, err := im.Locate(level, ranges...)
	if err != nil {
		return Region[T]{}, err
	}
	values, err := zarr.Read[T](ctx, im.Arrays[level], nd.Box(start, shape))
	if err != nil {
		return Region[T]{}, err
	}
	origin := slices.Clone(im.Levels[level].Translation)
	for i, position := range start {
		origin[i] += float64(position) * im.Levels[level].Scale[i]
	}
	return Region[T]{values, start, origin}, nil
}

// Locate returns the elements that [Read] would, as [nd.Box] takes them. A range is cut off at
// the ends of its axis. If it then holds no element, the error wraps [nd.ErrSelection].
func (im *Image) Locate(level int, ranges ...Range) (start, shape []int, err error) {
	if level < 0 || level >= len(im.Levels) {
		return nil, nil, fmt.Errorf("%w: there is no level %d among %d", nd.ErrSelection, level, len(im.Levels))
	}
	start, shape = make([]int, len(im.Axes)), im.Arrays[level].Shape()
	if len(shape) != len(start) {
		return nil, nil, in(im.Group, fmt.Errorf("%w: the image has %d axes, and level %d has %d", ErrInvalid, len(start), level, len(shape)))
	}
	seen := map[int]bool{}
	for _, r := range ranges {
		i := slices.IndexFunc(im.Axes, func(axis Axis) bool { return axis.Name == r.Axis })
		if i < 0 || seen[i] {
			return nil, nil, fmt.Errorf("%w: the axis %q is unknown or has two ranges; the image has %q", nd.ErrSelection, r.Axis, model.Names(im.model().Axes))
		}
		seen[i] = true
		scale, translation := im.Levels[level].Scale[i], im.Levels[level].Translation[i]
		if im.Axes[i].Type == model.ChannelType {
			scale, translation = 1, 0
		}
		start[i], shape[i], err = r.positions(im.Axes[i], scale, translation, shape[i])
		if err != nil {
			return nil, nil, err
		}
	}
	return start, shape, nil
}

// positions returns those of an axis that lie in the range.
func (r Range) positions(axis Axis, scale, translation float64, length int) (start, count int, err error) {
	from, err := axis.convert(r.From, r.Unit)
	if err != nil {
		return 0, 0, err
	}
	to, _ := axis.convert(r.To, r.Unit) // it has the same unit
	a, b := (from-translation)/scale, (to-translation)/scale
	first, last := math.Ceil(min(a, b)-tolerance), math.Floor(max(a, b)+tolerance)
	if from == to {
		first = math.Floor(a + 0.5 + tolerance)
		last = first
	}
	first, last = max(first, 0), min(last, float64(length-1))
	if !(first <= last) || scale == 0 {
		return 0, 0, fmt.Errorf("%w: no element of %q lies from %v to %v; their centres go from %v to %v in steps of %v %s",
			nd.ErrSelection, axis.Name, from, to, translation, translation+float64(length-1)*scale, scale, axis.Unit)
	}
	return int(first), int(last-first) + 1, nil
}

// convert returns x in the axis's unit. An empty unit is that one.
func (a Axis) convert(x float64, unit string) (float64, error) {
	if unit == "" {
		return x, nil
	}
	converted, ok := model.ConvertUnit(x, unit, a.Unit)
	if !ok {
		return 0, fmt.Errorf("%w: the unit %q cannot be converted to that of the axis %q, which is %q", fs.ErrInvalid, unit, a.Name, a.Unit)
	}
	return converted, nil
}
