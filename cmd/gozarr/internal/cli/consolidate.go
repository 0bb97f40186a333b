package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/store/location"
)

func newConsolidateCommand() *cobra.Command {
	var stores storeFlags
	cmd := &cobra.Command{
		Use:   "consolidate LOCATION",
		Short: "Write a group's consolidated metadata",
		Long: `Store all the metadata below a group in one object, so that readers can list it
in one request. Later changes that gozarr makes keep that object up to date.
An array that has chunks but has lost its own metadata gets that back from the
old consolidated metadata.`,
		Example: "  gozarr consolidate weather.zarr",
		Args:    needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return stores.write(cmd.Context(), args[0], withNode(cmd.Context(), func(at *location.Location, node zarr.Node) error {
				group, ok := node.(*zarr.Group)
				if !ok {
					return advise(fmt.Errorf("%s is an array", at), "Only a group has consolidated metadata: give the group that holds it.")
				}
				return group.Consolidate(cmd.Context())
			}))
		},
	}
	stores.addWriting(cmd)
	return cmd
}
