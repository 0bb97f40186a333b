package hierarchy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gozarr/zarr/internal/engine/lease"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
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

// CheckNotBorrowed fails if links lead to the node in the folder dir from outside the group that it
// really lies in. A change of its shape would escape that group's owner and its consolidated metadata.
func CheckNotBorrowed(ctx context.Context, st store.Store, dir string) error {
	root := store.TraitsOf(st).Folder
	if root == "" {
		return nil
	}
	realRoot, rootErr := filepath.EvalSymlinks(root)
	folder, err := filepath.EvalSymlinks(root + dir)
	if err := errors.Join(rootErr, err); err != nil {
		return err
	}
	if folder == filepath.Join(realRoot, dir) {
		return nil
	}
	parent := realRoot
	for _, above := range append(keypath.Ancestors(dir)[1:], dir) {
		target, err := filepath.EvalSymlinks(root + above)
		if err != nil {
			return err
		}
		isLink := filepath.Dir(target) != parent
		parent = target
		if !isLink {
			continue
		}
		inGroup, err := Exists(ctx, store.Local(filepath.Dir(target)), "")
		if inGroup {
			return fmt.Errorf("%s lies behind a symbolic link into another group, at %q; name that instead", DescribePath(dir), folder)
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

// checkOutside fails if a job runs, or a copy is unfinished, in a folder of the file system
// that holds dir but is none of its ancestors in the store: one above the root, or behind a link.
func checkOutside(ctx context.Context, st store.Store, dir string, waiting func(message string)) error {
	root := store.TraitsOf(st).Folder
	if root == "" {
		return nil
	}
	realRoot, rootErr := filepath.EvalSymlinks(root)
	folder, err := filepath.EvalSymlinks(root + dir)
	if errors.Join(rootErr, err) != nil {
		return nil // no claim could be stored there, so the job changes nothing or only deletes
	}
	for folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
		if slices.ContainsFunc(keypath.Ancestors(dir), func(above string) bool { return filepath.Join(realRoot, above) == folder }) {
			continue
		}
		outer := store.Local(folder)
		err := lease.CheckFree(ctx, outer, "", waiting)
		if err == nil {
			err = CheckFinished(ctx, outer, "")
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return errs.In(folder, err)
		}
	}
	return nil
}
