package cli

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/cmd/gozarr/internal/sweepexec"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/sweep"
)

// open creates the sweep of the program's axes, or opens it and adds the values that it lacks.
func (r *sweepRunner) open(cmd *cobra.Command, at sweepPlace, program *sweepexec.Program) (*sweep.Array[any], error) {
	ctx := cmd.Context()
	var stored sweep.Spec
	// OpenOrCreate judges a sweep that does not open.
	if existing, err := sweep.Open[any](ctx, at.store, at.dir, sweep.Spec{}); err == nil {
		stored = existing.Spec()
	}
	axes := program.Axes(stored.Axes)
	hasOtherAxes := stored.Axes != nil && !reflect.DeepEqual(axes, stored.Axes)
	if hasOtherAxes && !r.programChanged {
		// A command that is refused must not leave its values behind.
		if _, err := r.identify(ctx, at, program); err != nil {
			return nil, adviseOnProgram(at, err)
		}
	}
	results, err := sweep.OpenOrCreate[any](ctx, at.store, at.dir, sweep.Spec{Axes: axes, Packed: r.packed, Grow: true})
	switch {
	case errors.Is(err, sweep.ErrSpec):
		return nil, &usageError{err}
	case errors.Is(err, sweep.ErrMismatch):
		return nil, advise(fmt.Errorf("%s: %w", at.name, err), "Give the axes that it has, or another folder.")
	case err != nil:
		return nil, err
	}
	if hasOtherAxes && r.jobs.part.k == 0 {
		noteOtherLengths(cmd, stored, results.Spec())
	}
	return results, nil
}

func noteOtherLengths(cmd *cobra.Command, stored, given sweep.Spec) {
	for i := range min(len(stored.Axes), len(given.Axes)) {
		switch name, more := given.Axes[i].Name, given.Shape[i]-stored.Shape[i]; {
		case more > 0:
			notef(cmd, "the axis %s has gained %s", name, display.Count(more, "value"))
		case more < 0:
			notef(cmd, "this run leaves out %s of the axis %s, which the sweep keeps", display.Count(-more, "value"), name)
		}
	}
}
