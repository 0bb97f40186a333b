package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/store/location"
)

func newDiffCommand() *cobra.Command {
	var stores storeFlags
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Compare two arrays or hierarchies",
		Long: `Compare structure, attributes, values and side files, and print a line for each
difference. The exit status is 1 if there is any.

Format, chunks, shards and codecs are not compared. Values are compared bit for
bit: a NaN equals the same NaN, and -0.0 differs from 0.0.`,
		Example: "  gozarr diff weather.zarr series.zarr",
		Args:    needArgs("A", "B"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return stores.read(cmd.Context(), args[0], func(a *location.Location) error {
				return stores.read(cmd.Context(), args[1], func(b *location.Location) error { return runDiff(cmd, a, b) })
			})
		},
	}
	stores.addReading(cmd)
	return cmd
}

func runDiff(cmd *cobra.Command, first, second *location.Location) error {
	a, err := openNode(cmd.Context(), first, allowOpaque)
	if err != nil {
		return err
	}
	b, err := openNode(cmd.Context(), second, allowOpaque)
	if err != nil {
		return err
	}
	bar := startProgress(cmd, "comparing", inBytes)
	differences, err := dataset.Diff(cmd.Context(), a, b, dataset.Progress(bar.set))
	bar.stop()
	if err != nil {
		return err
	}
	for _, difference := range differences {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), difference); err != nil {
			return err
		}
	}
	if len(differences) > 0 {
		return errReported
	}
	if isTerminal(cmd.ErrOrStderr()) {
		notef(cmd, "No differences.")
	}
	return nil
}
