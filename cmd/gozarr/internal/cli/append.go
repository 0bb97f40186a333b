package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/store/location"
)

type appendCommand struct {
	stores          storeFlags
	dim             string
	memory          int64
	dryRun, discard bool
}

func newAppendCommand() *cobra.Command {
	a := &appendCommand{}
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
copy --concat.

Readers see the new values only once all are stored. If the append is stopped, the
same command finishes it.`,
		Example: `  gozarr append today.zarr archive.zarr --dim time`,
		Args:    needSources,
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.dim == "" {
				return usagef("--dim must name an axis")
			}
			return a.appendAll(cmd, args[:len(args)-1], args[len(args)-1])
		},
	}
	cmd.Flags().StringVar(&a.dim, "dim", "", "`NAME` of the axis to append along")
	cobra.CheckErr(cmd.MarkFlagRequired("dim"))
	offer(cmd, "dim")
	addSize(cmd, &a.memory, "max-memory", "most memory for values and codecs (default 1GiB, less under a memory limit)")
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, "check everything, and change nothing")
	cmd.Flags().BoolVar(&a.discard, "discard-unfinished", false, "first undo an append of another source that was stopped")
	a.stores.addWriting(cmd)
	return cmd
}

func (a *appendCommand) run(cmd *cobra.Command, from, to *location.Location) error {
	if from.Contains(to) || to.Contains(from) {
		return fmt.Errorf("%w: %s and %s", dataset.ErrOverlap, from, to)
	}
	src, err := openNode(cmd.Context(), from)
	if err != nil {
		return err
	}
	return a.appendNode(cmd, src, from.String(), to)
}

// appendNode appends a node that messages call from.
func (a *appendCommand) appendNode(cmd *cobra.Command, src zarr.Node, from string, to *location.Location) error {
	dst, err := openNode(cmd.Context(), to)
	if err != nil {
		return err
	}
	bar := startProgress(cmd, "appending", inBytes)
	err = dataset.Append(cmd.Context(), dst, src, a.dim, slices.Concat(
		[]dataset.Option{dataset.Progress(bar.set), bar.warnings(cmd), dataset.MaxMemory(int(min(a.memory, math.MaxInt)))},
		optionIf(a.dryRun, dataset.DryRun()), optionIf(a.discard, dataset.Overwrite()))...)
	bar.stop()
	_, overBudget := errors.AsType[*dataset.BudgetError](err)
	switch {
	case err == nil && a.dryRun:
		notef(cmd, "%s can be appended to %s", from, to)
	case errors.Is(err, zarr.ErrBusy):
		return err
	case overBudget:
		return adviseOnBudget(err)
	case errors.Is(err, dataset.ErrMismatch) && errors.Is(err, dataset.ErrUnfinished):
		return advise(err, "That append can no longer be finished. Add --discard-unfinished to drop it; the target keeps what it holds now.")
	case errors.Is(err, dataset.ErrMismatch):
		return advise(err, "Nothing was appended.")
	case errors.Is(err, dataset.ErrUnfinished):
		return advise(err, "Run that job again to finish it. If it is an append that is not wanted, add --discard-unfinished.")
	}
	return advise(err, "The target's old values are unharmed. If the append had begun, the same command finishes it.")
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
		return a.stores.withJoin(cmd, texts, target{Location: to}, a.dim, a.memory, func(j join) error {
			return a.appendNode(cmd, j.node, fmt.Sprintf("the join of %d sources", len(texts)), to)
		})
	})
}
