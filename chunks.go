package zarr

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/gozarr/zarr/internal/grid"
	"github.com/gozarr/zarr/internal/pipeline"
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
		s := a.state.Load()
		counts := s.Array.Grid.Counts(s.Array.Shape)
		for coords := range grid.Each(make([]int, len(counts)), counts) {
			if !yield(a.chunk(s, coords)) {
				return
			}
		}
	}
}

// ChunkAt returns one cell of the grid.
func (a *Array) ChunkAt(coords []int) (Chunk, error) {
	s := a.state.Load()
	if err := s.checkCoords(coords); err != nil {
		return Chunk{}, err
	}
	return a.chunk(s, coords), nil
}

func (a *Array) chunk(s *state, coords []int) Chunk {
	start, shape := s.Array.Grid.Box(coords, s.Array.Shape)
	return Chunk{slices.Clone(coords), start, shape, a.stored(s).Key(coords)}
}

func (s *state) checkCoords(coords []int) error {
	if g, shape := s.Array.Grid, s.Array.Shape; !g.Has(coords, shape) {
		return fmt.Errorf("%w: there is no chunk %v in a grid of %v", nd.ErrSelection, slices.Clone(coords), g.Counts(shape))
	}
	return nil
}

// stored returns a pipeline for the stored objects, which needs no codecs.
func (a *Array) stored(s *state) *pipeline.Pipeline {
	if s.pipe != nil {
		return s.pipe
	}
	return pipeline.Unbound(a.store, a.path, s.Array.Layout, a.options.Settings)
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
		for object, err := range a.stored(a.state.Load()).Objects(ctx) {
			if !yield(Object{object.Key, object.Size, object.Coords}, err) {
				return
			}
		}
	}
}

// ReadChunk returns the stored bytes of a chunk or shard, without decoding them.
// The error wraps [io/fs.ErrNotExist] if it is absent.
func (a *Array) ReadChunk(ctx context.Context, coords []int) ([]byte, error) {
	s := a.state.Load()
	if err := s.checkCoords(coords); err != nil {
		return nil, err
	}
	data, err := a.stored(s).ReadStored(ctx, coords)
	return data, exported(err)
}

// WriteChunk replaces the stored bytes of a chunk or shard, without checking
// them. If data is nil it removes the object.
func (a *Array) WriteChunk(ctx context.Context, coords []int, data []byte) error {
	s := a.state.Load()
	if err := s.checkCoords(coords); err != nil {
		return err
	}
	return exported(a.stored(s).WriteStored(ctx, coords, data))
}
