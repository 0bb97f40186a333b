package hierarchy

import (
	"context"
	"fmt"
	"strconv"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/store"
)

// RefuseLink returns an error if the folder dir is a symbolic link, or lies behind
// one that is a member of a group. What is there then belongs to another dataset,
// and must not be deleted. A link among the ordinary folders above a hierarchy is
// only the way to it.
func RefuseLink(ctx context.Context, st store.Store, dir string) error {
	local, ok := objects.Unwrap(st).(interface {
		ReadLink(ctx context.Context, key string) (string, error)
	})
	if !ok {
		return nil
	}
	folders := append(keypath.Ancestors(dir), dir)
	for i, folder := range folders {
		target, err := local.ReadLink(ctx, folder)
		if err != nil {
			return err
		}
		refused := target != "" && folder == dir
		if target != "" && !refused && i > 0 {
			refused, err = Exists(ctx, st, folders[i-1])
			if err != nil {
				return err
			}
		}
		if !refused {
			continue
		}
		name := "the store's folder"
		if folder != "" {
			name = strconv.Quote(folder)
		}
		return fmt.Errorf("%s is a symbolic link to %q, and nothing is deleted through a link: remove the link, or name the folder that it leads to", name, target)
	}
	return nil
}

// RemoveAbandoned removes what killed writers have left below dir and no listing shows.
// Empty folders count as that only if dir is a job's own.
func RemoveAbandoned(ctx context.Context, st store.Store, dir string, own bool) error {
	local, ok := objects.Unwrap(st).(interface {
		RemoveAbandoned(ctx context.Context, dir string, own bool) error
	})
	if !ok {
		return nil
	}
	return local.RemoveAbandoned(ctx, dir, own)
}
