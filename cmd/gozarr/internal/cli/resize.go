package cli

import (
	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/cmd/gozarr/internal/layout"
	"github.com/gozarr/zarr/store/location"
)

func newResizeCommand() *cobra.Command {
	var stores storeFlags
	var shape layout.Extents
	cmd := &cobra.Command{
		Use:     "resize LOCATION --shape EXTENTS",
		Short:   "Grow or shrink an array",
		Long:    "Grow or shrink an array. New elements hold the fill value. Shrinking erases the values that are cut off.",
		Example: "  gozarr resize image.zarr --shape 128,64\n  gozarr resize weather.zarr/t2m --shape time=48",
		Args:    needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return stores.write(cmd.Context(), args[0], func(at *location.Location) error {
				a, err := openArray(cmd.Context(), at)
				if err != nil {
					return err
				}
				extents, err := shape.Resolve(a.Dims(), a.Shape(), a.Shape())
				if err != nil {
					return advise(err, "Nothing was changed. Check --shape.")
				}
				if err := a.Resize(cmd.Context(), extents); err != nil {
					return err
				}
				if declared, _ := handleOf(a).Docs.NCZarr("_nczarr_array"); declared != nil {
					notef(cmd, "warning: the lengths of its NCZarr dimensions stay as its groups declare them; netCDF-C opens it only while they agree")
				}
				return nil
			})
		},
	}
	addFlag(cmd, &shape, "shape", "EXTENTS", "new shape: 128,64 or time=48; an axis that is -1 or not named keeps its extent", layout.ParseShape)
	cobra.CheckErr(cmd.MarkFlagRequired("shape"))
	stores.addWriting(cmd)
	return cmd
}
