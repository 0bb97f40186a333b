package sweepexec

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/cmd/gozarr/internal/pyvalue"
	"github.com/gozarr/zarr/cmd/gozarr/internal/runfolder"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/format/numeral"
	"github.com/gozarr/zarr/internal/format/pipefunc"
	"github.com/gozarr/zarr/sweep"
)

// RunOutput is an output of a pipefunc run that a program can continue.
type RunOutput struct {
	Results *sweep.Array[any]
	// Dir is the output's folder in the store of the run.
	Dir string

	run    *runfolder.Folder
	output pipefunc.Output
}

// OpenOutput refuses an output for which one program, given the run's inputs, cannot stand in.
func OpenOutput(ctx context.Context, run *runfolder.Folder, name string) (*RunOutput, error) {
	o, ok := run.Output(name)
	if !ok {
		return nil, fmt.Errorf("it is in a pipefunc run that has no mapped output %q: %w", name, ErrOccupied)
	}
	if err := checkContinuable(run, o); err != nil {
		return nil, fmt.Errorf("only pipefunc can continue output %s: %w", name, err)
	}
	dir := run.Key(o.Key)
	want := sweep.Spec{Shape: o.Shape, InternalShape: o.InternalShape, ShapeMask: o.ShapeMask}
	results, err := sweep.Open[any](ctx, run.Store, dir, want)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("only pipefunc can begin output %s: it has not yet saved its storage, %s", name, o.Storage)
	}
	return &RunOutput{results, dir, run, o}, err
}

func checkContinuable(run *runfolder.Folder, o pipefunc.Output) error {
	switch {
	case !o.Mapped:
		return errors.New("it is one value, and has no cells")
	case o.InDict():
		return fmt.Errorf("its storage, %s, is rewritten in one piece", o.Storage)
	case len(run.Siblings(o)) > 0:
		return fmt.Errorf("one call also gives %s, and pipefunc computes a cell again unless it has them all", strings.Join(run.Siblings(o), " and "))
	case len(run.Upstream(o)) > 0:
		return fmt.Errorf("it is computed from the output %s, and not from the run's inputs", run.Upstream(o)[0])
	case slices.Contains(o.Shape, pipefunc.Unknown) || slices.Contains(o.InternalShape, pipefunc.Unknown):
		return errors.New("the run has not yet found its shape")
	}
	return nil
}

// Axes returns the inputs of the run as the axes of a command line: the output's
// parameters, and the other inputs and defaults that the command names. Those in
// given must have the same values, and keep their spelling. In a run of several
// functions, an input or default that is no parameter must be among the given.
func (r *RunOutput) Axes(ctx context.Context, given []Axis, args []string) ([]Axis, error) {
	names := placeholderNames(args)
	for _, axis := range given {
		names = append(names, axis.Name)
	}
	var axes []Axis
	for _, p := range r.run.Parameters(r.output) {
		axis, err := r.parameter(ctx, p, given)
		if err != nil && slices.Contains(names, p.Name) {
			return nil, err
		}
		// One that cannot be passed on has no texts, and is there only to be named as unused.
		axes = append(axes, axis)
	}
	for _, name := range names {
		if slices.ContainsFunc(axes, func(a Axis) bool { return a.Name == name }) {
			continue
		}
		axis, err := r.constant(ctx, name, given)
		if err != nil {
			return nil, err
		}
		if axis.Texts != nil {
			axes = append(axes, axis)
		}
	}
	return axes, nil
}

func (r *RunOutput) parameter(ctx context.Context, p pipefunc.Parameter, given []Axis) (Axis, error) {
	values, err := r.run.Values(ctx, p, r.output.Shape)
	if err != nil {
		return Axis{Axis: sweep.Axis{Name: p.Name}}, err
	}
	return axisOf(p.Name, values, given)
}

// constant returns an axis without texts if the name means nothing in the run.
func (r *RunOutput) constant(ctx context.Context, name string, given []Axis) (Axis, error) {
	if _, isOutput := r.run.Output(name); isOutput || r.run.IsSwept(name) {
		return Axis{}, fmt.Errorf("the run has %s, but not as a parameter of output %s", name, r.output.Name)
	}
	value, ok, err := r.run.Value(ctx, name)
	isGiven := slices.ContainsFunc(given, func(a Axis) bool { return a.Name == name })
	switch {
	case err != nil:
		return Axis{}, err
	case ok && !isGiven && len(r.run.Outputs) > 1:
		// The value may be another function's, while this one has its own bound. No file of the run tells.
		return Axis{}, fmt.Errorf("the run has %s = %s, but does not record whether the function of %s takes that or has another value bound; "+
			"write the value in place of {%[1]s}", name, display.Brief(pyvalue.Text(value), 80), r.output.Name)
	case ok:
		return axisOf(name, runfolder.Values{Items: []any{value}, Strides: []int{}}, given)
	case isGiven:
		return Axis{}, fmt.Errorf("%w: the run has no input %s", sweep.ErrMismatch, name)
	}
	return Axis{}, nil
}

func axisOf(name string, values runfolder.Values, given []Axis) (Axis, error) {
	axis := Axis{Axis: sweep.Axis{Name: name}}
	texts := make([]string, len(values.Items))
	for i, item := range values.Items {
		var ok bool
		texts[i], ok = pyvalue.Argument(item)
		if !ok {
			return axis, fmt.Errorf("input %s has the value %s, which has no form as text or JSON", name, display.Brief(pyvalue.Text(item), 80))
		}
	}
	for _, other := range given {
		if other.Name != name {
			continue
		}
		if len(other.Texts) != len(texts) {
			return axis, fmt.Errorf("%w: the run's input %s has %s, not %d", sweep.ErrMismatch, name, display.Count(len(texts), "value"), len(other.Texts))
		}
		for i, text := range other.Texts {
			if text != texts[i] && !isSpelling(text, values.Items[i]) {
				return axis, fmt.Errorf("%w: the run's input %s has %q at position %d, not %q", sweep.ErrMismatch, name, texts[i], i, text)
			}
		}
		texts = other.Texts
	}
	axis.Texts, axis.strides = texts, values.Strides
	return axis, nil
}

// isSpelling reports whether text is another way to write a value that is no string.
func isSpelling(text string, value any) bool {
	switch v := pyvalue.Unwrap(value).(type) {
	case nil, bool:
		return text == pyvalue.Text(v)
	case float64:
		x, err := strconv.ParseFloat(text, 64)
		return err == nil && x == v
	case int64:
		x, ok := numeral.Float(text)
		return ok && big.NewFloat(x).Cmp(new(big.Float).SetInt64(v)) == 0
	}
	return false
}

// placeholderNames returns each NAME that a command line has as {NAME}.
func placeholderNames(args []string) (names []string) {
	for _, placeholder := range placeholderPattern().FindAllString(strings.Join(args, " "), -1) {
		names = append(names, strings.Trim(placeholder, "{}"))
	}
	return names
}
