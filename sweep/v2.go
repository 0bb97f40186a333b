package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// pickledChunks is "array" as pipefunc up to 0.87 made it, in Zarr v2. Each cell is
// a chunk, which its filter makes one pickle of a NumPy array of objects. Package
// zarr has no such filter, so the chunks are moved as they are stored.
type pickledChunks struct {
	array *zarr.Array
	grid  *grid
	// compressor is nil if there is none.
	compressor codec.BytesToBytes
}

func hasPickledChunks(values *zarr.Array) bool {
	codecs := values.Spec().Codecs
	return values.Format() == 2 && len(codecs) > 0 && codecs[0].Name == Pickle().ID()
}

func openPickledChunks(values *zarr.Array, g *grid) (*pickledChunks, error) {
	want := interleave(g.swept, slices.Repeat([]int{1}, len(g.shape)), g.inner)
	if !slices.Equal(values.ChunkShape(), want) {
		return nil, fmt.Errorf("%w: its pickled chunks have the shape %v, and not one cell each", ErrFormat, values.ChunkShape())
	}
	p := &pickledChunks{array: values, grid: g}
	codecs := values.Spec().Codecs[1:]
	if len(codecs) == 0 {
		return p, nil
	}
	if len(codecs) > 1 {
		return nil, fmt.Errorf("%w: only a compressor can follow the filter %s", ErrFormat, Pickle().ID())
	}
	return p, bind(&p.compressor, codecs[0], codec.Input{Format: 2, Shape: []int{1}, DType: nd.Uint8, Encoded: true, Size: -1})
}

// each calls task with the coordinates of each cell's chunk, and names the chunk in its error.
func (p *pickledChunks) each(ctx context.Context, waiting int, cells []int, task func(i int, coords []int) error) error {
	return sched.Each(ctx, waiting, len(cells), func(i int) error {
		chunk, err := p.array.ChunkAt(interleave(p.grid.swept, p.grid.cell(cells[i]).Index, make([]int, len(p.grid.inner))))
		if err != nil {
			return err
		}
		err = task(i, chunk.Coords)
		if _, isNamed := errors.AsType[*zarr.ChunkError](err); isNamed {
			return err
		}
		return errs.InChunk(chunk.Key, err)
	})
}

// read returns the pickle of each cell, or no bytes if its chunk is absent.
func (p *pickledChunks) read(ctx context.Context, cells []int) ([][]byte, error) {
	blobs := make([][]byte, len(cells))
	return blobs, p.each(ctx, store.TraitsOf(p.array.Store()).Reads, cells, func(i int, coords []int) error {
		data, err := p.array.ReadChunk(ctx, coords)
		if err == nil && p.compressor != nil {
			data, err = decompress(p.compressor, data)
		}
		blobs[i] = data
		return unlessAbsent(err)
	})
}

func (p *pickledChunks) write(ctx context.Context, cells []int, blobs [][]byte) error {
	return p.each(ctx, store.TraitsOf(p.array.Store()).Writes, cells, func(i int, coords []int) (err error) {
		data := blobs[i]
		if p.compressor != nil {
			data, err = compress(p.compressor, data)
		}
		if err != nil {
			return err
		}
		return p.array.WriteChunk(ctx, coords, data)
	})
}
