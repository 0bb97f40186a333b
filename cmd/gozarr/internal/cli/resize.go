package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/layout"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store/location"
)

func newResizeCommand() *cobra.Command {
	var stores storeFlags
	var shape layout.Extents
	cmd := &cobra.Command{
		Use:   "resize LOCATION --shape EXTENTS",
		Short: "Grow or shrink an array, or an axis of a group",
		Long: `Grow or shrink an array, or an axis of a group.

New elements hold the fill value. Shrinking erases the values that are cut off.

In a group, every array with a named axis is resized, coordinates and bounds too. A
group further down whose own axis of that name has another length keeps it. Nothing
changes unless every array can. If it is stopped, the same command finishes the work.`,
		Example: `  gozarr resize image.zarr --shape 128,64
  gozarr resize weather.zarr --shape time=48`,
		Args: needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return stores.write(cmd.Context(), args[0], withNode(cmd.Context(), func(at *location.Location, node zarr.Node) error {
				if group, isGroup := node.(*zarr.Group); isGroup {
					return resizeGroup(cmd, at, group, shape)
				}
				return resizeArray(cmd, node.(*zarr.Array), shape)
			}))
		},
	}
	addFlag(cmd, &shape, "shape", "EXTENTS", "new shape: 128,64 or time=48; an axis that is -1 or not named keeps its extent", layout.ParseShape)
	cobra.CheckErr(cmd.MarkFlagRequired("shape"))
	stores.addWriting(cmd)
	return cmd
}

func resizeArray(cmd *cobra.Command, a *zarr.Array, shape layout.Extents) error {
	extents, err := shape.Resolve(a.Dims(), a.Shape(), a.Shape())
	if err != nil {
		return advise(err, "Nothing was changed. Check --shape.")
	}
	before := a.Shape()
	if err := a.Resize(cmd.Context(), extents); err != nil {
		return err
	}
	warnOfCoordinates(cmd, a, before)
	if declared, _ := handleOf(a).Docs.NCZarr("_nczarr_array"); declared != nil {
		notef(cmd, "warning: the lengths of its NCZarr dimensions stay as its groups declare them; netCDF-C opens it only while they agree")
	}
	return nil
}

// warnOfCoordinates names each axis on which a resized array has ceased to agree with its coordinate.
func warnOfCoordinates(cmd *cobra.Command, a *zarr.Array, before []int) {
	for axis, dim := range a.Dims() {
		length := a.Shape()[axis]
		if length == before[axis] {
			continue
		}
		coordinate, _ := nodetree.FindAbove(cmd.Context(), handleOf(a), dim) // only for a warning
		if coordinate != nil && slices.Equal(coordinate.Array.Dims, []string{dim}) && coordinate.Array.Shape[0] != length {
			notef(cmd, "warning: the coordinate /%s keeps its length of %d, and xarray opens the group only while they agree; "+
				"to resize both, name the group", coordinate.Path, coordinate.Array.Shape[0])
		}
	}
}

func resizeGroup(cmd *cobra.Command, at *location.Location, group *zarr.Group, shape layout.Extents) error {
	if shape.Names == nil {
		return advise(errors.New(at.String()+" is a group, so --shape must name its axes"), "Give one such as --shape time=48, or add an array to the location.")
	}
	lengths := map[string]int{}
	for i, name := range shape.Names {
		if shape.Values[i] != layout.Whole {
			lengths[name] = shape.Values[i]
		}
	}
	err := dataset.Resize(cmd.Context(), group, lengths, warnings(cmd))
	if errors.Is(err, nd.ErrShape) {
		return advise(err, "Nothing was changed. Check --shape.")
	}
	return err
}
