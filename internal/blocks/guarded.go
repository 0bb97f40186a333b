package blocks

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"sync"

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
// An append that has ended may also have replaced values there: see [Inventory.MetGrowth].
func (inv *Inventory) Guarded(ctx context.Context, byVersion bool) (*handle.Node, error) {
	n := inv.node
	keys, err := n.Pipeline.StoredKeys(ctx)
	if err != nil {
		return nil, err
	}
	return n.Through(guarded{objects.Wrapper{Store: n.Store}, inv, keys, n.Array.Grid.Counts(n.Array.Shape), byVersion, new(relisting)})
}

type guarded struct {
	objects.Wrapper
	inventory *Inventory
	keys      grid.Keys
	counts    []int
	byVersion bool
	relisting *relisting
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
	g.inventory.metGrowth.Store(true)
	return object, nil
}

// MetGrowth reports whether a guarded array has served a chunk on its edge in another version than the listed one.
// The job must then show, with [Transfer.Recheck], that what it took of the changed chunks of all its arrays is still there.
func (inv *Inventory) MetGrowth() bool { return inv != nil && inv.metGrowth.Load() }

// RefuseGrowth makes a guarded array fail at any changed chunk. It is for a job that cannot recheck, and is called before any read.
func (inv *Inventory) RefuseGrowth() { inv.refusesGrowth = true }

// Changed lists the array again, and returns the cells whose versions differ from the listed ones.
func (inv *Inventory) Changed(ctx context.Context) (map[int]bool, error) {
	now, err := TakeInventory(ctx, inv.node, 0)
	if err != nil {
		return nil, err
	}
	changed := map[int]bool{}
	for _, cell := range slices.Concat(inv.Cells, now.Cells) {
		if inv.versionOf(cell) != now.versionOf(cell) {
			changed[cell] = true
		}
	}
	return changed, nil
}

// Unchanged returns a sink that fails unless it is given the values that a job has stored.
func Unchanged(stored Source) Sink {
	return Comparing(stored, func(Box, int, []byte, []byte) error { return errReplaced })
}

// Recheck returns a transfer that takes the values in some boxes again, and fails unless they are the stored ones.
func (t *Transfer) Recheck(stored Source, boxes iter.Seq[Box]) *Transfer {
	source := t.source
	if t.objects != nil {
		source = Whole(t.objects.source)
	}
	again := New(source, t.step, Unchanged(stored))
	again.Name = t.Name
	again.Occupied = boxes
	return again
}

// checkAppendedTo fails unless a chunk reaches beyond the array's edge, and the same array is growing there.
func (g guarded) checkAppendedTo(ctx context.Context, coords []int) error {
	if g.inventory.refusesGrowth || !g.isOnEdge(coords, nil) || g.inventory.node.Watch == nil {
		return errReplaced
	}
	if err := g.checkFirstUnchanged(ctx); err != nil {
		return err
	}
	grown, err := g.findGrowth(ctx)
	if err != nil {
		return err
	}
	if !g.isOnEdge(coords, grown) {
		return errReplaced
	}
	return g.checkRestUnchanged(ctx, grown)
}

// isOnEdge reports whether a chunk reaches beyond the array's edge along an axis
// that is longer in the shape grown, or along any axis if that is nil.
func (g guarded) isOnEdge(coords, grown []int) bool {
	a := g.inventory.node.Array
	for axis, at := range coords {
		start, size := a.Grid[axis].Bounds(at)
		if size > a.Shape[axis]-start && (grown == nil || grown[axis] > a.Shape[axis]) {
			return true
		}
	}
	return false
}

// findGrowth returns the array's stored shape, or nil if a writer is at work beyond
// its edge. It fails if an append is replacing old values.
func (g guarded) findGrowth(ctx context.Context) ([]int, error) {
	n := g.inventory.node
	// An append stores its shapes before it removes its record, so the record is read first.
	appending, err := hierarchy.FindAppend(ctx, n.Store, n.Path, append(keypath.Ancestors(n.Path), n.Path)...)
	if appending != nil && appending.Replaces(n.Path) {
		return nil, errReplaced
	}
	if appending != nil || err != nil {
		return nil, err
	}
	streaming, err := objects.Exists(ctx, n.Store, keypath.Join(n.Path, hierarchy.StreamClaimName))
	if streaming || err != nil {
		return nil, err
	}
	return n.Watch.Shape(ctx)
}

// relisting lets the readers of one array share a second listing.
type relisting struct {
	mu     sync.Mutex
	passed bool
}

// checkRestUnchanged fails if a chunk away from the growing edge has changed, which tells that an append
// that has ended replaced steps too. It passes only once, so that the cost does not grow with the chunks on the edge.
func (g guarded) checkRestUnchanged(ctx context.Context, grown []int) error {
	g.relisting.mu.Lock()
	defer g.relisting.mu.Unlock()
	if g.relisting.passed {
		return nil
	}
	changed, err := g.inventory.Changed(ctx)
	if err != nil {
		return err
	}
	for cell := range changed {
		if !g.isOnEdge(Unravel(cell, g.counts), grown) {
			return errReplaced
		}
	}
	g.relisting.passed = true
	return nil
}

// versionOf returns the hash of a cell's version, or 0 if the listing gave none.
func (inv *Inventory) versionOf(cell int) uint64 {
	if place, listed := slices.BinarySearch(inv.Cells, cell); listed && inv.Versions != nil {
		return inv.Versions[place]
	}
	return 0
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
