package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

func newMvCommand() *cobra.Command {
	var stores storeFlags
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "mv SRC DST",
		Short: "Rename an array or a group within its hierarchy",
		Long: `Rename an array or a group within its hierarchy.

DST is the node's new path, and must be free. On disk the folder is renamed. In a
bucket the server copies each object, and then SRC is removed. If it is stopped, one of
the two is whole, and the same command finishes the work.

Consolidated metadata, the lists of NCZarr and OME-Zarr, and attributes such as
coordinates, bounds and grid_mapping follow. What cannot is named: an axis keeps its
name when its coordinate gets another.`,
		Example: `  gozarr mv weather.zarr/t2m weather.zarr/tas
  gozarr mv s3://bucket/runs.zarr/new s3://bucket/runs.zarr/2024/spring`,
		Args: needArgs("SRC", "DST"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseDocuments(args); err != nil {
				return err
			}
			return stores.write(cmd.Context(), args[0], func(from *location.Location) error {
				path, err := pathBeside(cmd, &stores, from, args[1])
				if err != nil {
					return err
				}
				stores.commit.detail = " /" + path
				bar := startProgress(cmd, "moving", inBytes)
				defer bar.stop()
				opts := append(optionIf(dryRun, dataset.DryRun()), dataset.Progress(bar.set), bar.warnings(cmd))
				return explainMove(dataset.Move(cmd.Context(), from.Store, from.Path, path, opts...), from)
			})
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check everything, name what would not follow, and change nothing")
	stores.addWriting(cmd)
	return cmd
}

// pathBeside returns the path of another location in the store of from.
func pathBeside(cmd *cobra.Command, stores *storeFlags, from *location.Location, text string) (string, error) {
	to, err := location.Open(cmd.Context(), text, stores.options()...)
	if err != nil {
		return "", asUsage(err)
	}
	// A repository in the hierarchy's folder is no part of it.
	if _, err := to.FindFile(cmd.Context()); err != nil {
		return "", errors.Join(err, to.Discard())
	}
	path, isBeside := from.PathOf(to)
	if err := to.Discard(); err != nil || isBeside && from.Path != "" {
		return path, err
	}
	advice := "Use 'gozarr copy' and then 'gozarr rm'."
	if from.Path == "" {
		advice = "To move a whole hierarchy, or a repository with its history, move its folder with the system's or the cloud's own tools."
	}
	return "", advise(fmt.Errorf("%s and %s are not members of one hierarchy", from, to), "%s", advice)
}

func explainMove(err error, from *location.Location) error {
	switch named := fmt.Errorf("%s: %w", from, err); {
	case err == nil:
		return nil
	case errors.Is(err, zarr.ErrBusy), errors.Is(err, zarr.ErrReadOnly), errors.Is(err, dataset.ErrMismatch), errors.Is(err, fs.ErrInvalid):
		return named
	case errors.Is(err, fs.ErrExist), errors.Is(err, dataset.ErrOverlap), errors.Is(err, zarr.ErrNodeType), errors.Is(err, store.ErrInvalidKey):
		return advise(named, "Nothing was changed. Give a new path that is free, with the node's name at its end.")
	case errors.Is(err, fs.ErrNotExist):
		return advise(named, absentAdvice)
	default:
		return advise(named, "Nothing is lost. Once the cause is gone, give the same command again.")
	}
}
