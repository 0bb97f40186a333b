package handle

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// Ref is a node as its user last saw it. It is safe for concurrent use.
//
// zarr.Array and zarr.Group are defined as this type. The jobs convert them back,
// and so share their handles without any exported way in.
type Ref struct {
	current atomic.Pointer[Node]
	// changing is full while a change is under way, so that current is the result of the last change.
	changing chan struct{}
}

// NewRef returns a reference that starts at n.
func NewRef(n *Node) *Ref {
	r := &Ref{changing: make(chan struct{}, 1)}
	r.current.Store(n)
	return r
}

// Current returns the node as it was when it was opened or last changed through r.
func (r *Ref) Current() *Node { return r.current.Load() }

// replace makes the result of change the current node. Changes take turns.
func (r *Ref) replace(ctx context.Context, change func(old *Node) (*Node, error)) (*Node, error) {
	select {
	case r.changing <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { <-r.changing }()
	changed, err := change(r.Current())
	if err != nil {
		return nil, err
	}
	r.current.Store(changed)
	return changed, nil
}

// Update makes one change to the stored metadata, and refreshes the consolidated metadata that covers the node.
func (r *Ref) Update(ctx context.Context, change func(st store.Writer, old *Node) (*Node, error)) error {
	st, err := objects.Writer(r.Current().Store)
	if err != nil {
		return err
	}
	changed, err := r.replace(ctx, func(old *Node) (*Node, error) { return change(st, old) })
	if err != nil {
		return err
	}
	return hierarchy.Refresh(ctx, st, changed.Format, changed.Path)
}

// UpdateAttrs lets change edit the attributes as they are stored, and stores the result.
func (r *Ref) UpdateAttrs(ctx context.Context, change func(metadata.Doc) error) (err error) {
	return r.Update(ctx, func(st store.Writer, old *Node) (*Node, error) {
		updated := *old
		updated.Node, err = hierarchy.UpdateAttrs(ctx, st, old.Path, old.Node, change)
		return &updated, err
	})
}

// Reload reads the stored metadata again, and drops an array's cached chunks.
func (r *Ref) Reload(ctx context.Context) error {
	_, err := r.replace(ctx, func(old *Node) (*Node, error) {
		loaded, err := Open(ctx, old.Store, old.Path, old.Options)
		if err == nil && (loaded.Array == nil) != (old.Array == nil) {
			return nil, fmt.Errorf("%w: %s has been replaced by a node of the other kind", errs.ErrNodeType, hierarchy.DescribePath(old.Path))
		}
		if err == nil && loaded.Array != nil {
			loaded.Pipeline.Uncache()
		}
		return loaded, err
	})
	return err
}
