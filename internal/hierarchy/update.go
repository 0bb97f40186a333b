package hierarchy

import (
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
)

// UpdateAttrs lets change edit the stored attributes of the node n in the folder dir, and returns n with the result.
func UpdateAttrs(ctx context.Context, st store.Writer, dir string, n *metadata.Node, change func(metadata.Doc) error) (updated *metadata.Node, err error) {
	name := n.AttrsName()
	err = UpdateDoc(ctx, st, keypath.Join(dir, name), func(doc metadata.Doc) (metadata.Doc, error) {
		if n.Format == 2 {
			// The attributes may be absent, but must not be stored without their node.
			if err := CheckStored(ctx, st, dir, n); err != nil {
				return nil, err
			}
		} else if doc == nil {
			return nil, &goneError{keypath.Join(dir, name)}
		}
		stored, err := n.WithDoc(dir, name, doc)
		if err != nil {
			return nil, err
		}
		if err := n.CheckSame(dir, stored); err != nil {
			return nil, err
		}
		attrs := metadata.CloneDoc(stored.Attrs)
		if err := change(attrs); err != nil {
			return nil, err
		}
		changed, err := stored.WithAttrs(dir, attrs)
		if err != nil {
			return nil, err
		}
		// The caller keeps the shape that it knows.
		updated = changed
		if n.Format == 3 {
			updated, err = n.WithAttrs(dir, attrs)
		}
		return changed.Docs[name], err
	})
	if err == nil && n.Format == 2 {
		err = CheckStored(ctx, st, dir, n) // it may have been migrated meanwhile
	}
	return updated, err
}

// CheckStored fails with errs.ErrChanged unless the node n is still what readers find in the folder dir.
func CheckStored(ctx context.Context, st store.Store, dir string, n *metadata.Node) error {
	if err := CheckNotMigrated(ctx, st, dir, n); err != nil {
		return err
	}
	key := keypath.Join(dir, n.Name())
	doc, err := LoadDoc(ctx, st, key)
	if err != nil {
		return err
	}
	if doc == nil {
		return &goneError{key}
	}
	stored, err := n.WithDoc(dir, n.Name(), doc)
	if err != nil {
		return err
	}
	return n.CheckSame(dir, stored)
}

// CheckNotMigrated fails if n is a v2 node, and a v3 document hides it in the folder dir.
func CheckNotMigrated(ctx context.Context, st store.Store, dir string, n *metadata.Node) error {
	if n.Format != 2 {
		return nil
	}
	key := keypath.Join(dir, metadata.NodeV3)
	migrated, err := objects.Exists(ctx, st, key)
	if !migrated {
		return err
	}
	return fmt.Errorf("the node has %w: %s has taken the place of its Zarr v2 metadata", errs.ErrChanged, key)
}

// Reshape gives the array n in the folder dir the shape that choose returns
// for the array as it is stored now. It calls prepare, with both, before it stores
// the shape, and returns the new node.
func Reshape(ctx context.Context, st store.Writer, dir string, n *metadata.Node,
	choose func(stored *metadata.Node) ([]int, error), prepare func(stored *metadata.Node, shape []int) error,
) (updated *metadata.Node, err error) {
	key := keypath.Join(dir, n.Name())
	err = UpdateDoc(ctx, st, key, func(doc metadata.Doc) (metadata.Doc, error) {
		if doc == nil {
			return nil, &goneError{key}
		}
		if err := CheckNotMigrated(ctx, st, dir, n); err != nil {
			return nil, err
		}
		stored, err := n.WithDoc(dir, n.Name(), doc)
		if err != nil {
			return nil, err
		}
		if stored.Array == nil {
			return nil, &errs.MetadataError{Key: key, Field: "node_type", Err: fmt.Errorf("the array has %w, and is a group", errs.ErrChanged)}
		}
		shape, err := choose(stored)
		updated = stored
		if err != nil || slices.Equal(shape, stored.Array.Shape) {
			return nil, err
		}
		if updated, err = stored.Resized(dir, shape); err != nil {
			return nil, err
		}
		return updated.Docs[n.Name()], prepare(stored, shape)
	})
	return updated, err
}
