package zarr

import (
	"context"
	"fmt"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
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
	// It also drops an array's chunks from its [Cache].
	Reload(ctx context.Context) error

	ref() *handle.Ref
}

// OpenNode opens the array or group at a path in a store. It changes nothing.
func OpenNode(ctx context.Context, st store.Store, path string, opts ...Option) (Node, error) {
	path, err := hierarchy.CleanPath(path)
	if err != nil {
		return nil, err
	}
	n, err := handle.Open(ctx, st, path, applyOptions(handle.Defaults(), opts))
	if err != nil {
		return nil, err
	}
	if n.Array != nil && n.Array.Opaque != nil && !n.Options.AllowOpaque {
		return nil, n.Array.Opaque
	}
	return publicNode(n), nil
}

func publicNode(n *handle.Node) Node {
	if n.Array == nil {
		return (*Group)(handle.NewRef(n))
	}
	return (*Array)(handle.NewRef(n))
}

func openAs[T Node](ctx context.Context, st store.Store, path string, opts []Option, mismatch string) (node T, err error) {
	n, err := OpenNode(ctx, st, path, opts...)
	if err != nil {
		return node, err
	}
	node, ok := n.(T)
	if !ok {
		return node, fmt.Errorf("%w: %s is %s", ErrNodeType, hierarchy.DescribePath(n.Path()), mismatch)
	}
	return node, nil
}

func (a *Array) ref() *handle.Ref      { return (*handle.Ref)(a) }
func (a *Array) current() *handle.Node { return a.ref().Current() }

// Store implements [Node].
func (a *Array) Store() store.Store { return a.current().Store }

// Path implements [Node].
func (a *Array) Path() string { return a.current().Path }

// Format implements [Node].
func (a *Array) Format() int { return a.current().Format }

// Attrs implements [Node].
func (a *Array) Attrs() Attrs { return metadata.CloneDoc(a.current().Attrs) }

// UpdateAttrs implements [Node].
func (a *Array) UpdateAttrs(ctx context.Context, change func(Attrs) error) error {
	return a.ref().UpdateAttrs(ctx, change)
}

// Reload implements [Node].
func (a *Array) Reload(ctx context.Context) error { return a.ref().Reload(ctx) }

func (g *Group) ref() *handle.Ref      { return (*handle.Ref)(g) }
func (g *Group) current() *handle.Node { return g.ref().Current() }

// Store implements [Node].
func (g *Group) Store() store.Store { return g.current().Store }

// Path implements [Node].
func (g *Group) Path() string { return g.current().Path }

// Format implements [Node].
func (g *Group) Format() int { return g.current().Format }

// Attrs implements [Node].
func (g *Group) Attrs() Attrs { return metadata.CloneDoc(g.current().Attrs) }

// UpdateAttrs implements [Node].
func (g *Group) UpdateAttrs(ctx context.Context, change func(Attrs) error) error {
	return g.ref().UpdateAttrs(ctx, change)
}

// Reload implements [Node].
func (g *Group) Reload(ctx context.Context) error { return g.ref().Reload(ctx) }
