package layout

import (
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/store"
)

// Complete gives the spec of a new array its chunks and shards, and checks it.
// An axis that is not named gets the default chunk, and one chunk to a shard.
func Complete(ctx context.Context, spec zarr.Spec, chunks, shards Extents) (zarr.Spec, error) {
	whole := slices.Clone(spec.Shape)
	for i := range whole {
		whole[i] = max(1, whole[i])
	}
	trial, err := zarr.Create(ctx, store.Memory(), "", spec)
	if err != nil {
		return spec, err
	}
	current := trial.ChunkShape()
	if chunks.Given() {
		if spec.Chunks, err = chunks.Resolve(spec.Dims, whole, current); err != nil {
			return spec, fmt.Errorf("--chunks: %w", err)
		}
		current = spec.Chunks
	}
	if len(shards.Values) > 0 {
		for i, chunk := range spec.Chunks {
			whole[i] = ((whole[i]-1)/chunk + 1) * chunk
		}
		if spec.Shards, err = shards.Resolve(spec.Dims, whole, current); err != nil {
			return spec, fmt.Errorf("--shards: %w", err)
		}
	}
	_, err = zarr.Create(ctx, store.Memory(), "", spec)
	return spec, err
}
