package variables

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/display"
)

// ErrNoTable reports variables of which none has the axes of all the others. Their table would pair values that have nothing to do with each other.
var ErrNoTable = errors.New("the variables do not share their axes, and so make no table")

// Table has a row for each element of a shape, in C order.
type Table struct {
	Shape   []int
	Columns []Column
}

// Column is a variable in a table, or the positions of an axis that has no coordinate.
type Column struct {
	Name string
	// Variable is nil for positions.
	Variable *Variable
	// Values are as they are stored, except that characters along a last axis are joined.
	Values blocks.Source
	// Along has the table's axis for each axis of Values. They repeat along the others.
	Along []int
}

// Table lays out some of the dataset's variables along the axes of the first that has the most. The columns
// are the coordinates of those axes, then the other coordinates that vary only along them, and then the variables.
func (d *Dataset) Table(asked []*Variable) (*Table, error) {
	if len(asked) == 0 {
		return nil, errors.New("the group has no arrays")
	}
	fields := make([]field, len(asked))
	for i, v := range asked {
		shown := *v
		var err error
		if shown.Node, err = v.Node.ShowingObjects(); err != nil {
			return nil, err
		}
		fields[i] = newField(&shown)
		if fields[i].along(fields[i]) == nil {
			return nil, fmt.Errorf("/%s has one axis twice, and so makes no table; print it alone, or leave it out", v.Path)
		}
	}
	widest := slices.MaxFunc(fields, func(a, b field) int { return len(a.axes) - len(b.axes) })
	if slices.ContainsFunc(fields, func(f field) bool { return f.along(widest) == nil }) {
		return nil, fmt.Errorf("%w: %s", ErrNoTable, describeFields(fields))
	}

	t := &Table{Shape: widest.values.Geometry().Shape}
	if blocks.Product(t.Shape) == math.MaxInt {
		return nil, fmt.Errorf("%w: the shape %s has too many rows to count; pick a part", errs.ErrLimit, display.Shape(t.Shape))
	}
	shown := map[string]bool{}
	for i, axis := range widest.axes {
		t.Columns = append(t.Columns, labelsOf(axis, i))
		if axis.Coordinate != nil {
			shown[axis.Coordinate.Path] = true
		}
	}
	var auxiliary []field
	for _, v := range d.Variables {
		if v.Role != convention.Coordinate || slices.Contains(asked, v) {
			continue
		}
		if f := newField(v); len(f.along(widest)) > 0 {
			auxiliary = append(auxiliary, f)
		}
	}
	for _, f := range slices.Concat(auxiliary, fields) {
		if !shown[f.Path] {
			t.Columns = append(t.Columns, Column{Name: f.Path, Variable: f.Variable, Values: f.values, Along: f.along(widest)})
		}
	}
	t.nameApart()
	return t, nil
}

// nameApart renames an axis that shares its name with a variable which is not its coordinate.
func (t *Table) nameApart() {
	labels, others := t.Columns[:len(t.Shape)], t.Columns[len(t.Shape):]
	for i := range labels {
		for slices.ContainsFunc(others, func(c Column) bool { return c.Name == labels[i].Name }) {
			labels[i].Name += "_index"
		}
	}
}

func labelsOf(axis Axis, i int) Column {
	c := Column{Name: axis.Name, Variable: axis.Coordinate, Along: []int{i}}
	switch {
	case axis.Coordinate == nil:
		c.Values = positions(axis.Positions)
	case len(axis.Coordinate.Axes) == 2:
		c.Values = joinedCharacters{axis.Coordinate.Stored()}
	default:
		c.Values = axis.Coordinate.Stored()
	}
	return c
}

// field is a variable with the axes that remain to it. They all have names.
type field struct {
	*Variable
	axes   []Axis
	values blocks.Source
}

func newField(v *Variable) field {
	const longestText = 1 << 16
	f := field{Variable: v, values: v.Stored()}
	for i, axis := range v.Axes {
		switch {
		case axis.Positions.Dropped:
		case i == len(v.Axes)-1 && v.IsSpelled() && axis.Positions.Count > 0 && axis.Positions.Count <= longestText:
			f.values = joinedCharacters{f.values}
		case axis.Name == "":
			// Only arrays of one shape are taken to share an axis that has no name.
			axis.Axis = convention.Axis{Name: fmt.Sprint("dim_", i), Owner: display.Shape(v.Node.Array.Shape)}
			f.axes = append(f.axes, axis)
		case axis.Coordinate != nil && strings.HasPrefix(axis.Coordinate.Path, convention.Above):
			// All the groups that inherit a coordinate from above the root share its axis.
			axis.Owner = convention.Above
			f.axes = append(f.axes, axis)
		default:
			f.axes = append(f.axes, axis)
		}
	}
	return f
}

// along returns where each axis lies among those of another field. It is nil if one is not there, or is there twice.
func (f field) along(other field) []int {
	along := []int{}
	for _, axis := range f.axes {
		i := slices.IndexFunc(other.axes, func(a Axis) bool { return a.Axis == axis.Axis && a.Length == axis.Length })
		if i < 0 || slices.Contains(along, i) {
			return nil
		}
		along = append(along, i)
	}
	return along
}

// describeFields names some fields, grouped by their axes.
func describeFields(fields []field) string {
	const most = 10
	// Axes of one name and length are still two if they belong to different groups.
	type kind struct{ shape, owners string }
	var kinds []kind
	paths := map[kind][]string{}
	for _, f := range fields {
		var names, owners []string
		for _, axis := range f.axes {
			names = append(names, axis.Name)
			owners = append(owners, axis.Owner)
		}
		k := kind{display.NamedShape(f.values.Geometry().Shape, names), strings.Join(owners, "\x00")}
		if paths[k] == nil {
			kinds = append(kinds, k)
		}
		paths[k] = append(paths[k], f.Path)
	}
	var groups []string
	for _, k := range kinds[:min(len(kinds), most)] {
		groups = append(groups, convention.ListPaths(paths[k])+" "+k.shape)
	}
	if len(kinds) > most {
		groups = append(groups, "and others")
	}
	return strings.Join(groups, "; ")
}
