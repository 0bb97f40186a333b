package blocks

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/nd"
)

var errSpill = errors.New("cannot use a temporary file; set TMPDIR to a folder with room")

// A Buffer is the memory of one view at a time.
type Buffer struct{ bytes []byte }

// View returns a C-order view with arbitrary contents, which ends the last one.
func (b *Buffer) View(t nd.DType, shape []int) (nd.View, error) {
	if t.Size() == 0 {
		return nd.New(t, shape...)
	}
	if size := Product(shape) * t.Size(); size > len(b.bytes) {
		b.bytes = mem.Aligned(size)
	}
	return nd.HostBuffer(b.bytes).View(t, shape...)
}

// A spill is a temporary file that turns tiles into slabs or slabs into tiles.
//
// Each tile lies in it in C order. What a slab shares with a tile is then one
// run of bytes, so either way the file is used in large pieces.
type spill struct {
	dtype   nd.DType
	file    *os.File
	tiles   []box
	offsets []int64
	piece   Buffer
}

// reset lays out the tiles of another box, and creates the file if need be.
func (s *spill) reset(c cutter, b box, most int) error {
	s.tiles, s.offsets = slices.Collect(c.tiles(b, most)), []int64{0}
	for i, tile := range s.tiles {
		s.offsets = append(s.offsets, s.offsets[i]+int64(tile.len())*int64(s.dtype.Size()))
	}
	if s.file != nil {
		return nil
	}
	file, err := os.CreateTemp("", "gozarr-")
	if err != nil {
		return fmt.Errorf("%w: %w", errSpill, err)
	}
	// Where an open file can lose its name, not even a kill leaves it behind.
	_ = os.Remove(file.Name())
	s.file = file
	return nil
}

func (s *spill) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
		s.file = nil
	}
}

func (s *spill) move(v nd.View, offset int64, store bool) error {
	data, err := v.Bytes()
	if err != nil {
		return err
	}
	if store {
		_, err = s.file.WriteAt(data, offset)
	} else {
		_, err = s.file.ReadAt(data, offset)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errSpill, err)
	}
	return nil
}

func (s *spill) storeTile(n int, v nd.View) error { return s.move(v, s.offsets[n], true) }
func (s *spill) loadTile(n int, v nd.View) error  { return s.move(v, s.offsets[n], false) }

func (s *spill) storeSlab(slab box, v nd.View) error {
	return s.eachPiece(slab, v, func(part, piece nd.View, offset int64) error {
		if err := nd.Copy(piece, part); err != nil {
			return err
		}
		return s.move(piece, offset, true)
	})
}

func (s *spill) loadSlab(slab box, v nd.View) error {
	return s.eachPiece(slab, v, func(part, piece nd.View, offset int64) error {
		if err := s.move(piece, offset, false); err != nil {
			return err
		}
		return nd.Copy(part, piece)
	})
}

// eachPiece visits the part of a slab's view that lies in each tile, with scratch of its shape and its place in the file.
func (s *spill) eachPiece(slab box, v nd.View, visit func(part, piece nd.View, offset int64) error) error {
	for n, tile := range s.tiles {
		shared, ok := slab.overlap(tile)
		if !ok {
			continue
		}
		start, element := make([]int, len(slab.lo)), 0
		for i := range start {
			start[i] = shared.lo[i] - slab.lo[i]
			element = element*(tile.hi[i]-tile.lo[i]) + shared.lo[i] - tile.lo[i]
		}
		part, err := v.Slice(nd.Box(start, shared.shape()))
		if err != nil {
			return err
		}
		piece, err := s.piece.View(s.dtype, shared.shape())
		if err != nil {
			return err
		}
		if err := visit(part, piece, s.offsets[n]+int64(element)*int64(s.dtype.Size())); err != nil {
			return err
		}
	}
	return nil
}
