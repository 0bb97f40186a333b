package codec

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// entry is what the registry knows of a codec.
type entry struct {
	factory Factory
	// lossy is nil if no settings make the codec lossy.
	lossy func(Config) bool
	// settings lists the keys that the codec has, and Bind refuses others.
	// It is nil if the factory judges them.
	settings []string
	// normalize is nil if no other spellings are known. It may change the spec's Config.
	normalize func(spec *Spec, format int)
}

var registry struct {
	sync.RWMutex
	entries map[string]entry
}

// Trait is a fact about a codec, for [Register].
type Trait func(*entry)

// Lossy states that [IsLossy] holds for the settings for which when returns true.
func Lossy(when func(Config) bool) Trait {
	return func(e *entry) { e.lossy = when }
}

// Register makes a codec known under a v3 name or a v2 id, replacing any other
// of that name. A v3 name "numcodecs.X" falls back on the codec named "X".
//
// The codecs "bytes", "transpose" and "sharding_indexed" decide how chunks are
// laid out. They belong to the engine and cannot be replaced.
func Register(name string, factory Factory, traits ...Trait) {
	e := entry{factory: factory}
	for _, trait := range traits {
		trait(&e)
	}
	registry.Lock()
	defer registry.Unlock()
	registry.entries[name] = e
}

// Bind calls the factory that is registered for spec. Its errors name the codec.
func Bind(spec Spec, in Input) (any, error) {
	e, ok := lookup(spec.Name, in.Format)
	if !ok {
		return nil, fmt.Errorf("%w %q", ErrUnsupported, spec.Name)
	}
	bound, err := e.bind(spec.Config, in)
	if err != nil {
		return nil, fmt.Errorf("codec %q: %w", spec.Name, err)
	}
	return bound, nil
}

func (e entry) bind(config Config, in Input) (any, error) {
	if e.settings != nil {
		if err := config.only(e.settings...); err != nil {
			return nil, err
		}
	}
	return e.factory(config, in)
}

// IsRegistered reports whether a codec is registered for a v3 name.
func IsRegistered(name string) bool {
	_, ok := lookup(name, 3)
	return ok
}

// IsLossy reports whether values that the codec has decoded may change when it
// encodes them again, as under JPEG. It is false for a filter such as bitround,
// which leaves rounded values as they are, and for a codec that is not registered.
// A sharding codec is lossy if a codec inside it is.
func IsLossy(spec Spec) bool {
	if spec.Name == "sharding_indexed" {
		return slices.ContainsFunc(innerSpecs(spec.Config), IsLossy)
	}
	e, _ := lookup(spec.Name, 3)
	return e.lossy != nil && e.lossy(spec.Config)
}

// innerSpecs returns the codecs of a shard's chunks, from a program or from metadata.
func innerSpecs(config Config) []Spec {
	items, _ := asList(config["codecs"])
	specs := make([]Spec, len(items))
	for i, item := range items {
		switch item := item.(type) {
		case Spec:
			specs[i] = item
		case string:
			specs[i].Name = item
		default:
			object, _ := asConfig(item)
			specs[i].Name, _ = object["name"].(string)
			specs[i].Config, _ = asConfig(object["configuration"])
		}
	}
	return specs
}

// lookup tries a v2 id under its "numcodecs." name first, since a few v3 codecs
// took the name of a different numcodecs one.
func lookup(name string, format int) (entry, bool) {
	const prefix = "numcodecs."
	registry.RLock()
	defer registry.RUnlock()
	if e, ok := registry.entries[prefix+name]; ok && format == 2 {
		return e, true
	}
	if e, ok := registry.entries[name]; ok {
		return e, true
	}
	e, ok := registry.entries[strings.TrimPrefix(name, prefix)]
	return e, ok
}
