package hierarchy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
)

// UpdateDoc replaces a document with what change makes of it, and calls change
// again if another writer gets in between. change is given nil for an absent
// document, and returns nil to store nothing.
func UpdateDoc(ctx context.Context, st store.Writer, key string, change func(metadata.Doc) (metadata.Doc, error)) error {
	var own error // needs no key put before it
	err := objects.Update(ctx, st, key, metadata.MaxDocumentBytes, func(old []byte) (data []byte, _ error) {
		var doc metadata.Doc
		if own = nil; old != nil {
			doc, own = metadata.DecodeDoc(key, old)
		}
		if own == nil {
			doc, own = change(doc)
		}
		if own == nil && doc != nil {
			data, own = metadata.EncodeDoc(key, doc)
		}
		return data, own
	})
	if err != nil && own == nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return err
}

// Save stores a new node in the folder dir. It fails with fs.ErrExist if another writer was first.
func Save(ctx context.Context, st store.Writer, dir string, n *metadata.Node) error {
	for _, name := range []string{n.Name(), metadata.AttrsV2} {
		if n.Docs[name] == nil {
			continue
		}
		key := keypath.Join(dir, name)
		data, err := metadata.EncodeDoc(key, n.Docs[name])
		if err != nil {
			return err
		}
		if err = st.Put(ctx, key, data, store.Condition{IfAbsent: true}); errors.Is(err, store.ErrConflict) {
			if name == metadata.AttrsV2 {
				// Another writer has opened the node already, and its attributes are the later ones.
				return UpdateDoc(ctx, st, key, func(later metadata.Doc) (metadata.Doc, error) {
					attrs := maps.Clone(n.Docs[name])
					maps.Copy(attrs, later)
					return attrs, nil
				})
			}
			err = fs.ErrExist
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// UpdateAttrs lets change edit the stored attributes of the node n in the folder dir, and returns n with the result.
func UpdateAttrs(ctx context.Context, st store.Writer, dir string, n *metadata.Node, change func(metadata.Doc) error) (updated *metadata.Node, err error) {
	name := n.AttrsName()
	err = UpdateDoc(ctx, st, keypath.Join(dir, name), func(doc metadata.Doc) (metadata.Doc, error) {
		if n.Format == 2 {
			// The attributes may be absent, but must not be stored without their node.
			if err := checkStoredV2(ctx, st, dir, n); err != nil {
				return nil, err
			}
		} else if doc == nil {
			return nil, &GoneError{keypath.Join(dir, name)}
		}
		stored, err := n.WithDoc(dir, name, doc)
		if err != nil {
			return nil, err
		}
		if err := n.CheckSame(dir, stored); err != nil {
			return nil, err
		}
		attrs := jsondoc.Clone(stored.Attrs).(metadata.Doc)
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
		err = checkStoredV2(ctx, st, dir, n) // it may have been migrated meanwhile
	}
	return updated, err
}

// checkStoredV2 fails with [ErrChanged] unless the v2 node n is still what readers find in the folder dir.
func checkStoredV2(ctx context.Context, st store.Store, dir string, n *metadata.Node) error {
	if err := checkNotMigrated(ctx, st, dir); err != nil {
		return err
	}
	key := keypath.Join(dir, n.Name())
	doc, err := LoadDoc(ctx, st, key)
	if err != nil {
		return err
	}
	if doc == nil {
		return &GoneError{key}
	}
	stored, err := n.WithDoc(dir, n.Name(), doc)
	if err != nil {
		return err
	}
	return n.CheckSame(dir, stored)
}

// checkNotMigrated fails if a v3 document hides the v2 ones in the folder dir.
func checkNotMigrated(ctx context.Context, st store.Store, dir string) error {
	key := keypath.Join(dir, metadata.NodeV3)
	object, err := st.Open(ctx, key, store.Range{Length: 1})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	object.Close()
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
			return nil, &GoneError{key}
		}
		if n.Format == 2 {
			if err := checkNotMigrated(ctx, st, dir); err != nil {
				return nil, err
			}
		}
		stored, err := n.WithDoc(dir, n.Name(), doc)
		if err != nil {
			return nil, err
		}
		if stored.Array == nil {
			return nil, &errs.MetadataError{Key: key, Field: "node_type", Err: fmt.Errorf("the array has %w, and is a group", errs.ErrChanged)}
		}
		shape, err := choose(stored)
		if updated = stored; err != nil || slices.Equal(shape, stored.Array.Shape) {
			return nil, err
		}
		if updated, err = stored.Resized(dir, shape); err != nil {
			return nil, err
		}
		return updated.Docs[n.Name()], prepare(stored, shape)
	})
	return updated, err
}

// PutDocs stores a node's documents over whatever is there, last the one that makes it a node.
func PutDocs(ctx context.Context, st store.Writer, dir string, docs metadata.Docs) error {
	for _, name := range []string{metadata.AttrsV2, metadata.ConsolidatedV2, metadata.ArrayV2, metadata.GroupV2, metadata.NodeV3} {
		if docs[name] == nil {
			continue
		}
		key := keypath.Join(dir, name)
		data, err := metadata.EncodeDoc(key, docs[name])
		if err != nil {
			return err
		}
		if err := st.Put(ctx, key, data, store.Condition{}); err != nil {
			return errs.In(key, err)
		}
	}
	return nil
}
