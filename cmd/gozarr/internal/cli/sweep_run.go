package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/sweepexec"
	"github.com/gozarr/zarr/cmd/gozarr/internal/sweepview"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
	"github.com/gozarr/zarr/sweep"
)

// failuresShown bounds the messages about failed cells, which often share one cause.
const failuresShown = 20

type sweepRunner struct {
	stores  storeFlags
	jobs    jobFlags
	axes    []string
	workers int
	packed  bool
	timeout time.Duration
	retries int

	programChanged bool
}

func newSweepRun() *cobra.Command {
	var r sweepRunner
	cmd := &cobra.Command{
		Use:   "run OUT [--axis NAME=VALUES...] -- PROGRAM [ARG...]",
		Short: "Run a program for each missing cell, and store the JSON that it prints",
		Long: `Run a program for each missing cell, and store the one JSON value that it prints.
{NAME} in its arguments stands for the value of that axis. No shell is involved.
The value is stored as the pickle of what Python's json would read, NaN included.
A cell whose program fails stays missing, and the exit status is then 1. The cause
and the last 64 KiB of standard error are stored: see "gozarr sweep status".

Values:
  VALUES are separated by commas, and are passed on as typed. They are recorded as
  numbers unless that would lose something, as with 007 or 3.10. START:STOP[:STEP]
  is a range without its STOP, in exact decimals. Texts that have commas or look
  like a range go in a JSON list: '["a,b","12:30"]'.

Resuming and growing:
  To resume, give the same command again. Once the sweep has results, another command
  is refused, and so is a change to a script or executable that it names by a path.
  Modules, data, the environment and commands on the PATH are not compared.
  To add values to an axis, give them anywhere among all the old ones. Only the new
  cells run, and they are listed after the old. Numbers match by value. To run a part
  of the grid, give fewer values. One axis cannot both gain values and leave some out.

Interrupts and timeouts:
  After Ctrl-C, SIGTERM or SIGHUP the programs get SIGINT and 5 s to end. Their cells
  stay missing, whatever they print. At --timeout a program and its descendants get
  SIGTERM, and SIGKILL a second later. What the programs leave running is ended with
  the sweep, even if gozarr is killed, so start a server that is to stay beforehand.
  Linux finds descendants by their "ulimit -x", and misses one that changes it or runs
  as another user. The idle "cat" beside the programs is there to notice signals:
  ending it interrupts the sweep. Output that passes through a background process,
  such as tee, has 5 s more to arrive; end a bare number with a newline.

Continuing a pipefunc run:
  OUT may be RUN/outputs/NAME. No --axis is needed: {NAME} stands for an input in that
  output's mapspec, a string as it is and any other value as JSON. If the run has one
  function, it may also be any other input or default. Write other values out, since a
  run does not record which its functions take and which they have "bound".
  With internal axes the program prints lists of their shape. An output is refused if
  its function has several, if it is mapped over another mapped output, or if its
  storage is a dict. Cells that pipefunc has done are kept, even those that failed or
  cannot be read here; files that it left cut short are not.`,
		Example: `  gozarr sweep run out.zarr --axis lr=0.1,0.01 --axis seed=0:10 -- ./simulate --lr {lr} --seed {seed}
  gozarr sweep run out.zarr --axis x=0:1:0.001 --packed --slurm 8 -- python solve.py {x}
  gozarr sweep run out.zarr --axis n=1:100 --timeout 10m --retries 2 -- ./solve {n}
  gozarr sweep run my_run/outputs/fit -- ./fit {rate} {seed}`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return usagef("give OUT, and then the program after --")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0], args[1:]) },
	}
	cmd.Flags().StringArrayVar(&r.axes, "axis", nil, "sweep a parameter, given as `NAME=VALUES`; may be repeated")
	addFlag(cmd, &r.workers, "workers", "N", "run N programs at once (default: one for each processor)", parseCount)
	cmd.Flags().BoolVar(&r.packed, "packed", false, "keep thousands of cells in each file of a new sweep")
	cmd.Flags().BoolVar(&r.programChanged, "program-changed", false, "keep the cells that another command computed, and do the rest with this one")
	addFlag(cmd, &r.timeout, "timeout", "DURATION", "end a cell's program after this time, such as 90s or 2h", parseTimeout)
	addFlag(cmd, &r.retries, "retries", "N", "try a cell that fails up to N more times", parseRetries)
	offer(cmd, "timeout")
	offer(cmd, "retries")
	offer(cmd, "axis")
	offer(cmd, "workers")
	r.jobs.add(cmd)
	r.stores.addWritingNoCommit(cmd)
	return cmd
}

func parseTimeout(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("give a time above zero with its unit, such as 90s, 10m or 1h30m")
	}
	return d, nil
}

func parseRetries(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, errors.New("give a number from zero up")
	}
	return n, nil
}

func (r *sweepRunner) parseAxes() ([]sweepexec.Axis, error) {
	axes := make([]sweepexec.Axis, len(r.axes))
	for i, text := range r.axes {
		var err error
		axes[i], err = sweepexec.ParseAxis(text)
		if err != nil {
			return nil, &usageError{err}
		}
	}
	return axes, nil
}

func newProgram(cmd *cobra.Command, axes []sweepexec.Axis, args []string) (*sweepexec.Program, error) {
	program, err := sweepexec.New(axes, args)
	if _, absent := errors.AsType[*exec.Error](err); absent {
		return nil, err
	} else if err != nil {
		return nil, &usageError{err}
	}
	for _, name := range program.Unused() {
		notef(cmd, "warning: the command lacks {%s}, so it is the same for every value of the axis %[1]s", name)
	}
	return program, nil
}

// checkKeepsResults refuses a zip and a repository, which would keep nothing of an interrupted run.
func checkKeepsResults(st store.Store) error {
	if hierarchy.IsTransaction(st) {
		return fmt.Errorf("lies in an Icechunk repository, which cannot keep the results of a sweep as they come; sweep elsewhere, and copy them: %w", errors.ErrUnsupported)
	}
	if store.TraitsOf(st).OneStep {
		return fmt.Errorf("is written in one piece, so it cannot keep the results of a sweep as they come: %w", zarr.ErrReadOnly)
	}
	return nil
}

func (r *sweepRunner) run(cmd *cobra.Command, out string, args []string) error {
	axes, err := r.parseAxes()
	if err != nil {
		return err
	}
	if err := r.jobs.check(); err != nil {
		return err
	}
	if isOutput, err := r.continueOutput(cmd, out, axes, args); isOutput || err != nil {
		return err
	}
	if len(axes) == 0 {
		return usagef("give at least one --axis, such as --axis seed=0:10, or the folder outputs/NAME of a pipefunc run")
	}
	program, err := newProgram(cmd, axes, args)
	if err != nil {
		return err
	}
	return r.stores.write(cmd.Context(), out, func(at *location.Location) error {
		if err := checkKeepsResults(at.Store); err != nil {
			return fmt.Errorf("%s %w", at, err)
		}
		if err := sweepexec.CheckFolder(cmd.Context(), at.Store, at.Path); err != nil {
			return fmt.Errorf("%s: %w", at, err)
		}
		place := sweepPlace{at.Store, at.Path, at.String()}
		results, err := r.open(cmd, place, program)
		if err != nil {
			return err
		}
		return r.complete(cmd, place, results, program)
	})
}

// sweepPlace is the folder of a sweep in a store, with its name for messages.
type sweepPlace struct {
	store     store.Store
	dir, name string
}

// complete computes the missing cells, or has Slurm do that.
func (r *sweepRunner) complete(cmd *cobra.Command, at sweepPlace, results *sweep.Array[any], program *sweepexec.Program) error {
	program.Block = results.Spec().InternalShape
	program.Timeout = r.timeout
	identity, err := r.identify(cmd.Context(), at, program)
	switch {
	case err != nil:
	case r.jobs.slurm > 0:
		err = r.submit(cmd)
	default:
		err = r.compute(cmd, results, program, identity)
	}
	if errors.Is(err, sweepexec.ErrOtherProgram) {
		return adviseOnProgram(at, err)
	}
	return advise(err, "What is done is kept: give the same command again to do the rest.")
}

func adviseOnProgram(at sweepPlace, err error) error {
	if !errors.Is(err, sweepexec.ErrOtherProgram) {
		return err
	}
	return advise(fmt.Errorf("%s: %w", at.name, err), "Give another folder, or add --program-changed if the cells that are done still hold.")
}

// identify makes sure that the sweep has no results of another program.
func (r *sweepRunner) identify(ctx context.Context, at sweepPlace, program *sweepexec.Program) (*sweepexec.Identity, error) {
	values, err := sweepexec.OpenAttributes(ctx, at.store, at.dir)
	if err != nil {
		return nil, err
	}
	identity, err := program.Identify(values)
	if err != nil {
		return nil, err
	}
	if r.programChanged {
		return identity, identity.Replace(ctx)
	}
	return identity, identity.Check()
}

func (r *sweepRunner) submit(cmd *cobra.Command) error {
	step, err := workerStep(cmd)
	if err != nil {
		return err
	}
	step.Parts = r.jobs.slurm
	return r.jobs.submit(cmd, step)
}

func (r *sweepRunner) compute(cmd *cobra.Command, results *sweep.Array[any], program *sweepexec.Program, identity *sweepexec.Identity) error {
	bar := startProgress(cmd, "cells", inItems)
	ctx, finish := program.Supervise(cmd.Context())
	// A program that is refused has no failures to store.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	compute := func(ctx context.Context, c sweep.Cell) ([]any, error) {
		values, err := identity.Compute(ctx, c)
		if errors.Is(err, sweepexec.ErrOtherProgram) {
			stop()
		}
		return values, err
	}
	report, err := sweep.RunBlocks(ctx, results, compute, sweep.Retries(r.retries), sweep.KeepFailures(),
		sweep.Workers(r.workers), sweep.Part(r.jobs.part.k, max(r.jobs.part.n, 1)),
		sweep.Progress(func(p sweep.Report) { bar.set(int64(p.Computed+len(p.Failed)), int64(p.Total-p.Skipped)) }))
	bar.stop()
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), sweepexec.ErrInterrupted) {
		err = sweepexec.ErrInterrupted
	}
	if terminated := finish(); terminated > 0 {
		notef(cmd, "warning: terminated %d of the programs' processes, which were still running", terminated)
	}
	if err := identity.Refusal(); err != nil {
		return err
	}
	for i, failure := range report.Failed {
		if i == failuresShown {
			notef(cmd, "and %d more", len(report.Failed)-i)
			break
		}
		notef(cmd, "%s: %v%s", program.Label(failure.Cell), failure.Err, sweepview.AttemptsText(failure.Attempts))
	}
	if errors.Is(err, sweep.ErrFailed) {
		return fmt.Errorf(`%v; "gozarr sweep status --logs" shows the logs`, report)
	}
	if isTerminal(cmd.ErrOrStderr()) {
		notef(cmd, "%v", report)
	}
	return err
}
