package hierarchy

import (
	"context"

	"github.com/gozarr/zarr/store"
)

// ListOwn returns the keys below dir that can be removed at no cost to another
// dataset: the files that lie behind no symbolic link, and the links that may stand for nodes or chunks.
func ListOwn(ctx context.Context, st store.Store, dir string) (files, links []string, err error) {
	found := contents{links: map[string]bool{}}
	if err := found.list(ctx, st, dir); err != nil {
		return nil, nil, err
	}
	for key, isBroken := range found.links {
		if isBroken || mayLeadToData(ctx, st, key) {
			links = append(links, key)
		}
	}
	return append(found.documents, found.files...), links, nil
}

// RemoveAbandoned removes what killed writers have left below dir and no listing shows.
func RemoveAbandoned(ctx context.Context, st store.Store, dir string) error {
	local, ok := st.(interface {
		RemoveAbandoned(ctx context.Context, dir string) error
	})
	if !ok {
		return nil
	}
	return local.RemoveAbandoned(ctx, dir)
}
