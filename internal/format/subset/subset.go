// Package subset works out which part of a dataset is asked for: variables by name,
// and positions by number, by the values of coordinates, by date or by text.
//
// [Resolve] turns a [Request] into a [convention.Part]. request.go reads conditions, labels.go
// matches one against a coordinate, numbers.go and dates.go do so for those kinds, and longitude.go on a circle.
//
// The package does no I/O but through a [Source]. It imports packages cf and convention.
package subset

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

// Source is a node and all below it.
type Source struct {
	// Members has the root first, under the path "".
	Members []metadata.Member
	// Name is the root's own name, or empty.
	Name string
	// Meaning is their dataset, and takes the warnings.
	Meaning *convention.Dataset
	// Read returns all the values of one of the members, in C order.
	Read func(path string) (nd.View, error)
	// Outside returns the array of some name in the nearest group above the root that has one, or nil.
	// That is where the coordinates of a lone array lie.
	Outside func(name string) (*Variable, error)
	// Labels, unless nil, is called in place of [ReadLabels], and may keep its results.
	Labels func(v *Variable) (*Labels, error)
}

// Variable is an array whose values may label an axis.
type Variable struct {
	*metadata.Node
	// Read returns all its values, in C order.
	Read func() (nd.View, error)
	// Encoding returns what they mean.
	Encoding func() (cf.Encoding, error)
}

// resolver is one call of Resolve.
type resolver struct {
	Source
	part  convention.Part
	nodes map[string]*metadata.Node
	// places has the kept arrays that have each axis.
	places map[convention.Axis][]place
	// known has the name of every axis of the source.
	known map[string]bool
	// picked has the axes that the request has named so far.
	picked map[place]bool
}

// place is one axis of one array.
type place struct {
	path string
	axis int
}

// Resolve returns the part of a source that a request picks. It reads only the coordinates that the
// conditions name. A request that does not suit the source, or picks nothing, fails with [nd.ErrSelection].
func Resolve(source Source, request Request) (convention.Part, error) {
	r := &resolver{
		Source: source,
		part:   convention.Part{Kept: map[string]bool{}, Cuts: map[string][]nd.Axis{}, Shifts: map[string]convention.Shift{}},
		nodes:  map[string]*metadata.Node{},
		places: map[convention.Axis][]place{},
		known:  map[string]bool{},
		picked: map[place]bool{},
	}
	if r.Labels == nil {
		r.Labels = ReadLabels
	}
	for _, m := range source.Members {
		r.nodes[m.Path] = m.Node
	}
	if err := r.keep(request.Vars, request.Drop); err != nil {
		return convention.Part{}, err
	}
	r.findAxes()
	if err := r.selectPositions(request.Select); err != nil {
		return convention.Part{}, err
	}
	conditions, err := request.conditions()
	if err != nil {
		return convention.Part{}, err
	}
	for _, c := range conditions {
		if err := r.where(c); err != nil {
			return convention.Part{}, fmt.Errorf("%s: %w", c, err)
		}
	}
	return r.part, nil
}

func badf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", nd.ErrSelection, fmt.Errorf(format, args...))
}

// listNames quotes the first few of some names.
func listNames(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%.60q and %d more", names[:most], len(names)-most)
	}
	return fmt.Sprintf("%.60q", names)
}

// keep sets the nodes that are kept.
func (r *resolver) keep(vars, drop []string) error {
	if r.Members[0].Array != nil && (vars != nil || drop != nil) {
		return badf("the source is one array, so it has no variables to keep or drop")
	}
	wanted, err := r.below(vars)
	if err != nil {
		return err
	}
	dropped, err := r.below(drop)
	if err != nil {
		return err
	}
	var arrays []string
	for _, m := range r.Members {
		if m.Array != nil && wanted[m.Path] && !dropped[m.Path] {
			arrays = append(arrays, m.Path)
		}
	}
	maps.Copy(wanted, r.Meaning.WithCoordinates(arrays))
	hasArray := false
	for _, m := range r.Members {
		if dropped[m.Path] || vars != nil && !wanted[m.Path] {
			continue
		}
		hasArray = hasArray || m.Array != nil
		for _, at := range append(keypath.Ancestors(m.Path), m.Path) {
			r.part.Kept[at] = true
		}
	}
	if !hasArray {
		return badf("no variable is left")
	}
	return nil
}

// below returns the paths of the named nodes and of all below them.
func (r *resolver) below(names []string) (map[string]bool, error) {
	paths := map[string]bool{}
	for _, name := range names {
		at := strings.Trim(name, "/")
		if r.nodes[at] == nil || at == "" {
			return nil, badf("there is no variable %q; the source has %s", name, listNames(slices.Sorted(maps.Keys(r.nodes))[1:]))
		}
		paths[at] = true
	}
	for _, m := range r.Members {
		if slices.ContainsFunc(keypath.Ancestors(m.Path), func(group string) bool { return paths[group] }) {
			paths[m.Path] = true
		}
	}
	return paths, nil
}

func (r *resolver) findAxes() {
	for _, m := range r.Members {
		if m.Array == nil {
			continue
		}
		for i, axis := range r.Meaning.Axes(m.Path) {
			if axis.Name == "" {
				continue
			}
			r.known[axis.Name] = true
			if r.part.Kept[m.Path] {
				r.places[axis] = append(r.places[axis], place{m.Path, i})
			}
		}
	}
}

// named returns the axes of the kept arrays that have a name. In a hierarchy each group may have its own.
func (r *resolver) named(name string) (axes []convention.Axis, err error) {
	if !r.known[name] {
		return nil, badf("no axis is named %q; the names are %s", name, listNames(slices.Sorted(maps.Keys(r.known))))
	}
	for axis := range r.places {
		if axis.Name == name {
			axes = append(axes, axis)
		}
	}
	if axes == nil {
		r.Meaning.Notef("", "no variable that is kept has the axis %q, so nothing is picked along it", name)
	}
	slices.SortFunc(axes, func(a, b convention.Axis) int { return strings.Compare(a.Owner, b.Owner) })
	return axes, nil
}

// length fails unless all the arrays that have an axis agree on its length.
func (r *resolver) length(axis convention.Axis) (int, error) {
	first := r.places[axis][0]
	length := r.nodes[first.path].Array.Shape[first.axis]
	for _, p := range r.places[axis] {
		if other := r.nodes[p.path].Array.Shape[p.axis]; other != length {
			return 0, badf("the axis %q has the length %d in %q, and %d in %q", axis.Name, length, "/"+first.path, other, "/"+p.path)
		}
	}
	return length, nil
}

// cuts returns the positions that an array keeps, and enters it among those that are not whole.
func (r *resolver) cuts(at string) []nd.Axis {
	if r.part.Cuts[at] == nil {
		for _, length := range r.nodes[at].Array.Shape {
			r.part.Cuts[at] = append(r.part.Cuts[at], nd.Axis{Step: 1, Count: length})
		}
	}
	return r.part.Cuts[at]
}

// apply keeps some positions of an axis in each array that has it.
func (r *resolver) apply(name string, places []place, cut nd.Axis) error {
	for _, p := range places {
		length := r.nodes[p.path].Array.Shape[p.axis]
		switch {
		case r.picked[p]:
			return badf("the axis %q is picked twice", name)
		case cut.Count == 0:
			return badf("no position is picked of the axis %q, which has the length %d in %q", name, length, "/"+p.path)
		case !convention.IsWhole(cut, length):
			r.cuts(p.path)[p.axis] = cut
		}
		r.picked[p] = true
	}
	return nil
}
