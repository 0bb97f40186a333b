package layout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/store"
)

// InheritedFormat returns the format of the nearest group above a path, or else 3.
func InheritedFormat(ctx context.Context, st store.Store, path string) int {
	for _, dir := range slices.Backward(meta.Ancestors(path)) {
		if group, err := zarr.OpenGroup(ctx, st, dir); err == nil {
			return group.Format()
		}
	}
	return 3
}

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
		if spec.Format == 2 {
			return spec, errors.New("--shards: Zarr v2 has no shards")
		}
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
