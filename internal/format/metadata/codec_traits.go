package metadata

import (
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/registry"
)

// IsLossy reports whether values that a codec has decoded may change when it
// encodes them again. A sharding codec is lossy if a codec inside it is.
func IsLossy(spec codec.Spec) bool {
	if spec.Name == ShardingName {
		inner, err := ParseSharding(spec.Config)
		return err == nil && slices.ContainsFunc(inner.Codecs, IsLossy)
	}
	lossy := registry.Lookup(spec.Name, 3).Lossy
	return lossy != nil && lossy(spec.Config)
}

// MayRefuse reports false only if a codec is known to encode any values of its type.
func MayRefuse(spec codec.Spec) bool {
	if spec.Name == ShardingName {
		inner, err := ParseSharding(spec.Config)
		return err != nil || slices.ContainsFunc(inner.Codecs, MayRefuse)
	}
	return !IsEngineCodec(spec.Name) && !registry.Lookup(spec.Name, 3).NeverRefuses
}

// isFilter reports whether a v2 codec belongs among the filters even if it is the last.
func isFilter(id string) bool {
	kind := registry.Lookup(id, 2).Kind
	return kind == registry.Filter || kind == registry.Serializer || kind == registry.Shuffle
}
