package pyramid

import (
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/format/ome"
)

// ErrAxes reports that the meaning of the source's axes is not known. Package dataset documents it.
var ErrAxes = fmt.Errorf("%w: the axes need names", fs.ErrInvalid)

// roles are the axes of an image, in OME's order.
const roles = "tczyx"

// letterOf returns the role that a name stands for, or "".
func letterOf(name string) string {
	switch ome.TypeOf(name) {
	case ome.Time:
		return "t"
	case ome.ChannelType:
		return "c"
	case ome.Space:
		return strings.ToLower(name)
	}
	return ""
}

// axisEdit is what the settings do to one axis of an image.
type axisEdit struct {
	to ome.Axis
	// scale and translation multiply the axis's own.
	scale, translation float64
}

// editsOf returns what the settings do to each axis of an image.
func editsOf(im *ome.Image, o job.Pyramid) ([]axisEdit, error) {
	rank := len(im.Axes)
	isSize := func(x float64) bool { return x > 0 && !math.IsInf(x, 0) }
	switch _, kind := ome.UnitFactor(o.Unit); {
	case o.Axes != nil && len(o.Axes) != rank:
		return nil, fmt.Errorf("%w: the source has %d axes, and %d are named", fs.ErrInvalid, rank, len(o.Axes))
	case o.Scale != nil && len(o.Scale) != rank:
		return nil, fmt.Errorf("%w: the source has %d axes, and the scale has %d numbers", fs.ErrInvalid, rank, len(o.Scale))
	case slices.ContainsFunc(o.Scale, func(x float64) bool { return !isSize(x) }):
		return nil, fmt.Errorf("%w: the scale %v needs finite numbers above zero", fs.ErrInvalid, o.Scale)
	case o.Unit != "" && kind != ome.Space:
		return nil, fmt.Errorf("%w: %q is no unit of length, such as micrometer", fs.ErrInvalid, o.Unit)
	}
	names := o.Axes
	if names == nil && slices.Equal(ome.Names(im.Axes), []string{"", ""}) {
		names = []string{"y", "x"}
	}
	edits := make([]axisEdit, rank)
	named := ""
	for i, old := range im.Axes {
		e := axisEdit{to: old, scale: 1, translation: 1}
		if names != nil {
			letter := letterOf(names[i])
			if letter == "" || strings.Contains(named, letter) {
				return nil, fmt.Errorf("%w: the axes %q must be different ones of t, c, z, y and x", fs.ErrInvalid, names)
			}
			named += letter
			e.to = ome.Axis{Name: letter, Type: ome.TypeOf(letter)}
			if e.to.Type == old.Type {
				e.to.Unit = old.Unit
			} else if old.Unit != "" {
				e.scale, e.translation = 1/im.Levels[0].Scale[i], 0 // a length says nothing of a time
			}
		}
		if o.Unit != "" && e.to.Type == ome.Space {
			if factor, ok := ome.ConvertUnit(1, e.to.Unit, o.Unit); ok {
				e.scale, e.translation = factor, factor
			} else if e.to.Unit != "" && o.Scale == nil {
				return nil, fmt.Errorf("%w: the source's unit %.40q cannot be converted to %s; give a scale too", fs.ErrInvalid, e.to.Unit, o.Unit)
			}
			e.to.Unit = o.Unit
		}
		if o.Scale != nil {
			e.scale = o.Scale[i] / im.Levels[0].Scale[i]
		}
		edits[i] = e
	}
	return edits, nil
}

// arrange returns the axes of the source that make up each axis of the image, and renames those that OME would not take.
// There are two where channels have samples. An axis of length 1 and of no known meaning is left out.
func arrange(im *ome.Image, shape []int) (order [][]int, err error) {
	if im.Version != "" && im.Check() == nil && !hasSpaceOutOfOrder(im.Axes) {
		for axis := range shape {
			order = append(order, []int{axis})
		}
		return order, nil
	}
	unknown := fmt.Errorf("%w: an image has y and x, and may have t, c and z, but the source has the axes %q and the shape %v", ErrAxes, ome.Names(im.Axes), shape)
	byRole := make([][]int, len(roles))
	for i := range im.Axes {
		axis := &im.Axes[i]
		letter := letterOf(axis.Name)
		if letter == "" && axis.Type != ome.Space {
			letter = letterOf(axis.Type)
		}
		if letter == "" && shape[i] == 1 {
			continue
		} else if letter == "" {
			return nil, unknown
		}
		axis.Name, axis.Type = letter, ome.TypeOf(letter)
		role := strings.Index(roles, letter)
		byRole[role] = append(byRole[role], i)
	}
	for role, axes := range byRole {
		switch letter := roles[role]; {
		case len(axes) == 0 && letter != 'y' && letter != 'x':
		case len(axes) == 1, len(axes) == 2 && letter == 'c':
			order = append(order, axes)
		default:
			return nil, unknown
		}
	}
	return order, nil
}

// hasSpaceOutOfOrder reports whether all axes of space are called z, y or x, and lie otherwise than in that order.
func hasSpaceOutOfOrder(axes []ome.Axis) bool {
	letters := ""
	for _, axis := range axes {
		if axis.Type != ome.Space {
			continue
		}
		if ome.TypeOf(axis.Name) != ome.Space {
			return false
		}
		letters += letterOf(axis.Name)
	}
	return letters == "xy" || len(letters) == 3 && letters != "zyx"
}

// halvedAxes returns how many of the last axes are halved after a level of some scale.
func halvedAxes(axes []ome.Axis, scale []float64) int {
	z, y := len(axes)-3, len(axes)-2
	if z < 0 || axes[z].Type != ome.Space {
		return 2
	}
	spacing := scale[z]
	if converted, ok := ome.ConvertUnit(spacing, axes[z].Unit, axes[y].Unit); ok {
		spacing = converted
	}
	// Spacings that are equal but for the rounding of a unit or of a TIFF's fraction count as equal.
	const rounding = 1e-9
	if math.Abs(spacing) < 2*math.Abs(scale[y])*(1-rounding) {
		return 3
	}
	return 2
}
