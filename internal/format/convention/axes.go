package convention

import "fmt"

// Axis is an axis of an array. Arrays that have an equal Axis have one length along it.
type Axis struct {
	// Name is empty if the axis has none.
	Name string
	// Owner is the path of the node that the axis belongs to.
	Owner string
}

// Axes returns the axes of the array at a path, or nil if none has a name.
func (d *Dataset) Axes(at string) []Axis {
	for _, each := range conventions {
		if axes := each.axes(d, at); axes != nil {
			return axes
		}
	}
	return nil
}

// Dims returns the names of the axes of the array at a path, or nil. They are its
// own if it has any, and otherwise those that a convention gives it.
func (d *Dataset) Dims(at string) (dims []string) {
	if own := d.array(at).Dims; own != nil {
		return own
	}
	for _, axis := range d.Axes(at) {
		dims = append(dims, axis.Name)
	}
	return dims
}

// Conflict is an array that has another length along an axis than it should.
type Conflict struct {
	Path string
	Err  error
}

// Conflicts returns, in order of path, the arrays that disagree on the length of an axis. The
// right length is the one that is declared, or else that of the coordinate, or else of the first array.
func (d *Dataset) Conflicts() (conflicts []Conflict) {
	type claim struct {
		by     string
		length int
	}
	claims := map[Axis]claim{}
	d.eachAxis(func(at string, axis Axis, length int) {
		if _, claimed := claims[axis]; !claimed || d.isCoordinate(at) {
			claims[axis] = claim{at, length}
		}
	})
	declared := d.declaredLengths()
	d.eachAxis(func(at string, axis Axis, length int) {
		right := claims[axis]
		if stated, ok := declared[axis]; ok {
			right = claim{axis.Owner, stated}
		}
		if length != right.length {
			err := fmt.Errorf("its axis %q has the length %d, and %d in %q", axis.Name, length, right.length, "/"+right.by)
			conflicts = append(conflicts, Conflict{at, err})
		}
	})
	return conflicts
}

// eachAxis visits every named axis of every array, in order of path.
func (d *Dataset) eachAxis(visit func(at string, axis Axis, length int)) {
	for _, at := range d.arrays {
		for i, axis := range d.Axes(at) {
			if axis.Name != "" {
				visit(at, axis, d.array(at).Shape[i])
			}
		}
	}
}
