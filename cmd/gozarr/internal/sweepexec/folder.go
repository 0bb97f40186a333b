package sweepexec

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/runfolder"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/pipefunc"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
)

// ErrOccupied reports a folder with results or arrays that a new sweep would hide or join.
var ErrOccupied = errors.New("a sweep needs a folder of its own")

// CheckFolder returns [ErrOccupied] if dir has no sweep, but holds a pipefunc run, one
// of its outputs in another storage, or arrays. Logs, scripts and groups may be there.
func CheckFolder(ctx context.Context, st store.Store, dir string) error {
	if _, err := zarr.Open(ctx, st, keypath.Join(dir, "array")); !errors.Is(err, fs.ErrNotExist) {
		return nil // opening the sweep judges it
	}
	if _, err := sweep.Open[any](ctx, st, dir, sweep.Spec{}); err == nil {
		return nil // it is a file_array
	}
	_, err := runfolder.Open(ctx, st, dir)
	if err == nil {
		return fmt.Errorf("it is a pipefunc run folder, so give one of its outputs/NAME to continue that: %w", ErrOccupied)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, err = zarr.OpenGroup(ctx, st, dir)
	isGroup := err == nil
	for entry, err := range objects.List(ctx, st, dir, false) {
		name := path.Base(entry.Key)
		switch {
		case objects.CannotList(err):
			return nil
		case err != nil && entry.Link == "":
			return err
		case pipefunc.IsStorageFile(name):
			return fmt.Errorf("it holds results of pipefunc, such as %q: %w", name, ErrOccupied)
		case !isGroup || !entry.Folder:
		case name == "array" || name == "mask": // another part is creating the sweep
		default:
			if _, err := zarr.Open(ctx, st, entry.Key); err == nil {
				return fmt.Errorf("it holds the array %q: %w", name, ErrOccupied)
			}
		}
	}
	return nil
}
