package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

func newRmCommand() *cobra.Command {
	var stores storeFlags
	var recursive, dryRun bool
	cmd := &cobra.Command{
		Use:   "rm LOCATION",
		Short: "Remove an array, a group or an unfinished copy",
		Long: `Remove an array, a group or an unfinished copy.

Only metadata and chunks are removed; other files stay, and are named. Consolidated
metadata follows, and variables that still refer to what goes are named. If it is
stopped, whatever still opens is whole, and the same command removes the rest.`,
		Example: `  gozarr rm weather.zarr/rain
  gozarr rm s3://bucket/runs.zarr/2019 --recursive`,
		Args: needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseDocuments(args); err != nil {
				return err
			}
			return stores.write(cmd.Context(), args[0], func(at *location.Location) error {
				opts := slices.Concat(optionIf(recursive, dataset.Recursive()), optionIf(dryRun, dataset.DryRun()))
				err := dataset.Remove(cmd.Context(), at.Store, at.Path, append(opts, warnings(cmd))...)
				switch named := fmt.Errorf("%s: %w", at, err); {
				case errors.Is(err, dataset.ErrNotEmpty):
					return advise(named, "Nothing was changed. To remove them too, add --recursive.")
				case errors.Is(err, fs.ErrNotExist):
					return advise(named, absentAdvice)
				case err != nil:
					return named
				}
				// A store never removes its own folder. This fails if other files are left there.
				if folder := store.TraitsOf(at.Store).Folder; folder != "" && at.Path == "" && !dryRun {
					_ = os.Remove(folder)
				}
				return nil
			})
		},
	}
	cmd.Flags().BoolVarP(&recursive, "recursive", "r", false, "remove a group that has members, with all of them")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check everything, name what refers to the node, and change nothing")
	stores.addWriting(cmd)
	return cmd
}

// refuseDocuments fails if a location names a metadata document. Other commands take
// that for its node, but whoever removes or renames such a file does not mean all the values.
func refuseDocuments(texts []string) error {
	for _, text := range texts {
		if strings.Contains(text, "://") {
			text, _, _ = strings.Cut(text, "?")
		}
		if metadata.IsDocument(path.Base(filepath.ToSlash(text))) {
			return usagef("%s is a metadata document, and not an array or a group; if the node is meant, name its folder", text)
		}
	}
	return nil
}
