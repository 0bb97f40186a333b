package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/slurm"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/store/location"
	"github.com/gozarr/zarr/store/zipstore"
)

func init() { register(newCopyCommand) }

type copyCommand struct {
	cmd    *cobra.Command
	stores storeFlags
	layout layoutFlags
	jobs   jobFlags
	memory int64

	temp, stage                        string
	overwrite, resume, dryRun, verbose bool
	// copied holds each array's layouts, for --verbose.
	copied []copiedArray
}

func newCopyCommand() *cobra.Command {
	c := &copyCommand{}
	c.cmd = &cobra.Command{
		Use:   "copy SRC DST",
		Short: "Copy, convert and rechunk an array or a hierarchy",
		Long: `Copy, convert and rechunk an array or a hierarchy.

Either side may be a zip or a local .npy file. What no flag changes stays as it is,
and chunks whose layout stays are checked and keep their bytes. In a hierarchy, named
extents apply to every array that has such an axis, and plain ones to every array
of that rank.

DST gets its metadata last, so that nobody opens an unfinished copy. One that was
stopped is taken up by the same command with --resume.`,
		Example: `  gozarr copy maps.zarr series.zarr --chunks time=-1,lat=16,lon=16 --max-memory 256MiB
  gozarr copy old.zarr s3://bucket/new.zarr --zarr-format 3 --shards time=240
  gozarr copy maps.zarr series.zarr --chunks time=-1,lat=16,lon=16 --slurm 32 --slurm-option=--time=2:00:00
  gozarr copy run.zarr/t2m t2m.npy`,
		Args: needArgs("SRC", "DST"),
		RunE: func(_ *cobra.Command, args []string) error { return c.run(args[0], args[1]) },
	}
	flags := c.cmd.Flags()
	c.layout.add(c.cmd)
	addSize(c.cmd, &c.memory, "max-memory", "most memory for values (default 1GiB, or what one chunk needs)")
	flags.StringVar(&c.temp, "temp", "", "`LOCATION` for values on their way between very different layouts (default: inside DST)")
	flags.BoolVar(&c.overwrite, "overwrite", false, "replace an array, a group, an unfinished copy or a .npy file")
	flags.BoolVar(&c.resume, "resume", false, "take up a copy that was stopped, or begin one")
	flags.BoolVar(&c.dryRun, "dry-run", false, "check everything, print the plan and its cost, and change nothing")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "once the target is finished, print a line for each array and the time taken")
	c.jobs.add(c.cmd)
	addChoice(c.cmd, &c.stage, "stage", "do one stage; all parts of each must end before the next begins",
		string(dataset.StagePrepare), string(dataset.StageSpread), string(dataset.StageWrite), string(dataset.StageFinish))
	c.stores.addWriting(c.cmd)
	return c.cmd
}

// isShared reports whether other processes do some of the work.
func (c *copyCommand) isShared() bool { return c.jobs.slurm > 0 || c.jobs.part.n > 0 || c.stage != "" }

func (c *copyCommand) run(src, dst string) error {
	switch {
	case c.jobs.slurm > 0 && c.stage != "":
		return usagef("--slurm submits every stage; use one of --slurm and --stage")
	case strings.EqualFold(filepath.Ext(dst), ".npz"):
		return advise(fmt.Errorf("%s: NumPy's .npz cannot be written: %w", dst, errors.ErrUnsupported), "Copy each array to a .npy file, or all of them to a .zip.")
	case c.overwrite && c.isShared() && c.jobs.slurm == 0 && c.stage != string(dataset.StagePrepare):
		return usagef("a part with --overwrite could erase the work of the others; run --stage prepare --overwrite first")
	}
	if err := c.jobs.check(); err != nil {
		return err
	}
	limitMemory(c.memory)
	began := time.Now()
	if err := c.copy(src, dst); err != nil || !c.verbose || c.copied == nil {
		return err
	}
	return printCopied(c.cmd, c.copied, time.Since(began))
}

func (c *copyCommand) copy(src, dst string) error {
	return c.withTemp(func(opts ...dataset.Option) error {
		opts = append(opts, dataset.MaxMemory(int(min(c.memory, math.MaxInt))))
		return c.withSource(src, func(from copySource) error {
			if isNPY(dst) {
				return adviseOnBudget(c.toNPY(from, dst, opts))
			}
			return c.stores.write(c.cmd.Context(), dst, func(to *location.Location) error {
				return adviseOnBudget(c.toZarr(from, to, opts))
			})
		})
	})
}

// limitMemory makes the collector keep the process near a budget, unless that is 0.
func limitMemory(budget int64) {
	const programBytes = 24 << 20
	if budget > 0 && budget < math.MaxInt64/2 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(budget + programBytes)
	}
}

func adviseOnBudget(err error) error {
	if e, ok := errors.AsType[*dataset.BudgetError](err); ok {
		unit, name := 1<<20, "MiB"
		if e.Least < unit {
			unit, name = 1<<10, "KiB"
		}
		return advise(err, "Give --max-memory %d%s or more.", (e.Least+unit-1)/unit, name)
	}
	return err
}

func (c *copyCommand) withTemp(use func(...dataset.Option) error) error {
	if c.temp == "" {
		return use()
	}
	return c.stores.read(c.cmd.Context(), c.temp, func(at *location.Location) error {
		temp, err := objects.Writer(at.Store)
		if err != nil || at.Path != "" {
			return usagef("--temp must be a folder or a prefix that can be written, outside any hierarchy")
		}
		return use(dataset.Temp(temp))
	})
}

// copySource is what a copy reads.
type copySource struct {
	node zarr.Node
	// name is the same however the source was spelled, as far as that can be told.
	name string
	// at is nil for a .npy file.
	at *location.Location
}

func (c *copyCommand) withSource(text string, use func(copySource) error) error {
	ctx := c.cmd.Context()
	if isNPY(text) {
		return withNPY(ctx, text, use)
	}
	return c.stores.read(ctx, text, func(at *location.Location) error {
		node, err := openNode(ctx, at)
		if err != nil {
			return err
		}
		return use(copySource{node, canonicalName(at.String()), at})
	})
}

func (c *copyCommand) toZarr(from copySource, to *location.Location, opts []dataset.Option) error {
	ctx := c.cmd.Context()
	_, isZip := to.Store.(*zipstore.Writer)
	switch {
	case from.at != nil && from.at.Contains(to):
		return advise(fmt.Errorf("the target %s is, or lies inside, the source %s", to, from.at), "Choose a target outside it.")
	case from.at != nil && to.Contains(from.at):
		return advise(fmt.Errorf("the source %s lies inside the target %s", from.at, to), "Choose another target.")
	case isZip && c.isShared():
		return usagef("a zip is written in one piece, so its copy cannot be shared among parts")
	}
	relayout, err := c.layout.forCopy(ctx, from)
	if err != nil {
		return err
	}
	if c.verbose && !c.dryRun {
		copied := map[string]copiedArray{}
		relayout = noteLayouts(relayout, copied, from.at == nil)
		defer func() {
			if isFinished(ctx, to) {
				c.copied = slices.AppendSeq([]copiedArray{}, maps.Values(copied))
			}
		}()
	}
	opts = append(opts, dataset.SourceName(from.name), dataset.Format(c.layout.format), dataset.Layout(relayout),
		dataset.Part(c.jobs.part.k, c.jobs.part.n), dataset.Only(dataset.Stage(c.stage)))
	opts = slices.Concat(opts, optionIf(c.overwrite, dataset.Overwrite()), optionIf(c.resume, dataset.Resume()))
	if c.jobs.slurm > 0 {
		opts = append(opts, dataset.Part(0, c.jobs.slurm), dataset.Only(dataset.StagePrepare))
	}
	if c.dryRun || c.jobs.slurm > 0 {
		plan, err := dataset.PlanCopy(ctx, to.Store, to.Path, from.node, opts...)
		if err != nil {
			return c.explain(err, to, false)
		}
		if c.dryRun {
			return printPlan(c.cmd, plan)
		}
		if err := dataset.Copy(ctx, to.Store, to.Path, from.node, opts...); err != nil || isFinished(ctx, to) {
			return c.explain(err, to, false)
		}
		return c.explain(c.submit(plan), to, true)
	}
	bar, begun := startProgress(c.cmd, "copying", inBytes), false
	err = dataset.Copy(ctx, to.Store, to.Path, from.node, append(opts, dataset.Progress(func(done, total int64) {
		begun = true
		bar.set(done, total)
	}))...)
	bar.stop()
	if err == nil && c.stage == "" && c.jobs.part.n > 1 && !isFinished(ctx, to) {
		notef(c.cmd, "part %d/%d is done; %s will open once the other parts are", c.jobs.part.k, c.jobs.part.n, to)
	}
	return c.explain(err, to, begun && !isZip)
}

// copyFolder is where an unfinished copy keeps its record and its temporary objects.
const copyFolder = ".gozarr-copy"

func isFinished(ctx context.Context, to *location.Location) bool {
	for range objects.List(ctx, to.Store, objects.Join(to.Path, copyFolder), true) {
		return false
	}
	_, err := zarr.OpenNode(ctx, to.Store, to.Path)
	return err == nil
}

// explain says what to do about a copy that failed.
func (c *copyCommand) explain(err error, to *location.Location, resumable bool) error {
	switch named := fmt.Errorf("%s: %w", to, err); {
	case errors.Is(err, dataset.ErrMismatch):
		return advise(named, "Repeat the command that began it, or start again with --overwrite.")
	case errors.Is(err, dataset.ErrUnfinished) && errors.Is(err, fs.ErrExist):
		return advise(named, "Take it up with --resume, or start again with --overwrite.")
	case errors.Is(err, fs.ErrExist) && !c.overwrite:
		return advise(named, "Choose another target, or replace an array or a group with --overwrite.")
	case resumable:
		return advise(err, "What is done is kept: add --resume to the same command to do the rest.")
	}
	return err
}

// submit queues the stages that follow the preparation.
func (c *copyCommand) submit(plan *dataset.Plan) error {
	stages := []dataset.Stage{dataset.StageSpread, dataset.StageWrite, dataset.StageFinish}
	if !slices.ContainsFunc(plan.Arrays, func(a dataset.ArrayPlan) bool { return a.Method == dataset.MethodSpread }) {
		stages = stages[1:]
	}
	var steps []slurm.Step
	for _, stage := range stages {
		step, err := workerStep(c.cmd, "overwrite", "verbose")
		if err != nil {
			return err
		}
		if step.Name, step.Head = step.Name+"-"+string(stage), append(step.Head, "--stage="+string(stage)); stage != dataset.StageFinish {
			step.Parts = c.jobs.slurm
		}
		steps = append(steps, step)
	}
	return c.jobs.submit(c.cmd, steps...)
}
