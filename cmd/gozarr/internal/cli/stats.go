package cli

import (
	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/printer"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

type statsFlags struct {
	stores storeFlags
	pick   pickFlags
	asJSON bool
}

func newStatsCommand() *cobra.Command {
	f := &statsFlags{}
	cmd := &cobra.Command{
		Use:   "stats LOCATION",
		Short: "Sum up the values of an array or of a group's variables",
		Long: `Print the count, the least, the greatest, the mean and the standard deviation of
the decoded values of an array, or of each data variable of a group.

Values are unpacked. NaN, _FillValue, missing_value and what lies outside the
valid range are missing, and count leaves them out. std divides by count. Sums
are exact, so the figures do not depend on the chunks or on the machine.
Variables that hold neither real numbers nor times are named on standard error.

With --json, an object has count, missing, min, max, mean and std under the path
of each variable, or under "" for an array alone. The last four are null without
values, and may be "Infinity", "-Infinity" or "NaN" with infinite ones. Times are
numbers in their own units there.`,
		Example: `  gozarr stats weather.zarr
  gozarr stats weather.zarr --vars t2m --where time=2020-03,lat=35..60 --json`,
		Args: needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.pick.check(); err != nil {
				return err
			}
			run := func(_ *location.Location, node zarr.Node) error { return f.run(cmd, node) }
			return f.stores.read(cmd.Context(), args[0], withNode(cmd.Context(), run))
		},
	}
	f.pick.add(cmd)
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print JSON, with every digit")
	f.stores.addReading(cmd)
	return cmd
}

func (f *statsFlags) run(cmd *cobra.Command, node zarr.Node) error {
	asked, _, err := f.pick.asked(cmd, node)
	if err != nil {
		return err
	}
	bar := startProgress(cmd, "reading", inBytes)
	options := blocks.Streaming(0, store.TraitsOf(node.Store()).Remote)
	options.Progress = bar.set
	found, err := variables.Stats(cmd.Context(), asked, options, func(message string) {
		bar.stop()
		notef(cmd, "warning: %s", message)
	})
	bar.stop()
	if err != nil {
		return err
	}
	if f.asJSON {
		return printer.StatsJSON(cmd.OutOrStdout(), found)
	}
	return printer.Stats(cmd.OutOrStdout(), found)
}
