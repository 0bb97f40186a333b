package layout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/store"
)

// InheritedFormat returns the format of the nearest group above a path, or else 3.
func InheritedFormat(ctx context.Context, st store.Store, path string) int {
	for _, dir := range slices.Backward(keypath.Ancestors(path)) {
		if group, err := zarr.OpenGroup(ctx, st, dir); err == nil {
			return group.Format()
		}
	}
	return 3
}

// Complete gives the spec of a new array its chunks and shards, and checks it.
// An axis that is not named gets the default chunk, and one chunk to a shard.
func Complete(spec zarr.Spec, chunks, shards Extents) (zarr.Spec, error) {
	whole := slices.Clone(spec.Shape)
	for i := range whole {
		whole[i] = max(1, whole[i])
	}
	trial, err := handle.Describe(metadata.Spec(spec))
	if err != nil {
		return spec, metadata.WithoutDocument(err)
	}
	current := trial.Spec().Chunks
	if chunks.Given() {
		spec.Chunks, err = chunks.Resolve(spec.Dims, whole, current)
		if err != nil {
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
		spec.Shards, err = shards.Resolve(spec.Dims, whole, current)
		if err != nil {
			return spec, fmt.Errorf("--shards: %w", err)
		}
	}
	_, err = handle.Describe(metadata.Spec(spec))
	return spec, metadata.WithoutDocument(err)
}
