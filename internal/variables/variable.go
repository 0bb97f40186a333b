package variables

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/nd"
)

// Variable is an array, or the part of it that was picked.
type Variable struct {
	// Path is relative to the dataset's root.
	Path string
	// Node is the whole array.
	Node *handle.Node
	Role convention.Role
	// Axes has every axis of the array, those that were dropped too.
	Axes []Axis
	// Encoding has no valid range in coordinates and bounds.
	Encoding cf.Encoding

	// badEncoding says why the values cannot be decoded, if the attributes are at fault.
	badEncoding error
	shift       convention.Shift
	whole       *catalog
	// labelledAs is the path of the coordinate whose shift the values follow: their own, or that of which they are the bounds.
	labelledAs string
}

// Axis is one axis of a variable. Its name is empty if it has none.
type Axis struct {
	convention.Axis
	// Length is that of the whole axis, and Positions are those that were picked.
	Length    int
	Positions nd.Axis
	// Coordinate labels those positions. It is nil if the axis has none.
	Coordinate *Variable

	// degrees has, by their path, what is added to the longitudes along the axis at each of those positions.
	degrees map[string][]float64
}

// newVariable returns a whole array. named is nil if its axes have no names.
func (c *catalog) newVariable(n *handle.Node, at string, named []convention.Axis) *Variable {
	v := &Variable{Path: at, Node: n, whole: c, labelledAs: at}
	for i, length := range n.Array.Shape {
		axis := Axis{Length: length, Positions: nd.Axis{Step: 1, Count: length}}
		if named != nil {
			axis.Axis = named[i]
		}
		v.Axes = append(v.Axes, axis)
	}
	return v
}

// setEncoding takes the results of [convention.Dataset.Encoding], once the role is known.
func (v *Variable) setEncoding(e cf.Encoding, err error) {
	if v.Role == convention.Coordinate || v.Role == convention.Bounds {
		e = e.AsLabels()
	}
	v.Encoding = e
	v.badEncoding = err
}

// labels reports whether v has a label for each position of an axis.
func (v *Variable) labels(axis Axis) bool {
	a := v.Node.Array
	return convention.IsLabels(a.DType, a.Shape) && v.Axes[0].Name == axis.Name && v.Axes[0].Length == axis.Length
}

// clone returns the variable with axes of its own.
func (v *Variable) clone() *Variable {
	c := *v
	c.Axes = slices.Clone(v.Axes)
	return &c
}

// follow makes the shift and the coordinates of a new clone agree with the positions and degrees of its axes.
func (v *Variable) follow() {
	v.shift = convention.Shift{}
	for i, axis := range v.Axes {
		if degrees := axis.degrees[v.labelledAs]; degrees != nil {
			v.shift = convention.Shift{Axis: i, Degrees: degrees}
		}
		if axis.Coordinate == nil {
			continue
		}
		coordinate := axis.Coordinate.clone()
		coordinate.Axes[0].Positions = axis.Positions
		coordinate.Axes[0].degrees = axis.degrees
		coordinate.Axes[0].Coordinate = nil
		coordinate.shift = convention.Shift{Degrees: axis.degrees[coordinate.Path]}
		v.Axes[i].Coordinate = coordinate
	}
}

// Name returns the array's own name. It is empty for the root of a store.
func (v *Variable) Name() string {
	_, name := path.Split(v.Node.Path)
	return name
}

// Region returns the positions that were picked. Its shape is the variable's.
func (v *Variable) Region() nd.Region {
	axes := make([]nd.Axis, len(v.Axes))
	for i, axis := range v.Axes {
		axes[i] = axis.Positions
	}
	return nd.Region{Axes: axes}
}

// Stored returns the picked values as they are stored, without the axes that were dropped.
func (v *Variable) Stored() blocks.Source {
	return nodetree.CutValues(v.Node, v.Region().Axes, v.shift)
}

// Decoder returns what turns the stored values into those that are meant. It fails with [nd.ErrType] unless they are numbers or times.
func (v *Variable) Decoder() (*cf.Decoder, error) {
	if v.badEncoding != nil {
		return nil, v.badEncoding
	}
	return cf.NewDecoder(v.Encoding)
}

// Dates returns what turns the stored values into dates. It fails with [nd.ErrType] unless they are dates that can be read.
func (v *Variable) Dates() (*cf.Dates, error) {
	if _, err := v.Decoder(); err != nil {
		return nil, err
	}
	if !v.Encoding.IsDate() {
		return nil, fmt.Errorf("%w: the values are no dates, since their units have no \"since\"", nd.ErrType)
	}
	dates, err := v.Encoding.Dates()
	if err != nil {
		return nil, fmt.Errorf("%w: the dates cannot be read: %w", nd.ErrType, err)
	}
	return dates, nil
}

// Read returns all of [Variable.Stored] in memory, in C order.
func (v *Variable) Read(ctx context.Context) (nd.View, error) {
	if v.Node.Unreadable != nil {
		return nd.View{}, v.Node.Unreadable
	}
	source := v.Stored()
	shape := source.Geometry().Shape
	values, err := nd.New(v.Node.Array.DType, shape...)
	if err != nil {
		return values, err
	}
	whole := blocks.Box{Start: make([]int, len(shape)), Shape: shape}
	return values, source.Read(ctx, whole, values, v.Node.Options.Memory)
}
