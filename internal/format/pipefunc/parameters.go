package pipefunc

import "slices"

// Whole stands in [Parameter.Along] for an axis that each cell takes all of.
const Whole = -1

// Parameter is an array that a run sweeps over: an input, or the result of a
// function that has no mapped input.
type Parameter struct {
	Name string
	// Shape may have [Unknown] extents.
	Shape []int
	// Along has for each axis the swept axis of the output that picks along it, or [Whole].
	Along []int
}

// Parameters returns the parameters of a mapped output, in the order of its
// mapspec. It follows mapped outputs back to their own parameters, and leaves out
// those that vary along an axis that has been reduced since.
func (r *Run) Parameters(o Output) []Parameter {
	swept := map[string]sweptIndex{}
	rank := 0
	for axis, index := range o.Axes {
		if o.ShapeMask[axis] {
			swept[index] = sweptIndex{rank, map[string]bool{}}
			r.follow(index, o.Name, swept[index].picks)
			rank++
		}
	}
	// An array keeps the names of its indices across a pipeline, so one visit to each is enough.
	var found []Parameter
	visited := map[string]bool{o.Name: true}
	var visit func(name string)
	visit = func(name string) {
		for _, input := range r.mapspecs[name].inputs {
			if visited[input.name] {
				continue
			}
			visited[input.name] = true
			if r.mapspecs[input.name].inputs != nil {
				visit(input.name)
			} else if along, ok := alongOf(input, swept); ok {
				found = append(found, Parameter{input.name, r.shape(input.name, len(along)), along})
			}
		}
	}
	visit(o.Name)
	return found
}

// sweptIndex is the index of one of an output's swept axes.
type sweptIndex struct {
	axis int
	// picks has the arrays in which it picks the element for a cell.
	picks map[string]bool
}

// follow adds to picks the arrays that an index reaches from an output, without being reduced on the way.
func (r *Run) follow(index, output string, picks map[string]bool) {
	for _, input := range r.mapspecs[output].inputs {
		if !picks[input.name] && slices.Contains(input.axes, index) {
			picks[input.name] = true
			r.follow(index, input.name, picks)
		}
	}
}

// alongOf reports false if an input has an index that is not swept, or that has been reduced.
func alongOf(input operand, swept map[string]sweptIndex) (along []int, ok bool) {
	for _, index := range input.axes {
		switch {
		case swept[index].picks[input.name]:
			along = append(along, swept[index].axis)
		case index == ":":
			along = append(along, Whole)
		default:
			return nil, false
		}
	}
	return along, true
}

// Upstream returns the mapped outputs that the mapspec of an output takes.
func (r *Run) Upstream(o Output) (names []string) {
	for _, input := range r.mapspecs[o.Name].inputs {
		if r.mapspecs[input.name].inputs != nil {
			names = append(names, input.name)
		}
	}
	return names
}

// Siblings returns the other outputs of a mapped output's function.
func (r *Run) Siblings(o Output) (names []string) {
	for _, output := range r.mapspecs[o.Name].outputs {
		names = append(names, output.name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == o.Name })
}

// IsSwept reports whether any mapspec gives an array's elements to different cells.
func (r *Run) IsSwept(name string) bool { return len(r.shapes[name]) > 0 }

// PickleOf returns the key of an input, or of an output that is not mapped. Any
// other name has its value in [DefaultsKey], if anywhere.
func (r *Run) PickleOf(name string) (key string, ok bool) {
	// The recorded paths of older runs begin with the place where the folder was then.
	if _, isInput := r.inputs[name]; isInput {
		return "inputs/" + name + PickleSuffix, true
	}
	o, isOutput := r.Output(name)
	return o.Key, isOutput && !o.Mapped
}
