package layout

import (
	"cmp"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/sys/mem"
)

// coordinateBytes is the size up to which a coordinate is one chunk.
const coordinateBytes = 16 << 20

// ForCoordinate returns the chunks and shards for a coordinate or its bounds, which readers
// take whole. Named extents make it one chunk along their axes, or as near to that as is sensible.
func ForCoordinate(spec zarr.Spec, chunks, shards Extents) (_, _ Extents) {
	if chunks.Given() && chunks.Names == nil || len(shards.Values) > 0 && shards.Names == nil {
		return chunks, shards
	}
	const textBytes = 32
	size, _ := mem.Product(cmp.Or(spec.DType.Size(), textBytes), spec.Shape...)
	var whole Extents
	for axis, name := range spec.Dims {
		asked := slices.Index(chunks.Names, name)
		if asked < 0 && !slices.Contains(shards.Names, name) || slices.Contains(whole.Names, name) {
			continue
		}
		length := max(spec.Shape[axis], 1)
		extent := min(length, max(coordinateBytes/max(size/length, 1), 1))
		switch {
		case asked >= 0 && (chunks.Values[asked] == Whole || chunks.Values[asked] >= extent):
			extent = chunks.Values[asked]
		case spec.Chunks != nil:
			extent = max(extent, spec.Chunks[axis])
		}
		whole.Names = append(whole.Names, name)
		whole.Values = append(whole.Values, extent)
	}
	if shards.Names != nil {
		shards = Extents{}
	}
	return whole, shards
}
