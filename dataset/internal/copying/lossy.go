package copying

import (
	"reflect"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// lossyIn returns the lossy codecs of a chain and of the shards in it.
func lossyIn(codecs []codec.Spec) (lossy []codec.Spec) {
	for _, c := range codecs {
		if c.Name != metadata.ShardingName {
			if metadata.IsLossy(c) {
				lossy = append(lossy, c)
			}
		} else if inner, err := metadata.ParseSharding(c.Config); err == nil {
			lossy = append(lossy, lossyIn(inner.Codecs)...)
		}
	}
	return lossy
}

// withoutLossyCodecs returns a target that keeps the values of its source. A
// lossy codec that was only carried over gives way to the default; one that the
// caller chose stays.
func withoutLossyCodecs(target, source metadata.Spec) (_ metadata.Spec, changed bool) {
	inherited := lossyIn(source.Codecs)
	carriedOver := func(c codec.Spec) bool {
		return slices.ContainsFunc(inherited, func(old codec.Spec) bool { return reflect.DeepEqual(old, c) })
	}
	if !slices.ContainsFunc(lossyIn(target.Codecs), carriedOver) {
		return target, false
	}
	target.Codecs = nil
	return target, true
}
