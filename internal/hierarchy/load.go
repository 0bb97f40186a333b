// Package hierarchy loads, saves, walks, consolidates and removes the nodes in a
// store, and decides which job owns them. It imports the metadata model and the stores' interfaces, and reads no chunk.
package hierarchy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
)

// NotFoundError reports a folder that holds no node. It wraps fs.ErrNotExist.
type NotFoundError struct {
	Dir string
	// folder is where a local store looked, if that is known.
	folder string
}

func (e *NotFoundError) Error() string {
	where := "here"
	if e.Dir != "" {
		where = fmt.Sprintf("at %q", e.Dir)
	}
	text := fmt.Sprintf("no Zarr array or group %s: %s, %s and %s do not exist", where, metadata.NodeV3, metadata.ArrayV2, metadata.GroupV2)
	if e.folder != "" {
		text += fmt.Sprintf(" in %q", e.folder)
	}
	return text
}

func (e *NotFoundError) Unwrap() error { return fs.ErrNotExist }

// Load reads the node in the folder dir. Where both formats are present, v3 wins.
func Load(ctx context.Context, st store.Store, dir string) (*metadata.Node, error) {
	docs, err := loadDocs(ctx, st, dir)
	if err != nil {
		return nil, err
	}
	return metadata.Parse(dir, docs)
}

func loadDocs(ctx context.Context, st store.Store, dir string) (metadata.Docs, error) {
	absent := &NotFoundError{Dir: dir}
	for _, name := range []string{metadata.NodeV3, metadata.ArrayV2, metadata.GroupV2} {
		doc, err := readDoc(ctx, st, keypath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			if file, ok := errors.AsType[*fs.PathError](err); ok && filepath.IsAbs(file.Path) {
				absent.folder = filepath.Dir(file.Path)
			}
			continue
		} else if err != nil {
			return nil, err
		}
		docs := metadata.Docs{name: doc}
		if name != metadata.NodeV3 {
			if doc, err = LoadDoc(ctx, st, keypath.Join(dir, metadata.AttrsV2)); doc != nil {
				docs[metadata.AttrsV2] = doc
			}
		}
		return docs, err
	}
	return nil, absent
}

// LoadDoc reads one document. It returns nil if there is none.
func LoadDoc(ctx context.Context, st store.Store, key string) (metadata.Doc, error) {
	doc, err := readDoc(ctx, st, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return doc, err
}

func readDoc(ctx context.Context, st store.Store, key string) (metadata.Doc, error) {
	data, err := objects.Read(ctx, st, key, metadata.MaxDocumentBytes)
	if err != nil {
		return nil, errs.In(key, err)
	}
	return metadata.DecodeDoc(key, data)
}

// IsMalformed reports whether err is the fault of a document, and not of the store.
func IsMalformed(err error) bool {
	_, malformed := errors.AsType[*errs.MetadataError](err)
	return malformed
}

// Exists reports whether the folder dir holds a node, sound or damaged.
func Exists(ctx context.Context, st store.Store, dir string) (bool, error) {
	_, err := loadDocs(ctx, st, dir)
	if IsMalformed(err) || err == nil {
		return true, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return false, err
}
