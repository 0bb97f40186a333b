package sweepexec

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/store"
)

const (
	// attributesName is a JSON object in the folder of a file_array. pipefunc ignores the file.
	attributesName  = ".gozarr_attrs.json"
	attributesLimit = 1 << 20
)

// Attributes is where the command keeps what it knows about a sweep.
type Attributes interface {
	// Attrs returns them as they were when the sweep was opened, or later.
	Attrs() zarr.Attrs
	UpdateAttrs(ctx context.Context, change func(zarr.Attrs) error) error
}

// OpenAttributes returns the array of values of the sweep in dir. A file_array has none, and gets a file.
func OpenAttributes(ctx context.Context, st store.Store, dir string) (Attributes, error) {
	values, err := zarr.Open(ctx, st, keypath.Join(dir, "array"))
	if !errors.Is(err, fs.ErrNotExist) {
		return values, err
	}
	f := &attributesFile{store: st, key: keypath.Join(dir, attributesName)}
	data, err := objects.Read(ctx, st, f.key, attributesLimit)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f.attrs, err = f.parse(data)
	return f, err
}

type attributesFile struct {
	store store.Store
	key   string
	attrs zarr.Attrs
}

func (f *attributesFile) parse(data []byte) (zarr.Attrs, error) {
	if data == nil {
		return zarr.Attrs{}, nil
	}
	value, err := jsondoc.Parse(data)
	attrs, ok := value.(map[string]any)
	if err != nil || !ok {
		return nil, fmt.Errorf("%s is not a JSON object; remove it, and no result is lost", f.key)
	}
	return attrs, nil
}

func (f *attributesFile) Attrs() zarr.Attrs { return f.attrs }

func (f *attributesFile) UpdateAttrs(ctx context.Context, change func(zarr.Attrs) error) error {
	w, err := objects.Writer(f.store)
	if err != nil {
		return err
	}
	return objects.Update(ctx, w, f.key, attributesLimit, func(old []byte) ([]byte, error) {
		attrs, err := f.parse(old)
		if err == nil {
			err = change(attrs)
		}
		if err != nil {
			return nil, err
		}
		return jsondoc.Format(attrs, "  ")
	})
}
