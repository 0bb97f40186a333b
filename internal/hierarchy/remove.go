package hierarchy

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
)

// Remove deletes the documents and chunks of the node in the folder dir and of
// all below it, and nothing else. The chunks go first and the node's own
// documents last, so that a removal that was cut short can be made again.
// First mayStay, unless nil, is given each key that would be left, and can stop the removal.
//
// A symbolic link is removed itself, and never what it leads to. A node that is
// reached through a link is refused: see [RefuseLink].
func Remove(ctx context.Context, st store.Writer, dir string, mayStay func(key string) error) error {
	if err := RefuseLink(ctx, st, dir); err != nil {
		return err
	}
	found, err := listContents(ctx, st, dir)
	if err != nil {
		return err
	}
	chunksIn, err := found.chunksByFolder(ctx, st)
	if err != nil {
		return err
	}
	var chunks []string
	for _, key := range slices.Concat(found.files, found.otherLinks) {
		holds := func(folder string) bool { return chunksIn[folder].Match(keypath.Relative(folder, key)) }
		if slices.ContainsFunc(keypath.Ancestors(key), holds) {
			chunks = append(chunks, key)
		} else if mayStay != nil {
			if err := mayStay(key); err != nil {
				return err
			}
		}
	}
	var documents, own []string
	for _, key := range found.documents {
		switch keypath.Relative(dir, key) {
		case metadata.NodeV3, metadata.ArrayV2, metadata.GroupV2:
			own = append(own, key)
		default:
			documents = append(documents, key)
		}
	}
	for _, keys := range [][]string{chunks, found.dataLinks, found.brokenLinks, documents, own} {
		if err := objects.DeleteAll(ctx, st, keys); err != nil {
			return err
		}
	}
	return RemoveAbandoned(ctx, st, dir, false)
}

// RemoveAbandoned removes what killed writers have left below dir and no listing shows.
// Empty folders count as that only if dir is a job's own.
func RemoveAbandoned(ctx context.Context, st store.Store, dir string, own bool) error {
	local, ok := st.(interface {
		RemoveAbandoned(ctx context.Context, dir string, own bool) error
	})
	if !ok {
		return nil
	}
	return local.RemoveAbandoned(ctx, dir, own)
}

// RefuseLink returns an error if the folder dir is a symbolic link, or lies behind
// one that is a member of a group. What is there then belongs to another dataset,
// and must not be deleted. A link among the ordinary folders above a hierarchy is
// only the way to it.
func RefuseLink(ctx context.Context, st store.Store, dir string) error {
	local, ok := st.(interface {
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
