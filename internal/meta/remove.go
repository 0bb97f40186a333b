package meta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/grid"
	"github.com/gozarr/zarr/internal/objects"
	"github.com/gozarr/zarr/internal/sched"
	"github.com/gozarr/zarr/store"
)

// Exists reports whether the folder dir holds a node, sound or damaged.
func Exists(ctx context.Context, st store.Store, dir string) (bool, error) {
	_, err := loadDocs(ctx, st, dir)
	if _, damaged := errors.AsType[*Error](err); damaged || err == nil {
		return true, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return false, err
}

// Remove deletes the documents and chunks of the node in the folder dir and of
// all below it, and nothing else. The chunks go first and the node's own
// documents last, so that a removal that was cut short can be made again.
func Remove(ctx context.Context, st store.Writer, dir string) error {
	var documents, others []string
	for entry, err := range objects.List(ctx, st, dir, true) {
		if err != nil {
			return err
		}
		if IsDocument(path.Base(entry.Key)) {
			documents = append(documents, entry.Key)
		} else {
			others = append(others, entry.Key)
		}
	}
	arrays, err := arrayFolders(ctx, st, documents)
	if err != nil {
		return err
	}
	chunks := slices.DeleteFunc(others, func(key string) bool {
		return !slices.ContainsFunc(Ancestors(key), func(folder string) bool {
			return arrays[folder] && grid.IsChunkKey(objects.Relative(folder, key))
		})
	})
	var own []string
	documents = slices.DeleteFunc(documents, func(key string) bool {
		name := objects.Relative(dir, key)
		isOwn := name == NodeV3 || name == ArrayV2 || name == GroupV2
		if isOwn {
			own = append(own, key)
		}
		return isOwn
	})
	var group sched.Group
	group.Start(ctx, sched.Limits{Waiting: store.TraitsOf(st).Writes})
	defer group.Stop()
	for _, keys := range [][]string{chunks, documents, own} {
		err := group.For(len(keys), func(i int) error {
			if err := st.Delete(ctx, keys[i], store.Condition{}); err != nil {
				return fmt.Errorf("%s: %w", keys[i], err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// arrayFolders returns the folders of the documents that describe arrays, or are too damaged to tell.
func arrayFolders(ctx context.Context, st store.Store, documents []string) (map[string]bool, error) {
	arrays := map[string]bool{}
	for _, key := range documents {
		folder, name := path.Split(key)
		if name == NodeV3 {
			doc, err := LoadDoc(ctx, st, key)
			if _, damaged := errors.AsType[*Error](err); err != nil && !damaged {
				return nil, err
			}
			if doc["node_type"] != "group" {
				name = ArrayV2
			}
		}
		if name == ArrayV2 {
			arrays[strings.TrimSuffix(folder, "/")] = true
		}
	}
	return arrays, nil
}
