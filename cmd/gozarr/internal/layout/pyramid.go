package layout

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
)

// Named returns extents that are given by position with the names of their axes.
func Named(e Extents, dims []string) Extents {
	if e.Names == nil && len(e.Values) == len(dims) {
		e.Names = slices.Clone(dims)
	}
	return e
}

// ForLevel is [Change] for a level of a pyramid, whose spec has the default chunks and shards.
// Those give way: chunks that are given have no shards unasked, and shards that are given get chunks that divide them.
func ForLevel(spec *zarr.Spec, chunks, shards Extents, compressor []codec.Spec) (err error) {
	if compressor != nil {
		spec.Codecs = compressor
	}
	if chunks.Given() || shards.Given() {
		spec.Shards = nil
	}
	whole := slices.Clone(spec.Shape)
	for i := range whole {
		whole[i] = max(whole[i], 1)
	}
	chunks, shards = chunks.forArray(*spec), shards.forArray(*spec)
	if chunks.Given() {
		if spec.Chunks, err = chunks.Resolve(spec.Dims, whole, spec.Chunks); err != nil {
			return fmt.Errorf("--chunks: %w", err)
		}
	}
	if !shards.Given() {
		return nil
	}
	for i, chunk := range spec.Chunks {
		whole[i] = ((whole[i]-1)/chunk + 1) * chunk
	}
	if spec.Shards, err = shards.Resolve(spec.Dims, whole, spec.Chunks); err != nil {
		return fmt.Errorf("--shards: %w", err)
	}
	for i, shard := range spec.Shards {
		isFree := chunks.Names != nil && !slices.Contains(chunks.Names, spec.Dims[i]) || !chunks.Given()
		if isFree && shard%spec.Chunks[i] != 0 {
			spec.Chunks[i] = nearDivisor(shard, spec.Chunks[i])
		}
	}
	if !divides(spec.Chunks, spec.Shards) {
		return fmt.Errorf("--shards: the chunk shape %v does not divide the shard shape %v; give --chunks that do", spec.Chunks, spec.Shards)
	}
	return nil
}

// nearDivisor returns the largest divisor of n from a quarter of wanted up to wanted, or else n.
func nearDivisor(n, wanted int) int {
	for d := wanted; 4*d >= wanted; d-- {
		if n%d == 0 {
			return d
		}
	}
	return n
}
