package nodetree

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// ImageAbove returns the path and the attributes of the OME-Zarr image that lists an array as a level, or nil.
func ImageAbove(ctx context.Context, n *handle.Node) (string, metadata.Doc, error) {
	// Levels are named "0" or "scale0/image", and each remote group that is tried costs requests.
	const deepest = 2
	groups := keypath.Ancestors(n.Path)
	if store.TraitsOf(n.Store).Remote {
		groups = groups[max(0, len(groups)-deepest):]
	}
	for _, dir := range slices.Backward(groups) {
		group, err := hierarchy.Load(ctx, n.Store, dir)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue
		}
		if err != nil {
			return "", nil, err
		}
		for _, outline := range ome.Outlines(group.Attrs) {
			if slices.Contains(outline.Paths, keypath.Relative(dir, n.Path)) {
				return dir, group.Attrs, nil
			}
		}
	}
	return "", nil, nil
}
