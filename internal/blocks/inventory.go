package blocks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Inventory is what a listing of an array's folder found.
type Inventory struct {
	// Cells lists the stored chunks or shards by their places in the grid, in C order.
	Cells []int
	// Sizes has the size of each, unless the inventory was probed.
	Sizes map[int]int64
	// Versions has a hash of the version of each of Cells. It is nil unless the listing gave them all.
	Versions []uint64
	// Others are the objects that are no chunks of the array, metadata included.
	Others []store.Entry

	node *handle.Node
	// These belong to guarded.go.
	refusesGrowth bool
	metGrowth     atomic.Bool
}

// CellsOf cuts an array into its stored objects.
func CellsOf(n *handle.Node) *Blocks {
	return Cut(n.Array.Grid, n.Array.Shape, ones(len(n.Array.Shape)))
}

// TakeInventory lists an array. It fails with errs.ErrLimit if there are more than
// most chunks, unless most is 0.
func TakeInventory(ctx context.Context, n *handle.Node, most int) (*Inventory, error) {
	inventory := &Inventory{Cells: []int{}, Sizes: map[int]int64{}, node: n}
	counts := n.Array.Grid.Counts(n.Array.Shape)
	type versioned struct {
		cell int
		hash uint64
	}
	var versions []versioned
	for object, err := range n.Pipeline.Objects(ctx) {
		switch {
		case err != nil:
			return nil, err
		case most > 0 && len(inventory.Sizes) == most:
			return nil, fmt.Errorf("the number of stored chunks is %w of %d", errs.ErrLimit, most)
		case object.Coords == nil:
			inventory.Others = append(inventory.Others, object.Entry)
		default:
			cell := Ravel(object.Coords, counts)
			inventory.Sizes[cell] = object.Size
			if object.Version != "" {
				versions = append(versions, versioned{cell, HashVersion(object.Version)})
			}
		}
	}
	inventory.Cells = slices.AppendSeq(inventory.Cells, maps.Keys(inventory.Sizes))
	slices.Sort(inventory.Cells)
	if len(versions) == len(inventory.Cells) {
		slices.SortFunc(versions, func(a, b versioned) int { return cmp.Compare(a.cell, b.cell) })
		inventory.Versions = make([]uint64, len(versions))
		for i, v := range versions {
			inventory.Versions[i] = v.hash
		}
	}
	// An array that has vanished lists as empty.
	return inventory, n.CheckWhole(ctx)
}

// HashVersion shortens the version of an object.
func HashVersion(v store.Version) uint64 { return xxhash.Sum64String(string(v)) }

// Probe is TakeInventory for a store that cannot list: it asks for each object.
// One that fails otherwise than by its absence counts as stored.
func Probe(ctx context.Context, n *handle.Node) (*Inventory, error) {
	inventory := &Inventory{Cells: []int{}, node: n}
	cells := CellsOf(n)
	var mu sync.Mutex
	err := sched.Each(ctx, store.TraitsOf(n.Store).Reads, cells.Len(), func(cell int) error {
		coords, _ := cells.Chunks(cell)
		object, _, err := n.Pipeline.OpenStored(ctx, coords, store.Range{Length: 1})
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		mu.Lock()
		inventory.Cells = append(inventory.Cells, cell)
		mu.Unlock()
		if err != nil {
			return ctx.Err()
		}
		return object.Close()
	})
	slices.Sort(inventory.Cells)
	return inventory, err
}

// Boxes yields the part of the array that each stored object holds.
func (inv *Inventory) Boxes() iter.Seq[Box] {
	cells := CellsOf(inv.node)
	return func(yield func(Box) bool) {
		for _, cell := range inv.Cells {
			if !yield(cells.Box(cell)) {
				return
			}
		}
	}
}
