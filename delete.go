package zarr

import (
	"context"

	"github.com/gozarr/zarr/internal/engine/lease"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// Delete removes the node at a path and every node below it, or an unfinished copy.
// It removes only metadata, chunks and what jobs have left, and leaves any other file where it is.
//
// The metadata goes first. If Delete is cut short, nothing opens that has lost a
// chunk, and calling it again removes the rest. It fails with [ErrBusy] while a job runs there.
// dataset.Remove also looks at what the node holds, and at what refers to it.
//
// Beside a zarr.json that is too damaged to tell an array from a group, only keys such as c/0/0 count as chunks.
// On a full disk Delete goes on without a record of its own, so if it is cut short there, chunks may stay.
func Delete(ctx context.Context, st store.Store, path string) error {
	path, err := hierarchy.CleanPath(path)
	if err != nil {
		return err
	}
	writer, err := objects.Writer(st)
	if err != nil {
		return err
	}
	if err := hierarchy.CheckOccupied(ctx, st, path); err != nil {
		return err
	}
	return own(ctx, writer, path, lease.Deleting, func(owned store.Writer) error {
		defer pipeline.ChangedBelow(st, path)
		return hierarchy.Remove(ctx, owned, path, nil, nil)
	})
}

// own calls work while no job runs at, above or below a path.
func own(ctx context.Context, st store.Writer, path, job string, work func(owned store.Writer) error) error {
	owner := hierarchy.NewOwner(st, path)
	return owner.Hold(ctx, job, func(string) {}, func(*hierarchy.Scan) error { return work(owner.Store) })
}
