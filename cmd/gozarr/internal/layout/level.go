package layout

import (
	"slices"

	"github.com/gozarr/zarr"
)

// ForLevel returns the shards for a level of an image, which gets the same extents as levels of other sizes.
// One that reaches beyond the level becomes the whole axis, which any chunk divides.
func ForLevel(spec zarr.Spec, shards Extents) Extents {
	own := shards.forArray(spec)
	if !own.Given() {
		return shards
	}
	own.Values = slices.Clone(own.Values)
	for i, extent := range own.Values {
		axis := i
		if own.Names != nil {
			axis = slices.Index(spec.Dims, own.Names[i])
		}
		if extent >= spec.Shape[axis] {
			own.Values[i] = Whole
		}
	}
	return own
}

// Clip makes the chunks and shards of a level no larger than it needs. If the spec has lost its shards to new chunks,
// it gets back former, unless that is nil: along an axis that they covered, they suit any chunk.
func Clip(spec *zarr.Spec, former []int) {
	if spec.Chunks == nil {
		return
	}
	shards := slices.Clone(spec.Shards)
	if shards == nil {
		shards = slices.Clone(former)
	}
	spec.Chunks = slices.Clone(spec.Chunks)
	for i, length := range spec.Shape {
		length = max(length, 1)
		chunk := min(spec.Chunks[i], length)
		spec.Chunks[i] = chunk
		if shards != nil && shards[i] >= length {
			shards[i] = ((length-1)/chunk + 1) * chunk
		}
	}
	if divides(spec.Chunks, shards) {
		spec.Shards = shards
	}
}
