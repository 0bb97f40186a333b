package zarr

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// Create makes an empty array at a path in a store, and any groups that are
// missing above it. It fails with [io/fs.ErrExist] if a node is there already,
// unless [Overwrite] is given, and also if the folder holds other files that are
// not hidden, which could be taken for chunks.
func Create(ctx context.Context, st store.Store, path string, spec Spec, opts ...Option) (*Array, error) {
	n, err := create(ctx, st, path, opts, func(path string, inherited int) (*metadata.Node, error) {
		if spec.Shards != nil && spec.Format == 0 && inherited == 2 {
			return nil, fmt.Errorf("%w: the parent group is in Zarr v2, which has no shards", codec.ErrUnsupported)
		}
		complete := metadata.Spec(spec)
		complete.Format = cmp.Or(spec.Format, inherited)
		return complete.Node(path)
	})
	a, _ := n.(*Array)
	return a, err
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
	n, err := create(ctx, st, path, opts, func(path string, inherited int) (*metadata.Node, error) {
		return metadata.Build(path, cmp.Or(spec.Format, inherited), nil, spec.Attrs)
	})
	g, _ := n.(*Group)
	return g, err
}

// create checks all that it can before it changes anything.
func create(ctx context.Context, st store.Store, path string, opts []Option, build func(path string, format int) (*metadata.Node, error)) (Node, error) {
	path, err := hierarchy.CleanPath(path)
	if err != nil {
		return nil, err
	}
	writer, err := objects.Writer(st)
	if err != nil {
		return nil, err
	}
	c := creation{store: st, path: path, options: applyOptions(handle.Defaults(), opts), build: build}
	if err := c.plan(ctx); err != nil {
		return nil, err
	}
	if c.options.Overwrite {
		err = own(ctx, writer, path, "create", func(owned store.Writer) error {
			// Another job may have changed the groups above until now.
			if err := c.plan(ctx); err != nil {
				return err
			}
			return c.save(ctx, owned)
		})
	} else {
		err = c.save(ctx, writer)
	}
	if err != nil {
		return nil, err
	}
	return publicNode(c.node), nil
}

// creation is the making of one node.
type creation struct {
	store   store.Store
	path    string
	options handle.Options
	build   func(path string, format int) (*metadata.Node, error)

	node *handle.Node
	// missing are the groups that the node lacks above it.
	missing []string
}

func (c *creation) plan(ctx context.Context) error {
	missing, inherited, err := hierarchy.MissingParents(ctx, c.store, c.path)
	if err != nil {
		return err
	}
	c.missing = missing
	m, err := c.build(c.path, cmp.Or(inherited, 3))
	if err != nil {
		return err
	}
	if err := hierarchy.CheckNames(m.Format, append(missing, c.path)); err != nil {
		return err
	}
	c.node, err = handle.New(c.store, c.path, m, c.options)
	if err != nil || m.Array == nil {
		return err
	}
	return c.node.CheckWritable()
}

// save readies the node's folder, and stores the node.
func (c *creation) save(ctx context.Context, st store.Writer) error {
	// A new group would make an unfinished copy look like a dataset.
	if err := hierarchy.CheckFinished(ctx, st, c.missing...); err != nil {
		return err
	}
	occupied, err := hierarchy.IsOccupied(ctx, st, c.path)
	switch {
	case err != nil:
		return err
	case occupied && c.options.Overwrite:
		defer pipeline.ChangedBelow(c.store, c.path)
		return hierarchy.Remove(ctx, st, c.path, c.checkNoChunk, func() error { return c.publish(ctx, st) })
	case occupied:
		if err := hierarchy.CheckFinished(ctx, st, c.path); err != nil {
			return fmt.Errorf("%w: %w", err, fs.ErrExist)
		}
		return fmt.Errorf("a Zarr node is at %s: %w", hierarchy.DescribePath(c.path), fs.ErrExist)
	}
	if c.node.Array != nil {
		if err := checkEmpty(ctx, st, c.path); err != nil {
			return err
		}
	}
	if c.node.Format == 2 {
		if err := clearOrphans(ctx, st, c.path, c.options.Overwrite); err != nil {
			return err
		}
	}
	return c.publish(ctx, st)
}

// checkNoChunk fails if a file that an overwrite would leave has the name of a chunk of the new node.
func (c *creation) checkNoChunk(key string) error {
	array := c.node.Array
	if array == nil {
		return nil
	}
	if _, isChunk := array.Keys.Parse(keypath.Relative(c.path, key), len(array.Shape)); isChunk {
		return fmt.Errorf("%q is not known to belong to the old node, and would be read as a chunk of the new one: %w", key, fs.ErrExist)
	}
	return nil
}

func (c *creation) publish(ctx context.Context, st store.Writer) error {
	if err := hierarchy.CreateParents(ctx, st, c.node.Format, c.missing); err != nil {
		return err
	}
	if err := hierarchy.Save(ctx, st, c.path, c.node.Node); err != nil {
		return err
	}
	return hierarchy.Refresh(ctx, st, c.node.Format, c.path)
}

func checkEmpty(ctx context.Context, st store.Store, path string) error {
	for entry, err := range objects.List(ctx, st, path, true) {
		if objects.CannotList(err) {
			break
		} else if err != nil {
			return err
		}
		if !strings.HasPrefix(keypath.Relative(path, entry.Key), ".") {
			return fmt.Errorf("the folder of a new array must be empty, and it holds %q: %w", entry.Key, fs.ErrExist)
		}
	}
	return nil
}

// clearOrphans refuses, or with overwrite removes, the documents of a v2 node that is gone, which a new one would adopt.
func clearOrphans(ctx context.Context, st store.Writer, path string, overwrite bool) error {
	for _, name := range []string{metadata.AttrsV2, metadata.ConsolidatedV2} {
		key := keypath.Join(path, name)
		exists, err := objects.Exists(ctx, st, key)
		switch {
		case err != nil:
			return err
		case exists && !overwrite:
			return fmt.Errorf("%q is there already, and a new node would take it for its own: %w", key, fs.ErrExist)
		case exists:
			if err := st.Delete(ctx, key, store.Condition{}); err != nil {
				return errs.In(key, err)
			}
		}
	}
	return nil
}
