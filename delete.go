package zarr

import (
	"context"
	"errors"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// Delete removes the node at a path and every node below it. It removes only
// metadata and chunks, and leaves any other file where it is.
func Delete(ctx context.Context, st store.Store, path string) error {
	path, err := hierarchy.CleanPath(path)
	if err != nil {
		return err
	}
	writer, err := objects.Writer(st)
	if err != nil {
		return err
	}
	exists, err := hierarchy.Exists(ctx, st, path)
	if err != nil {
		return err
	}
	if !exists {
		return &hierarchy.NotFoundError{Dir: path}
	}
	return remove(ctx, writer, path, nil)
}

// remove is hierarchy.Remove, and also updates the caches and the consolidated metadata.
func remove(ctx context.Context, st store.Writer, path string, mayStay func(key string) error) error {
	defer pipeline.ChangedAll()
	if err := hierarchy.Remove(ctx, st, path, mayStay); err != nil {
		return err
	}
	return errors.Join(removeClaim(ctx, st, path), hierarchy.Refresh(ctx, st, 2, path), hierarchy.Refresh(ctx, st, 3, path))
}
