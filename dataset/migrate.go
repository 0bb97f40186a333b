package dataset

import (
	"context"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/migrating"
)

// Migrate turns a v2 array or hierarchy into v3 in place, so that xarray sees
// the same dataset. Chunks keep their bytes and their keys. It returns the paths,
// relative to node, of the nodes that were in v2.
//
// Nothing changes unless every node can be converted. All the v3 metadata is
// stored before any of v2 is removed, so the hierarchy can be read throughout,
// and a migration that was stopped is finished by running it again. If another
// writer changes a shape or an attribute meanwhile, it or the migration fails with [zarr.ErrChanged].
//
// It takes [DryRun] and [Warn]. Without [Overwrite], it refuses a node that has both v2
// metadata and other v3 metadata than it would store. Even with it, v3 metadata
// is never replaced at the cost of values or attributes that only it has.
//
// It refuses a member that is a symbolic link, since that may belong to another hierarchy.
func Migrate(ctx context.Context, node zarr.Node, opts ...Option) ([]string, error) {
	s, err := settingsOf("Migrate", opts, "Overwrite", "DryRun", "Warn")
	if err != nil {
		return nil, err
	}
	paths, err := migrating.Run(ctx, node.Store(), node.Path(), s)
	if err != nil {
		return paths, err
	}
	return paths, node.Reload(ctx)
}
