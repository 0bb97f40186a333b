// Package adapter gives codecs the settings and the places in a chain that Python's imagecodecs gives them.
// It serves packages imagecodecs and native, and imports codec and what lies below it.
package adapter

import (
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/registry"
)

// Register makes a codec known as "imagecodecs_" and its name. The factory asks
// its options for each setting that it knows, and any other is refused.
func Register(name string, factory func(*Options) any, traits ...codec.Trait) {
	name = "imagecodecs_" + name
	codec.Register(name, func(config codec.Config, in codec.Input) (any, error) { return bind(name, factory, config, in) }, traits...)
}

// Factory returns the [codec.Factory] of a factory that takes options.
func Factory(factory func(*Options) any) codec.Factory {
	return func(config codec.Config, in codec.Input) (any, error) { return bind("", factory, config, in) }
}

// ReadOnly is the trait of a codec that has no encoder. Its factory calls [Options.NoEncoder].
func ReadOnly(e *registry.Entry) { e.Writing = registry.NotWritten }

// OnlyV2 is the trait of a codec that is written only in Zarr v2.
func OnlyV2(e *registry.Entry) { e.Writing = registry.WrittenInV2 }

// KeepsInV3 is the trait of a codec whose v3 class has a setting that the others learn from the array, such as "itemsize".
func KeepsInV3(key string) codec.Trait {
	return func(e *registry.Entry) { e.KeptInV3 = append(e.KeptInV3, key) }
}

// Needs is the trait of a codec that works only if load succeeds. No array with it opens otherwise.
func Needs(load func() error) codec.Trait {
	return func(e *registry.Entry) { e.Load = load }
}
