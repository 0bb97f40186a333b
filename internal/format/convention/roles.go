package convention

import (
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// Role is what an array does in a dataset.
type Role int

const (
	// Data is for an array that has no other role.
	Data Role = iota
	// Coordinate is for one that labels an axis, or that an attribute "coordinates" names.
	Coordinate
	// Bounds is for the edges of a coordinate's cells.
	Bounds
	// GridMapping is for one whose attributes describe a coordinate reference system.
	GridMapping
)

// Roles returns the role of each array that is not [Data], by its path.
func (d *Dataset) Roles() map[string]Role {
	roles := map[string]Role{}
	give := func(role Role, paths ...string) {
		for _, at := range paths {
			roles[at] = max(roles[at], role)
		}
	}
	for at := range d.nodes {
		// Some writers list a variable among its own coordinates.
		give(Coordinate, slices.DeleteFunc(d.referredTo(at, coordinatesAttribute), func(other string) bool { return other == at })...)
	}
	for _, at := range d.arrays {
		for _, axis := range d.Axes(at) {
			if coordinate, ok := d.CoordinateOf(axis); ok {
				give(Coordinate, coordinate)
			}
		}
		give(Bounds, d.Bounds(at)...)
		for _, mapping := range cf.GridMappings(d.attrs(at)) {
			if found, ok := d.Find(d.groupOf(at), mapping.Name); ok {
				give(GridMapping, found)
			}
		}
	}
	return roles
}

// Encoding returns what the stored values of the array at a path mean. The error is that of [cf.Of].
// owner has the attributes of the coordinate whose bounds the array holds, and is otherwise nil.
func (d *Dataset) Encoding(at string, owner metadata.Doc) (cf.Encoding, error) {
	a, attrs := d.array(at), d.attrs(at)
	if owner != nil {
		// CF lets bounds take their units and calendar from their coordinate.
		inherited := metadata.Doc{"units": owner["units"]}
		for _, name := range cf.CalendarAttributes {
			inherited[name] = owner[name]
		}
		maps.Copy(inherited, attrs)
		attrs = inherited
	}
	// An array whose axes have no names was not written for xarray, and its fill value is a value like any other.
	var missing nd.Fill
	isRead := isVariable(a.Dims, a.Shape, true) || cf.FillIsNodata(attrs)
	if isRead && cf.FillIsMissing(a.Format, attrs, d.attrs(d.groupOf(at))) {
		missing = a.Fill
	}
	return cf.Of(a.DType, missing, attrs)
}

// EncodingAlone is [Dataset.Encoding] for an array whose group is not among a dataset's nodes.
// group has that group's attributes, or is nil.
func EncodingAlone(n *metadata.Node, group, owner metadata.Doc) (cf.Encoding, error) {
	d := &Dataset{nodes: map[string]*metadata.Node{"": {Attrs: group}, "array": n}}
	return d.Encoding("array", owner)
}

// GroupMatters reports whether the attributes of an array's group may change its encoding.
func GroupMatters(n *metadata.Node) bool {
	a := n.Array
	return a.Format == 2 && isVariable(a.Dims, a.Shape, true) && !a.Fill.IsNull() && !cf.IsNaN(a.Fill)
}
