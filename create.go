package zarr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/store"
)

// Create makes an empty array at a path in a store, and any groups that are
// missing above it. It fails with [io/fs.ErrExist] if a node is there already,
// unless [Overwrite] is given, and also if the folder holds other files that are
// not hidden, which could be taken for chunks.
func Create(ctx context.Context, st store.Store, path string, spec Spec, opts ...Option) (*Array, error) {
	n, err := create(ctx, st, path, newOptions(opts), func(path string, inherited int) (*meta.Node, error) {
		if spec.Shards != nil && spec.Format == 0 && inherited == 2 {
			return nil, fmt.Errorf("%w: the parent group is in Zarr v2, which has no shards", codec.ErrUnsupported)
		}
		format := cmp.Or(spec.Format, inherited)
		layout, err := spec.layout(format)
		if err != nil {
			return nil, err
		}
		return meta.Build(path, format, layout, spec.Attrs)
	})
	a, _ := n.(*Array)
	return a, exported(err)
}

// GroupSpec describes a group.
type GroupSpec struct {
	// Format is 2 or 3. The default is that of the parent group, or else 3.
	Format int
	Attrs  Attrs
}

// CreateGroup makes a group at a path in a store, and any that are missing above
// it. It fails with [io/fs.ErrExist] if a node is there already, unless [Overwrite] is given.
func CreateGroup(ctx context.Context, st store.Store, path string, spec GroupSpec, opts ...Option) (*Group, error) {
	n, err := create(ctx, st, path, newOptions(opts), func(path string, inherited int) (*meta.Node, error) {
		return meta.Build(path, cmp.Or(spec.Format, inherited), nil, spec.Attrs)
	})
	g, _ := n.(*Group)
	return g, exported(err)
}

// create checks all that it can before it changes anything.
func create(ctx context.Context, st store.Store, path string, o options, build func(path string, format int) (*meta.Node, error)) (Node, error) {
	path, err := cleanPath(path)
	if err != nil {
		return nil, err
	}
	writer, err := objects.Writer(st)
	if err != nil {
		return nil, err
	}
	missing, format, err := missingParents(ctx, st, path)
	if err != nil {
		return nil, err
	}
	m, err := build(path, format)
	if err != nil {
		return nil, err
	}
	if err := checkNames(m.Format, append(missing, path)); err != nil {
		return nil, err
	}
	handle, err := newNode(st, path, m, o)
	if err != nil {
		return nil, err
	}
	if a, ok := handle.(*Array); ok {
		if _, err := a.writable(); err != nil {
			return nil, err
		}
	}
	if err := makeRoom(ctx, writer, path, m, o.overwrite); err != nil {
		return nil, err
	}
	for _, parent := range missing {
		group, err := meta.Build(parent, m.Format, nil, nil)
		if err != nil {
			return nil, err
		}
		if err := meta.Save(ctx, writer, parent, group); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	if err := meta.Save(ctx, writer, path, m); err != nil {
		return nil, err
	}
	if err := meta.Refresh(ctx, writer, path, m.Format); err != nil {
		return nil, err
	}
	return handle, nil
}

// checkNames refuses the paths of new nodes whose names the format does not allow.
func checkNames(format int, paths []string) error {
	for _, path := range paths {
		name := path[strings.LastIndex(path, "/")+1:]
		if format == 3 && name != "" && strings.Trim(name, ".") == "" {
			return fmt.Errorf("%w: in Zarr v3, the name %q of a node cannot be made of periods alone", store.ErrInvalidKey, name)
		}
	}
	return nil
}

// missingParents also returns the format of the nearest group that exists, or else 3.
func missingParents(ctx context.Context, st store.Store, path string) (missing []string, format int, err error) {
	format = 3
	for _, parent := range meta.Ancestors(path) {
		switch n, err := meta.Load(ctx, st, parent); {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, parent)
		case err != nil:
			return nil, 0, err
		case n.Array != nil:
			return nil, 0, fmt.Errorf("%w: %s is an array, and cannot hold %q", ErrNodeType, describePath(parent), path)
		default:
			format = n.Format
		}
	}
	return missing, format, nil
}

// makeRoom readies the folder of a new node.
func makeRoom(ctx context.Context, st store.Writer, path string, n *meta.Node, overwrite bool) error {
	array := n.Array
	exists, err := meta.Exists(ctx, st, path)
	switch {
	case err != nil:
		return err
	case exists && overwrite:
		return remove(ctx, st, path, func(key string) error {
			if array == nil {
				return nil
			}
			if _, isChunk := array.Keys.Parse(objects.Relative(path, key), len(array.Shape)); isChunk {
				return fmt.Errorf("%q is not known to belong to the old node, and would be read as a chunk of the new one: %w", key, fs.ErrExist)
			}
			return nil
		})
	case exists:
		return fmt.Errorf("a Zarr node is at %s: %w", describePath(path), fs.ErrExist)
	}
	if array != nil {
		if err := checkEmpty(ctx, st, path); err != nil {
			return err
		}
	}
	if n.Format == 2 {
		return clearOrphans(ctx, st, path, overwrite)
	}
	return nil
}

func checkEmpty(ctx context.Context, st store.Store, path string) error {
	for entry, err := range objects.List(ctx, st, path, true) {
		if errors.Is(err, ErrCannotList) || errors.Is(err, fs.ErrPermission) {
			break
		} else if err != nil {
			return err
		}
		if !strings.HasPrefix(objects.Relative(path, entry.Key), ".") {
			return fmt.Errorf("the folder of a new array must be empty, and it holds %q: %w", entry.Key, fs.ErrExist)
		}
	}
	return nil
}

// clearOrphans refuses, or with overwrite removes, the documents of a v2 node that is gone, which a new one would adopt.
func clearOrphans(ctx context.Context, st store.Writer, path string, overwrite bool) error {
	for _, name := range []string{meta.AttrsV2, meta.SummaryV2} {
		key := objects.Join(path, name)
		object, err := st.Open(ctx, key, store.Range{})
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		if object.Close(); !overwrite {
			return fmt.Errorf("%q is there already, and a new node would take it for its own: %w", key, fs.ErrExist)
		}
		if err := st.Delete(ctx, key, store.Condition{}); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// Delete removes the node at a path and every node below it. It removes only
// metadata and chunks, and leaves any other file where it is.
func Delete(ctx context.Context, st store.Store, path string) error {
	path, err := cleanPath(path)
	if err != nil {
		return err
	}
	writer, err := objects.Writer(st)
	if err != nil {
		return err
	}
	exists, err := meta.Exists(ctx, st, path)
	if err != nil {
		return err
	}
	if !exists {
		return &meta.NotFoundError{Dir: path}
	}
	return exported(remove(ctx, writer, path, nil))
}

func remove(ctx context.Context, st store.Writer, path string, mayStay func(key string) error) error {
	defer pipeline.ChangedAll()
	if err := meta.Remove(ctx, st, path, mayStay); err != nil {
		return err
	}
	return errors.Join(removeClaim(ctx, st, path), meta.Refresh(ctx, st, path, 2), meta.Refresh(ctx, st, path, 3))
}
