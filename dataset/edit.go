package dataset

import (
	"context"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/editing"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/store"
)

// ErrNotEmpty reports that [Remove] was given a group with members, and not [Recursive].
var ErrNotEmpty = editing.ErrNotEmpty

// Recursive lets [Remove] remove a group that has members.
func Recursive() Option { return Option{"Recursive", func(*job.Settings) {}} }

// Remove is [zarr.Delete] for a node of a dataset. It refuses a group with members with [ErrNotEmpty],
// and takes the node off the lists of NCZarr. It warns of the variables and images that still
// refer to what goes, and of the files that it leaves because they are no metadata or chunks.
//
// It takes [Recursive], [DryRun] and [Warn].
func Remove(ctx context.Context, st store.Store, path string, opts ...Option) error {
	s, err := settingsOf("Remove", opts, "Recursive", "DryRun", "Warn")
	if err != nil {
		return err
	}
	recursive := slices.ContainsFunc(opts, func(o Option) bool { return o.name == "Recursive" })
	return editing.Remove(ctx, st, path, recursive, s)
}

// Move gives a node, with all its members and files, another path in the same hierarchy, and makes the
// groups that it lacks there. It refuses a path that holds anything with [io/fs.ErrExist], and one inside the node with [ErrOverlap].
//
// On disk it renames the folder. Elsewhere it copies each object, on the server if the store
// can, and then removes the source; if another writer changes that meanwhile, it fails and keeps it.
// At any time one of the two paths holds the whole node, and a move that was stopped is finished by running it again.
//
// Consolidated metadata, the lists of NCZarr and OME-Zarr, and attributes such as coordinates, bounds and
// grid_mapping follow. It warns of what cannot: an axis keeps its name when its coordinate gets another.
//
// It takes [DryRun], [Progress] and [Warn].
func Move(ctx context.Context, st store.Store, from, to string, opts ...Option) error {
	s, err := settingsOf("Move", opts, "DryRun", "Progress", "Warn")
	if err != nil {
		return err
	}
	return editing.Move(ctx, st, from, to, s)
}

// Resize does [zarr.Array.Resize] to every array below a group that has one of some axes, which lengths has by name.
// The lengths that NCZarr declares follow. A group further down whose own axis of that name has another length keeps it.
//
// Nothing changes unless every array can be resized, and readers of consolidated metadata see them all
// change at once. A resize that was stopped is finished by running it again. An axis that no array has fails with [github.com/gozarr/zarr/nd.ErrShape].
//
// It takes [DryRun] and [Warn].
func Resize(ctx context.Context, group *zarr.Group, lengths map[string]int, opts ...Option) error {
	s, err := settingsOf("Resize", opts, "DryRun", "Warn")
	if err != nil {
		return err
	}
	if err := editing.Resize(ctx, group.Store(), group.Path(), lengths, s); err != nil {
		return err
	}
	return group.Reload(ctx)
}
