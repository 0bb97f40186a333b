package npystore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/npyfile"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const suffix = ".npy"

// IsArchive reports whether a zip is NumPy's .npz: it has a .npy file, and no Zarr document.
func IsArchive(ctx context.Context, zip store.Lister) bool {
	hasArray := false
	for entry, err := range zip.List(ctx, "", true) {
		if err != nil || metadata.IsDocument(entry.Key[strings.LastIndexByte(entry.Key, '/')+1:]) {
			return false
		}
		hasArray = hasArray || strings.HasSuffix(entry.Key, suffix)
	}
	return hasArray
}

// Archive is the store of a .npz file: a group with an array for each .npy file, and a
// group for each folder. It must be closed.
type Archive struct {
	*virtual.Store
	zip      store.Lister
	expanded shelf
	// opened is nil until an entry has been opened.
	opened atomic.Pointer[checkable]
}

// OpenArchive returns the store of a zip, which must stay open while that is used.
func OpenArchive(ctx context.Context, zip store.Lister) (*Archive, error) {
	var keys []string
	for entry, err := range zip.List(ctx, "", true) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, entry.Key)
	}
	slices.Sort(keys)
	a := &Archive{zip: zip}
	a.Store = virtual.NewStore(nil, a.group("", keys))
	return a, nil
}

// Traits are those of the zip.
func (a *Archive) Traits() store.Traits { return store.TraitsOf(a.zip) }

// Close discards the temporary file, if there is one.
func (a *Archive) Close() { a.expanded.close() }

// group describes the folder dir, given the keys below it.
func (a *Archive) group(dir string, keys []string) *virtual.Node {
	node := new(virtual.Node)
	folders := map[string][]string{}
	for _, key := range keys {
		name, _, isDeeper := strings.Cut(keypath.Relative(dir, key), "/")
		stem, isArray := strings.CutSuffix(name, suffix)
		switch {
		case isDeeper:
			folders[name] = append(folders[name], key)
		case isArray:
			load := func(ctx context.Context) (*virtual.Node, error) { return a.array(ctx, key) }
			node.Members = append(node.Members, virtual.Member{Name: stem, Load: load})
		default:
			node.Notef("the entry %q is left out, since it is no .npy file", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		load := func(context.Context) (*virtual.Node, error) {
			return a.group(keypath.Join(dir, name), folders[name]), nil
		}
		node.Members = append(node.Members, virtual.Member{Name: name, Load: load})
	}
	return node
}

// streamed is what an entry of package zipstore offers beyond a store.Object.
type streamed interface {
	Compressed() bool
	Stream(ctx context.Context, use func(io.Reader) error) error
}

func (a *Archive) array(ctx context.Context, key string) (*virtual.Node, error) {
	object, err := a.zip.Open(ctx, key, store.Range{}) // an entry holds nothing that needs closing
	if err != nil {
		return nil, err
	}
	if entry, ok := object.(checkable); ok {
		a.opened.Store(&entry)
	}
	file := virtual.NewFile(object, a.Traits(), key)
	node := new(virtual.Node)
	if entry, ok := object.(streamed); ok && entry.Compressed() {
		node.Array, err = a.compressedArray(ctx, file, entry)
	} else {
		node.Array, err = readArray(ctx, file)
	}
	if errors.Is(err, nd.ErrType) && !errors.Is(err, errs.ErrDamaged) {
		err = fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	}
	return node, err
}

// compressedArray reads only the header. The entry is expanded when a value is first needed.
func (a *Archive) compressedArray(ctx context.Context, file *virtual.File, entry streamed) (*virtual.Array, error) {
	var h npyfile.Header
	var start int64
	err := entry.Stream(ctx, func(r io.Reader) (err error) {
		h, start, err = readStart(r, file.Size())
		return err
	})
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var content io.ReaderAt
	expand := func(ctx context.Context) (_ io.ReaderAt, err error) {
		mu.Lock()
		defer mu.Unlock()
		if content == nil {
			err = entry.Stream(ctx, func(r io.Reader) (err error) {
				content, err = a.expanded.keep(r, file.Size())
				return err
			})
		}
		return content, err
	}
	return fixedArray(file, h, func(ctx context.Context, p []byte, off int64) error {
		content, err := expand(ctx)
		if err != nil {
			return err
		}
		return readFull(content, p, start+off)
	}), nil
}
