package blocks

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// These do not wrap fs.ErrNotExist, which would read as the fill value.
var (
	errVanished = errors.New("it was there when the job began, and is gone; the source was moved, removed or changed")
	errReplaced = errors.New("it has changed since the job began, so the result would mix old values with new")
)

// Guarded returns the array on a store in which a listed chunk cannot turn out absent.
// With byVersion, no chunk can be other than it was listed either, unless an append explains that.
func (inv *Inventory) Guarded(ctx context.Context, byVersion bool) (*handle.Node, error) {
	n := inv.node
	keys, err := n.Pipeline.StoredKeys(ctx)
	if err != nil {
		return nil, err
	}
	return n.Through(guarded{objects.Wrapper{Store: n.Store}, inv, keys, n.Array.Grid.Counts(n.Array.Shape), byVersion})
}

type guarded struct {
	objects.Wrapper
	inventory *Inventory
	keys      grid.Keys
	counts    []int
	byVersion bool
}

func (g guarded) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	object, err := g.Store.Open(ctx, key, first)
	absent := errors.Is(err, fs.ErrNotExist)
	if !absent && (err != nil || !g.byVersion) {
		return object, err
	}
	coords, isChunk := g.keys.Parse(keypath.Relative(g.inventory.node.Path, key), len(g.counts))
	if !isChunk {
		return object, err
	}
	place, listed := slices.BinarySearch(g.inventory.Cells, Ravel(coords, g.counts))
	switch {
	case absent && listed:
		return nil, errVanished
	case absent, object.Version() == "", listed && g.inventory.Versions[place] == HashVersion(object.Version()):
		return object, err
	}
	if err := g.checkAppendedTo(ctx, coords); err != nil {
		object.Close()
		return nil, err
	}
	return object, nil
}

// checkAppendedTo fails unless a chunk reaches beyond the array's edge, and the same array is growing.
func (g guarded) checkAppendedTo(ctx context.Context, coords []int) error {
	n := g.inventory.node
	onEdge := false
	for axis, at := range coords {
		start, size := n.Array.Grid[axis].Bounds(at)
		onEdge = onEdge || size > n.Array.Shape[axis]-start
	}
	if !onEdge || n.Watch == nil {
		return errReplaced
	}
	if err := g.checkFirstUnchanged(ctx); err != nil {
		return err
	}
	// An append stores its shapes before it removes its record, so the record is read first.
	appending, err := hierarchy.FindAppend(ctx, n.Store, n.Path, append(keypath.Ancestors(n.Path), n.Path)...)
	if appending != nil || err != nil {
		return err
	}
	streaming, err := objects.Exists(ctx, n.Store, keypath.Join(n.Path, hierarchy.StreamClaimName))
	if streaming || err != nil {
		return err
	}
	shape, err := n.Watch.Shape(ctx)
	if err == nil && slices.Equal(shape, n.Array.Shape) {
		return errReplaced
	}
	return err
}

// checkFirstUnchanged tells an array that has grown from a larger one that has replaced it.
func (g guarded) checkFirstUnchanged(ctx context.Context) error {
	inv := g.inventory
	if len(inv.Cells) == 0 {
		return errReplaced
	}
	first, err := g.Store.Open(ctx, g.keys.Key(inv.node.Path, Unravel(inv.Cells[0], g.counts)), store.Range{Length: 1})
	if errors.Is(err, fs.ErrNotExist) {
		return errReplaced
	} else if err != nil {
		return err
	}
	defer first.Close()
	if HashVersion(first.Version()) != inv.Versions[0] {
		return errReplaced
	}
	return nil
}
