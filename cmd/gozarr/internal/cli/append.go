package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

type appendCommand struct {
	stores       storeFlags
	layout       layoutFlags
	pick         pickFlags
	refer        virtualFlag
	dim, overlap string
	memory       int64

	create, noGaps, round, dryRun, discard bool
}

func newAppendCommand() *cobra.Command {
	a := &appendCommand{overlap: string(dataset.OverlapRefuse)}
	cmd := &cobra.Command{
		Use:   "append SRC... DST --dim NAME",
		Short: "Check a dataset, then append it to another along one axis",
		Long: `Check a dataset, then append it to another along one axis.

Nothing changes unless the arrays without that axis are equal, its coordinate
keeps its direction without overlap, and every value fits. Values are converted to
the target's type, scale, offset and units of time where that is exact. Attributes
that give them another meaning, such as another coordinate reference system, are
refused, and the others that are not kept are named.

Several sources, or a quoted pattern such as 'new/*.nc', are first joined as by
copy --concat, so they must not overlap each other. Append those that do one at a time.

--overlap knows a step by its coordinate. skip does not compare values, and replace
rewrites only the steps that differ, so under either a repeated command changes
nothing. A step that DST lacks must follow its last one.

--no-gaps goes by the most common distance among the last 13 steps of DST: a fixed
one, or months or years of its calendar, stamped at their start, middle or end.
Between the first two steps, only their bounds can show a gap.

--round never clips. It leaves dates, flags and the axis's coordinate exact, and takes
other coordinates only from float64 to float32.

--create copies the source, with its types, packing and units of time. Along the axis
a chunk holds about 1 MiB of steps, or the source's if that is more. The layout flags
bear only on a target that is being created.

--dim 0 is the first axis of an array, or of every array in a group whose axes have no
names; --drop those that are not to grow. Without a coordinate, a source that is given
twice is appended twice. A warning says so if DST already ends with its values.

Readers see new steps only once all are stored, but replaced ones as they are written.
If the append is stopped, the same command finishes it. In an Icechunk repository it
is one commit, or none; of two at once, the second is refused and can be given again.

'go doc github.com/gozarr/zarr/dataset Append' has the rules for values and attributes.`,
		Example: `  gozarr append today.zarr archive.zarr --dim time
  gozarr append 'inbox/*.nc' archive.zarr --dim time --create --overlap skip --no-gaps --discard-unfinished
  gozarr append corrected.nc europe.zarr --dim time --overlap replace --round --vars t2m --where lat=35..60
  gozarr append take2.npy recording.zarr --dim 0 --create`,
		Args: needSources,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(a.checkFlags(), a.pick.check(), a.refer.check(cmd)); err != nil {
				return err
			}
			if err := a.appendAll(cmd, args[:len(args)-1], args[len(args)-1]); err != nil {
				return err
			}
			return a.refer.report(cmd, a.dryRun)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&a.dim, "dim", "", "`NAME` of the axis to append along, or its number if axes have no names")
	cobra.CheckErr(cmd.MarkFlagRequired("dim"))
	offer(cmd, "dim")
	flags.BoolVar(&a.create, "create", false, "make DST if it is absent")
	addChoice(cmd, &a.overlap, "overlap", "what to do with the steps that DST already has",
		string(dataset.OverlapRefuse), string(dataset.OverlapSkip), string(dataset.OverlapReplace))
	flags.BoolVar(&a.noGaps, "no-gaps", false, "refuse a step that breaks the rhythm of the axis")
	flags.BoolVar(&a.round, "round", false, "accept the precision of DST, and print the largest error")
	a.pick.add(cmd)
	a.refer.add(cmd)
	a.layout.add(cmd)
	addSize(cmd, &a.memory, "max-memory", "most memory for values and codecs (default 1GiB, less under a memory limit)")
	flags.BoolVar(&a.dryRun, "dry-run", false, "check everything, and change nothing")
	flags.BoolVar(&a.discard, "discard-unfinished", false, "first undo an append of another source that was stopped, or with --create such a copy")
	a.stores.addWriting(cmd)
	return cmd
}

func (a *appendCommand) checkFlags() error {
	switch {
	case a.dim == "":
		return usagef("--dim must name an axis")
	case a.layout.isGiven() && !a.create:
		return usagef("--chunks, --shards, --compressor and --zarr-format need --create, since a target that exists keeps its layout")
	}
	return nil
}

// appendAll appends one source as it is, and several as their join.
func (a *appendCommand) appendAll(cmd *cobra.Command, patterns []string, dst string) error {
	ctx := cmd.Context()
	texts, err := a.stores.expand(ctx, patterns)
	if err != nil {
		return err
	}
	if len(texts) == 1 {
		return a.stores.read(ctx, texts[0], func(from *location.Location) error {
			return a.stores.write(ctx, dst, func(to *location.Location) error { return a.run(cmd, from, to) })
		})
	}
	return a.stores.write(ctx, dst, func(to *location.Location) error {
		return a.stores.withJoin(cmd, texts, target{Location: to, virtual: a.refer.wanted}, a.dim, a.memory, &a.pick, func(j join) error {
			a.layout.keepJoined = j.isZarr
			return a.appendNode(cmd, j.node, fmt.Sprintf("the join of %d sources", len(texts)), to)
		})
	})
}

func (a *appendCommand) run(cmd *cobra.Command, from, to *location.Location) error {
	if from.Contains(to) || to.Contains(from) {
		return fmt.Errorf("%w: %s and %s", dataset.ErrOverlap, from, to)
	}
	if err := (target{Location: to, virtual: a.refer.wanted}).checkHoldsReferences(); err != nil {
		return err
	}
	src, err := openNode(cmd.Context(), from)
	if err != nil {
		return err
	}
	return a.appendNode(cmd, src, from.String(), to)
}

// appendNode appends a node that messages call from.
func (a *appendCommand) appendNode(cmd *cobra.Command, src zarr.Node, from string, to *location.Location) error {
	job, err := a.prepare(cmd.Context(), src, to)
	if err != nil {
		return err
	}
	bar := startProgress(cmd, "appending", inBytes)
	err = job(slices.Concat(
		[]dataset.Option{dataset.Progress(bar.set), bar.warnings(cmd), dataset.MaxMemory(int(min(a.memory, math.MaxInt)))},
		[]dataset.Option{dataset.OnOverlap(dataset.Overlap(a.overlap))}, a.pick.options(), a.refer.options(),
		optionIf(a.noGaps, dataset.NoGaps()), optionIf(a.round, dataset.Round()),
		optionIf(a.dryRun, dataset.DryRun()), optionIf(a.discard, dataset.Overwrite())))
	bar.stop()
	if err == nil && a.dryRun {
		notef(cmd, "%s can be appended to %s", from, to)
	}
	return a.explain(err, to)
}

// prepare returns the job that the flags ask for.
func (a *appendCommand) prepare(ctx context.Context, src zarr.Node, to *location.Location) (func([]dataset.Option) error, error) {
	dst, err := openNode(ctx, to)
	isAbsent := errors.Is(err, fs.ErrNotExist)
	switch {
	case !a.create && isAbsent:
		return nil, advise(err, "To make the target, add --create.")
	case err != nil && !isAbsent:
		return nil, err
	case !a.create:
		return func(opts []dataset.Option) error { return dataset.Append(ctx, dst, src, a.dim, opts...) }, nil
	case store.TraitsOf(to.Store).FixedLayout:
		return nil, usagef("%s is written in one piece, and cannot grow", to)
	}
	relayout, err := a.layoutOfNew(ctx, src)
	if err != nil {
		return nil, err
	}
	return func(opts []dataset.Option) error {
		return dataset.CreateOrAppend(ctx, to.Store, to.Path, src, a.dim, append(opts, dataset.Format(a.layout.format), dataset.Layout(relayout))...)
	}, nil
}

// layoutOfNew returns what the flags do to each array of a new target. As in a
// copy, named extents are not meant for coordinates, which keep their long chunks along the axis.
func (a *appendCommand) layoutOfNew(ctx context.Context, src zarr.Node) (relayout, error) {
	picked, err := a.pick.rankedArrays(ctx, src, &a.layout)
	if err != nil {
		return nil, err
	}
	change, literal, err := a.layout.forCopy(ctx, src, picked)
	if err != nil || literal == nil {
		return change, err
	}
	members, err := membersOf(ctx, src)
	if err != nil {
		return nil, err
	}
	coordinates := meaningOf(members).Coordinates()
	return func(path string, spec *zarr.Spec) error {
		axis, before := slices.Index(spec.Dims, a.dim), slices.Clone(spec.Chunks)
		err := change(path, spec)
		if err == nil && coordinates[path] && axis >= 0 && before != nil && spec.Shards == nil {
			spec.Chunks[axis] = max(spec.Chunks[axis], before[axis])
		}
		return err
	}, nil
}

// explain says what to do about an append that failed.
func (a *appendCommand) explain(err error, to *location.Location) error {
	_, overBudget := errors.AsType[*dataset.BudgetError](err)
	_, needsUnpacking := errors.AsType[*cf.PackingError](err)
	_, isUsage := errors.AsType[*usageError](err)
	switch {
	case isUsage, errors.Is(err, zarr.ErrBusy), errors.Is(err, nd.ErrSelection):
		return err
	case overBudget:
		return adviseOnBudget(err)
	case needsUnpacking:
		return advise(err, "Nothing was appended. To take sources with any packing, DST must hold unpacked values: make it with 'gozarr copy --decode'.")
	case inRepository(to) && !errors.Is(err, fs.ErrExist):
		return advise(err, "Nothing was appended.")
	case errors.Is(err, dataset.ErrMismatch) && errors.Is(err, dataset.ErrUnfinished):
		return advise(err, "If this is the command that began that append, it can no longer be finished: add --discard-unfinished to drop it.")
	case errors.Is(err, dataset.ErrMismatch):
		return advise(err, "Nothing was appended.")
	case errors.Is(err, dataset.ErrUnfinished):
		return advise(err, "Run that job again to finish it. If it is an append that is not wanted, add --discard-unfinished.")
	case errors.Is(err, fs.ErrExist):
		return advise(fmt.Errorf("%s: %w", to, err), "Choose another target.")
	case a.overlap == string(dataset.OverlapReplace):
		return advise(err, "If the append had begun, the steps to replace may hold old and new values until the same command finishes it.")
	}
	return advise(err, "The target's old values are unharmed. If the append had begun, the same command finishes it.")
}
