package zarr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
)

// Chunk is a cell of an array's grid of stored objects. In a sharded array it is a whole shard.
type Chunk struct {
	// Coords are its coordinates in the grid.
	Coords []int
	// Start and Shape are the part of the array that it holds, as [nd.Box] takes them.
	Start, Shape []int
	// Key is its key in the store.
	Key string
}

// Chunks yields every cell of the grid in C order, whether or not it is stored.
func (a *Array) Chunks() iter.Seq[Chunk] {
	return func(yield func(Chunk) bool) {
		node := a.current()
		counts := node.Array.Grid.Counts(node.Array.Shape)
		for coords := range grid.Each(make([]int, len(counts)), counts) {
			if !yield(chunkOf(node, coords)) {
				return
			}
		}
	}
}

// ChunkAt returns one cell of the grid.
func (a *Array) ChunkAt(coords []int) (Chunk, error) {
	node := a.current()
	if err := checkCoords(node, coords); err != nil {
		return Chunk{}, err
	}
	return chunkOf(node, coords), nil
}

func chunkOf(node *handle.Node, coords []int) Chunk {
	start, shape := node.Array.Grid.Box(coords, node.Array.Shape)
	return Chunk{slices.Clone(coords), start, shape, node.Pipeline.Key(coords)}
}

func checkCoords(node *handle.Node, coords []int) error {
	if g, shape := node.Array.Grid, node.Array.Shape; !g.Has(coords, shape) {
		return fmt.Errorf("%w: there is no chunk %v in a grid of %v", nd.ErrSelection, slices.Clone(coords), g.Counts(shape))
	}
	return nil
}

// Object is something that is stored in an array's folder.
type Object struct {
	Key  string
	Size int64
	// Coords is nil unless the object is one of the array's chunks or shards.
	Coords []int
}

// Objects lists the array's folder, in no fixed order: chunks, metadata and anything else.
func (a *Array) Objects(ctx context.Context) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		for object, err := range a.current().Pipeline.Objects(ctx) {
			if !yield(Object{object.Key, object.Size, object.Coords}, err) {
				return
			}
		}
	}
}

// ReadChunk returns the stored bytes of a chunk or shard, without decoding them.
// The error wraps [io/fs.ErrNotExist] if it is absent, and only [ErrChanged] if the
// array itself is gone.
func (a *Array) ReadChunk(ctx context.Context, coords []int) ([]byte, error) {
	node := a.current()
	if err := checkCoords(node, coords); err != nil {
		return nil, err
	}
	data, err := node.Pipeline.ReadStored(ctx, coords)
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	changed := node.Watch.Holds(ctx, firstElement(node, coords))
	if errors.Is(changed, fs.ErrNotExist) {
		return nil, fmt.Errorf("the array has %w: %s", ErrChanged, changed.Error())
	}
	return nil, cmp.Or(changed, err)
}

// firstElement returns the region of a chunk that is the last to be cut off.
func firstElement(node *handle.Node, coords []int) nd.Region {
	region := nd.Region{Axes: make([]nd.Axis, len(coords))}
	for i, at := range coords {
		start, _ := node.Array.Grid[i].Bounds(at)
		region.Axes[i] = nd.Axis{Start: start, Step: 1, Count: 1}
	}
	return region
}

// WriteChunk replaces the stored bytes of a chunk or shard, without checking
// them. If data is nil it removes the object. It fails with [ErrChanged] if the array
// has been deleted or replaced, or resized so that the chunk holds other elements.
func (a *Array) WriteChunk(ctx context.Context, coords []int, data []byte) error {
	node := a.current()
	if err := checkCoords(node, coords); err != nil {
		return err
	}
	if _, err := objects.Writer(a.Store()); err != nil {
		return err
	}
	g := node.Array.Grid
	start, extents := g.Box(coords, node.Array.Shape)
	onEdge := false
	for axis, at := range coords {
		_, size := g[axis].Bounds(at)
		onEdge = onEdge || extents[axis] < size
	}
	// check fails if the chunk holds fewer elements than it did, or unless mayGrow more.
	check := func(ctx context.Context, mayGrow bool) error {
		shape, err := node.Watch.Shape(ctx)
		if err != nil {
			return err
		}
		_, now := g.Box(coords, shape)
		for axis := range now {
			if now[axis] < extents[axis] || now[axis] > extents[axis] && !mayGrow {
				return fmt.Errorf("the array has %w: at its shape of %v, the chunk at %v holds other elements", ErrChanged, shape, start)
			}
		}
		return nil
	}
	pipe := node.Pipeline
	if onEdge {
		pipe = pipe.Guarded(func(ctx context.Context) error {
			// The bytes replace whatever an append has stored beyond the edge.
			if err := cmp.Or(hierarchy.RemoveStreamClaim(ctx, a.Store(), a.Path()), a.checkNoAppend(ctx)); err != nil {
				return err
			}
			return check(ctx, false)
		})
	} else if err := check(ctx, false); err != nil {
		return err
	}
	if err := pipe.WriteStored(ctx, coords, data); err != nil {
		return err
	}
	return check(ctx, true)
}
