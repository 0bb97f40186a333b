package location

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// rootByName returns how many of names lead to the nearest one that ends in
// ".zarr", or else to the node itself.
func rootByName(names []string) int {
	root := len(names)
	for i, name := range names {
		if isRootName(name) {
			root = i + 1
		}
	}
	return root
}

// rootByMetadata is [rootOf] for a bucket. It returns how many of names lead to
// the outermost folder in an unbroken chain of nodes above the node, or else to
// the node itself. A folder that may not be read ends the chain.
func rootByMetadata(ctx context.Context, bucket store.Lister, names []string) (int, error) {
	root, err := outermostUnfinished(ctx, bucket, names)
	if err != nil {
		return 0, fmt.Errorf("look for the root of the hierarchy: %w", err)
	}
	for depth := root - 1; depth >= 0; depth-- {
		dir := path.Join(names[:depth]...)
		found, err := holdsNode(ctx, bucket, dir)
		switch {
		case errors.Is(err, fs.ErrPermission):
			return root, nil
		case err != nil:
			return 0, fmt.Errorf("look for the root of the hierarchy: %w", err)
		case found:
			root = depth
		case root < len(names) || depth == 0 || !isEmpty(ctx, bucket, dir):
			return root, nil
		}
		// Otherwise the folder is a parent that has yet to be created.
	}
	return root, nil
}

// outermostUnfinished returns how many of names lead to the outermost target of an unfinished copy above the node, or else all.
func outermostUnfinished(ctx context.Context, s store.Store, names []string) (int, error) {
	found := make([]bool, len(names))
	err := sched.Each(ctx, len(names), len(names), func(depth int) (err error) {
		found[depth], err = objects.Exists(ctx, s, path.Join(path.Join(names[:depth]...), hierarchy.CopyRecordName))
		if errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	})
	return slices.Index(append(found, true), true), err
}

func holdsNode(ctx context.Context, s store.Store, dir string) (bool, error) {
	for _, name := range nodeDocuments {
		object, err := s.Open(ctx, path.Join(dir, name), store.Range{Length: 1})
		if err == nil {
			return true, object.Close()
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	return false, nil
}
