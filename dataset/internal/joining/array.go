package joining

import (
	"crypto/sha256"
	"slices"
	"sort"

	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// array is one array of the join.
type array struct {
	path string
	// index is its place among the pieces of each source.
	index int
	// axis is -1 for an array that does not grow, and is taken from the first source.
	axis int
	// isHeld is true for a coordinate of the join's axis and for its bounds, which lie in memory.
	isHeld, isCoordinate bool
	// bounds are the arrays that grow with it and name the edges of its cells.
	bounds []*array
	// digest is that of the reference's values, if the array does not grow.
	digest [sha256.Size]byte

	// parts are the sources that add to it, in order.
	parts []part
	// spec and encoding are those of the join. The spec has the first source's chunks, and the units that bounds inherit.
	spec     metadata.Spec
	encoding cf.Encoding
	// isRecoded is true if the values of some source are converted.
	isRecoded bool

	// stored is the array as the join's store shows it.
	stored *metadata.Array
	// isComputed is false if each chunk is an object of a source.
	isComputed, isArbitrary bool
	// values and version are set if it is held.
	values  nd.View
	version store.Version
}

// part is a source, and where its values lie along the axis of a joined array.
type part struct {
	*input
	start, length int
}

func (a *array) grows() bool { return a.axis >= 0 }

// in returns what a source has of the array.
func (a *array) in(in *input) *piece { return &in.pieces[a.index] }

// boxOf returns where a part lies in an array that grows.
func (a *array) boxOf(p part) blocks.Box {
	box := blocks.Box{Start: make([]int, len(a.spec.Shape)), Shape: slices.Clone(a.spec.Shape)}
	box.Start[a.axis] = p.start
	box.Shape[a.axis] = p.length
	return box
}

// partsIn returns those that hold the positions of the axis from start up to end.
func (a *array) partsIn(start, end int) []part {
	lo := sort.Search(len(a.parts), func(i int) bool { return a.parts[i].start+a.parts[i].length > start })
	hi := sort.Search(len(a.parts), func(i int) bool { return a.parts[i].start >= end })
	return a.parts[lo:hi]
}

// store sets dst, in the join's encoding, from the contiguous values of a piece.
func (a *array) store(dst, values nd.View, p *piece) error {
	convert, err := matching.Conversion(*p.encoding, a.encoding)
	switch {
	case err != nil:
		return err
	case convert == nil:
		return nd.Copy(dst, values)
	case dst.Contiguous():
		return convert(dst, values)
	}
	converted, err := nd.New(dst.DType(), dst.Shape()...)
	if err != nil {
		return err
	}
	if err := convert(converted, values); err != nil {
		return err
	}
	return nd.Copy(dst, converted)
}
