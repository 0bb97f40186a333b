package codec

import (
	"fmt"
	"strings"
	"sync"
)

var registry struct {
	sync.RWMutex
	factories map[string]Factory
}

// Register makes a codec known under a v3 name or a v2 id, replacing any other
// of that name. A v3 name "numcodecs.X" falls back on the codec named "X".
//
// The codecs "bytes", "transpose" and "sharding_indexed" decide how chunks are
// laid out. They belong to the engine and cannot be replaced.
func Register(name string, factory Factory) {
	registry.Lock()
	defer registry.Unlock()
	registry.factories[name] = factory
}

// Bind calls the factory that is registered for spec. Its errors name the codec.
func Bind(spec Spec, in Input) (any, error) {
	factory := lookup(spec.Name, in.Format)
	if factory == nil {
		return nil, fmt.Errorf("%w %q", ErrUnsupported, spec.Name)
	}
	bound, err := factory(spec.Config, in)
	if err != nil {
		return nil, fmt.Errorf("codec %q: %w", spec.Name, err)
	}
	return bound, nil
}

// lookup tries a v2 id under its "numcodecs." name first, since a few v3 codecs
// took the name of a different numcodecs one.
func lookup(name string, format int) Factory {
	const prefix = "numcodecs."
	registry.RLock()
	defer registry.RUnlock()
	if factory := registry.factories[prefix+name]; factory != nil && format == 2 {
		return factory
	}
	if factory := registry.factories[name]; factory != nil {
		return factory
	}
	return registry.factories[strings.TrimPrefix(name, prefix)]
}
