package meta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/store"
)

// UpdateDoc replaces a document with what change makes of it, and calls change
// again if another writer gets in between. change is given nil for an absent
// document, and returns nil to store nothing.
func UpdateDoc(ctx context.Context, st store.Writer, key string, change func(Doc) (Doc, error)) error {
	var own error // needs no key put before it
	err := objects.Update(ctx, st, key, MaxDocumentBytes, func(old []byte) (data []byte, _ error) {
		var doc Doc
		if own = nil; old != nil {
			doc, own = decodeDoc(key, old)
		}
		if own == nil {
			doc, own = change(doc)
		}
		if own == nil && doc != nil {
			data, own = EncodeDoc(key, doc)
		}
		return data, own
	})
	if err != nil && own == nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return err
}

// Save stores a new node in the folder dir. It fails with fs.ErrExist if another writer was first.
func Save(ctx context.Context, st store.Writer, dir string, n *Node) error {
	for _, name := range []string{n.Name(), AttrsV2} {
		if n.Docs[name] == nil {
			continue
		}
		key := objects.Join(dir, name)
		data, err := EncodeDoc(key, n.Docs[name])
		if err != nil {
			return err
		}
		if err = st.Put(ctx, key, data, store.Condition{IfAbsent: true}); errors.Is(err, store.ErrConflict) {
			if name == AttrsV2 {
				// Another writer has opened the node already, and its attributes are the later ones.
				return UpdateDoc(ctx, st, key, func(later Doc) (Doc, error) {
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
func UpdateAttrs(ctx context.Context, st store.Writer, dir string, n *Node, change func(Doc) error) (updated *Node, err error) {
	name := NodeV3
	if n.Format == 2 {
		name = AttrsV2
	}
	err = UpdateDoc(ctx, st, objects.Join(dir, name), func(doc Doc) (Doc, error) {
		if n.Format == 2 {
			// The attributes may be absent, but must not be stored without their node.
			if err := n.checkStoredV2(ctx, st, dir); err != nil {
				return nil, err
			}
		} else if doc == nil {
			return nil, &GoneError{objects.Join(dir, name)}
		}
		docs := maps.Clone(n.Docs)
		docs[name] = doc
		stored, err := Parse(dir, docs)
		if err != nil {
			return nil, err
		}
		if err := n.CheckSame(dir, stored); err != nil {
			return nil, err
		}
		_, dimsShown := stored.Attrs[dimsKeyV2]
		if err := change(stored.Attrs); err != nil {
			return nil, err
		}
		normal, err := jsondoc.Normalize(stored.Attrs)
		if err != nil {
			return nil, &Error{objects.Join(dir, name), "attributes", err}
		}
		attrs := normal.(Doc)
		if n.Format == 3 {
			doc["attributes"], docs[name] = attrs, maps.Clone(n.Docs[name])
			docs[name]["attributes"] = attrs
		} else {
			if dims, ok := doc[dimsKeyV2]; ok && !dimsShown && attrs[dimsKeyV2] == nil {
				attrs[dimsKeyV2] = dims
			}
			doc, docs[name] = attrs, attrs
		}
		updated, err = Parse(dir, docs)
		return doc, err
	})
	if err == nil && n.Format == 2 {
		err = n.checkStoredV2(ctx, st, dir) // it may have been migrated meanwhile
	}
	return updated, err
}

// checkStoredV2 fails with [ErrChanged] unless the v2 node n is still what readers find in the folder dir.
func (n *Node) checkStoredV2(ctx context.Context, st store.Store, dir string) error {
	if err := checkNotMigrated(ctx, st, dir); err != nil {
		return err
	}
	key := objects.Join(dir, n.Name())
	doc, err := LoadDoc(ctx, st, key)
	if err != nil {
		return err
	}
	if doc == nil {
		return &GoneError{key}
	}
	docs := maps.Clone(n.Docs)
	docs[n.Name()] = doc
	stored, err := Parse(dir, docs)
	if err != nil {
		return err
	}
	return n.CheckSame(dir, stored)
}

// checkNotMigrated fails if a v3 document hides the v2 ones in the folder dir.
func checkNotMigrated(ctx context.Context, st store.Store, dir string) error {
	key := objects.Join(dir, NodeV3)
	object, err := st.Open(ctx, key, store.Range{Length: 1})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	object.Close()
	return fmt.Errorf("the node has %w: %s has taken the place of its Zarr v2 metadata", ErrChanged, key)
}

// UpdateShape is [Reshape] for a choice that needs only the array's layout.
func UpdateShape(ctx context.Context, st store.Writer, dir string, n *Node,
	choose func(stored *Array) ([]int, error), prepare func(stored *Node, shape []int) error,
) (*Node, error) {
	return Reshape(ctx, st, dir, n, func(stored *Node) ([]int, error) { return choose(stored.Array) }, prepare)
}

// Reshape gives the array n in the folder dir the shape that choose returns
// for the array as it is stored now. It calls prepare, with both, before it stores
// the shape, and returns the new node.
func Reshape(ctx context.Context, st store.Writer, dir string, n *Node,
	choose func(stored *Node) ([]int, error), prepare func(stored *Node, shape []int) error,
) (updated *Node, err error) {
	key := objects.Join(dir, n.Name())
	err = UpdateDoc(ctx, st, key, func(doc Doc) (Doc, error) {
		if doc == nil {
			return nil, &GoneError{key}
		}
		if n.Format == 2 {
			if err := checkNotMigrated(ctx, st, dir); err != nil {
				return nil, err
			}
		}
		docs := maps.Clone(n.Docs)
		docs[n.Name()] = doc
		stored, err := Parse(dir, docs)
		if err != nil {
			return nil, err
		}
		if stored.Array == nil {
			return nil, &Error{key, "node_type", fmt.Errorf("the array has %w, and is a group", ErrChanged)}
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

// Resized returns the array n, of the folder dir, with another shape. It stores nothing.
func (n *Node) Resized(dir string, shape []int) (*Node, error) {
	docs := maps.Clone(n.Docs)
	docs[n.Name()] = n.withShape(shape)
	return Parse(dir, docs)
}

// withShape returns the array's document with another shape, and a grid that covers it.
func (n *Node) withShape(shape []int) Doc {
	doc, a := maps.Clone(n.Docs[n.Name()]), n.Array
	changes := Doc{"shape": shape}
	// An empty axis may have been stored with a chunk length of 0.
	if n.Format == 2 {
		changes["chunks"] = a.Grid.Largest()
	} else if !a.Grid.IsRegular() || slices.Contains(a.Shape, 0) {
		sharded := slices.ContainsFunc(a.Codecs, func(s codec.Spec) bool { return s.Name == pipeline.ShardingName })
		changes["chunk_grid"] = describeGrid(a.Grid, shape, sharded)
	}
	normal, _ := jsondoc.Normalize(changes) // it holds only integers and fixed names
	maps.Copy(doc, normal.(Doc))
	return doc
}
