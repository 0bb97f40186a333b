package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/cmd/gozarr/internal/runfolder"
	"github.com/gozarr/zarr/cmd/gozarr/internal/sweepexec"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/pipefunc"
	"github.com/gozarr/zarr/sweep"
)

// continueOutput does the run if out is an output of a pipefunc run, and reports whether it is.
func (r *sweepRunner) continueOutput(cmd *cobra.Command, out string, given []sweepexec.Axis, args []string) (isOutput bool, _ error) {
	ctx := cmd.Context()
	_, err := runfolder.Around(ctx, r.stores.write, out, func(run *runfolder.Folder, name string) error {
		// A sweep that records its own axes is resumed by those, wherever it lies.
		if a, err := sweep.Open[any](ctx, run.Store, run.Key(keypath.Join(pipefunc.OutputsName, name)), sweep.Spec{}); err == nil && a.Spec().Axes != nil {
			return nil
		}
		isOutput = true
		if err := checkKeepsResults(run.Store); err != nil {
			return fmt.Errorf("the run folder %w", err)
		}
		output, err := sweepexec.OpenOutput(ctx, run, name)
		if err != nil {
			return err
		}
		axes, err := output.Axes(ctx, given, args)
		if errors.Is(err, sweep.ErrMismatch) {
			return advise(err, "Leave out --axis: the values are those of the run's inputs. Those cannot grow, since pipefunc refuses changed inputs.")
		} else if err != nil {
			return err
		}
		program, err := newProgram(cmd, axes, args)
		if err != nil {
			return err
		}
		if r.jobs.part.k == 0 && r.jobs.slurm == 0 {
			warnOfKept(ctx, cmd, output.Results)
		}
		return r.complete(cmd, sweepPlace{run.Store, output.Dir, "output " + name}, output.Results, program)
	})
	return isOutput, err
}

// warnOfKept names the cells that the run counts as done, although they have no result to show.
func warnOfKept(ctx context.Context, cmd *cobra.Command, results *sweep.Array[any]) {
	type tally struct {
		count int
		first sweep.Entry[any]
	}
	var failed, unreadable tally
	// The run itself reports a store that fails.
	for entry := range results.All(ctx) {
		if entry.Err == nil {
			continue
		}
		kind := &unreadable
		if errors.Is(entry.Err, sweep.ErrFailed) {
			kind = &failed
		}
		if kind.count++; kind.count == 1 {
			kind.first = entry
		}
	}
	warn := func(kind tally, what string) {
		if kind.count > 0 {
			notef(cmd, "warning: keeping %s %s, first cell %v: %v", display.Count(kind.count, "cell"), what, kind.first.Index, kind.first.Err)
		}
	}
	warn(failed, "that failed in pipefunc")
	warn(unreadable, "that cannot be read here")
}
