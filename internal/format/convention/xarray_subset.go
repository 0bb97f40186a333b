package convention

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/nd"
)

const coordinatesAttribute = "coordinates"

// The attributes that name other variables. The first kind is needed to place a variable's values.
var (
	placingAttributes = []string{coordinatesAttribute, "bounds", "climatology", "grid_mapping", "formula_terms"}
	relatedAttributes = []string{"ancillary_variables", "cell_measures", "geometry", "mesh", "node_coordinates"}
)

// Find returns the path of the array that a name means in a group, by the rules of CF: a name
// with slashes is a path, and any other is looked for in the group and then in those above it.
func (d *Dataset) Find(group, name string) (string, bool) {
	if strings.Contains(name, "/") {
		if !strings.HasPrefix(name, "/") {
			name = path.Join("/", group, name)
		}
		return name[1:], d.array(name[1:]) != nil
	}
	for _, above := range slices.Backward(keypath.Ancestors(keypath.Join(group, name))) {
		if at := keypath.Join(above, name); d.array(at) != nil {
			return at, true
		}
	}
	return "", false
}

// referredTo returns the paths of the arrays that some attributes of a node name.
func (d *Dataset) referredTo(at string, attributes ...string) (paths []string) {
	for _, attribute := range attributes {
		for _, name := range cf.References(d.attrs(at), attribute) {
			if found, ok := d.Find(d.groupOf(at), name); ok {
				paths = append(paths, found)
			}
		}
	}
	return paths
}

// groupOf returns the group in which a node's attributes look for variables.
func (d *Dataset) groupOf(at string) string {
	if d.array(at) == nil {
		return at
	}
	group, _ := split(at)
	return group
}

// Bounds returns the paths of the arrays that hold the edges of a coordinate's cells.
func (d *Dataset) Bounds(at string) []string { return d.referredTo(at, "bounds", "climatology") }

// IsLabels reports whether an array of some type and shape has one label for each position
// of its first axis. NetCDF keeps text as characters along a second axis.
func IsLabels(t nd.DType, shape []int) bool {
	return len(shape) == 1 || len(shape) == 2 && t == nd.FixedBytes(1)
}

// CoordinateOf returns the path of the array that labels an axis.
func (d *Dataset) CoordinateOf(axis Axis) (string, bool) {
	at, ok := d.Find(axis.Owner, axis.Name)
	if !ok || axis.Name == "" {
		return "", false
	}
	a := d.array(at)
	return at, IsLabels(a.DType, a.Shape) && a.Dims != nil && a.Dims[0] == axis.Name
}

// WithCoordinates returns the paths of some arrays, and of the coordinates, bounds and grid mappings that they need.
func (d *Dataset) WithCoordinates(paths []string) map[string]bool {
	found, used := map[string]bool{}, map[Axis]bool{}
	add := func(pending ...string) {
		for len(pending) > 0 {
			at := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			if found[at] {
				continue
			}
			found[at] = true
			pending = append(pending, d.referredTo(at, placingAttributes...)...)
			for _, axis := range d.Axes(at) {
				used[axis] = true
				if coordinate, ok := d.CoordinateOf(axis); ok {
					pending = append(pending, coordinate)
				}
			}
		}
	}
	add(slices.Clone(paths)...)
	// xarray lists in a group's attributes the coordinates that no variable names.
	groups := map[string]bool{}
	for _, at := range paths {
		groups[d.groupOf(at)] = true
	}
	var listed []string
	for group := range groups {
		for _, at := range d.referredTo(group, coordinatesAttribute) {
			if !slices.ContainsFunc(d.Axes(at), func(axis Axis) bool { return !used[axis] }) {
				listed = append(listed, at)
			}
		}
	}
	add(listed...)
	return found
}

func (xarray) subset(d *Dataset, s *subsetting) error {
	cutAxes := map[Axis]bool{}
	for at := range s.Cuts {
		for _, axis := range d.Axes(at) {
			if _, isCut := s.along(d, at, axis.Name); isCut {
				cutAxes[axis] = true
			}
		}
	}
	for _, at := range s.paths() {
		if err := checkPositions(d, s, at, cutAxes); err != nil {
			return err
		}
		dropReferences(d, s, at)
	}
	keepScalarCoordinates(d, s)
	noteSummaries(d, s)
	for at := range s.Shifts {
		for _, name := range []string{"valid_range", "valid_min", "valid_max"} {
			if s.Kept[at] && d.attrs(at)[name] != nil {
				delete(s.editAttrs(d, at), name)
				d.Notef(at, "the attribute %s is removed, since it is for the longitudes' old labels", name)
			}
		}
	}
	return nil
}

// checkPositions fails if the values of an array count or number the positions of an axis that is cut.
func checkPositions(d *Dataset, s *subsetting, at string, cutAxes map[Axis]bool) error {
	attrs := d.attrs(at)
	for _, attribute := range []string{"sample_dimension", "instance_dimension", "compress", "node_coordinates"} {
		if attrs[attribute] == nil || d.array(at) == nil {
			continue
		}
		names := cf.References(attrs, attribute)
		switch attribute {
		case "sample_dimension":
			names = append(names, d.Dims(at)...)
		case "node_coordinates":
			names = nil
			for _, other := range d.referredTo(at, attribute, "node_count", "part_node_count") {
				names = append(names, d.Dims(other)...)
			}
		}
		for _, name := range names {
			if slices.ContainsFunc(append(keypath.Ancestors(at), ""), func(group string) bool { return cutAxes[Axis{name, group}] }) {
				return fmt.Errorf("%q goes by positions along %q, as its attribute %s says, and they would no longer hold; drop it, or keep that axis whole",
					"/"+at, name, attribute)
			}
		}
	}
	if attrs["mesh"] != nil && attrs["location"] != nil && s.Cuts[at] != nil {
		d.Notef(at, "the mesh is not renumbered, so it holds only if the subset keeps all its nodes, edges and faces")
	}
	return nil
}

// dropReferences takes the coordinates that are left out off a node's list, and notes its other references to such arrays.
func dropReferences(d *Dataset, s *subsetting, at string) {
	for _, attribute := range slices.Concat(placingAttributes, relatedAttributes) {
		names := cf.References(d.attrs(at), attribute)
		left := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			other, ok := d.Find(d.groupOf(at), name)
			return ok && !s.Kept[other]
		})
		switch {
		case len(left) == len(names):
		case attribute != coordinatesAttribute:
			d.Notef(at, "the attribute %s names a variable that is left out", attribute)
		case len(left) == 0:
			delete(s.editAttrs(d, at), attribute)
		default:
			s.editAttrs(d, at)[attribute] = strings.Join(left, " ")
		}
	}
}

// keepScalarCoordinates lists the coordinate of each dropped axis where xarray looks for it:
// with the variables that had the axis, or if its group has none, with that group.
func keepScalarCoordinates(d *Dataset, s *subsetting) {
	list := func(at, name string) {
		attrs := s.editAttrs(d, at)
		if names := cf.References(attrs, coordinatesAttribute); !slices.Contains(names, name) {
			attrs[coordinatesAttribute] = strings.Join(append(names, name), " ")
		}
	}
	isListed := map[string]bool{}
	for _, at := range s.paths() {
		if s.Cuts[at] == nil {
			continue
		}
		for i, axis := range d.Axes(at) {
			coordinate, ok := d.CoordinateOf(axis)
			switch {
			case !ok || !s.Cuts[at][i].Dropped || !s.Kept[coordinate] || slices.Contains(d.Bounds(coordinate), at):
			case len(strings.Fields(axis.Name)) > 1:
				d.Notef(coordinate, "this becomes a plain variable, since a list of coordinates cannot hold a name with spaces")
			default:
				if at != coordinate {
					list(at, axis.Name)
				}
				isListed[coordinate] = isListed[coordinate] || at != coordinate && d.groupOf(at) == d.groupOf(coordinate)
			}
		}
	}
	for _, at := range s.paths() {
		if listed, isScalar := isListed[at]; isScalar && !listed {
			list(split(at))
		}
	}
}

// noteSummaries names the attributes that sum up more than is kept.
func noteSummaries(d *Dataset, s *subsetting) {
	inTime, inSpace := map[string]bool{}, map[string]bool{}
	for at, cuts := range s.Cuts {
		axes := d.Axes(at)
		for i, cut := range cuts {
			if _, isShifted := s.Shifts[at]; !isShifted && IsWhole(cut, d.array(at).Shape[i]) {
				continue
			}
			affected := inSpace
			if axes != nil && d.isTime(axes[i]) {
				affected = inTime
			}
			for _, above := range append(keypath.Ancestors(at), at) {
				affected[above] = true
			}
		}
	}
	for at := range s.Kept {
		if !inTime[at] && !inSpace[at] {
			continue
		}
		if names := cf.Summaries(d.attrs(at), inTime[at], inSpace[at]); len(names) > 0 {
			d.Notef(at, "these attributes stay as they are, and may not be true of the subset: %s", strings.Join(names, ", "))
		}
	}
}

func (d *Dataset) isTime(axis Axis) bool {
	at, ok := d.CoordinateOf(axis)
	if !ok {
		return axis.Name == "time"
	}
	e, _ := cf.Of(d.array(at).DType, nd.Fill{}, d.attrs(at)) // an error is about packing alone
	return e.Forwards(axis.Name, d.attrs(at)) != 0
}
