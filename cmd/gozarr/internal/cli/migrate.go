package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/store/location"
)

func newMigrateCommand() *cobra.Command {
	var stores storeFlags
	var dryRun, overwrite bool
	cmd := &cobra.Command{
		Use:   "migrate LOCATION",
		Short: "Turn Zarr v2 into v3 in place, without rewriting chunks",
		Long: `Turn Zarr v2 into v3 in place, without rewriting chunks.

Names of axes, missing values and consolidated metadata move to where xarray looks
for them in v3, and OME-Zarr 0.4 becomes 0.5. A codec that the v3 specification lacks
is named, since some programs then no longer read the array; look with --dry-run first.

Nothing changes unless every node can be converted. It refuses filters that v3 cannot
express, a node inside a v2 group, and a member that is a symbolic link. If it is
stopped, the hierarchy stays readable, and the same command finishes the work. A node
that another writer creates meanwhile may stay in v2 until the next migration.

A zarr.json that another program left beside the v2 documents is replaced only with
--overwrite, and the attributes that only it has are kept. If it has other values or
contradicts an attribute, remove whichever of the two is out of date.`,
		Example: `  gozarr migrate weather.zarr --dry-run
  gozarr migrate weather.zarr`,
		Args: needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return stores.write(cmd.Context(), args[0], withNode(cmd.Context(), func(at *location.Location, node zarr.Node) error {
				opts := append(optionIf(dryRun, dataset.DryRun()), optionIf(overwrite, dataset.Overwrite())...)
				paths, err := dataset.Migrate(cmd.Context(), node, append(opts, warnings(cmd))...)
				switch {
				case errors.Is(err, zarr.ErrBusy):
					return err
				case errors.Is(err, fs.ErrExist):
					return advise(err, "Nothing was changed. To make the v3 metadata anew from that of v2, add --overwrite.")
				case errors.Is(err, codec.ErrUnsupported):
					return advise(err, "Nothing was changed. Where the chunks can be read, 'gozarr copy --zarr-format 3' rewrites them.")
				case err != nil && paths != nil:
					return advise(err, "The hierarchy can still be read. Give the same command again to finish.")
				case err != nil:
					return advise(err, "Nothing was changed.")
				case paths == nil:
					notef(cmd, "%s is in Zarr v3 already", at)
				}
				for i := 0; dryRun && i < len(paths) && err == nil; i++ {
					_, err = fmt.Fprintf(cmd.OutOrStdout(), "would migrate /%s\n", display.Text(paths[i]))
				}
				return err
			}))
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check everything, list the nodes, and change nothing")
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace v3 metadata that another program left beside that of v2")
	stores.addWriting(cmd)
	return cmd
}
