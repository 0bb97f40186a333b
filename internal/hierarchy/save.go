package hierarchy

import (
	"context"
	"errors"
	"io/fs"
	"maps"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
)

// UpdateDoc replaces a document with what change makes of it, and calls change
// again if another writer gets in between. change is given nil for an absent
// document, and returns nil to store nothing.
func UpdateDoc(ctx context.Context, st store.Writer, key string, change func(metadata.Doc) (metadata.Doc, error)) error {
	var changeErr error
	err := objects.Update(ctx, st, key, metadata.MaxDocumentBytes, func(old []byte) (data []byte, _ error) {
		data, changeErr = changeEncoded(key, old, change)
		return data, changeErr
	})
	if changeErr != nil {
		return err // only the store's errors lack the key
	}
	return errs.In(key, err)
}

func changeEncoded(key string, old []byte, change func(metadata.Doc) (metadata.Doc, error)) (_ []byte, err error) {
	var doc metadata.Doc
	if old != nil {
		doc, err = metadata.DecodeDoc(key, old)
		if err != nil {
			return nil, err
		}
	}
	doc, err = change(doc)
	if err != nil || doc == nil {
		return nil, err
	}
	return metadata.EncodeDoc(key, doc)
}

// Save stores a new node in the folder dir. It fails with fs.ErrExist if another writer was first.
func Save(ctx context.Context, st store.Writer, dir string, n *metadata.Node) error {
	key := keypath.Join(dir, n.Name())
	err := putDoc(ctx, st, key, n.Docs[n.Name()], store.Condition{IfAbsent: true})
	if errors.Is(err, store.ErrConflict) {
		return errs.In(key, fs.ErrExist)
	} else if err != nil {
		return err
	}
	key = keypath.Join(dir, metadata.AttrsV2)
	err = putDoc(ctx, st, key, n.Docs[metadata.AttrsV2], store.Condition{IfAbsent: true})
	if !errors.Is(err, store.ErrConflict) {
		return err
	}
	// Another writer has opened the node already, and its attributes are the later ones.
	return UpdateDoc(ctx, st, key, func(later metadata.Doc) (metadata.Doc, error) {
		attrs := maps.Clone(n.Docs[metadata.AttrsV2])
		maps.Copy(attrs, later)
		return attrs, nil
	})
}

// PutDocs stores a node's documents over whatever is there, last the one that makes it a node.
//
// It first tries each on the condition that it is absent. So a request that arrives
// after its job has lost the target cannot replace what the next owner has published.
func PutDocs(ctx context.Context, st store.Writer, dir string, docs metadata.Docs) error {
	for _, name := range []string{metadata.AttrsV2, metadata.ConsolidatedV2, metadata.ArrayV2, metadata.GroupV2, metadata.NodeV3} {
		key := keypath.Join(dir, name)
		err := putDoc(ctx, st, key, docs[name], store.Condition{IfAbsent: true})
		if errors.Is(err, store.ErrConflict) {
			err = putDoc(ctx, st, key, docs[name], store.Condition{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// putDoc stores a document, unless it is nil.
func putDoc(ctx context.Context, st store.Writer, key string, doc metadata.Doc, cond store.Condition) error {
	if doc == nil {
		return nil
	}
	data, err := metadata.EncodeDoc(key, doc)
	if err != nil {
		return err
	}
	return errs.In(key, st.Put(ctx, key, data, cond))
}
