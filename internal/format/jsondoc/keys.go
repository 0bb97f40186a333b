package jsondoc

import "slices"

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
