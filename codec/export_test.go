package codec

import (
	"maps"
	"slices"
)

// Names returns the registered names in order.
func Names() []string {
	registry.RLock()
	defer registry.RUnlock()
	return slices.Sorted(maps.Keys(registry.entries))
}
