package jsondoc

import (
	"fmt"
	"maps"
	"slices"
)

// IsOptional reports whether value is an object with "must_understand": false,
// which Zarr lets a reader skip.
func IsOptional(value any) bool {
	object, _ := value.(map[string]any)
	return object["must_understand"] == false
}

// UnknownKey returns the least key of an object that is not among the known
// ones, and whose value is neither null nor optional.
func UnknownKey(object map[string]any, known ...string) (key string, found bool) {
	for k, value := range object {
		if value != nil && !slices.Contains(known, k) && !IsOptional(value) && (!found || k < key) {
			key = k
			found = true
		}
	}
	return key, found
}

// ParseNamed reads a v3 extension point: a name, or an object with a name and
// perhaps a configuration. A setting that stands beside the name counts as part of that.
func ParseNamed(value any) (name string, config map[string]any, err error) {
	if name, ok := value.(string); ok {
		return name, nil, nil
	}
	object, _ := value.(map[string]any)
	name, ok := object["name"].(string)
	if !ok {
		return "", nil, fmt.Errorf("%s has no name", Brief(value))
	}
	config, ok = object["configuration"].(map[string]any)
	if !ok && object["configuration"] != nil {
		return "", nil, fmt.Errorf("the configuration of %q is not an object", name)
	}
	for key, setting := range object {
		if key == "name" || key == "configuration" || key == "must_understand" || setting == nil {
			continue
		}
		if config[key] != nil {
			return "", nil, fmt.Errorf("%q has the setting %q both in and beside its configuration", name, key)
		}
		merged := map[string]any{key: setting}
		maps.Copy(merged, config)
		config = merged
	}
	return name, config, nil
}
