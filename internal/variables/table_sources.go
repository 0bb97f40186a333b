package variables

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/nd"
)

// positions is a source of the places in an array that an axis keeps. It fills only contiguous views.
type positions nd.Axis

func (p positions) Geometry() blocks.Geometry {
	chunks := grid.Regular([]int{1 << 12})
	return blocks.Geometry{Shape: []int{p.Count}, DType: nd.Int64, Chunks: chunks, Objects: chunks}
}

func (p positions) Read(_ context.Context, box blocks.Box, dst nd.View, _ int) error {
	values, err := nd.Data[int64](dst)
	for i := range values {
		values[i] = int64(blocks.Position(nd.Axis(p), box.Start[0]+i))
	}
	return err
}

// joinedCharacters is a source of texts, made of the characters along the last axis of another. It fills only contiguous views.
type joinedCharacters struct{ characters blocks.Source }

func (j joinedCharacters) Geometry() blocks.Geometry {
	g := j.characters.Geometry()
	last := len(g.Shape) - 1
	g.DType = nd.FixedBytes(max(g.Shape[last], 1))
	g.Shape, g.Chunks, g.Objects = g.Shape[:last], g.Chunks[:last], g.Objects[:last]
	if ofCharacters := g.Scratch; ofCharacters != nil {
		g.Scratch = func(int) int { return ofCharacters(1) }
	}
	return g
}

func (j joinedCharacters) Read(ctx context.Context, box blocks.Box, dst nd.View, scratch int) error {
	data, err := dst.Bytes()
	if err != nil {
		return err
	}
	length := j.characters.Geometry().Shape[len(box.Shape)]
	if length == 0 {
		clear(data)
		return nil
	}
	box = blocks.Box{Start: slices.Concat(box.Start, []int{0}), Shape: slices.Concat(box.Shape, []int{length})}
	characters, err := blocks.ViewIn(data, nd.FixedBytes(1), box.Shape)
	if err != nil {
		return err
	}
	return j.characters.Read(ctx, box, characters, scratch)
}
