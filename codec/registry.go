package codec

import (
	"fmt"

	"github.com/gozarr/zarr/internal/format/registry"
)

// Trait is a fact about a codec, for [Register].
type Trait func(*registry.Entry)

// Lossy states the settings under which values that the codec has decoded may
// change when it encodes them again, as under JPEG. Jobs then avoid doing that.
func Lossy(when func(Config) bool) Trait {
	return func(e *registry.Entry) {
		e.Lossy = func(config map[string]any) bool { return when != nil && when(config) }
	}
}

// Register makes a codec known under a v3 name or a v2 id, replacing any other
// of that name. A v3 name "numcodecs.X" falls back on the codec named "X".
//
// The codecs "bytes", "transpose" and "sharding_indexed" decide how chunks are
// laid out. They belong to the engine and cannot be replaced.
func Register(name string, factory Factory, traits ...Trait) {
	// These facts decide how metadata is written, so they stay with the name.
	old := registry.Lookup(name, 3)
	e := registry.Entry{Factory: factory, Kind: old.Kind, Formats: old.Formats}
	for _, trait := range traits {
		trait(&e)
	}
	registry.Add(name, e)
}

// Bind calls the factory that is registered for spec. Its errors name the codec.
// A codec can use it to build on another.
func Bind(spec Spec, in Input) (any, error) {
	e := registry.Lookup(spec.Name, in.Format)
	factory, ok := e.Factory.(Factory)
	if !ok {
		return nil, errAbsent(spec.Name)
	}
	if e.Load != nil {
		if err := e.Load(); err != nil {
			return nil, fmt.Errorf("%w %q: %w", ErrUnsupported, spec.Name, err)
		}
	}
	if e.Settings != nil {
		if err := spec.Config.only(e.Settings...); err != nil {
			return nil, fmt.Errorf("codec %q: %w", spec.Name, err)
		}
	}
	bound, err := factory(spec.Config, in)
	if err != nil {
		return nil, fmt.Errorf("codec %q: %w", spec.Name, err)
	}
	return bound, nil
}

// errAbsent refuses a codec that is not registered, with the reason if it is a known one.
func errAbsent(name string) error {
	if reason := registry.WhyAbsent(name); reason != "" {
		return fmt.Errorf("%w %q: %s", ErrUnsupported, name, reason)
	}
	return fmt.Errorf("%w %q", ErrUnsupported, name)
}
