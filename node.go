package zarr

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/store"
)

// Node is an [*Array] or a [*Group].
//
// A node holds its metadata as it was when it was opened or last changed through
// it. If the node has since been deleted, replaced or migrated, a change fails with
// [ErrChanged]. Each change also updates any consolidated metadata
// above the node in its store.
type Node interface {
	// Store returns the store that the node lies in.
	Store() store.Store
	// Path returns the node's path in the store, which is "" for the root.
	Path() string
	// Format returns 2 or 3.
	Format() int
	// Attrs returns a copy of the attributes.
	Attrs() Attrs
	// UpdateAttrs lets change edit the attributes as they are stored now, and
	// stores the result. If another writer gets in between, change is called again.
	UpdateAttrs(ctx context.Context, change func(Attrs) error) error
	// Reload reads the stored metadata again, so that the handle shows what others have changed.
	Reload(ctx context.Context) error

	base() *node
}

type node struct {
	store   store.Store
	path    string
	options options
	// changing orders the changes made through this handle, so that state ends as the last one.
	// It is full while one is under way.
	changing chan struct{}
	state    atomic.Pointer[state]
}

// state is immutable.
type state struct {
	*meta.Node
	// pipe is nil for a group, and for an array whose values are unreadable.
	pipe       *pipeline.Pipeline
	unreadable error
	// watch is nil for a group.
	watch *meta.Watch
}

func (n *node) base() *node { return n }

// Store returns the store that the node lies in.
func (n *node) Store() store.Store { return n.store }

// Path returns the node's path in the store, which is "" for the root.
func (n *node) Path() string { return n.path }

// Format returns 2 or 3.
func (n *node) Format() int { return n.state.Load().Format }

// Attrs returns a copy of the attributes.
func (n *node) Attrs() Attrs { return cloneObject(n.state.Load().Attrs) }

// UpdateAttrs lets change edit the attributes as they are stored now, and stores
// the result. If another writer gets in between, change is called again.
func (n *node) UpdateAttrs(ctx context.Context, change func(Attrs) error) error {
	return n.update(ctx, func(st store.Writer, old *state) (*state, error) {
		updated, err := meta.UpdateAttrs(ctx, st, n.path, old.Node, change)
		return &state{updated, old.pipe, old.unreadable, old.watch}, err
	})
}

// Reload reads the stored metadata again, so that the handle shows what others
// have changed. It fails with [ErrNodeType] if an array has become a group, or the reverse.
func (n *node) Reload(ctx context.Context) error {
	if err := n.lock(ctx); err != nil {
		return err
	}
	defer n.unlock()
	loaded, err := meta.Load(ctx, n.store, n.path)
	if err != nil {
		return exported(err)
	}
	if (loaded.Array == nil) != (n.state.Load().Array == nil) {
		return fmt.Errorf("%w: %s has been replaced by a node of the other kind", ErrNodeType, describePath(n.path))
	}
	bound, err := n.bind(loaded)
	if err != nil {
		return err
	}
	n.state.Store(bound)
	return nil
}

func (n *node) lock(ctx context.Context) error {
	select {
	case n.changing <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (n *node) unlock() { <-n.changing }

// update makes one change to the stored metadata.
func (n *node) update(ctx context.Context, change func(store.Writer, *state) (*state, error)) error {
	st, err := objects.Writer(n.store)
	if err != nil {
		return err
	}
	if err := n.lock(ctx); err != nil {
		return err
	}
	defer n.unlock()
	updated, err := change(st, n.state.Load())
	if err != nil {
		return exported(err)
	}
	n.state.Store(updated)
	return exported(meta.Refresh(ctx, st, n.path, updated.Format))
}

// OpenNode opens the array or group at a path in a store. It changes nothing.
func OpenNode(ctx context.Context, st store.Store, path string, opts ...Option) (Node, error) {
	path, err := cleanPath(path)
	if err != nil {
		return nil, err
	}
	loaded, err := meta.Load(ctx, st, path)
	if err != nil {
		return nil, exported(err)
	}
	return newNode(st, path, loaded, newOptions(opts))
}

func newNode(st store.Store, path string, m *meta.Node, o options) (Node, error) {
	var handle Node = new(Group)
	if m.Array != nil {
		handle = new(Array)
	}
	n := handle.base()
	n.store, n.path, n.options = st, path, o
	n.changing = make(chan struct{}, 1)
	bound, err := n.bind(m)
	if err != nil {
		return nil, err
	}
	n.state.Store(bound)
	return handle, nil
}

func openAs[T Node](ctx context.Context, st store.Store, path string, opts []Option, mismatch string) (handle T, err error) {
	n, err := OpenNode(ctx, st, path, opts...)
	if err != nil {
		return handle, err
	}
	handle, ok := n.(T)
	if !ok {
		return handle, fmt.Errorf("%w: %s is %s", ErrNodeType, describePath(n.Path()), mismatch)
	}
	return handle, nil
}

func describePath(path string) string {
	if path == "" {
		return "the root"
	}
	return fmt.Sprintf("%q", path)
}

func cleanPath(path string) (string, error) {
	clean := strings.Trim(path, "/")
	if clean == "" || clean == "." {
		return "", nil
	}
	if !fs.ValidPath(clean) || slices.ContainsFunc(strings.Split(clean, "/"), meta.IsDocument) {
		return "", fmt.Errorf("%w: %q cannot be the path of a node", store.ErrInvalidKey, path)
	}
	return clean, nil
}
