package layout

import (
	"slices"

	"github.com/gozarr/zarr"
)

// ChangeLevel recuts a level of an image, which gets the same extents as levels of other sizes, and makes its
// chunks and shards no larger than it needs. change applies the chunks, along with the shards that it is given.
func ChangeLevel(spec *zarr.Spec, chunks, shards Extents, change func(shards Extents) error) error {
	if !chunks.forArray(*spec).Given() && !shards.forArray(*spec).Given() {
		return change(shards)
	}
	var former []int
	if !shards.Given() {
		former = spec.Shards
	}
	if err := change(wholeBeyond(*spec, shards)); err != nil {
		return err
	}
	clip(spec, former)
	return nil
}

// wholeBeyond makes a shard that reaches beyond the array the whole axis, which any chunk divides.
func wholeBeyond(spec zarr.Spec, shards Extents) Extents {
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

// clip gives back the former shards, unless nil, if new chunks have ended them only along axes that they cover.
func clip(spec *zarr.Spec, former []int) {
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
