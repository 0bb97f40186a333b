package nodetree

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// SideFiles returns, in order of key, the files at and below the tree's root that are
// no node's documents or chunks, and no job's own. listed has the inventories that
// the caller has taken, by the arrays' paths below the root; the other arrays are listed here.
//
// Where the store cannot list, it looks for the files that the conventions know by name, and notes in d those that are missing.
func (t Tree) SideFiles(ctx context.Context, d *convention.Dataset, listed map[string]*blocks.Inventory) ([]store.Entry, error) {
	root := t[0]
	found := make([][]store.Entry, len(t))
	err := sched.Each(ctx, store.TraitsOf(root.Store).Reads, len(t), func(i int) (err error) {
		switch m := t[i]; {
		case m.Array != nil:
			found[i], err = filesInArray(ctx, m.Node, listed[m.Rel])
		case m.listing != nil:
			found[i] = m.listing.files
		case i == 0:
			found[i], err = knownFiles(ctx, root.Node, d)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	isNode := t.Folders()
	files := slices.DeleteFunc(slices.Concat(found...), func(file store.Entry) bool {
		return !IsSideFile(keypath.Relative(root.Path, file.Key), isNode)
	})
	slices.SortFunc(files, func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) })
	return files, nil
}

// Folders returns the paths of the tree's nodes below its root.
func (t Tree) Folders() map[string]bool {
	isNode := map[string]bool{}
	for _, m := range t {
		isNode[m.Rel] = true
	}
	return isNode
}

// IsSideFile reports whether a file that is no chunk belongs to a dataset, given its key
// below the root and the paths of the nodes. What macOS notes of a folder's window does not.
func IsSideFile(rel string, isNode map[string]bool) bool {
	dir, name := path.Split(rel)
	isDocument := metadata.IsDocument(name) && isNode[strings.TrimSuffix(dir, "/")]
	return !isDocument && !hierarchy.IsJobFile(rel) && name != ".DS_Store"
}

// filesInArray returns what an array's folder holds but chunks, which may lie beyond its edge. listed may be nil.
func filesInArray(ctx context.Context, n *handle.Node, listed *blocks.Inventory) (files []store.Entry, err error) {
	keys, err := n.Pipeline.StoredKeys(ctx)
	if err != nil && !objects.CannotList(err) {
		return nil, err
	}
	add := func(file store.Entry) {
		if _, isChunk := keys.Parse(keypath.Relative(n.Path, file.Key), len(n.Array.Shape)); !isChunk || n.Array.Unplaced {
			files = append(files, file)
		}
	}
	if listed != nil {
		for _, file := range listed.Others {
			add(file)
		}
		return files, nil
	}
	for object, err := range n.Pipeline.Objects(ctx) {
		switch {
		case objects.CannotList(err) && n.Array.Unplaced:
			return nil, errors.Join(n.Unreadable, err) // nothing tells where its values are
		case objects.CannotList(err):
			return nil, nil
		case err != nil:
			return nil, err
		case object.Coords == nil:
			add(object.Entry)
		}
	}
	return files, nil
}

func knownFiles(ctx context.Context, root *handle.Node, d *convention.Dataset) (files []store.Entry, err error) {
	for _, file := range d.Files() {
		key := keypath.Join(root.Path, file.Path)
		object, err := root.Store.Open(ctx, key, store.Range{Length: 1})
		switch {
		case err == nil:
			files = append(files, store.Entry{Key: key, Size: object.Size(), Version: object.Version()})
			object.Close()
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission):
			return nil, err
		case file.Expected:
			d.Notef(file.Path, "this belongs to such a dataset, but is left out: it is no file that the store gives, and the store cannot be listed")
		}
	}
	return files, nil
}
