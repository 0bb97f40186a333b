package matching

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/nodetree"
)

// Axis is the axis along which arrays are joined. No array has the zero Axis.
type Axis struct {
	// Name is the number as it was given, if the axis has no name.
	Name string
	// Numbered says that the axis is the one with some number in every array, whatever it is called there.
	Numbered bool
	number   int
}

// FindAxis returns the axis that dim stands for in some trees, of which the first is the target.
// That is the axis of that name if an array has one, and otherwise, if dim is a number, the axis with that number.
func FindAxis(dim string, trees ...nodetree.Tree) (Axis, error) {
	members := slices.Concat(trees...)
	hasName := func(m nodetree.Member) bool { return m.Array != nil && slices.Contains(m.Array.Dims, dim) }
	number, err := strconv.Atoi(dim)
	if err != nil || number < 0 || slices.ContainsFunc(members, hasName) {
		return Axis{Name: dim}, nil
	}
	axis := Axis{Name: dim, Numbered: true, number: number}
	for _, m := range members {
		if m.Array == nil || number >= len(m.Array.Dims) || m.Array.Dims[number] == "" {
			continue
		}
		if m.Rel != "" {
			// One number would stand for time in one array, and for latitude in the next.
			return axis, job.Mismatchf("the group's axes have names, so give one: axis %d of %q is %q", number, m.Rel, m.Array.Dims[number])
		}
		axis.Name = m.Array.Dims[number]
		break
	}
	return axis, nil
}

// In returns the number of the axis in an array, or -1 if the array lacks it.
func (a Axis) In(array *metadata.Array) int {
	switch {
	case a.Numbered && a.number < len(array.Shape):
		return a.number
	case a.Numbered || a.Name == "":
		return -1
	}
	return slices.Index(array.Dims, a.Name)
}

// Absent returns the error for a dataset in which no array has the axis.
func (a Axis) Absent(tree nodetree.Tree) error {
	if a.Numbered {
		return job.Mismatchf("no array has an axis %d, counting from 0", a.number)
	}
	names := map[string]bool{}
	for _, n := range tree.Arrays() {
		for _, name := range n.Array.Dims {
			names[name] = true
		}
	}
	delete(names, "")
	if len(names) == 0 {
		return job.Mismatchf("no array has an axis named %q; the axes have no names, so give a number", a.Name)
	}
	return job.Mismatchf("no array has an axis named %q; the axes are %s", a.Name, display.Brief(strings.Join(slices.Sorted(maps.Keys(names)), ", "), 200))
}

// CheckAxes fails unless two arrays have the same axes, of the same lengths but for one.
// Along a numbered axis, an array without names goes with any other.
func CheckAxes(from, to *metadata.Array, along Axis) error {
	alike := slices.Equal(from.Dims, to.Dims) || along.Numbered && (isUnnamed(from) || isUnnamed(to))
	if !alike {
		return job.Mismatchf("the axes are %q in the source, and %q in the target", from.Dims, to.Dims)
	}
	fits, growing := len(from.Shape) == len(to.Shape), along.In(to)
	for axis := 0; fits && axis < len(to.Shape); axis++ {
		isTwice := growing >= 0 && !along.Numbered && to.Dims[axis] == along.Name
		fits = axis == growing || from.Shape[axis] == to.Shape[axis] && !isTwice
	}
	if !fits {
		return job.Mismatchf("the source's shape %v does not go on the target's %v along %q", from.Shape, to.Shape, along.Name)
	}
	return nil
}

// isUnnamed reports whether an array has axes, and none has a name.
func isUnnamed(a *metadata.Array) bool {
	return len(a.Shape) > 0 && !slices.ContainsFunc(a.Dims, func(name string) bool { return name != "" })
}
