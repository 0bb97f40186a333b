package cf

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/variables"
)

// Variable is an array with its coordinates, or a part of one.
type Variable struct{ part *variables.Variable }

func wrap(parts []*variables.Variable) []*Variable {
	var all []*Variable
	for _, part := range parts {
		all = append(all, &Variable{part})
	}
	return all
}

// Name returns the variable's path below its dataset, or its own name if it lies in none.
func (v *Variable) Name() string {
	if v.part.Path == "" || strings.HasPrefix(v.part.Path, convention.Above) {
		return v.part.Name()
	}
	return v.part.Path
}

// Attrs returns a copy of the attributes as they are stored, such as "units" and "long_name".
func (v *Variable) Attrs() zarr.Attrs { return metadata.CloneDoc(v.part.Node.Attrs) }

// Shape returns the lengths of the axes that are left.
func (v *Variable) Shape() []int { return v.part.Region().Shape() }

// Dims returns the names of the axes that are left, with "" for one that has none.
func (v *Variable) Dims() []string {
	var names []string
	for _, axis := range v.part.Axes {
		if !axis.Positions.Dropped {
			names = append(names, axis.Name)
		}
	}
	return names
}

// IsDate reports whether the values are meant as dates; see [Variable.ReadDates].
func (v *Variable) IsDate() bool { return v.part.Encoding.IsDate() }

// IsLatitude reports whether the values are in degrees north, whatever the variable's name.
func (v *Variable) IsLatitude() bool { return cf.IsLatitude(v.part.Node.Attrs) }

// IsLongitude reports whether the values are in degrees east, whatever the variable's name.
func (v *Variable) IsLongitude() bool { return cf.IsLongitude(v.part.Node.Attrs) }

// Select returns the part of the variable that all the selectors pick. It reads only the coordinates that
// they name. Each axis can be named once in a call, and a further call narrows the part again.
//
// A selector names an axis that has a coordinate, or any variable along one of the axes, such as the names of stations.
// One that does not suit the variable, or picks nothing, fails with [github.com/gozarr/zarr/nd.ErrSelection].
func (v *Variable) Select(ctx context.Context, selectors ...Selector) (*Variable, error) {
	part, err := v.part.Pick(ctx, requestOf(selectors))
	if err != nil {
		return nil, v.named(err)
	}
	return &Variable{part}, nil
}

// Coordinates returns those of the variable's axes, and then those that the attribute "coordinates" names.
// Each has the positions that were selected, so that the coordinate of a dropped axis is a scalar.
func (v *Variable) Coordinates() []*Variable { return wrap(v.part.Coordinates()) }

// Coordinate returns the one of [Variable.Coordinates] that has a name. If there is none, the error wraps [fs.ErrNotExist].
func (v *Variable) Coordinate(name string) (*Variable, error) {
	for _, c := range v.Coordinates() {
		if c.part.Name() == name || c.Name() == name {
			return c, nil
		}
	}
	return nil, v.named(fmt.Errorf("the coordinate %.100q: %w", name, fs.ErrNotExist))
}

// Bounds returns the edges of a coordinate's cells, at the positions that were selected. It reports false if there are none.
func (v *Variable) Bounds() (*Variable, bool) {
	bounds := v.part.Bounds()
	if bounds == nil {
		return nil, false
	}
	return &Variable{bounds}, true
}

// GridMappings returns the variables whose attributes, such as "crs_wkt", describe this
// one's coordinate reference systems. There is seldom more than one.
func (v *Variable) GridMappings() []*Variable { return wrap(v.part.GridMappings()) }

// named says which variable an error is about.
func (v *Variable) named(err error) error {
	if err == nil || v.Name() == "" {
		return err
	}
	return fmt.Errorf("%s: %w", v.Name(), err)
}
