package subset

import (
	"slices"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/nd"
)

// labelling is an axis and the variable whose values a condition is about.
type labelling struct {
	axis convention.Axis
	*Variable
	// path is "" if the variable lies outside the source.
	path string
}

// where applies one condition.
func (r *resolver) where(c Condition) error {
	labellings, err := r.labellings(c.Name)
	if err != nil {
		return err
	}
	for _, l := range labellings {
		length, err := r.length(l.axis)
		if err != nil {
			return err
		}
		if l.Array.Shape[0] != length {
			return badf("the coordinate has %d values, and its axis %d positions", l.Array.Shape[0], length)
		}
		labels, err := r.Labels(l.Variable)
		if err != nil {
			return err
		}
		found, err := labels.match(c, l.axis.Name == c.Name)
		if err != nil {
			return err
		}
		cut := Simplest(nd.Axis{Step: 1, Count: len(found.positions), List: found.positions})
		cut.Dropped = found.dropsAxis
		if err := r.apply(l.axis.Name, r.places[l.axis], cut); err != nil {
			return err
		}
		if found.warning != "" {
			r.Meaning.Notef(l.path, "%s: %s", c, found.warning)
		}
		if found.degrees != nil {
			r.shift(c.Name, l, found.degrees)
		}
	}
	return nil
}

// shift gives longitudes and their bounds other labels.
func (r *resolver) shift(name string, l labelling, degrees []float64) {
	var paths []string
	if l.path != "" {
		r.part.Shifts[l.path] = convention.Shift{Degrees: degrees}
		paths = append(r.Meaning.Bounds(l.path), l.path)
	} else {
		r.part.Shifts[convention.Above+name] = convention.Shift{Degrees: degrees}
		// An array alone may be the longitudes themselves, or their bounds.
		if r.Name == name || slices.Contains(cf.BoundsOf(l.Attrs), r.Name) {
			paths = []string{""}
		}
	}
	for _, p := range r.places[l.axis] {
		if slices.Contains(paths, p.path) {
			r.cuts(p.path)
			r.part.Shifts[p.path] = convention.Shift{Axis: p.axis, Degrees: degrees}
		}
	}
}

// labellings returns what a name in a condition stands for: each axis of that name with its
// coordinate, or else a variable along one axis, such as the names of stations.
func (r *resolver) labellings(name string) ([]labelling, error) {
	if !r.known[name] {
		if l, err := r.auxiliary(name); l != nil || err != nil {
			return l, err
		}
	}
	axes, err := r.named(name)
	if err != nil {
		return nil, err
	}
	labellings := make([]labelling, len(axes))
	for i, axis := range axes {
		if at, ok := r.Meaning.CoordinateOf(axis); ok {
			labellings[i] = labelling{axis, r.variable(at), at}
			continue
		}
		v, err := r.outside(name)
		if err != nil {
			return nil, err
		}
		if v == nil || !isLabels(v) || v.Array.Dims[0] != name {
			return nil, badf("the axis %q of %q has no coordinate, so it can be picked only by position", name, "/"+r.places[axis][0].path)
		}
		labellings[i] = labelling{axis: axis, Variable: v}
	}
	return labellings, nil
}

// auxiliary returns nil unless a variable has the name.
func (r *resolver) auxiliary(name string) ([]labelling, error) {
	var l labelling
	var err error
	at, isInside := r.Meaning.Find("", name)
	if isInside {
		l = labelling{Variable: r.variable(at), path: at}
	} else if l.Variable, err = r.outside(name); l.Variable == nil {
		return nil, err
	}
	if !isLabels(l.Variable) {
		return nil, badf("%q does not lie along one named axis, so its values pick no positions", name)
	}
	l.axis = convention.Axis{Name: l.Array.Dims[0]}
	if isInside {
		l.axis = r.Meaning.Axes(at)[0]
	}
	if r.places[l.axis] == nil {
		return nil, badf("%q lies along %q, which no variable that is kept has", name, l.axis.Name)
	}
	return []labelling{l}, nil
}

func isLabels(v *Variable) bool {
	return convention.IsLabels(v.Array.DType, v.Array.Shape) && v.Array.Dims != nil
}

func (r *resolver) variable(at string) *Variable {
	return &Variable{
		Node:     r.nodes[at],
		Read:     func() (nd.View, error) { return r.Read(at) },
		Encoding: func() (cf.Encoding, error) { return r.Meaning.Encoding(at, nil) },
	}
}

func (r *resolver) outside(name string) (*Variable, error) {
	if r.Outside == nil {
		return nil, nil
	}
	return r.Outside(name)
}
