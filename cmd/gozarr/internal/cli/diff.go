package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/store/location"
)

func newDiffCommand() *cobra.Command {
	var stores storeFlags
	var absolute, relative float64
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Compare two arrays or hierarchies",
		Long: `Compare structure, attributes, values and side files, and print a line for each
difference. The exit status is 1 if there is any.

Format, chunks, shards and codecs are not compared. Values are compared bit for
bit: a NaN equals the same NaN, and -0.0 differs from 0.0. Arrays that cannot be read
are equal only if they store the same bytes under the same metadata.

With --atol or --rtol, even of 0, decoded values are compared, and a equals b if
|a - b| <= atol + rtol * |b|. A missing value equals only another. Dates must be
the same instants, in whatever units, and durations are converted to those of B.
Types, fill values and attributes that only describe the encoding are then not
compared. Arrays that cannot be decoded are still compared bit for bit.

Between two versions of an Icechunk repository, the chunks that they share are not read.`,
		Example: `  gozarr diff weather.zarr series.zarr
  gozarr diff repo@v1 repo@main
  gozarr diff packed.zarr weather.zarr --atol 0.005`,
		Args: needArgs("A", "B"),
		RunE: func(cmd *cobra.Command, args []string) error {
			decodes := cmd.Flags().Changed("atol") || cmd.Flags().Changed("rtol")
			opts := optionIf(decodes, dataset.Tolerance(absolute, relative))
			return stores.read(cmd.Context(), args[0], func(a *location.Location) error {
				return stores.read(cmd.Context(), args[1], func(b *location.Location) error { return runDiff(cmd, a, b, opts) })
			})
		},
	}
	addFlag(cmd, &absolute, "atol", "X", "compare decoded values, and let them differ by this much", parseTolerance)
	addFlag(cmd, &relative, "rtol", "X", "compare decoded values, and let them differ by this share of B's", parseTolerance)
	offer(cmd, "atol")
	offer(cmd, "rtol")
	stores.addReading(cmd)
	return cmd
}

func parseTolerance(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || !(x >= 0) || math.IsInf(x, 0) {
		return 0, errors.New("give a finite number that is not negative, such as 0.01 or 1e-6")
	}
	return x, nil
}

func runDiff(cmd *cobra.Command, first, second *location.Location, opts []dataset.Option) error {
	a, err := openNode(cmd.Context(), first, allowOpaque)
	if err != nil {
		return err
	}
	b, err := openNode(cmd.Context(), second, allowOpaque)
	if err != nil {
		return err
	}
	bar := startProgress(cmd, "comparing", inBytes)
	differences, err := dataset.Diff(cmd.Context(), a, b, append(opts, dataset.Progress(bar.set))...)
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
