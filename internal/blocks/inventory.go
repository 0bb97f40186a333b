package blocks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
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
	// Others are the objects that are no chunks of the array, metadata included.
	Others []store.Entry

	node *handle.Node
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
	for object, err := range n.Pipeline.Objects(ctx) {
		switch {
		case err != nil:
			return nil, err
		case most > 0 && len(inventory.Sizes) == most:
			return nil, fmt.Errorf("the number of stored chunks is %w of %d", errs.ErrLimit, most)
		case object.Coords == nil:
			inventory.Others = append(inventory.Others, object.Entry)
		default:
			inventory.Sizes[Ravel(object.Coords, counts)] = object.Size
		}
	}
	inventory.Cells = slices.AppendSeq(inventory.Cells, maps.Keys(inventory.Sizes))
	slices.Sort(inventory.Cells)
	// An array that has vanished lists as empty.
	return inventory, n.CheckWhole(ctx)
}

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

// errVanished does not wrap fs.ErrNotExist, which would read as the fill value.
var errVanished = errors.New("it was there when the job began, and is gone; the source was moved, removed or changed")

// Guarded returns the array on a store in which a listed chunk cannot turn out absent.
func (inv *Inventory) Guarded(ctx context.Context) (*handle.Node, error) {
	n := inv.node
	keys, err := n.Pipeline.StoredKeys(ctx)
	if err != nil {
		return nil, err
	}
	counts := n.Array.Grid.Counts(n.Array.Shape)
	return n.Through(guarded{objects.Wrapper{Store: n.Store}, func(key string) bool {
		coords, isChunk := keys.Parse(keypath.Relative(n.Path, key), len(counts))
		if !isChunk {
			return false
		}
		_, listed := slices.BinarySearch(inv.Cells, Ravel(coords, counts))
		return listed
	}})
}

type guarded struct {
	objects.Wrapper
	wasListed func(key string) bool
}

func (g guarded) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	object, err := g.Store.Open(ctx, key, first)
	if errors.Is(err, fs.ErrNotExist) && g.wasListed(key) {
		return nil, errVanished
	}
	return object, err
}
