package meta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/jsondoc"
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
	text := fmt.Sprintf("no Zarr array or group %s: %s, %s and %s do not exist", where, NodeV3, ArrayV2, GroupV2)
	if e.folder != "" {
		text += fmt.Sprintf(" in %q", e.folder)
	}
	return text
}

func (e *NotFoundError) Unwrap() error { return fs.ErrNotExist }

// Load reads the node in the folder dir. Where both formats are present, v3 wins.
func Load(ctx context.Context, st store.Store, dir string) (*Node, error) {
	docs, err := loadDocs(ctx, st, dir)
	if err != nil {
		return nil, err
	}
	return Parse(dir, docs)
}

func loadDocs(ctx context.Context, st store.Store, dir string) (Docs, error) {
	absent := &NotFoundError{Dir: dir}
	for _, name := range []string{NodeV3, ArrayV2, GroupV2} {
		doc, err := readDoc(ctx, st, objects.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			if file, ok := errors.AsType[*fs.PathError](err); ok && filepath.IsAbs(file.Path) {
				absent.folder = filepath.Dir(file.Path)
			}
			continue
		} else if err != nil {
			return nil, err
		}
		docs := Docs{name: doc}
		if name != NodeV3 {
			if doc, err = LoadDoc(ctx, st, objects.Join(dir, AttrsV2)); doc != nil {
				docs[AttrsV2] = doc
			}
		}
		return docs, err
	}
	return nil, absent
}

// LoadDoc reads one document. It returns nil if there is none.
func LoadDoc(ctx context.Context, st store.Store, key string) (Doc, error) {
	doc, err := readDoc(ctx, st, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return doc, err
}

func readDoc(ctx context.Context, st store.Store, key string) (Doc, error) {
	data, err := objects.Read(ctx, st, key, MaxDocumentBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return decodeDoc(key, data)
}

func decodeDoc(key string, data []byte) (Doc, error) {
	value, err := jsondoc.Parse(data)
	if err == nil && path.Base(key) == AttrsV2 && isNoAttrs(value) {
		return Doc{}, nil
	}
	doc, ok := value.(Doc)
	if err == nil && !ok {
		err = fmt.Errorf("%s is not a JSON object", jsondoc.Brief(value))
	}
	if err != nil {
		return nil, &Error{Key: key, Err: err}
	}
	return doc, nil
}

// isNoAttrs reports whether value is null, or the empty list that some languages make of an empty object.
func isNoAttrs(value any) bool {
	list, isList := value.([]any)
	return value == nil || isList && len(list) == 0
}

// EncodeDoc returns the bytes of a document.
func EncodeDoc(key string, doc Doc) ([]byte, error) {
	data, err := jsondoc.Format(doc, "  ")
	if err == nil && len(data) >= MaxDocumentBytes {
		err = fmt.Errorf("%d bytes are %w of %d", len(data), objects.ErrLimit, MaxDocumentBytes)
	}
	if err != nil {
		return nil, &Error{Key: key, Err: err}
	}
	return append(data, '\n'), nil
}

// StoredShape returns the shape that the metadata of an array has now, or nil if it has none.
func StoredShape(ctx context.Context, st store.Store, dir, name string) ([]int, error) {
	doc, err := LoadDoc(ctx, st, objects.Join(dir, name))
	if doc == nil {
		return nil, err
	}
	return jsondoc.Ints(doc["shape"])
}
