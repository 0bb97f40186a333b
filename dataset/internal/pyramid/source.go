package pyramid

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Source is an array with its axes in the order of an image, as a [blocks.Source].
type Source struct {
	array    *blocks.Array
	order    [][]int
	geometry blocks.Geometry
}

// Source returns the values of the first level. n is the pyramid's source, on any store.
// inRanges is what [IsReadInRanges] says of it.
func (p *Pyramid) Source(n *handle.Node, inRanges bool) *Source {
	s := &Source{array: blocks.Whole(n), order: p.Order}
	own := s.array.Geometry()
	if inRanges {
		own.Chunks = rangesOf(n)
	}
	s.geometry = own
	s.geometry.Shape, s.geometry.Chunks = p.Shapes[0], nil
	for _, from := range p.Order {
		chunks := own.Chunks[from[0]]
		if len(from) == 2 {
			chunks = grid.Regular([]int{max(own.Shape[from[1]], 1)})[0]
		}
		s.geometry.Chunks = append(s.geometry.Chunks, chunks)
	}
	s.geometry.Objects = s.geometry.Chunks
	return s
}

// IsReadInRanges reports whether an array lies uncompressed in a local file, where reading part of a chunk costs only that part.
func IsReadInRanges(ctx context.Context, n *handle.Node) bool {
	traits, codecs := store.TraitsOf(n.Store), n.Array.Codecs
	if traits.Remote || len(codecs) != 1 || codecs[0].Name != metadata.BytesName || !n.Array.Grid.IsRegular() {
		return false
	}
	file, isFile := n.Store.(interface {
		IsReadInRanges(ctx context.Context, path string) bool
	})
	return traits.FixedLayout || isFile && file.IsReadInRanges(ctx, n.Path)
}

// rangesOf returns the least pieces of an uncompressed array that are worth a read: rows, or parts of very long ones.
func rangesOf(n *handle.Node) grid.Grid {
	const leastBytes, partBytes = 512, 16 << 10
	extents, bytes := slices.Clone(n.ChunkShape()), n.Array.DType.Size()
	for axis, extent := range slices.Backward(extents) {
		switch {
		case bytes >= leastBytes:
			extents[axis] = 1
		case extent*bytes > 2*partBytes:
			// A power of two divides the usual chunks and shards.
			for extents[axis] = 1; 2*extents[axis]*bytes <= partBytes; {
				extents[axis] *= 2
			}
		}
		bytes *= extents[axis]
	}
	return grid.Regular(extents)
}

// Geometry implements [blocks.Source].
func (s *Source) Geometry() blocks.Geometry { return s.geometry }

// InArray returns the least box of the array that holds a box of the image.
func (s *Source) InArray(box blocks.Box) blocks.Box {
	shape := s.array.Geometry().Shape
	in := blocks.Box{Start: make([]int, len(shape)), Shape: slices.Clone(shape)}
	for axis, from := range s.order {
		samples := s.samples(from)
		in.Start[from[0]] = box.Start[axis] / samples
		in.Shape[from[0]] = (box.Start[axis]+box.Shape[axis]+samples-1)/samples - in.Start[from[0]]
	}
	return in
}

// InImage returns the least box of the image that holds a box of the array.
func (s *Source) InImage(in blocks.Box) (box blocks.Box) {
	for _, from := range s.order {
		box.Start = append(box.Start, in.Start[from[0]]*s.samples(from))
		box.Shape = append(box.Shape, in.Shape[from[0]]*s.samples(from))
	}
	return box
}

// samples returns how many positions an axis of the image has for each of the first axis that it is made from.
func (s *Source) samples(from []int) int {
	if len(from) == 1 {
		return 1
	}
	return s.array.Geometry().Shape[from[1]]
}

// Read implements [blocks.Source].
func (s *Source) Read(ctx context.Context, box blocks.Box, dst nd.View, scratch int) error {
	in, given := s.InArray(box), dst.Strides()
	strides := make([]int, len(in.Shape))
	for axis, from := range s.order {
		strides[from[len(from)-1]] = given[axis]
	}
	read := func(offset int) error {
		view, err := dst.Buffer().StridedView(dst.DType(), in.Shape, strides, dst.Offset()+offset)
		if err != nil {
			return err
		}
		return s.array.Read(ctx, in, view, scratch)
	}
	merged := slices.IndexFunc(s.order, func(from []int) bool { return len(from) == 2 })
	if merged < 0 {
		return read(0)
	}
	// A box may begin and end inside the samples of a channel.
	channel, sample, samples := s.order[merged][0], s.order[merged][1], s.samples(s.order[merged])
	for done := 0; done < box.Shape[merged]; done += in.Shape[sample] {
		at := box.Start[merged] + done
		in.Start[channel], in.Shape[channel] = at/samples, 1
		in.Start[sample], in.Shape[sample] = at%samples, min(samples-at%samples, box.Shape[merged]-done)
		if err := read(done * given[merged]); err != nil {
			return err
		}
	}
	return nil
}
